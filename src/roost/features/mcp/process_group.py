"""Runs a program in a process group that ends when Roost ends, even if Roost is killed."""

import asyncio
import os
import select
import signal
import subprocess
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import IO

from roost.features.mcp import confinement
from roost.features.mcp.programs import Program

_GRACE_SECS = 1
_WATCH_SECS = 0.25
_STDERR_BYTES = 32_000
# The watchdog leads the process group. It reads a pipe that the kernel closes when Roost dies, and then kills
# the group.
_WATCHDOG = f"trap '' TERM HUP; read _; kill -TERM 0; sleep {_GRACE_SECS}; kill -KILL 0"


class _Tail(asyncio.Protocol):
    data = b""

    def data_received(self, data: bytes) -> None:
        self.data = (self.data + data)[-_STDERR_BYTES:]


@dataclass(frozen=True, slots=True)
class Child:
    process: subprocess.Popen[bytes]
    stdin: asyncio.WriteTransport
    stdout: asyncio.StreamReader
    stderr: _Tail


@asynccontextmanager
async def spawn_in_group(program: Program, max_line_bytes: int) -> AsyncIterator[Child]:
    """Raises OSError or ValueError.

    Uses Popen, since the event loop's subprocesses cannot join a process group.
    """
    loop = asyncio.get_running_loop()
    async with AsyncExitStack() as stack:
        watchdog, process, running = await asyncio.to_thread(_spawn, program)
        stack.callback(os.close, running)
        stack.push_async_callback(_end, watchdog, process, running)

        async def read(pipe: IO[bytes] | None, protocol: asyncio.Protocol) -> None:
            transport, _ = await loop.connect_read_pipe(lambda: protocol, pipe)
            stack.callback(transport.close)

        stdout, stderr = asyncio.StreamReader(max_line_bytes), _Tail()
        await read(process.stdout, asyncio.StreamReaderProtocol(stdout))
        await read(process.stderr, stderr)
        stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, process.stdin)
        stack.callback(asyncio.create_task(_watch(watchdog, process)).cancel)
        try:
            yield Child(process, stdin, stdout, stderr)
        finally:
            if not stdin.is_closing():
                stdin.abort()  # the protocol's way to ask a server to exit
            await _wait_for_exit(process)


def _spawn(program: Program) -> tuple[subprocess.Popen[bytes], subprocess.Popen[bytes], int]:
    """Returns the watchdog, the process, and a pipe that stays open while the server runs.

    The pipe is needed because bubblewrap may exit before the server does.
    """
    pipe, devnull = subprocess.PIPE, subprocess.DEVNULL
    watchdog = subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG],
        env={"PATH": os.environ.get("PATH", os.defpath)},
        stdin=pipe,
        stdout=devnull,
        stderr=devnull,
        process_group=0,
    )
    pipe_ends: tuple[int, ...] = ()
    try:
        pipe_ends = running, inherited = os.pipe()
        process = subprocess.Popen(
            confinement.command(program),
            cwd=program.cwd,
            env=program.env,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            process_group=watchdog.pid,
            pass_fds=[inherited],
        )
    except (OSError, ValueError):
        for end in pipe_ends:
            os.close(end)
        watchdog.kill()
        watchdog.communicate()
        raise
    os.close(inherited)
    return watchdog, process, running


async def _watch(watchdog: subprocess.Popen[bytes], process: subprocess.Popen[bytes]) -> None:
    """Ends the group when the server exits.

    Otherwise a child of the server could keep its stdout open, and hide the exit.
    """
    while process.poll() is None:  # noqa: ASYNC110  # Popen has no event to wait for
        await asyncio.sleep(_WATCH_SECS)
    assert watchdog.stdin
    watchdog.stdin.close()


async def _end(watchdog: subprocess.Popen[bytes], process: subprocess.Popen[bytes], running: int) -> None:
    """The watchdog is reaped last, so that no other program can have the group's id while it is signalled."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(watchdog.pid, number)
        await _wait_for_exit(process, running)
    process.kill()  # in case it left the group
    await asyncio.to_thread(watchdog.communicate)
    await _wait_for_exit(process)


async def _wait_for_exit(process: subprocess.Popen[bytes], running: int | None = None) -> None:
    closed = select.poll()
    if running is not None:
        closed.register(running, select.POLLHUP)
    for _ in range(100):
        if process.poll() is not None and (running is None or closed.poll(0)):
            return
        await asyncio.sleep(_GRACE_SECS / 100)
