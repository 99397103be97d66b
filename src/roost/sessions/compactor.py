"""Making room in the model's window: with a summary if one can be had, or else by trimming."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from uuid import UUID

from roost.engine import compaction, window
from roost.engine.changes import run_id
from roost.engine.turns import Said, Text
from roost.models.call import Answer, ModelError, Request, Watcher
from roost.protocol.base import new_id
from roost.protocol.config import AnthropicModel, Model, ThinkingBudget
from roost.protocol.events import CompactionStarted, Problem
from roost.protocol.messages import TokenUsage
from roost.sessions import retries
from roost.sessions.claim import Claim
from roost.settings import Settings
from roost.store.database import Database, Tx
from roost.workspace import usage
from roost.workspace.usage import tariffs

TRIES = 3
ROUNDS = 3  # one summary may have no room for all that is old

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class _Meter:
    """A summary has no preview, so only its usage is heard."""

    tokens: TokenUsage = field(default_factory=TokenUsage)

    def text(self, index: int, text: str) -> None: ...

    def thinking(self, index: int, text: str) -> None: ...

    def tool_call(self, index: int, name: str, arguments: str) -> None: ...

    def usage(self, usage: TokenUsage) -> None:
        self.tokens = usage


@dataclass(frozen=True, slots=True)
class Compactor:
    settings: Settings
    database: Database
    call: Callable[[UUID, Request, Watcher], Awaitable[Answer]]

    async def before_reply(self, claim: Claim) -> None:
        model, hopeless = claim.config.model, False
        try:
            for _ in range(ROUNDS):
                due = compaction.is_due(claim.state, claim.config)
                if not due or not await self._summarize(claim, model.context_window):
                    break
        except ModelError as error:
            # An outage is no reason to lose turns that still fit. A bad summary would only come again.
            hopeless = error.code in ("bad_reply", "output_limit", "content_refused", "context_overflow")
        if hopeless or window.is_full(claim.state, model):
            await self._trim(claim)

    async def after_overflow(self, claim: Claim) -> bool:
        """Whether the request is now smaller."""
        # The real window is smaller than what was just refused, whatever the config says.
        size = min(claim.config.model.context_window, window.input_tokens(claim.state, claim.config))
        with suppress(ModelError):
            if await self._summarize(claim, size):
                return True
        return await self._trim(claim) or await self._shed(claim)

    async def _trim(self, claim: Claim) -> bool:
        return bool((await claim.append(partial(window.trim, model=claim.config.model))).rows)

    async def _shed(self, claim: Claim) -> bool:
        return bool((await claim.append(partial(window.shed, model=claim.config.model))).rows)

    async def _summarize(self, claim: Claim, size: int) -> bool:
        """False if there is too little to summarize. A failure is logged, then raised."""
        if not (plan := compaction.plan(claim.state, claim.config, size)):
            return False
        await claim.append(lambda state: [CompactionStarted(run_id=run_id(state))])
        for tries in range(1, TRIES + 1):
            try:
                await self._attempt(claim, plan)
                return True
            except ModelError as failed:
                error = failed
            logger.warning("Summary call %d failed: %s", tries, error.unquoted)
            if tries == TRIES:
                break
            if retries.may_pass(error):
                await retries.back_off(self.settings, claim, error, tries)
            elif error.remedy == "trim" and (
                smaller := compaction.plan(claim.state, claim.config, size // 2)
            ):
                plan, size = smaller, size // 2
            else:
                break
        notice = f"The earlier conversation could not be summarized. {error}"
        await claim.append(lambda state: [Problem(run_id=run_id(state), message=notice)])
        raise error

    async def _attempt(self, claim: Claim, plan: compaction.Plan) -> None:
        model, run, model_call_id, meter = claim.config.model, run_id(claim.state), str(new_id()), _Meter()
        request = Request(
            model=_without_thinking_budget(model),
            system_prompt=compaction.SYSTEM_PROMPT,
            tools=(),
            turns=[Said(0, (Text(plan.prompt),))],
            images={},
            max_tokens=plan.max_tokens,
            cache_key=str(claim.session_id),
        )
        tariff = await tariffs.tariff(self.database, claim.provider_id, model)

        def record_usage(tx: Tx) -> None:
            usage.record_model_call(tx, claim.account, run, model_call_id, tariff, meter.tokens)

        try:
            answer = await self.call(claim.provider_id, request, meter)
        except BaseException:
            if meter.tokens != TokenUsage():
                await self.database.write(record_usage)
            raise
        texts = [part.text for part in answer.parts if isinstance(part, Text)]
        summary = "" if answer.stop_reason == "refusal" else "\n".join(texts).strip()
        appended = await claim.append(
            lambda state: compaction.compact(state, plan, summary, model_call_id, meter.tokens),
            regardless=record_usage,
        )
        if not appended.rows:
            wrote = "a summary that was no shorter" if summary else "no summary"
            raise ModelError("bad_reply", f"The model wrote {wrote}.")


def _without_thinking_budget(model: Model) -> Model:
    """A budget meant for the agent's work could take all of the summary's output."""
    if isinstance(model, AnthropicModel) and isinstance(model.thinking, ThinkingBudget):
        return model.model_copy(update={"thinking": None})
    return model
