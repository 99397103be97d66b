"""Gets one reply from the model into the log, with a live preview while it is written."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from roost.db.database import Database
from roost.db.faults import FilesFault
from roost.engine import changes, reminders, replies
from roost.engine.context import backlog, shortfalls, window
from roost.engine.private_rows import InputWithheld, ModelReminded, RequestVaried, ThinkingDropped
from roost.engine.state import Run, State
from roost.models.call import Answer, ModelError
from roost.models.cut_prompts import PromptCut
from roost.protocol.base import now
from roost.protocol.config import Config
from roost.protocol.events import FailureCode, Problem
from roost.protocol.messages import Timing, TokenUsage
from roost.runner import requests
from roost.runner.answer_check import check_answer
from roost.runner.candidates import Candidate, Shortfall
from roost.runner.claim import Claim
from roost.runner.compactor import Compactor
from roost.runner.model_call import Attempt, BudgetRefusal, ModelCaller, explain
from roost.runtime.live import Live
from roost.runtime.preview import Preview
from roost.settings import Settings
from roost.storage.blobs import Blobs
from roost.tools.broker import Broker

TRIES = 5
LEAST_OUTPUT_TOKENS = 256
TOO_LONG = "The conversation is too long for this model's context window."
NO_IMAGES = "The latest input has an image, which this model cannot see."


class _ToolsOutdated(Exception):
    """A message was cut to fit the window, so the model needs the tool that reads the rest."""


@dataclass(frozen=True, slots=True)
class Replier:
    settings: Settings
    database: Database
    live: Live
    blobs: Blobs
    broker: Broker
    models: ModelCaller

    async def reply(self, claim: Claim, run: Run) -> None:
        """Logs a reply, or fails the run. Does neither if the runner must first list the tools again."""
        call = _ReplyCall(self, claim, run)
        try:
            if error := await self.models.call(claim, call):
                await call.fail_run(error)
        except _ToolsOutdated:
            pass
        except BudgetRefusal as refusal:
            await claim.append(partial(changes.fail, code=refusal.code, error=str(refusal)))
        except FilesFault as fault:
            unread = f"The conversation's images could not be read. {fault}"
            await claim.append(partial(changes.fail, code="storage", error=unread))


class _ReplyCall:
    """The `ModelCall` for a reply. Each attempt is built from the latest state, so it has new messages."""

    name = "Model call"
    tries = TRIES
    # These are about the request.
    final_codes: Collection[FailureCode] = ("content_refused", "safety_stop", "output_limit")

    def __init__(self, replier: Replier, claim: Claim, run: Run) -> None:
        self._replier = replier
        self._claim = claim
        self._run = run
        self._had_kept_results = claim.state.has_kept_results
        self._lowered_limits: dict[Candidate, int] = {}  # of output, after an overflow
        # These two describe the latest request.
        self._max_tokens = claim.config.model.max_tokens
        self._sent_seq = claim.state.seq

    def shortfall(self, candidate: Candidate) -> Shortfall | None:
        state, first = self._claim.state, self._claim.config
        if shortfalls.needs_summary(state, candidate.config, first):
            return "context_overflow", TOO_LONG
        if shortfalls.misses_images(state, candidate.config, first):
            return "images_unsupported", NO_IMAGES
        return None

    async def prepare(self, candidate: Candidate) -> ModelError | None:
        if shortfalls.is_beyond_summaries(self._claim.state, candidate.config, self._claim.config):
            return ModelError("context_overflow", TOO_LONG)
        await requests.choose_batch(self._replier.database, self._claim, self._tighter(candidate))
        has_room = await self._compactor(candidate).before_reply()
        self._check_tools()
        return None if has_room else ModelError("context_overflow", TOO_LONG)

    async def perform(self, attempt: Attempt) -> None:
        replier, claim, candidate = self._replier, self._claim, attempt.candidate
        config = candidate.config
        await claim.catch_up()
        await requests.choose_batch(replier.database, claim, self._tighter(candidate))
        state, seen_seq, call_id = claim.state, backlog.seen_seq(claim.state), attempt.model_call_id
        self._sent_seq = state.seq
        self._max_tokens = min(window.max_tokens(state, config), self._output_limit(candidate))
        request = await requests.build(
            replier.blobs, claim.session_id, state, config, self._max_tokens, candidate.position
        )

        with replier.live.preview(claim.session_id, self._run.id, call_id, state.seq, claim.epoch) as preview:
            preview.reads_up_to(seen_seq)
            writer = _PreviewWriter(preview, state, call_id)
            async with attempt.send(request, partial(window.input_tokens, state, config), writer) as answered:
                preview.flush()
                notice = check_answer(answered.answer, state, request.max_tokens)
                told = [Problem(run_id=self._run.id, message=notice)] if notice else []
                answer, timing = answered.answer, writer.timing()
                output = replies.ModelOutput(
                    model=config.model.model,
                    model_call_id=call_id,
                    seen_seq=seen_seq,
                    parts=answer.parts,
                    verdicts=await replier.broker.verdicts(
                        claim.session_id, claim.config, state, answer.parts
                    ),
                    stop_reason=answer.stop_reason,
                    usage=answered.tokens,
                    timing=timing,
                    fallback=candidate.fallback,
                )
                varied, deadlines = self._variation(candidate, state, answer), _deadlines(replier.settings)
                await answered.append(
                    lambda latest: [*told, *varied, *replies.reply(latest, output, deadlines)]
                )

    async def remedy(self, candidate: Candidate, error: ModelError) -> bool:
        match error.remedy:
            case "trim" if isinstance(error, PromptCut):
                is_smaller = await self._compactor(candidate).after_cut(error)
                self._check_tools()
                return is_smaller
            case "remind":
                await self._claim.append(lambda _: [ModelReminded(text=reminders.NO_REPLY.text)])
                return True
            case "trim":
                return await self._make_room(candidate)
            case "drop_thinking":
                position = candidate.position if self._claim.config.fallbacks else None
                await self._claim.append(lambda _: [ThinkingDropped(position=position)])
                return True
            case _:
                return False

    def _check_tools(self) -> None:
        if self._claim.state.has_kept_results != self._had_kept_results:
            raise _ToolsOutdated

    async def fail_run(self, error: ModelError) -> None:
        withheld = [InputWithheld(through_seq=self._sent_seq)] if error.code == "content_refused" else []
        await self._claim.append(lambda state: [*withheld, *changes.fail(state, error.code, explain(error))])

    def _tighter(self, candidate: Candidate) -> Config:
        """A fallback's larger window goes unused, so that the conversation still fits the first model."""
        first = self._claim.config
        return candidate.config if shortfalls.is_smaller(candidate.config, first) else first

    def _compactor(self, candidate: Candidate) -> Compactor:
        return Compactor(self._replier.models, self._claim, self._tighter(candidate))

    def _output_limit(self, candidate: Candidate) -> int:
        return self._lowered_limits.get(candidate, candidate.config.model.max_tokens)

    async def _make_room(self, candidate: Candidate) -> bool:
        """Input and output share the window, so this reduces whichever asked for more of it."""
        input_tokens = window.input_tokens(self._claim.state, candidate.config)
        if self._max_tokens > max(input_tokens, LEAST_OUTPUT_TOKENS):
            self._lowered_limits[candidate] = max(self._max_tokens // 4, LEAST_OUTPUT_TOKENS)
        elif not await self._compactor(candidate).after_overflow():
            return False
        self._check_tools()
        return True

    def _variation(self, candidate: Candidate, state: State, answer: Answer) -> list[RequestVaried]:
        """What must be logged to build the same request again, if `state` alone would give another."""
        is_shortened = self._output_limit(candidate) < candidate.config.model.max_tokens
        if not (answer.refused or is_shortened or state.deferred):
            return []
        refused, built_at_seq = tuple(sorted(answer.refused)), state.seq if state.deferred else None
        return [RequestVaried(max_tokens=self._max_tokens, refused=refused, built_at_seq=built_at_seq)]


class _PreviewWriter:
    """A `Watcher` that writes the reply to its preview, with Roost's call ids and the tools' full names."""

    def __init__(self, preview: Preview, state: State, model_call_id: str) -> None:
        self._preview = preview
        self._state = state
        self._model_call_id = model_call_id
        self._began = time.monotonic()
        self._first: float | None = None

    def text(self, index: int, text: str) -> None:
        self._first = self._first or time.monotonic()
        self._preview.add("text", text, index=index)

    def thinking(self, index: int, text: str) -> None:
        self._first = self._first or time.monotonic()
        self._preview.add("thinking", text, index=index)

    def tool_call(self, index: int, name: str, arguments: str) -> None:
        self._first = self._first or time.monotonic()
        call_id, full_name = replies.call_id(self._model_call_id, index), replies.full_name(self._state, name)
        self._preview.add("tool_call", arguments, index=index, id=call_id, name=full_name)

    def usage(self, usage: TokenUsage) -> None:
        """A preview shows no usage."""

    def timing(self) -> Timing:
        end = time.monotonic()
        first, total = (round((at - self._began) * 1000) for at in (self._first or end, end))
        return Timing(first_token_ms=first, total_ms=total)


def _deadlines(settings: Settings) -> replies.Deadlines:
    at = now()
    return replies.Deadlines(
        approval=at + timedelta(seconds=settings.approval_timeout_secs),
        form=at + timedelta(seconds=settings.form_timeout_secs),
        ack=at + timedelta(seconds=settings.app_ack_timeout_secs),
    )
