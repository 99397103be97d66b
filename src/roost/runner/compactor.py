"""Making room in the model's window: with a summary if one can be had, or else by trimming."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from uuid import UUID

from roost.db.database import Database
from roost.engine.changes import run_id
from roost.engine.context import compaction, window
from roost.engine.turns import Text, UserTurn
from roost.models.call import Answer, ModelError, Request, Watcher
from roost.protocol.config import AnthropicModel, Model, ThinkingBudget
from roost.protocol.events import CompactionStarted, Problem
from roost.runner import retries
from roost.runner.claim import Claim
from roost.runner.metering import Meter, admit
from roost.settings import Settings
from roost.usage.tariffs import Tariff

TRIES = 3
ROUNDS = 3  # one summary may have no room for all that is old
PLANNED_ON_LOOP_BYTES = 1024 * 1024

logger = logging.getLogger(__name__)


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
                if not due or not await self._summarize(
                    claim, compaction.usable_window(claim.state, claim.config)
                ):
                    break
        except ModelError as error:
            # An outage is no reason to lose turns that still fit. A bad summary would only come again.
            hopeless = error.code in ("bad_reply", "output_limit", "content_refused", "context_overflow")
        while (hopeless or window.is_full(claim.state, model)) and await self._shrink(claim):
            hopeless = False

    async def after_overflow(self, claim: Claim) -> bool:
        """Whether the request is now smaller."""
        # The real window is smaller than what was just refused, whatever the config says.
        size = min(claim.config.model.context_window, window.input_tokens(claim.state, claim.config))
        with suppress(ModelError):
            if await self._summarize(claim, size):
                return True
        return await self._shrink(claim) or await self._shed(claim)

    async def _shrink(self, claim: Claim) -> bool:
        return bool((await claim.append(partial(window.shrink, model=claim.config.model))).rows)

    async def _shed(self, claim: Claim) -> bool:
        return bool((await claim.append(partial(window.shed, model=claim.config.model))).rows)

    async def _summarize(self, claim: Claim, size: int) -> bool:
        """False if there is too little to summarize. A failure is logged, then raised."""
        if not (plan := await _plan(claim, size)):
            return False
        tariff = await admit(self.database, claim)
        await claim.append(lambda state: [CompactionStarted(run_id=run_id(state))])
        for tries in range(1, TRIES + 1):
            try:
                await self._attempt(claim, plan, tariff)
                return True
            except ModelError as failed:
                error = failed.detached()
            logger.warning("Summary call %d failed: %s", tries, error.unquoted)
            if tries == TRIES:
                break
            if retries.may_pass(error):
                await retries.back_off(self.settings, claim, error, tries)
            elif error.remedy == "trim" and (smaller := await _plan(claim, size // 2)):
                plan, size = smaller, size // 2
            else:
                break
            tariff = await admit(self.database, claim)
        notice = f"The earlier conversation could not be summarized. {error}"
        await claim.append(lambda state: [Problem(run_id=run_id(state), message=notice)])
        raise ModelError(error.code, notice)

    async def _attempt(self, claim: Claim, plan: compaction.Plan, tariff: Tariff) -> None:
        prompt = UserTurn(0, (Text(plan.prompt),))
        request = Request(
            model=_without_thinking_budget(claim.config.model),
            system_prompt=compaction.SYSTEM_PROMPT,
            tools=(),
            turns=[prompt],
            images={},
            max_tokens=plan.max_tokens,
            cache_key=str(claim.session_id),
        )
        meter = Meter(
            claim, tariff, lambda: window.tokens([UserTurn(0, (Text(compaction.SYSTEM_PROMPT),)), prompt])
        )
        async with meter.counting(self.database):
            answer = await self.call(claim.provider_id, request, meter)
            meter.answered(answer)
            texts = [part.text for part in answer.parts if isinstance(part, Text)]
            summary = "" if answer.stop_reason == "refusal" else "\n".join(texts).strip()
            appended = await meter.append(
                partial(
                    compaction.compact,
                    plan=plan,
                    summary=summary,
                    model_call_id=meter.model_call_id,
                    usage=meter.tokens,
                )
            )
        if not appended.rows:
            wrote = "a summary that was no shorter" if summary else "no summary"
            raise ModelError("bad_reply", f"The model wrote {wrote}.")


async def _plan(claim: Claim, size: int) -> compaction.Plan | None:
    plan = partial(compaction.plan, claim.state, claim.config, size)
    return await asyncio.to_thread(plan) if window.sent_bytes(claim.state) > PLANNED_ON_LOOP_BYTES else plan()


def _without_thinking_budget(model: Model) -> Model:
    """A budget meant for the agent's work could take all of the summary's output."""
    if isinstance(model, AnthropicModel) and isinstance(model.thinking, ThinkingBudget):
        return model.model_copy(update={"thinking": None})
    return model
