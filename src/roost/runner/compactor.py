"""Makes room in the model's window: with a summary if the model writes one, or else by trimming."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from roost.engine.changes import run_id
from roost.engine.context import compaction, window
from roost.engine.private_rows import Row
from roost.engine.state import State
from roost.engine.turns import Text, UserTurn
from roost.models.call import ModelError, Request
from roost.models.cut_prompts import PromptCut
from roost.protocol.config import AnthropicModel, Model, ThinkingBudget
from roost.protocol.events import CompactionStarted, Problem
from roost.runner.claim import Claim
from roost.runner.model_call import Attempt, ModelCaller

TRIES = 3
ROUNDS = 3  # one summary's request may have no room for all the old turns
PLANNED_ON_LOOP_BYTES = 1024 * 1024  # a larger conversation is planned on a thread

# A summary that failed in one of these ways would fail again, so the turns are trimmed instead.
_LASTING_FAILURES = ("bad_reply", "output_limit", "content_refused", "context_overflow")


@dataclass(frozen=True, slots=True)
class Compactor:
    models: ModelCaller
    claim: Claim

    async def before_reply(self) -> None:
        claim, must_trim = self.claim, False
        try:
            for _ in range(ROUNDS):
                if not compaction.is_due(claim.state, claim.config):
                    break
                if not await self._summarize(compaction.usable_window(claim.state, claim.config)):
                    break
        except ModelError as error:
            must_trim = error.code in _LASTING_FAILURES  # an outage is no reason to lose turns that still fit
        while must_trim or window.is_full(claim.state, claim.config.model):
            if not await self._trim(window.shrink):
                break
            must_trim = False

    async def after_overflow(self) -> bool:
        """For a request that the provider found too long. Returns whether the next one is smaller."""
        state, config = self.claim.state, self.claim.config
        # The real window is smaller than what was just refused, whatever the config says.
        size = min(config.model.context_window, window.input_tokens(state, config))
        with suppress(ModelError):
            if await self._summarize(size):
                return True
        return await self._trim(window.shrink) or await self._trim(window.drop_unanswered)

    async def after_cut(self, cut: PromptCut) -> bool:
        """Shrinks the conversation to what the server was seen to read. Returns whether it is smaller."""
        claim, size = self.claim, cut.read_tokens
        await claim.append(lambda state: [Problem(run_id=run_id(state), message=str(cut))])
        before = window.tokens(window.sent(claim.state))

        def fits() -> bool:
            left = window.tokens(window.sent(claim.state))
            return left < before and left + window.preamble_tokens(claim.state, claim.config) <= size

        with suppress(ModelError):
            for _ in range(ROUNDS):
                if fits() or not await self._summarize(size):
                    break
        while not fits() and await self._trim(window.shrink):
            if window.tokens(window.sent(claim.state)) <= size // 2:
                break  # the preamble is what does not fit, and its estimate is on the high side
        return window.tokens(window.sent(claim.state)) < before

    async def _trim(self, rule: Callable[[State, Model], list[Row]]) -> bool:
        """Returns False if the rule finds nothing to take away."""
        appended = await self.claim.append(lambda state: rule(state, self.claim.config.model))
        return bool(appended.rows)

    async def _summarize(self, size: int) -> bool:
        """Returns False if there is too little to summarize. A failure is logged, then raised."""
        if not (plan := await _plan(self.claim, size)):
            return False
        if error := await self.models.call(self.claim, _SummaryCall(self.claim, plan, size)):
            notice = f"The earlier conversation could not be summarized. {error}"
            await self.claim.append(lambda state: [Problem(run_id=run_id(state), message=notice)])
            raise ModelError(error.code, notice)
        return True


class _SummaryCall:
    """The `ModelCall` for a summary, whose request and output must fit in `size` tokens."""

    name = "Summary call"
    tries = TRIES

    def __init__(self, claim: Claim, plan: compaction.Plan, size: int) -> None:
        self._claim = claim
        self._plan = plan
        self._size = size

    async def perform(self, attempt: Attempt) -> None:
        claim, plan = self._claim, self._plan
        if attempt.number == 1:
            await claim.append(lambda state: [CompactionStarted(run_id=run_id(state))])
        system_prompt, prompt = (
            UserTurn(0, (Text(each),)) for each in (compaction.SYSTEM_PROMPT, plan.prompt)
        )
        request = Request(
            model=_without_thinking_budget(claim.config.model),
            system_prompt=compaction.SYSTEM_PROMPT,
            tools=(),
            turns=[prompt],
            images={},
            max_tokens=plan.max_tokens,
            cache_key=str(claim.session_id),
        )
        async with attempt.send(request, partial(window.tokens, [system_prompt, prompt])) as answered:
            texts = [part.text for part in answered.answer.parts if isinstance(part, Text)]
            summary = "" if answered.answer.stop_reason == "refusal" else "\n".join(texts).strip()
            appended = await answered.append(
                lambda state: compaction.compact(state, plan, summary, attempt.model_call_id, answered.tokens)
            )
        if not appended.rows:
            wrote = "a summary that was no shorter" if summary else "no summary"
            raise ModelError("bad_reply", f"The model wrote {wrote}.")

    async def remedy(self, error: ModelError) -> bool:
        if error.remedy == "trim" and (smaller := await _plan(self._claim, self._size // 2)):
            self._plan, self._size = smaller, self._size // 2
            return True
        return False


async def _plan(claim: Claim, size: int) -> compaction.Plan | None:
    plan = partial(compaction.plan, claim.state, claim.config, size)
    return await asyncio.to_thread(plan) if window.sent_bytes(claim.state) > PLANNED_ON_LOOP_BYTES else plan()


def _without_thinking_budget(model: Model) -> Model:
    """A budget meant for the agent's work could take all of the summary's output."""
    if isinstance(model, AnthropicModel) and isinstance(model.thinking, ThinkingBudget):
        return model.model_copy(update={"thinking": None})
    return model
