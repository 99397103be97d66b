"""Getting one reply from the model into the log: the request, its preview, its usage and its retries."""

import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from uuid import UUID

from roost.db.database import Database
from roost.db.faults import FilesFault
from roost.engine import changes, replies
from roost.engine.context import backlog, window
from roost.engine.records import InputWithheld, RequestVaried, ThinkingDropped
from roost.engine.state import Run, State
from roost.models.call import Answer, ModelError, Request, Watcher
from roost.protocol.base import now
from roost.protocol.messages import Timing, TokenUsage
from roost.runner import requests, retries
from roost.runner.backlog import choose_batch
from roost.runner.claim import Claim
from roost.runner.compactor import Compactor
from roost.runner.metering import BudgetRefusal, Meter, admit
from roost.runtime.live import Live
from roost.runtime.preview import Preview
from roost.settings import Settings
from roost.storage.blobs import Blobs
from roost.tools.broker import Broker
from roost.usage.tariffs import Tariff

TRIES = 5
LEAST_OUTPUT_TOKENS = 256

logger = logging.getLogger(__name__)


class _Listener:
    """Turns what the adapter hears into a preview, with our call ids and the tools' real names."""

    def __init__(self, state: State, meter: Meter, preview: Preview) -> None:
        self._state = state
        self._meter = meter
        self._preview = preview
        self._began = time.monotonic()
        self._first: float | None = None

    def text(self, index: int, text: str) -> None:
        self._first = self._first or time.monotonic()
        self._meter.text(index, text)
        self._preview.add("text", text, index=index)

    def thinking(self, index: int, text: str) -> None:
        self._first = self._first or time.monotonic()
        self._meter.thinking(index, text)
        self._preview.add("thinking", text, index=index)

    def tool_call(self, index: int, name: str, arguments: str) -> None:
        self._first = self._first or time.monotonic()
        self._meter.tool_call(index, name, arguments)
        ours = replies.call_id(self._meter.model_call_id, index)
        self._preview.add(
            "tool_call", arguments, index=index, id=ours, name=replies.full_name(self._state, name)
        )

    def usage(self, usage: TokenUsage) -> None:
        self._meter.usage(usage)

    def timing(self) -> Timing:
        end = time.monotonic()
        first, total = (round((at - self._began) * 1000) for at in (self._first or end, end))
        return Timing(first_token_ms=first, total_ms=total)


@dataclass(frozen=True, slots=True)
class Replier:
    settings: Settings
    database: Database
    live: Live
    blobs: Blobs
    broker: Broker
    call: Callable[[UUID, Request, Watcher], Awaitable[Answer]]  # one attempt, given the provider's id

    async def reply(self, claim: Claim, run: Run) -> None:
        """Ends with a reply in the log, with the run failed, or so that the tools are listed again."""
        try:
            await self._reply(claim, run)
        except BudgetRefusal as refusal:
            await claim.append(partial(changes.fail, code=refusal.code, error=str(refusal)))

    async def _reply(self, claim: Claim, run: Run) -> None:
        config, could_read_on = claim.config, claim.state.has_kept_results
        compactor = Compactor(self.settings, self.database, self.call)
        await choose_batch(self.database, claim)
        await compactor.before_reply(claim)
        ceiling = config.model.max_tokens
        for tries in range(1, TRIES + 1):
            if claim.state.has_kept_results != could_read_on:
                return  # a message was cut, and the model needs the tool that reads the rest
            tariff = await admit(self.database, claim)
            await claim.catch_up()
            await choose_batch(self.database, claim)
            sent_seq = claim.state.seq
            max_tokens = min(window.max_tokens(claim.state, config), ceiling)
            try:
                await self._attempt(
                    claim, run, tariff, max_tokens, is_shortened=ceiling < config.model.max_tokens
                )
                return
            except FilesFault as fault:
                unread = f"The conversation's images could not be read. {fault}"
                await claim.append(partial(changes.fail, code="storage", error=unread))
                return
            except ModelError as failed:
                error = failed.detached()
            logger.warning("Model call %d failed: %s", tries, error.unquoted)
            if tries == TRIES:
                break
            match error.remedy:
                case "retry" if retries.may_pass(error):
                    await retries.back_off(self.settings, claim, error, tries)
                # Input and output share the window, so give up some of whichever asks for more of it.
                case "trim" if max_tokens > max(
                    window.input_tokens(claim.state, config), LEAST_OUTPUT_TOKENS
                ):
                    ceiling = max(max_tokens // 4, LEAST_OUTPUT_TOKENS)
                case "trim":
                    if not await compactor.after_overflow(claim):
                        break
                case "drop_thinking":
                    await claim.append(lambda _: [ThinkingDropped()])
                case _:
                    break
        withheld = [InputWithheld(through_seq=sent_seq)] if error.code == "content_refused" else []
        await claim.append(lambda state: [*withheld, *changes.fail(state, error.code, _explain(error))])

    async def _attempt(
        self, claim: Claim, run: Run, tariff: Tariff, max_tokens: int, is_shortened: bool
    ) -> None:
        state, config, seen_seq = claim.state, claim.config, backlog.seen_seq(claim.state)
        meter = Meter(claim, tariff, partial(window.input_tokens, state, config))
        model_call_id = meter.model_call_id
        request = await requests.build(self.blobs, claim.session_id, state, config, max_tokens)
        with self.live.preview(claim.session_id, run.id, model_call_id, state.seq, claim.epoch) as preview:
            preview.reads_up_to(seen_seq)
            listener = _Listener(state, meter, preview)
            async with meter.counting(self.database):
                answer = await self.call(claim.provider_id, request, listener)
                meter.answered(answer)
                preview.flush()
                timing = listener.timing()
                written = replies.ModelOutput(
                    model=config.model.model,
                    model_call_id=model_call_id,
                    seen_seq=seen_seq,
                    parts=answer.parts,
                    verdicts=await self.broker.verdicts(claim.session_id, config, state, answer.parts),
                    stop_reason=answer.stop_reason,
                    usage=meter.tokens,
                    timing=timing,
                )
                deadlines = self._deadlines()
                varied = RequestVaried(
                    max_tokens=max_tokens,
                    refused=tuple(sorted(answer.refused)),
                    built_at_seq=state.seq if state.deferred else None,
                )
                noted = [varied] if answer.refused or is_shortened or state.deferred else []
                await meter.append(lambda latest: [*noted, *replies.reply(latest, written, deadlines)])

    def _deadlines(self) -> replies.Deadlines:
        at, settings = now(), self.settings
        return replies.Deadlines(
            approval=at + timedelta(seconds=settings.approval_timeout_secs),
            form=at + timedelta(seconds=settings.form_timeout_secs),
            ack=at + timedelta(seconds=settings.app_ack_timeout_secs),
        )


def _explain(error: ModelError) -> str:
    if (error.retry_after or 0) > retries.LONGEST_WAIT_SECS:
        return f"{error} The provider asks for a pause of {error.retry_after:.0f} seconds."
    return str(error)
