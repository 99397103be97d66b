"""A chat in a terminal: prompt, send, follow the run, and again."""

import asyncio
import re
import shlex
import signal
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from uuid import UUID

from prompt_toolkit.history import InMemoryHistory

from roost.cli.messages import Exit, Failed
from roost.cli.remote.connection import async_client
from roost.cli.remote.turn import Turn
from roost.cli.terminal import keyboard
from roost.cli.terminal.screen import out, say
from roost.cli.terminal.transcript import Transcript
from roost.client import AsyncSession, Conflict, InvalidRequest, RunCancelled, RunFailed, events
from roost.transcript.escaping import one_line

RECENT_EVENTS = 100
HELP = """\
Enter sends, and Alt-Enter starts a new line. Ctrl-C stops a run. Ctrl-D leaves.
/attach FILE  adds a file to your next message
/retry        goes on from where the run failed
/exit         leaves"""


class InteractiveChat:
    def __init__(self, title: str, start: Callable[[], UUID], files: Sequence[Path], resumed: bool) -> None:
        """`start` returns the session's id.

        It is called late, so leaving early creates no session.
        """
        self._title, self._start, self._files, self._resumed = title, start, list(files), resumed
        self._roost = async_client()
        self._session: AsyncSession | None = None
        self._transcript = Transcript("Ctrl-C stops it")
        self._history = InMemoryHistory()

    async def run(self, only_message: str | None) -> None:
        async with self._roost:
            try:
                with keyboard.without_echo():
                    if only_message is None:
                        await self._converse()
                    else:
                        await self._send_only(only_message)
            finally:
                if self._session:
                    out.line()
                    say(f"To go on: roost chat --session {self._session.id}", "dim")

    async def _send_only(self, text: str) -> None:
        self._transcript.seq = await self._open_session().last_seq()
        try:
            await self._take_turn(lambda turn: turn.send(text, self._files))
        except (RunFailed, RunCancelled):
            raise Failed(Exit.RUN_FAILED, "The run did not complete.") from None

    async def _converse(self) -> None:
        say(one_line(self._title), "bold")
        say("Ctrl-C stops a run, and Ctrl-D leaves. /help has more.", "dim")
        if self._resumed:
            await self._show_recent()
        while True:
            out.line()
            try:
                typed = await keyboard.read("› ", history=self._history)
            except keyboard.Interrupted:
                continue
            except EOFError:
                return
            if typed.strip() == "/exit":
                return
            await self._handle_input(typed)

    async def _show_recent(self) -> None:
        session = self._open_session()
        recent = await session.events(order="desc", limit=RECENT_EVENTS).all()
        if not isinstance(recent[-1], events.SessionCreated):
            say(f"For what came earlier: roost sessions show {session.id}", "dim")
        for event in reversed(recent):
            self._transcript.take(event)
        if (await session.info()).status == "active":
            await self._attempt(Turn.follow)

    async def _handle_input(self, typed: str) -> None:
        match typed.split(maxsplit=1):
            case []:
                pass
            case ["/help"] | ["/attach"]:
                say(HELP, "dim")
            case ["/attach", name]:
                self._attach(name.strip())
            case ["/retry"] if not self._session:
                say("No run has failed.", "red")
            case ["/retry"]:
                await self._attempt(Turn.retry)
            case [word] if re.fullmatch(r"/[a-z]+", word):
                say(f"There is no command {word}, and nothing was sent.", "red")
                say(HELP, "dim")
            case _:
                files, self._files = self._files, []
                if not await self._attempt(lambda turn: turn.send(typed, files)):
                    again = " Attach the files again." if files else ""
                    say(f"Not sent. The Up key brings back what you typed.{again}", "dim")

    def _attach(self, name: str) -> None:
        """A file that is dropped on a terminal arrives quoted for a shell."""
        try:
            path = Path(name).expanduser()
            if not path.is_file():
                path = Path(" ".join(shlex.split(name))).expanduser()
            path.open("rb").close()
        except (OSError, ValueError, RuntimeError):
            say(f"There is no readable file {name}", "red")
        else:
            self._files.append(path)
            say(f"{path.name} will go with your next message.", "dim")

    async def _attempt(self, work: Callable[[Turn], Awaitable[None]]) -> bool:
        """Runs a turn whose failure does not end the chat. Returns False if it was refused."""
        try:
            await self._take_turn(work)
        except RunFailed:
            say("  /retry goes on from there.", "dim")
        except RunCancelled:
            pass
        except (InvalidRequest, Conflict, FileNotFoundError) as refusal:
            say(one_line(str(refusal)), "red")
            return False
        return True

    async def _take_turn(self, work: Callable[[Turn], Awaitable[None]]) -> None:
        turn, loop = Turn(self._open_session(), self._transcript), asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGINT, turn.interrupt)
        try:
            await turn.run(work)
        finally:
            loop.remove_signal_handler(signal.SIGINT)

    def _open_session(self) -> AsyncSession:
        self._session = self._session or self._roost.sessions.open(self._start())
        return self._session
