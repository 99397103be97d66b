"""One turn of a chat: shows the run as it goes, asks its questions, and stops it on Ctrl-C."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from pathlib import Path
from typing import Any, TypeVar
from uuid import UUID

from roost.cli.messages import Exit, Failed
from roost.cli.terminal import keyboard, questions
from roost.cli.terminal.screen import progress, say
from roost.cli.terminal.transcript import Transcript
from roost.client import AsyncSession, Conflict, Frame, InvalidRequest, RunCancelled, events, text_of

T = TypeVar("T")
Ask = events.ApprovalRequested | events.InputRequested


class Turn:
    def __init__(self, session: AsyncSession, transcript: Transcript) -> None:
        self._session, self._transcript = session, transcript
        self._typed: str | None = None  # on the screen already, so its event is not printed
        self._may_have_run = False
        self._stop = asyncio.Event()

    async def run(self, work: Callable[["Turn"], Awaitable[None]]) -> None:
        """Raises RunFailed or RunCancelled unless the run completes."""
        try:
            await _first_of(work(self), self._stop_early())
        finally:
            self._transcript.preview.hide()

    def interrupt(self) -> None:
        """The first Ctrl-C is Stop. The second leaves, in case the server does not answer."""
        self._stop.set()
        self._transcript.preview.doing = "Stopping"
        asyncio.get_running_loop().remove_signal_handler(signal.SIGINT)

    async def send(self, text: str, files: Sequence[Path]) -> None:
        await self._catch_up()
        uploads = []
        for file in files:
            with progress(file.name) as advance:
                uploads.append(await self._session.attachments.upload(file, on_progress=advance))
        self._typed, self._may_have_run = text, True
        self._transcript.preview.show()
        await self.follow((await self._session.send(text, files=uploads)).run_id)

    async def retry(self) -> None:
        await self._catch_up()
        async for event in self._session.events(order="desc"):
            if isinstance(event, events.InRun):
                self._may_have_run = True
                return await self.follow((await self._session.retry(event.run_id)).run_id)
        raise Conflict("No run has failed.")

    async def follow(self, run_id: UUID | None = None) -> None:
        self._may_have_run = True
        self._transcript.preview.show()
        await _first_of(self._watch(run_id), self._stop_run())

    async def _catch_up(self) -> None:
        """Others may have used the session while the prompt was open."""
        async for event in self._session.events(after_seq=self._transcript.seq):
            self._transcript.take(event)

    async def _stop_early(self) -> None:
        """Handles Stop before anything is sent. After that, `_stop_run` must cancel the run on the server."""
        await self._stop.wait()
        if not self._may_have_run:
            say("Not sent.", "yellow")
            raise RunCancelled("Nothing was sent.")
        await asyncio.Future()

    async def _stop_run(self) -> None:
        await self._stop.wait()
        await self._session.cancel()
        await asyncio.Future()  # the log says how the run ended

    async def _watch(self, run_id: UUID | None) -> None:
        while True:
            try:
                await self._session.wait(
                    run_id,
                    on_event=self._show,
                    on_approval=lambda call: self._ask(call, lambda: questions.approve(call)),
                    on_form=lambda form: self._ask(form, lambda: questions.fill_in(form)),
                    wait_for_people=True,
                )
            except InvalidRequest as refusal:  # of an answer, which is then asked for again
                say(str(refusal), "red")
            else:
                return

    def _show(self, frame: Frame) -> None:
        if isinstance(frame, events.MessageUser) and text_of(frame) == self._typed:
            self._typed = None
            self._transcript.skip(frame)
        elif isinstance(frame, Ask):
            self._transcript.skip(frame)
        else:
            self._transcript.take(frame)

    async def _ask(self, ask: Ask, question: Callable[[], Coroutine[Any, Any, T]]) -> T | None:
        if self._stop.is_set():
            return None
        with self._transcript.preview.hidden():
            try:
                return await _first_of(question(), self._settled_elsewhere(ask))
            except keyboard.Interrupted:
                self.interrupt()
                return None
            except EOFError:
                raise Failed(Exit.WAITING, "The run is still waiting for an answer.") from None

    async def _settled_elsewhere(self, ask: Ask) -> None:
        """Returns when someone else answers, the deadline passes, or the run ends.

        The end of a run gives each open call a result.
        """
        async for event in self._session.stream(after_seq=ask.seq):
            settles = isinstance(event, events.ApprovalResolved | events.InputResolved | events.ToolResult)
            if settles and getattr(event, "call_id", None) == ask.call_id:
                return


async def _first_of(work: Awaitable[T], other: Awaitable[None]) -> T | None:
    """Returns the outcome of whichever ends first. The other is cancelled and awaited."""
    tasks: list[asyncio.Future[Any]] = [asyncio.ensure_future(work), asyncio.ensure_future(other)]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    outcome: T | None = next(task for task in tasks if task in done).result()
    return outcome
