"""Makes room in the model's window: with a summary if the model writes one, or else by trimming."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from roost.engine.changes import run_id
from roost.engine.context import compaction, shortfalls, window
from roost.engine.private_rows import Row
from roost.engine.state import State
from roost.engine.turns import Text, UserTurn
from roost.models.call import ModelError, Request
from roost.models.cut_prompts import PromptCut
from roost.models.formats.sampling import for_free_text
from roost.protocol.config import AnthropicModel, Config, Model, ThinkingBudget
from roost.protocol.events import CompactionStarted, FailureCode, Problem
from roost.runner.candidates import Candidate, Shortfall
from roost.runner.claim import Claim
from roost.runner.model_call import Attempt, ModelCaller

TRIES = 3
ROUNDS = 3  # one summary's request may have no room for all the old turns
FALLBACK_ROUNDS = 2 * shortfalls.MOST_WINDOWS  # each takes in over half a window
PLANNED_ON_LOOP_BYTES = 1024 * 1024  # a larger conversation is planned on a thread

# A summary that failed in one of these ways would fail again, so the turns are trimmed instead.
_LASTING_FAILURES = ("bad_reply", "output_limit", "content_refused", "context_overflow")


@dataclass(frozen=True, slots=True)
class Compactor:
    models: ModelCaller
    claim: Claim
    config: Config  # of the model whose window is to be fitted

    async def before_reply(self) -> bool:
        """Returns False for a fallback whose smaller window summaries could not make enough room in."""
        claim, must_trim = self.claim, False
        if not self._may_trim:
            with suppress(ModelError):
                await self._summarize_while_due(FALLBACK_ROUNDS)
            return window.fits(claim.state, self.config)
        try:
            await self._summarize_while_due(ROUNDS)
        except ModelError as error:
            must_trim = error.code in _LASTING_FAILURES  # an outage is no reason to lose turns that still fit
        while must_trim or window.is_full(claim.state, self.config.model):
            if not await self._trim(window.shrink):
                break
            must_trim = False
        return True

    async def after_overflow(self) -> bool:
        """For a request that the provider found too long. Returns whether the next one is smaller."""
        state, config = self.claim.state, self.config
        # The real window is smaller than what was just refused, whatever the config says.
        size = min(config.model.context_window, window.input_tokens(state, config))
        with suppress(ModelError):
            if await self._summarize(size):
                return True
        return self._may_trim and (
            await self._trim(window.shrink) or await self._trim(window.drop_unanswered)
        )

    @property
    def _may_trim(self) -> bool:
        """Turns that the first model has room for are not thrown away to get through an outage."""
        return not shortfalls.is_smaller(self.config, self.claim.config)

    async def _summarize_while_due(self, rounds: int) -> None:
        for _ in range(rounds):
            if not compaction.is_due(self.claim.state, self.config):
                break
            if not await self._summarize(compaction.usable_window(self.claim.state, self.config)):
                break

    async def after_cut(self, cut: PromptCut) -> bool:
        """Shrinks the conversation to what the server was seen to read. Returns whether it is smaller."""
        claim, size = self.claim, cut.read_tokens
        await claim.append(lambda state: [Problem(run_id=run_id(state), message=str(cut))])
        before = window.tokens(window.sent(claim.state))

        def fits() -> bool:
            left = window.tokens(window.sent(claim.state))
            return left < before and left + window.preamble_tokens(claim.state, self.config) <= size

        with suppress(ModelError):
            for _ in range(ROUNDS):
                if fits() or not await self._summarize(size):
                    break
        while self._may_trim and not fits() and await self._trim(window.shrink):
            if window.tokens(window.sent(claim.state)) <= size // 2:
                break  # the preamble is what does not fit, and its estimate is on the high side
        return window.tokens(window.sent(claim.state)) < before

    async def _trim(self, rule: Callable[[State, Model], list[Row]]) -> bool:
        """Returns False if the rule finds nothing to take away."""
        appended = await self.claim.append(lambda state: rule(state, self.config.model))
        return bool(appended.rows)

    async def _summarize(self, size: int) -> bool:
        """Returns False if there is too little to summarize. A failure is logged, then raised."""
        if not (plan := await _plan(self.claim, self.config, size)):
            return False
        if error := await self.models.call(self.claim, _SummaryCall(self.claim, self.config, plan, size)):
            notice = f"The earlier conversation could not be summarized. {error}"
            await self.claim.append(lambda state: [Problem(run_id=run_id(state), message=notice)])
            raise ModelError(error.code, notice)
        return True


class _SummaryCall:
    """The `ModelCall` for a summary, whose request and output must fit in `size` tokens."""

    name = "Summary call"
    tries = TRIES
    final_codes: Collection[FailureCode] = ()  # turns are not trimmed for a fallback's failure

    def __init__(self, claim: Claim, config: Config, plan: compaction.Plan, size: int) -> None:
        """`plan` was made for the model of `config`. Any other model that is asked gets one of its own."""
        self._claim = claim
        self._config = config
        self._plan = plan
        self._size = size
        self._plans: dict[Candidate, tuple[compaction.Plan, int]] = {}  # each with its size
        self._has_started = False

    def shortfall(self, candidate: Candidate) -> Shortfall | None:
        return None  # a record is plain text, and as short as its model needs

    async def prepare(self, candidate: Candidate) -> ModelError | None:
        if candidate.config.model == self._config.model:
            self._plans[candidate] = self._plan, self._size
        elif not await self._plan_for(candidate, min(self._size, candidate.config.model.context_window)):
            return ModelError("context_overflow", "This model's limits leave no room for a summary.")
        return None

    async def perform(self, attempt: Attempt) -> None:
        claim, candidate = self._claim, attempt.candidate
        plan, _ = self._plans[candidate]
        if not self._has_started:
            self._has_started = True
            await claim.append(lambda state: [CompactionStarted(run_id=run_id(state))])
        system_prompt, prompt = (
            UserTurn(0, (Text(each),)) for each in (compaction.SYSTEM_PROMPT, plan.prompt)
        )
        request = Request(
            model=_for_a_summary(candidate.config.model),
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
                lambda state: compaction.compact(
                    state, plan, summary, attempt.model_call_id, answered.tokens, candidate.fallback
                )
            )
        if not appended.rows:
            wrote = "a summary that was no shorter" if summary else "no summary"
            raise ModelError("bad_reply", f"The model wrote {wrote}.")

    async def remedy(self, candidate: Candidate, error: ModelError) -> bool:
        _, size = self._plans[candidate]
        return error.remedy == "trim" and await self._plan_for(candidate, size // 2)

    async def _plan_for(self, candidate: Candidate, size: int) -> bool:
        if plan := await _plan(self._claim, candidate.config, size):
            self._plans[candidate] = plan, size
        return plan is not None


async def _plan(claim: Claim, config: Config, size: int) -> compaction.Plan | None:
    plan = partial(compaction.plan, claim.state, config, size)
    return await asyncio.to_thread(plan) if window.sent_bytes(claim.state) > PLANNED_ON_LOOP_BYTES else plan()


def _for_a_summary(model: Model) -> Model:
    """A budget meant for the agent's work could take all of the output, and its schema would hold no text."""
    if model.extra_body:
        model = model.model_copy(update={"extra_body": for_free_text(model.extra_body)})
    if isinstance(model, AnthropicModel) and isinstance(model.thinking, ThinkingBudget):
        return model.model_copy(update={"thinking": None})
    return model
