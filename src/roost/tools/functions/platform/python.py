"""The platform package `python`: Monty, a sandboxed subset of Python, in a process of its own."""

import ast
import asyncio
from contextlib import suppress
from io import StringIO
from typing import TYPE_CHECKING, Any

from pydantic import Field

from roost.settings import Settings
from roost.tools.functions.package import Call
from roost.tools.functions.platform.native import Arguments, Native, on_disk
from roost.tools.functions.platform.places import Allowance
from roost.tools.functions.platform.python_text import Coding
from roost.tools.source import Failure, Output

if TYPE_CHECKING:
    from pydantic_monty import MontyRuntimeError, MontySyntaxError

    from roost.tools.functions.platform.python_files import Disk

MAX_MEMORY = 256 * 1024 * 1024  # whatever the code hands over or raises is copied into the server
MAX_PRINTED_CHARS = 8_000_000
MAX_SECS = 300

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

# Monty's `open` refuses any encoding but UTF-8, so the choice is passed to the host instead.
_PRELUDE = """
def _opening(builtin):
    def open(file, mode="r", buffering=-1, encoding=None, errors=None, newline=None):
        _set_encoding(str(encoding or "utf-8")[:40], str(errors or "strict")[:40])
        return builtin(file, mode, newline=newline)
    return open
open = _opening(open)
"""
_END = "\npass"  # so that the code has no last value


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
    from roost.tools.functions.platform.python_files import Disk

    return Disk(call.volume, Allowance(settings, call.change))


class _Program:
    def __init__(self, settings: Settings, call: Call, disk: "Disk") -> None:
        self._memory = min(settings.max_function_memory_bytes, MAX_MEMORY)
        self._most_printed = min(settings.max_function_output_bytes, MAX_PRINTED_CHARS)
        self._disk = disk
        self._disk_free = asyncio.Lock()
        self._printed = StringIO()
        self._secs = call.timeout_secs
        # Ending a little before the call's own limit keeps what was printed.
        self._deadline = asyncio.timeout(call.clock.secs_left - min(call.timeout_secs / 10, 0.5))
        self._ended = False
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
            self._ended = True
            async with self._disk_free:
                await on_disk(self._disk.discard)
        if self._overrun:
            error = f"[The code was stopped. {self._overrun} Files that it was writing may not be saved.]"
        pieces = [piece for piece in (self._printed.getvalue().removesuffix("\n"), error) if piece]
        return Output(pieces or ["[The code ran and printed nothing.]"], is_error=bool(error))

    async def _interpret(self, code: str) -> str | None:
        from pydantic_monty import AsyncMonty, MontyError, MontyRuntimeError, MontySyntaxError, ResourceLimits

        limits = ResourceLimits(
            max_memory=self._memory, max_suspensions=2**31, max_feed_duration_secs=MAX_SECS
        )
        feed: dict[str, Any] = {
            "os": self._on_os_call,
            "print_callback": self._print,
            "external_lookup": {"_set_encoding": self._set_encoding},
        }
        code, shows = await on_disk(lambda: _keeping_last_value(code))
        try:
            async with (
                AsyncMonty(min_processes=0, max_processes=1) as pool,
                pool.checkout(limits=limits, os_policy={"sleep_system_max": MAX_SECS}) as session,
            ):
                await session.feed_run(_PRELUDE, cwd="/volume/tmp", **feed)
                await session.feed_run(code, **feed)
                if shows:
                    await session.feed_run("if _ is not None: print(_)", **feed)
        except (MontyRuntimeError, MontySyntaxError) as error:
            return _explained(error, code)
        except MontyError:
            self._overrun = (
                self._overrun or f"It crashed, or needed more than {self._memory:,} bytes of memory."
            )
        return None

    def _print(self, _stream: str, text: str) -> None:
        room = self._most_printed - self._printed.tell()
        self._printed.write(text[:room])
        if len(text) > room:
            self._stop(f"It may print at most {self._most_printed:,} characters.")

    def _set_encoding(self, encoding: object, errors: object) -> None:
        self._disk.next_coding = Coding(str(encoding), str(errors))

    def _on_os_call(self, *, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], **_: Any) -> Any:
        if not self._disk_free.locked() and self._disk.hold(name, args):
            return len(args[1])
        return self._ask(name, args, kwargs)

    async def _ask(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        async with self._disk_free:
            try:
                if not (self._ended or self._overrun):
                    return await on_disk(lambda: self._disk.answer(name, args, kwargs))
            except Failure as spent:
                self._stop(str(spent))
        raise OSError("The code was stopped.")

    def _stop(self, reason: str) -> None:
        """From outside, since the code could catch an exception and go on."""
        if not (self._ended or self._overrun or self._deadline.expired()):
            self._overrun = reason
            with suppress(RuntimeError):  # the code has just ended by itself
                self._deadline.reschedule(0)


def _keeping_last_value(code: str) -> tuple[str, bool]:
    """Models end with an expression, as in a notebook. Its value, of any size, must stay in the sandbox."""
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError, IndexError):
        if isinstance(last := ast.parse(code).body[-1], ast.Expr):
            lines = code.encode().splitlines(keepends=True)
            line = lines[last.lineno - 1]
            lines[last.lineno - 1] = line[: last.col_offset] + b"_ = " + line[last.col_offset :]
            return b"".join(lines).decode(), True
    return code + _END, False


def _explained(error: "MontyRuntimeError | MontySyntaxError", code: str) -> str:
    frames = [frame for frame in error.traceback() if frame.filename == "<python-input-1>"][-5:]
    if frames and code.endswith(_END) and frames[-1].line > code.count("\n"):
        return "SyntaxError: The code ends too soon. A bracket, a statement or a block is not finished."
    lines = [f"Line {each.line}: {(each.source_line or '').strip().removeprefix('_ = ')}" for each in frames]
    lines.append(error.display("type-msg")[:MAX_PRINTED_CHARS])
    lacking = ("ImportError", "ModuleNotFoundError", "NotImplementedError", "AttributeError", "NameError")
    if lines[-1].startswith((*lacking, "TypeError", "LookupError")) or "support" in lines[-1]:
        lines.append(f"[{_SUBSET}]")
    return "\n".join(lines)
