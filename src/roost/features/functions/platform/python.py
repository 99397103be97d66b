"""The platform package `python`: Monty, a sandboxed subset of Python, in a process of its own."""

import asyncio
import os
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress
from functools import partial
from io import StringIO
from typing import TYPE_CHECKING, Any

from pydantic import Field

from roost.features.functions.package import Call
from roost.features.functions.platform.native import Arguments, Native, on_disk
from roost.features.functions.platform.python_text import Coding
from roost.features.volumes.paths import CallQuota
from roost.settings import Settings
from roost.tools.source import Failure, Output

if TYPE_CHECKING:
    from roost.features.functions.platform.python_files import Disk

MAX_MEMORY = 256 * 1024 * 1024  # whatever the code hands over or raises is copied into python_child's process
MAX_PRINTED_CHARS = 8_000_000
MAX_SECS = 300
_INHERITED = ("PYTHON", "HOME", "PATH", "LD_LIBRARY_PATH", "MONTY_")

MODULES = (
    "asyncio base64 binascii bisect collections colorsys copy csv dataclasses datetime decimal fnmatch "
    "functools hashlib itertools json keyword math os pathlib posixpath random re stat statistics sys time "
    "tomllib typing unicodedata"
)
MISSING = (
    "yield",
    "del",
    "@property",
    "@staticmethod",
    "@classmethod",
    "subclasses of built-in types or exceptions",
    "input()",
    "exit()",
    "print(file=f)",
    "open modes x and +",
    "encoding= outside open()",
)
_SUBSET = (
    f"This is a subset of Python. The only modules are: {MODULES}. "
    f"There is no pandas, numpy, io, pip or network. Not supported: {', '.join(MISSING)}."
)


class Run(Arguments):
    __doc__ = f"""Runs Python code, and gives what it prints. Use it to calculate, and to process files.
    The working folder is /volume/tmp. Only files last from one call to the next.
    open(path) reads UTF-8, UTF-16 and Shift_JIS text by itself; to write a CSV for Excel,
    pass encoding="utf-8-sig". {_SUBSET}"""

    code: str = Field(max_length=100_000)


def package(settings: Settings) -> Native:
    turns = asyncio.Semaphore(settings.max_concurrent_functions)

    async def run(call: Call, asked: Run) -> Output:
        with call.clock.paused():
            disk = await on_disk(lambda: _disk(settings, call))
            await turns.acquire()
        try:
            return await _Program(settings, call, disk).run(asked.code)
        finally:
            turns.release()

    return Native("python", "Runs a subset of Python over the Session Volume.", {"run": (Run, run)})


def _disk(settings: Settings, call: Call) -> "Disk":
    from roost.features.functions.platform.python_files import Disk  # which loads Monty's library

    return Disk(call.volume, CallQuota(settings, call.change))


class _Program:
    def __init__(self, settings: Settings, call: Call, disk: "Disk") -> None:
        self._memory = min(settings.max_function_memory_bytes, MAX_MEMORY)
        self._most_printed = min(settings.max_function_output_bytes, MAX_PRINTED_CHARS)
        self._disk = disk
        self._printed = StringIO()
        self._secs = call.timeout_secs
        # Ending a little before the call's own limit keeps what was printed.
        self._deadline = asyncio.timeout(call.clock.secs_left - min(call.timeout_secs / 10, 0.5))
        self._overrun: str | None = None

    async def run(self, code: str) -> Output:
        try:
            async with self._deadline:
                error = await self._interpret(code)
            if not self._overrun:
                await on_disk(self._disk.save)
        except TimeoutError:
            self._overrun = self._overrun or f"It may run for at most {self._secs:g} seconds."
        finally:
            await on_disk(self._disk.discard)
        if self._overrun:
            error = f"[The code was stopped. {self._overrun} Files that it was writing may not be saved.]"
        pieces = [piece for piece in (self._printed.getvalue().removesuffix("\n"), error) if piece]
        return Output(pieces or ["[The code ran and printed nothing.]"], is_error=bool(error))

    async def _interpret(self, code: str) -> str | None:
        """Gives the error that the code ended with, if any."""
        from roost.features.functions.platform import python_child

        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", python_child.__file__),
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            env={name: value for name, value in os.environ.items() if name.startswith(_INHERITED)},
            start_new_session=True,
        )
        assert process.stdin
        assert process.stdout
        try:
            process.stdin.write(python_child.encode((code, self._memory, MAX_SECS, MAX_PRINTED_CHARS)))
            while not self._overrun:
                await asyncio.sleep(0)  # reading does not yield while messages are waiting
                size = int.from_bytes(await process.stdout.readexactly(python_child.LENGTH_BYTES))
                match python_child.decode(await process.stdout.readexactly(size)):
                    case "print", text:
                        self._print(text)
                    case "coding", encoding, errors:
                        self._disk.next_coding = Coding(encoding, errors)
                    case "os", name, args, kwargs:
                        process.stdin.write(await on_disk(partial(self._reply, name, args, kwargs)))
                    case "raised", lines, message:
                        return _explained(lines, message)
                    case _:
                        break
        except Failure as spent:  # not raised in the code, which could catch it and go on
            self._overrun = str(spent)
        except asyncio.IncompleteReadError:
            self._overrun = f"It crashed, or needed more than {self._memory:,} bytes of memory."
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.stdin.close()
            await asyncio.gather(process.stdout.read(), process.wait(), return_exceptions=True)
        return None

    def _print(self, text: str) -> None:
        room = self._most_printed - self._printed.tell()
        self._printed.write(text[:room])
        if len(text) > room:
            self._overrun = f"It may print at most {self._most_printed:,} characters."

    def _reply(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bytes:
        """Blocks. The reply is a value, or an exception for the code."""
        from roost.features.functions.platform.python_child import encode

        try:
            return encode(self._disk.answer(name, args, kwargs))
        except (OSError, ValueError, LookupError, TypeError) as error:
            return encode(error)


def _explained(lines: list[str], message: str) -> str:
    lacking = ("ImportError", "ModuleNotFoundError", "NotImplementedError", "AttributeError", "NameError")
    may_be_subset = message.startswith((*lacking, "TypeError", "LookupError")) or "support" in message
    return "\n".join([*lines, message, *([f"[{_SUBSET}]"] if may_be_subset else [])])
