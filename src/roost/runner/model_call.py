"""One model call: the budget check before each attempt, the usage after it, the retries and the fallbacks.

Every model call of a run goes through `ModelCaller.call`, so none escapes a budget or goes unrecorded.
"""

import asyncio
import logging
import random
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar

from roost.db.database import Database, Tx
from roost.engine.changes import run_id
from roost.engine.context.writers import FIRST
from roost.log.append import Appended, Change
from roost.models import providers
from roost.models.call import Answer, ModelError, Request, Watcher
from roost.models.cut_prompts import PromptCut
from roost.protocol.base import new_id
from roost.protocol.events import FailureCode, FallbackUsed, Problem
from roost.protocol.messages import TokenUsage
from roost.runner.candidates import Candidate, Candidates, Shortfall, read_targets
from roost.runner.claim import Claim
from roost.runner.outages import OUTAGE_CODES, Outages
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
    tries: int  # for each model
    final_codes: Collection[FailureCode]  # if a fallback fails with one of these, no other model is asked

    def shortfall(self, candidate: Candidate) -> Shortfall | None:
        """What a fallback lacks for this request. Models that lack nothing are tried before it."""

    async def prepare(self, candidate: Candidate) -> ModelError | None:
        """Called before a model's first attempt. Returns an error if the request cannot be made to fit it."""

    async def perform(self, attempt: "Attempt") -> T:
        """Builds a request, sends it with `attempt.send`, and logs the answer. Raises `ModelError`."""

    async def remedy(self, candidate: Candidate, error: ModelError) -> bool:
        """Changes the next request, after a failure that no wait would cure. Returns False to give up."""


@dataclass(frozen=True, slots=True)
class ModelCaller:
    settings: Settings
    database: Database
    send_request: SendRequest
    outages: Outages
    on_fallback: Callable[[FallbackUsed], None]

    async def call(self, claim: Claim, call: ModelCall[T]) -> T | ModelError:
        """Returns the result of the first attempt that succeeds, or else the error of the last.

        Raises `BudgetRefusal` if a budget forbids an attempt.
        """
        if claim.config.fallbacks:
            return await self._ask_in_turn(claim, call)
        return await self._ask(claim, call, Candidate(FIRST, claim.provider_id, claim.config))

    async def _ask_in_turn(self, claim: Claim, call: ModelCall[T]) -> T | ModelError:
        """Turns to the next model at once after an outage, and waits only when none is left to turn to."""
        targets = await self.database.read(partial(read_targets, claim=claim), brief=True)
        candidates = Candidates(claim.config, targets, self.outages, call.shortfall)
        clock = asyncio.get_running_loop().time
        waited_until = 0.0  # a timer may fire a little early
        while candidate := candidates.choose(now := max(clock(), waited_until)):
            if candidate.error and candidate.retry_at > now:
                waited_until = candidate.retry_at
                await _wait(claim, candidate.error, candidate.retry_at - now)
                continue
            candidate.fallback, target = candidates.mark(candidate), targets[candidate.position]
            with self.outages.trying(target):
                result = await self._ask(claim, call, candidate)
            if not isinstance(result, ModelError):
                self.outages.answered(target)
                if candidate.fallback:
                    self.on_fallback(candidate.fallback)
                return result
            is_outage = result.code in OUTAGE_CODES
            if is_outage:
                self.outages.failed(target, result)
            elif candidate.position == FIRST or result.code in call.final_codes:
                return result  # a fallback would only hide a mistake in the first model's key or settings
            candidate.error = result
            candidate.is_given_up = not (is_outage and _may_retry(result) and candidate.tries < call.tries)
            candidate.retry_at = clock() + self._backoff_secs(result, candidate.tries)
        return candidates.failure(explain)

    async def _ask(self, claim: Claim, call: ModelCall[T], candidate: Candidate) -> T | ModelError:
        """Tries one model until it answers or is given up. With fallbacks, an outage ends this early."""
        if not candidate.tries and (misfit := await call.prepare(candidate)):
            return misfit
        while True:
            candidate.tries += 1
            try:
                attempt = await self._admit(claim, candidate)
            except BudgetRefusal as refusal:
                if refusal.code == "rate_missing" and candidate.position != FIRST:
                    return ModelError(refusal.code, str(refusal))
                raise
            try:
                return await call.perform(attempt)
            except ModelError as failed:
                error = failed.detached()
            if isinstance(error, PromptCut) and not error.is_certain:
                candidate.tries -= 1  # nothing is known to have failed
                continue
            logger.warning("%s %d failed: %s", call.name, candidate.tries, error.unquoted)
            if candidate.tries == call.tries or (claim.config.fallbacks and error.code in OUTAGE_CODES):
                return error
            if _may_retry(error):
                await _wait(claim, error, self._backoff_secs(error, candidate.tries))
            elif not await call.remedy(candidate, error):
                return error

    async def _admit(self, claim: Claim, candidate: Candidate) -> "Attempt":
        """Reads anew for each attempt, so that a new budget, rate or API key applies at once."""
        account, provider_id, model = claim.account, candidate.provider_id, candidate.config.model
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
        return Attempt(candidate, claim, self.database, tariff, partial(self.send_request, connection))

    def _backoff_secs(self, error: ModelError, failures: int) -> float:
        backoff: float = self.settings.model_retry_secs * 2 ** (failures - 1) * random.uniform(0.75, 1.25)
        return max(error.retry_after or 0, backoff)


async def _wait(claim: Claim, error: ModelError, seconds: float) -> None:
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
        candidate: Candidate,
        claim: Claim,
        database: Database,
        tariff: Tariff,
        send_request: Callable[[Request, Watcher], Awaitable[Answer]],
    ) -> None:
        self.candidate = candidate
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
            await self.candidate.cuts.check(request, tokens)
            yield answered
        except BaseException as error:
            is_owed = not answered.is_recorded if answered else _may_be_billed(error, meter)
            if is_owed:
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


def _may_retry(error: ModelError) -> bool:
    return error.remedy == "retry" and not _wait_is_too_long(error)


def _wait_is_too_long(error: ModelError) -> bool:
    return (error.retry_after or 0) > LONGEST_WAIT_SECS


def _may_be_billed(error: BaseException, meter: TokenMeter) -> bool:
    """A provider bills a request that it has started on, whether or not the reply is read."""
    timed_out = isinstance(error, ModelError) and error.was_given_up
    return timed_out or isinstance(error, asyncio.CancelledError) or meter.has_counted
