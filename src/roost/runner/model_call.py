"""One model call: the budget check before each attempt, the usage after it, and the retries.

Every model call of a run goes through `ModelCaller.call`, so none escapes a budget or goes unrecorded.
"""

import asyncio
import logging
import random
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar

from roost.db.database import Database, Tx
from roost.engine.changes import run_id
from roost.log.append import Appended, Change
from roost.models import cut_prompts, providers
from roost.models.call import Answer, ModelError, Request, Watcher
from roost.protocol.base import new_id
from roost.protocol.events import FailureCode, Problem
from roost.protocol.messages import TokenUsage
from roost.runner.claim import Claim
from roost.runner.token_meter import TokenMeter
from roost.settings import Settings
from roost.usage import budgets, tariffs
from roost.usage.record import record_model_call
from roost.usage.tariffs import Tariff

LONGEST_WAIT_SECS = 120
QUIET_WAIT_SECS = 5  # a longer wait is logged as a `problem`, so that people do not take it for a hang

T = TypeVar("T", covariant=True)
SendRequest = Callable[[providers.Connection | None, Request, Watcher], Awaitable[Answer]]

logger = logging.getLogger(__name__)


class BudgetRefusal(Exception):
    """A budget forbids the call, so the run fails."""

    def __init__(self, code: FailureCode, message: str) -> None:
        super().__init__(message)
        self.code: FailureCode = code


class ModelCall(Protocol[T]):
    """What differs between kinds of call, such as a reply and a summary."""

    name: str  # for the server's log
    tries: int

    async def perform(self, attempt: "Attempt") -> T:
        """Builds a request, sends it with `attempt.send`, and logs the answer. Raises `ModelError`."""

    async def remedy(self, error: ModelError) -> bool:
        """Changes the next request, after a failure that no wait would cure. Returns False to give up."""


@dataclass(frozen=True, slots=True)
class ModelCaller:
    settings: Settings
    database: Database
    send_request: SendRequest

    async def call(self, claim: Claim, call: ModelCall[T]) -> T | ModelError:
        """Returns the result of the first attempt that succeeds, or else the error of the last.

        Raises `BudgetRefusal` if a budget forbids an attempt.
        """
        number = 1
        while True:
            attempt = await self._admit(claim, number)
            try:
                return await call.perform(attempt)
            except ModelError as failed:
                error = failed.detached()
            logger.warning("%s %d failed: %s", call.name, number, error.unquoted)
            if number == call.tries:
                return error
            if error.remedy == "retry" and not _wait_is_too_long(error):
                await self._back_off(claim, error, number)
            elif not await call.remedy(error):
                return error
            number += 1

    async def _admit(self, claim: Claim, number: int) -> "Attempt":
        """Reads anew for each attempt, so that a new budget, rate or API key applies at once."""
        account, provider_id, model = claim.account, claim.provider_id, claim.config.model
        budget, terms, connection = await self.database.read(
            lambda tx: (
                budgets.check(tx, account.workspace_id, account.session_id),
                tariffs.read_terms(tx, provider_id, model),
                providers.connection(tx, provider_id),
            ),
            brief=True,
        )
        if budget.reached:
            raise BudgetRefusal("budget_reached", budget.reached)
        tariff = await tariffs.tariff(provider_id, model, terms)
        if budget.limits_cost and not tariff.has_price:
            raise BudgetRefusal(
                "rate_missing",
                f'The model "{model.model}" needs a rate: a cost budget applies, and the model has no '
                "price to count against it. Have an administrator add a rate, and then retry the run.",
            )
        return Attempt(number, claim, self.database, tariff, partial(self.send_request, connection))

    async def _back_off(self, claim: Claim, error: ModelError, failures: int) -> None:
        backoff = self.settings.model_retry_secs * 2 ** (failures - 1) * random.uniform(0.75, 1.25)
        seconds = max(error.retry_after or 0, backoff)
        if seconds > QUIET_WAIT_SECS:
            notice = f"{error} Trying again in {seconds:.0f} seconds."
            await claim.append(lambda state: [Problem(run_id=run_id(state), message=notice)])
        await asyncio.sleep(seconds)


@dataclass(slots=True)
class MeteredAnswer:
    """An answer whose usage is still to be recorded."""

    answer: Answer
    tokens: TokenUsage
    _claim: Claim
    _record_usage: Callable[[Tx], None]
    is_recorded: bool = False

    async def append(self, change: Change) -> Appended:
        """Commits `change` and the usage together. The usage is committed even if the claim is lost."""
        self.is_recorded = True
        return await self._claim.append(change, always_commit=self._record_usage)


class Attempt:
    """One try at a model call, which the budgets have allowed."""

    def __init__(
        self,
        number: int,
        claim: Claim,
        database: Database,
        tariff: Tariff,
        send_request: Callable[[Request, Watcher], Awaitable[Answer]],
    ) -> None:
        self.number = number  # from 1
        self.model_call_id = str(new_id())
        self._claim = claim
        self._database = database
        self._tariff = tariff
        self._send_request = send_request

    @asynccontextmanager
    async def send(
        self, request: Request, estimate_input: Callable[[], int], watcher: Watcher | None = None
    ) -> AsyncIterator[MeteredAnswer]:
        """Sends the request, and gives its answer to the block, which must call `append` on it.

        If the request or the block fails before that, whatever the provider may bill is still recorded.
        """
        meter = TokenMeter(estimate_input, watcher)
        record = partial(self._record_usage, run_id(self._claim.state))
        answered: MeteredAnswer | None = None
        try:
            answer = await self._send_request(request, meter)
            tokens = meter.tokens(is_whole=True)
            answered = MeteredAnswer(answer, tokens, self._claim, partial(record, tokens, answer.cost))
            await cut_prompts.check(request, tokens)
            yield answered
        except BaseException as error:
            if not answered.is_recorded if answered else _may_be_billed(error, meter):
                is_whole = answered is not None or (isinstance(error, ModelError) and error.is_whole_reply)
                cost = answered.answer.cost if answered else None
                await self._database.write(partial(record, meter.tokens(is_whole), cost), concurrent=True)
            raise

    def _record_usage(self, run: str, tokens: TokenUsage, reported_cost: int | None, tx: Tx) -> None:
        account = self._claim.account
        record_model_call(tx, account, run, self.model_call_id, self._tariff, tokens, reported_cost)


def explain(error: ModelError) -> str:
    """The error's message, and the provider's wait if that was the reason to give up."""
    if _wait_is_too_long(error):
        return f"{error} The provider asks for a pause of {error.retry_after:.0f} seconds."
    return str(error)


def _wait_is_too_long(error: ModelError) -> bool:
    return (error.retry_after or 0) > LONGEST_WAIT_SECS


def _may_be_billed(error: BaseException, meter: TokenMeter) -> bool:
    """A provider bills a request that it has started on, whether or not the reply is read."""
    timed_out = isinstance(error, ModelError) and error.was_given_up
    return timed_out or isinstance(error, asyncio.CancelledError) or meter.has_counted
