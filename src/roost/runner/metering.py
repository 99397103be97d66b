"""What every model call of a run goes through: its budgets before it, and its usage after it."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial

from roost import usage
from roost.db.database import Database, Tx
from roost.engine.changes import run_id
from roost.engine.turns import TOKEN_BYTES, utf8_bytes
from roost.log.log import Appended, Change
from roost.models.call import Answer, ModelError
from roost.protocol.base import new_id
from roost.protocol.events import FailureCode
from roost.protocol.messages import TokenUsage
from roost.runner.claim import Claim
from roost.usage import budgets, tariffs
from roost.usage.tariffs import Tariff


class BudgetRefusal(Exception):
    """No model call may begin, so the run fails."""

    def __init__(self, code: FailureCode, message: str) -> None:
        super().__init__(message)
        self.code: FailureCode = code


async def admit(database: Database, claim: Claim) -> Tariff:
    """What the next call will be priced by. Raises `BudgetRefusal` if a budget forbids it."""
    account, model = claim.account, claim.config.model
    standing, terms = await database.read(
        lambda tx: (
            budgets.check(tx, account.workspace_id, account.session_id),
            tariffs.read_terms(tx, claim.provider_id, model),
        )
    )
    if standing.reached:
        raise BudgetRefusal("budget_reached", standing.reached)
    tariff = await tariffs.tariff(claim.provider_id, model, terms)
    if standing.limits_cost and not tariff.has_price:
        raise BudgetRefusal(
            "rate_missing",
            f'The model "{tariff.model.model}" needs a rate: a cost budget applies, and the model has no '
            "price to count against it. Have an administrator add a rate, and then retry the run.",
        )
    return tariff


class Meter:
    """Watches one call for its usage. What the provider does not report is estimated from the text."""

    def __init__(self, claim: Claim, tariff: Tariff, estimate_input: Callable[[], int]) -> None:
        self.model_call_id = str(new_id())
        self._claim = claim
        self._run_id = run_id(claim.state)
        self._tariff = tariff
        self._estimate_input = estimate_input
        self._reported = TokenUsage()
        self._answer: Answer | None = None
        self._written_bytes = 0
        self._is_cut = False
        self._is_recorded = False

    def text(self, index: int, text: str) -> None:
        self._written_bytes += utf8_bytes(text)

    def thinking(self, index: int, text: str) -> None:
        self._written_bytes += utf8_bytes(text)

    def tool_call(self, index: int, name: str, arguments: str) -> None:
        self._written_bytes += utf8_bytes(arguments or name)

    def usage(self, usage: TokenUsage) -> None:
        self._reported = usage

    def answered(self, answer: Answer) -> None:
        self._answer = answer

    @property
    def tokens(self) -> TokenUsage:
        reported, estimates = self._reported, {}
        if reported.total == reported.output_tokens:
            estimates["input_tokens"] = self._estimate_input()
        # Anthropic's stream opens with a small count of output, and gives the real one only at its end.
        written = -(-self._written_bytes // TOKEN_BYTES)
        if written > reported.output_tokens and (self._is_cut or not reported.output_tokens):
            estimates["output_tokens"] = written
        return reported.model_copy(update={**estimates, "estimated": True}) if estimates else reported

    @asynccontextmanager
    async def counting(self, database: Database) -> AsyncIterator[None]:
        """Around the call and its `append`. A call that ends without one is recorded too, if it is billed."""
        try:
            yield
        except BaseException as error:
            if not self._is_recorded and self._may_be_billed(error):
                self._is_cut = not (self._answer or (isinstance(error, ModelError) and error.is_whole_reply))
                await database.write(partial(self._record, self.tokens), concurrent=True)
            raise

    async def append(self, change: Change) -> Appended:
        """The usage is committed with `change`, and even if the claim is lost."""
        self._is_recorded = True
        return await self._claim.append(change, always_commit=partial(self._record, self.tokens))

    def _may_be_billed(self, error: BaseException) -> bool:
        """A provider bills a request that it has begun on, whether or not its reply is read."""
        if isinstance(error, asyncio.CancelledError) or (
            isinstance(error, ModelError) and error.was_given_up
        ):
            return True
        return bool(self._written_bytes or self._reported.total)

    def _record(self, tokens: TokenUsage, tx: Tx) -> None:
        account, call_id = self._claim.account, self.model_call_id
        cost = self._answer.cost if self._answer else None
        usage.record_model_call(tx, account, self._run_id, call_id, self._tariff, tokens, cost)
