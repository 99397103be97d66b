"""The platform package `python`: Monty, a sandboxed subset of Python, in a process of its own."""

import asyncio
import os
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress
from functools import partial
from io import StringIO
from typing import Any

from pydantic import Field

from roost.features.functions.package import Call
from roost.features.functions.platform import python_child
from roost.features.functions.platform.native import Arguments, NativePackage, in_file_thread
from roost.features.functions.platform.python_encodings import TextEncoding
from roost.features.functions.platform.python_files import FileSystem
from roost.features.volumes.paths import CallQuota
from roost.settings import Settings
from roost.tools.failure import Failure
from roost.tools.source import Output

# Every value that the code passes out or raises is copied into python_child's process.
MAX_MEMORY = 256 * 1024 * 1024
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


def package(settings: Settings) -> NativePackage:
    slots = asyncio.Semaphore(settings.max_concurrent_functions)

    async def run(call: Call, arguments: Run) -> Output:
        with call.clock.paused():
            await slots.acquire()
        try:
            return await _Program(settings, call).run(arguments.code)
        finally:
            slots.release()

    return NativePackage("python", "Runs a subset of Python over the Session Volume.", {"run": (Run, run)})


class _Program:
    def __init__(self, settings: Settings, call: Call) -> None:
        self._memory = min(settings.max_function_memory_bytes, MAX_MEMORY)
        self._max_printed = min(settings.max_function_output_bytes, MAX_PRINTED_CHARS)
        self._files = FileSystem(call.volume, CallQuota(settings, call.change))
        self._printed = StringIO()
        self._secs = call.timeout_secs
        # Ending a little before the call's own limit keeps what was printed.
        self._deadline = asyncio.timeout(call.clock.secs_left - min(call.timeout_secs / 10, 0.5))
        self._stop_reason: str | None = None

    async def run(self, code: str) -> Output:
        try:
            async with self._deadline:
                error = await self._interpret(code)
            if not self._stop_reason:
                await in_file_thread(self._files.save)
        except TimeoutError:
            self._stop_reason = self._stop_reason or f"It may run for at most {self._secs:g} seconds."
        finally:
            await in_file_thread(self._files.discard)
        if self._stop_reason:
            error = f"[The code was stopped. {self._stop_reason} Files that it was writing may not be saved.]"
        pieces = [piece for piece in (self._printed.getvalue().removesuffix("\n"), error) if piece]
        return Output(pieces or ["[The code ran and printed nothing.]"], is_error=bool(error))

    async def _interpret(self, code: str) -> str | None:
        """Returns the error that the code ended with, if any."""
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
            while not self._stop_reason:
                await asyncio.sleep(0)  # reading does not yield while messages are waiting
                size = int.from_bytes(await process.stdout.readexactly(python_child.LENGTH_BYTES))
                match python_child.decode(await process.stdout.readexactly(size)):
                    case "print", text:
                        self._print(text)
                    case "coding", encoding, errors:
                        self._files.next_encoding = TextEncoding(encoding, errors)
                    case "os", name, args, kwargs:
                        process.stdin.write(await in_file_thread(partial(self._reply, name, args, kwargs)))
                    case "raised", lines, message:
                        return _explained(lines, message)
                    case _:
                        break
        except Failure as over_quota:  # not passed to the code, which could catch it and go on
            self._stop_reason = str(over_quota)
        except asyncio.IncompleteReadError:
            self._stop_reason = f"It crashed, or needed more than {self._memory:,} bytes of memory."
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.stdin.close()
            await asyncio.gather(process.stdout.read(), process.wait(), return_exceptions=True)
        return None

    def _print(self, text: str) -> None:
        room = self._max_printed - self._printed.tell()
        self._printed.write(text[:room])
        if len(text) > room:
            self._stop_reason = f"It may print at most {self._max_printed:,} characters."

    def _reply(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bytes:
        """Blocks. Returns an encoded value, or an encoded exception to raise in the code."""
        try:
            return python_child.encode(self._files.answer(name, args, kwargs))
        except (OSError, ValueError, LookupError, TypeError) as error:
            return python_child.encode(error)


def _explained(lines: list[str], message: str) -> str:
    lacking = ("ImportError", "ModuleNotFoundError", "NotImplementedError", "AttributeError", "NameError")
    may_be_subset = message.startswith((*lacking, "TypeError", "LookupError")) or "support" in message
    return "\n".join([*lines, message, *([f"[{_SUBSET}]"] if may_be_subset else [])])
