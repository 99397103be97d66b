"""The child process that runs one program in Monty, and passes its file calls and output to the server.

Monty's library holds the GIL while it copies a value out of the program: 0.3 s for 100 MB. In this process
that blocks nobody else, and the server gets the value in pieces. This file imports nothing of Roost's, so
that it starts quickly.

Each message is its length and a pickle. The server sends the job, and then a reply to each "os" message.
"""

import ast
import asyncio
import io
import os
import pickle
import select
import signal
import sys
import threading
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from pydantic_monty import (
    NOT_HANDLED,
    AsyncMonty,
    MontyError,
    MontyFileHandle,
    MontyRuntimeError,
    MontySyntaxError,
)

LENGTH_BYTES = 4
PIECE = 256 * 1024  # characters or bytes
MAX_BUFFERED_BYTES = 64 * 1024
MAX_ARGUMENT_CHARS = 8192  # longer than any valid path, so a path that is cut is still refused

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
# Python parses non-ASCII names in quadratic time, so they are replaced first. Positions do not change.
_AS_ASCII = bytes(range(128)) + b"x" * 128
_WRITES = ("Path.write_text", "Path.write_bytes", "Path.append_text", "Path.append_bytes")


class _Pickler(pickle.Pickler):
    def persistent_id(self, value: Any) -> tuple[str, ...] | None:
        if isinstance(value, MontyFileHandle):
            return value.path, value.mode
        return () if value is NOT_HANDLED else None


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, handle: Any) -> Any:
        return MontyFileHandle(*handle) if handle else NOT_HANDLED


def encode(message: object) -> bytes:
    _Pickler(data := io.BytesIO()).dump(message)
    return data.tell().to_bytes(LENGTH_BYTES) + data.getvalue()


def decode(data: bytes) -> Any:
    """`data` is a message without its length."""
    return _Unpickler(io.BytesIO(data)).load()


def _send(*message: object) -> None:
    sys.stdout.buffer.write(encode(message))
    sys.stdout.buffer.flush()


def _receive() -> Any:
    return decode(sys.stdin.buffer.read(int.from_bytes(sys.stdin.buffer.read(LENGTH_BYTES))))


def _call_server(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    _send("os", name, args, kwargs)
    if isinstance(reply := _receive(), Exception):
        raise reply
    return reply


def _truncated(value: Any) -> Any:
    if isinstance(value, bool | int | None):
        return value
    return (value.path if isinstance(value, MontyFileHandle) else str(value))[:MAX_ARGUMENT_CHARS]


class _AppendBuffer:
    """Buffers text that is appended to one file, since a round trip to the server costs more than a row."""

    def __init__(self) -> None:
        self._path: str | None = None
        self._encoding = ""
        self._buffer = bytearray()

    def expect(self, path: str, encoding: str) -> None:
        self._path, self._encoding = path, encoding

    def hold(self, path: str, text: str) -> bool:
        if path != self._path or len(self._buffer) + len(text) > MAX_BUFFERED_BYTES:
            return False
        try:
            self._buffer += text.encode(self._encoding)
        except UnicodeError:
            return False  # the server will get the same error, and report it
        return True

    def flush(self) -> None:
        path, held = self._path, bytes(self._buffer)
        self._path, self._buffer = None, bytearray()
        if held:
            _call_server("Path.append_bytes", (path, held), {})


_appends = _AppendBuffer()


def _on_os_call(*, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], **_: Any) -> Any:
    if name in ("os.getenv", "os.environ"):
        return args[1] if args else {}
    if not args or not isinstance(args[0], PurePosixPath | MontyFileHandle):
        return NOT_HANDLED
    if name == "Path.append_text" and _appends.hold(_truncated(args[0]), args[1]):
        return len(args[1])
    _appends.flush()
    if name not in _WRITES:
        return _call_server(
            name, tuple(map(_truncated, args)), {key: _truncated(value) for key, value in kwargs.items()}
        )
    path, content = _truncated(args[0]), args[1]
    for at in range(0, max(len(content), 1), PIECE):
        encoding = _call_server(
            name.replace("write", "append") if at else name, (path, content[at : at + PIECE]), {}
        )
    if encoding:
        _appends.expect(path, encoding)
    return len(content)


def _print(_stream: str, text: str) -> None:
    for at in range(0, len(text), PIECE):
        _send("print", text[at : at + PIECE])


def _set_encoding(encoding: object, errors: object) -> None:
    _send("coding", _truncated(str(encoding)), _truncated(str(errors)))


async def _run(code: str, memory: int, secs: float, max_error_chars: int) -> None:
    feed: dict[str, Any] = {
        "os": _on_os_call,
        "print_callback": _print,
        "external_lookup": {"_set_encoding": _set_encoding},
    }
    code, shows = _keeping_last_value(code)
    try:
        async with (
            AsyncMonty(min_processes=0, max_processes=1) as pool,
            pool.checkout(
                limits={"max_memory": memory, "max_suspensions": 2**31, "max_feed_duration_secs": secs},
                os_policy={"sleep_system_max": secs},
            ) as session,
        ):
            await session.feed_run(_PRELUDE, cwd="/volume/tmp", **feed)
            await session.feed_run(code, **feed)
            if shows:
                await session.feed_run("if _ is not None: print(_)", **feed)
    except (MontyRuntimeError, MontySyntaxError) as error:
        _appends.flush()
        _send("raised", *_explained(error, code, max_error_chars))
    except MontyError:
        return  # the server treats an exit with no message as a crash
    else:
        _appends.flush()
        _send("done")


def _keeping_last_value(code: str) -> tuple[str, bool]:
    """Assigns a final expression to `_`, and says whether there was one.

    Models end their code with an expression, as in a notebook. Its value may be of any size, so it is printed
    inside the sandbox, not copied out.
    """
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError, IndexError):
        if isinstance(last := ast.parse(code.encode().translate(_AS_ASCII).decode()).body[-1], ast.Expr):
            lines = code.encode().splitlines(keepends=True)
            line = lines[last.lineno - 1]
            lines[last.lineno - 1] = line[: last.col_offset] + b"_ = " + line[last.col_offset :]
            return b"".join(lines).decode(), True
    return code + _END, False


def _explained(error: MontyRuntimeError | MontySyntaxError, code: str, most: int) -> tuple[list[str], str]:
    """The lines that led to the error, and its message."""
    frames = [frame for frame in error.traceback() if frame.filename == "<python-input-1>"][-5:]
    if frames and code.endswith(_END) and frames[-1].line > code.count("\n"):
        return [], "SyntaxError: The code ends too soon. A bracket, a statement or a block is not finished."
    lines = [f"Line {each.line}: {(each.source_line or '').strip().removeprefix('_ = ')}" for each in frames]
    return lines, error.display("type-msg")[:most]


def _end_with_server() -> None:
    """Ends this process and Monty's when the server closes standard input, or dies."""
    hang_up = select.poll()
    hang_up.register(sys.stdin, select.POLLHUP)
    hang_up.poll()
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_end_with_server, daemon=True).start()
    asyncio.run(_run(*_receive()))
