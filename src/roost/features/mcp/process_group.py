"""A program on two pipes, which does not outlive Roost, however Roost ends."""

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
# It leads the process group, and waits on a pipe that the kernel closes when Roost dies.
_KEEPER = f"trap '' TERM HUP; read _; kill -TERM 0; sleep {_GRACE_SECS}; kill -KILL 0"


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
async def kept(program: Program, max_line_bytes: int) -> AsyncIterator[Child]:
    """Raises OSError or ValueError. The loop's subprocesses cannot join a process group, hence Popen."""
    loop = asyncio.get_running_loop()
    async with AsyncExitStack() as stack:
        keeper, process, running = await asyncio.to_thread(_spawn, program)
        stack.callback(os.close, running)
        stack.push_async_callback(_end, keeper, process, running)

        async def read(pipe: IO[bytes] | None, protocol: asyncio.Protocol) -> None:
            transport, _ = await loop.connect_read_pipe(lambda: protocol, pipe)
            stack.callback(transport.close)

        stdout, stderr = asyncio.StreamReader(max_line_bytes), _Tail()
        await read(process.stdout, asyncio.StreamReaderProtocol(stdout))
        await read(process.stderr, stderr)
        stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, process.stdin)
        stack.callback(asyncio.create_task(_watch(keeper, process)).cancel)
        try:
            yield Child(process, stdin, stdout, stderr)
        finally:
            if not stdin.is_closing():
                stdin.abort()  # the protocol's way to ask a server to exit
            await _exit_of(process)


def _spawn(program: Program) -> tuple[subprocess.Popen[bytes], subprocess.Popen[bytes], int]:
    """Also returns a pipe that stays open while the server runs. Its bubblewrap may exit before it does."""
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    keeper = subprocess.Popen(
        ["/bin/sh", "-c", _KEEPER],
        env={"PATH": os.environ.get("PATH", os.defpath)},
        stdin=pipe,
        stdout=nowhere,
        stderr=nowhere,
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
            process_group=keeper.pid,
            pass_fds=[inherited],
        )
    except (OSError, ValueError):
        for end in pipe_ends:
            os.close(end)
        keeper.kill()
        keeper.communicate()
        raise
    os.close(inherited)
    return keeper, process, running


async def _watch(keeper: subprocess.Popen[bytes], process: subprocess.Popen[bytes]) -> None:
    """A child that outlives the server would hold its stdout open, and so hide that it has exited."""
    while process.poll() is None:  # noqa: ASYNC110  # Popen has no event to wait for
        await asyncio.sleep(_WATCH_SECS)
    assert keeper.stdin
    keeper.stdin.close()


async def _end(keeper: subprocess.Popen[bytes], process: subprocess.Popen[bytes], running: int) -> None:
    """The keeper is reaped last, so that the group's id cannot have gone to another program."""
    for by in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(keeper.pid, by)
        await _exit_of(process, running)
    process.kill()  # in case it left the group
    await asyncio.to_thread(keeper.communicate)
    await _exit_of(process)


async def _exit_of(process: subprocess.Popen[bytes], running: int | None = None) -> None:
    closed = select.poll()
    if running is not None:
        closed.register(running, select.POLLHUP)
    for _ in range(100):
        if process.poll() is not None and (running is None or closed.poll(0)):
            return
        await asyncio.sleep(_GRACE_SECS / 100)
