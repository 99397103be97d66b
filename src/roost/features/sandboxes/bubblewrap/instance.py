"""The server's side of one sandbox.

It times commands and counts output itself, and validates the agent's replies.
"""

import asyncio
import itertools
import os
import re
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from roost.features.sandboxes.bubblewrap.cgroup import Cgroup
from roost.features.sandboxes.bubblewrap.output import Output
from roost.features.sandboxes.bubblewrap.relay import relay
from roost.features.sandboxes.driver import Exit, SandboxError

MAX_COMMAND_BYTES = 128 * 1024 - 1  # Linux's limit on one argument
MAX_BACKGROUND_PIPES = 64
AGENT_TIMEOUT_SECS = 30
KILLED = 137
ANSWER = re.compile(rb"(\d{1,18}) (\d{1,3}) (\w*)")
REASONS: dict[bytes, Literal["processes", "memory", "disk"]] = {
    b"processes": "processes",
    b"memory": "memory",
    b"disk": "disk",
}
START = "import sys; sys.path.append(sys.argv[1]); from agent.main import main; main()"


class AgentProcess:
    """Its methods block."""

    def __init__(self, cgroup: Cgroup | None) -> None:
        self.cgroup = cgroup
        self.socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-X", "utf8", "-c", START, Path(__file__).parent],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                cwd="/",
                env={name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"},
                start_new_session=True,
            )
        self.listener: socket.socket | None = None

    def boot(self, plan: bytes) -> None:
        self.socket.settimeout(AGENT_TIMEOUT_SECS)
        self.socket.send(plan)
        word, fds, _, _ = socket.recv_fds(self.socket, 16, 1)
        if fds:
            self.listener = socket.socket(fileno=fds[0])
            self.listener.set_inheritable(False)
        if word != b"ready":
            raise OSError("its agent ended")
        self.socket.setblocking(False)

    def end(self) -> str:
        """Returns the last line of its stderr."""
        self.socket.close()
        if self.listener:
            self.listener.close()
        try:
            stderr = self.process.communicate(timeout=AGENT_TIMEOUT_SECS)[1]
        except subprocess.TimeoutExpired:
            self.process.kill()  # bubblewrap dies with it, and the sandbox with bubblewrap
            stderr = self.process.communicate()[1]
        if self.cgroup:
            self.cgroup.remove()
        return stderr.decode(errors="replace").strip().rpartition("\n")[2][:500].rstrip(".")


class BubblewrapInstance:
    def __init__(self, agent: AgentProcess, proxy: Path | None, max_output_bytes: int) -> None:
        self._agent, self._max_output_bytes = agent, max_output_bytes
        self._numbers = itertools.count(1)
        self._answers: dict[int, asyncio.Future[Exit]] = {}
        self._background: list[Output] = []
        self._sending = asyncio.Lock()
        self._suspended = False
        self._end_reason: str | None = None
        self.task = asyncio.create_task(self._read_answers(proxy))

    async def exec(self, command: str, timeout_secs: float, on_output: Callable[[bytes], None]) -> Exit:
        line = command.encode(errors="replace")
        if b"\0" in line:
            raise SandboxError("A command cannot contain a NUL character.")
        if len(line) > MAX_COMMAND_BYTES:
            raise SandboxError(f"A command can be at most {MAX_COMMAND_BYTES} bytes. Split it into several.")
        if self._suspended and not self._end_reason:
            raise SandboxError("The sandbox is suspended.")
        cgroup, output = self._agent.cgroup, Output(self._max_output_bytes, on_output)
        kills = cgroup.memory_kills() if cgroup else 0
        try:
            ended = await self._run(line, timeout_secs, output)
        finally:
            output.discard()
            self._background = [pipe for pipe in (*self._background, output) if pipe.open]
            while len(self._background) > (0 if self._end_reason else MAX_BACKGROUND_PIPES):
                self._background.pop(0).close()
        if ended == Exit(KILLED) and cgroup and cgroup.memory_kills() > kills:
            return Exit(KILLED, "memory")
        return ended

    async def _run(self, line: bytes, timeout_secs: float, output: Output) -> Exit:
        number, answer = self._expect()
        try:
            await self._send(b"exec %d %b" % (number, line), [output.write_end])
        finally:
            os.close(output.write_end)
        finished = False
        try:
            await self._wait(timeout_secs, answer, output.cut)
            output.drain()
            finished = answer.done() and not output.cut.done()
        finally:
            if not finished:
                await asyncio.shield(self._kill(number, answer))
        if output.cut.done():
            if error := output.cut.result():
                raise error
            return Exit(KILLED, "output")
        if not answer.done():
            raise SandboxError(await self.ended())
        return answer.result() if finished else Exit(KILLED, "time")

    async def _kill(self, number: int, answer: asyncio.Future[Exit]) -> None:
        with suppress(SandboxError):
            await self._send(b"kill %d " % number)
            await self._await(answer)

    async def suspend(self) -> None:
        self._suspended = True
        await self._ask(b"suspend")

    async def resume(self) -> None:
        await self._ask(b"resume")
        self._suspended = False

    async def stop(self) -> None:
        self._disconnect("The sandbox was stopped.")
        await self.ended()

    async def ended(self) -> str:
        return await asyncio.shield(self.task)

    def _disconnect(self, why: str) -> None:
        self._end_reason = self._end_reason or why
        with suppress(OSError):
            self._agent.socket.shutdown(socket.SHUT_RDWR)

    def _expect(self) -> tuple[int, asyncio.Future[Exit]]:
        number = next(self._numbers)
        self._answers[number] = asyncio.get_running_loop().create_future()
        return number, self._answers[number]

    async def _ask(self, verb: bytes) -> None:
        number, answer = self._expect()
        await self._send(b"%b %d " % (verb, number))
        await self._await(answer)

    async def _wait(self, secs: float, *events: asyncio.Future[Any]) -> None:
        await asyncio.wait([*events, self.task], timeout=secs, return_when=asyncio.FIRST_COMPLETED)

    async def _await(self, answer: asyncio.Future[Exit]) -> None:
        await self._wait(AGENT_TIMEOUT_SECS, answer)
        if not answer.done():
            self._disconnect("The sandbox stopped answering.")
            raise SandboxError(await self.ended())

    async def _send(self, message: bytes, fds: Sequence[int] = ()) -> None:
        async with self._sending:
            for _ in range(AGENT_TIMEOUT_SECS * 100):
                try:
                    socket.send_fds(self._agent.socket, [message], fds)
                    return
                except BlockingIOError:
                    await asyncio.sleep(0.01)
                except (BrokenPipeError, ConnectionResetError):
                    raise SandboxError(await self.ended()) from None
                except OSError:
                    break
        self._disconnect("The sandbox stopped answering.")
        raise SandboxError(await self.ended())

    async def _read_answers(self, proxy: Path | None) -> str:
        loop, listener = asyncio.get_running_loop(), self._agent.listener
        relaying = asyncio.create_task(relay(listener, proxy)) if listener and proxy else None
        try:
            with suppress(OSError):
                while parsed := ANSWER.fullmatch(await loop.sock_recv(self._agent.socket, 64)):
                    if answer := self._answers.pop(int(parsed[1]), None):
                        answer.set_result(Exit(int(parsed[2]), REASONS.get(parsed[3])))
        finally:
            if relaying:
                relaying.cancel()
                await asyncio.wait([relaying])
            last_line = await asyncio.to_thread(self._agent.end)
            for pipe in self._background:
                pipe.close()
        self._end_reason = self._end_reason or f"The sandbox ended: {last_line or 'its agent was killed'}."
        return self._end_reason
