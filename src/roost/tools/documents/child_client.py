"""Starts `child.py` when it is first needed, and makes requests of it, one at a time."""

import asyncio
import json
import signal
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import ExitStack, suppress
from io import BytesIO
from typing import Any

from roost.tools import child_process
from roost.tools.documents import child
from roost.tools.documents.document import Document, File, Locator, Section, Unreadable
from roost.tools.documents.kinds import Kind
from roost.tools.documents.matching import Match, Pattern
from roost.tools.documents.text import STEP

MAX_WAIT_SECS = 4 * child.MAX_SECS  # the child may get only a share of a core
_MAX_HEADER_BYTES = 64 * 1024 * 1024


class Interrupted(Unreadable):
    """The cause may not be in the file, so another try may succeed."""


class ChildClient:
    """Its methods raise `Unreadable`. After a crash, the next request starts a new process."""

    def __init__(self, *slots: asyncio.Semaphore) -> None:
        """The process holds one of each of the `slots`, which are taken in this order."""
        self._slots = slots
        self._held = ExitStack()
        self._process: Process | None = None

    async def parse(self, kind: Kind, file: File) -> Document:
        (sections, left_out, notes), markdown = await self._ask(
            file.data, do="parse", kind=kind, name=file.name, encoding=file.encoding, url=file.url
        )
        sections = (Section(line, place and Locator(*place), is_scan) for line, place, is_scan in sections)
        return Document(markdown, tuple(sections), tuple(left_out), tuple(notes))

    async def render(self, kind: Kind, data: bytes, page: int) -> bytes:
        return (await self._ask(data, do="render", kind=kind, page=page))[1]

    async def check(self, pattern: Pattern) -> None:
        """Raises `Unreadable` if it is no regular expression."""
        await self._ask(b"", do="check", pattern=pattern)

    async def search_form(self, text: bytes, match_case: bool) -> bytes:
        return (await self._ask(text, do="normalize", match_case=match_case))[1]

    async def find(self, text: bytes, form: bytes, pattern: Pattern, kind: Kind, most: int) -> list[Match]:
        places, _ = await self._ask(form, do="find", pattern=pattern, kind=kind, most=most)
        if not places:
            return []
        matches, _ = await self._ask(text, do="quote", places=places, match_case=pattern.match_case)
        return [Match(*each) for each in matches]

    async def aclose(self) -> None:
        if process := self._process:
            self._process = None
            try:
                with suppress(ProcessLookupError):
                    process.kill()
                assert process.stdout
                await process.stdout.read()  # or the wait would not end while output is unread
                await process.wait()
            finally:
                self._held.close()

    async def _ask(self, data: bytes, **request: object) -> tuple[Any, bytes]:
        process = self._process or await self._start()
        try:
            async with asyncio.timeout(MAX_WAIT_SECS):
                header, answer = await _exchange(process, request, data)
        except TimeoutError:
            await self.aclose()
            raise Interrupted("The server is too busy to read it now.") from None
        except (ConnectionError, EOFError):
            status = await process.wait()
            await self.aclose()
            raise _crash(status) from None
        if "unreadable" in header:
            raise Unreadable(header["unreadable"])
        return header["value"], answer

    async def _start(self) -> Process:
        try:
            for each in self._slots:
                await each.acquire()
                self._held.callback(each.release)
            self._process = await asyncio.create_subprocess_exec(
                *child_process.command(child),
                stdin=PIPE,
                stdout=PIPE,
                stderr=DEVNULL,
                env=child_process.environment(),
                limit=_MAX_HEADER_BYTES,
            )
        except BaseException:
            self._held.close()
            raise
        return self._process


async def _exchange(process: Process, request: dict[str, object], data: bytes) -> tuple[Any, bytes]:
    """Large data goes in steps, so that no copy of it stalls the event loop."""
    assert process.stdin
    assert process.stdout
    line = memoryview(json.dumps({**request, "size": len(data)}).encode() + b"\n")
    for piece in (line, *(memoryview(data)[at : at + STEP] for at in range(0, len(data), STEP))):
        if process.stdin.is_closing():
            raise EOFError
        process.stdin.write(piece)
        await process.stdin.drain()
    header, answer = json.loads(await process.stdout.readuntil(b"\n")), BytesIO()
    while left := header["size"] - answer.tell():
        answer.write(await process.stdout.readexactly(min(left, STEP)))
    return header, answer.getvalue()


def _crash(status: int) -> Unreadable:
    match -status:
        case signal.SIGPROF:
            return Unreadable(f"It takes longer than {child.MAX_SECS} seconds.")
        case signal.SIGABRT:  # as Rust and C++ end when an allocation fails
            return Unreadable("It takes more memory than is allowed.")
        case signal.SIGKILL | signal.SIGTERM | signal.SIGINT:
            return Interrupted("Its reader was ended from outside. The server may be short of memory.")
    return Unreadable("It made its reader crash, so it is probably damaged.")
