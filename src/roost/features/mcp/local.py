"""MCP servers that run on this machine: a process for each session and grant, while it is in use."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from roost.engine.tools import Tool
from roost.features.mcp.elicitation import Elicit, NotSent
from roost.features.mcp.local_process import Lease, Process
from roost.features.mcp.programs import Program
from roost.features.mcp.requests import call_request, read_catalog
from roost.features.mcp.resources import Resources
from roost.protocol.base import JsonObject
from roost.settings import Settings
from roost.tools.session_credentials import Credential, Keyring
from roost.tools.source import Catalog


class Processes:
    """Starts the processes, within the limit on their number, and stops those that are idle."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._running_processes: set[Process] = set()
        self._idle: dict[Process, asyncio.TimerHandle] = {}  # longest idle first

    def start(self, program: Program, lease: Lease | None) -> Process:
        limit, evicted = self._settings.max_local_mcp_servers, None
        if len(self._running_processes) >= limit:
            evicted = next((each for each in self._running_processes if each.ending), None) or next(
                iter(self._idle), None
            )
            if evicted is None:
                raise NotSent(
                    f"All {limit} local MCP servers that may run at once are busy. Try again later."
                )
            evicted.stop()
            self._running_processes.remove(evicted)
            self._cancel_idle_timer(evicted)
        process = Process(program, self._settings.max_mcp_response_bytes, evicted, lease)
        self._running_processes.add(process)
        process.task.add_done_callback(lambda _: self._ended(process))
        return process

    @contextmanager
    def using(self, process: Process) -> Iterator[Process]:
        self._cancel_idle_timer(process)
        process.users += 1
        try:
            yield process
        finally:
            process.users -= 1
            if not process.users and not process.ending:
                secs = self._settings.local_mcp_idle_secs
                self._idle[process] = asyncio.get_running_loop().call_later(secs, process.stop)

    async def close(self) -> None:
        for process in self._running_processes:
            process.stop()
        await asyncio.gather(*(process.task for process in self._running_processes))

    def _cancel_idle_timer(self, process: Process) -> None:
        if timer := self._idle.pop(process, None):
            timer.cancel()

    def _ended(self, process: Process) -> None:
        self._cancel_idle_timer(process)
        self._running_processes.discard(process)


class Local:
    """One session's connection to one local server."""

    has_session = False  # its process has its own lease

    def __init__(self, program: Program, processes: Processes, lease: Lease | None) -> None:
        self._lease = lease
        self._program = program
        self._processes = processes
        self._process: Process | None = None

    async def list(
        self, keyring: Keyring, credential: Credential | None, resources: Resources
    ) -> tuple[Catalog, float]:
        with self._processes.using(self._ensure_process()) as process:
            return await read_catalog(keyring, resources, process.send, await process.handshake())

    async def call(
        self,
        tool: Tool,
        arguments: JsonObject,
        credential: Credential | None,
        extra_params: JsonObject,
        elicit: Elicit,
    ) -> JsonObject:
        with self._processes.using(self._ensure_process()) as process:
            return await process.call(call_request(tool, arguments, extra_params), elicit)

    async def end(self) -> None:
        if self._process:
            self._process.stop()

    def _ensure_process(self) -> Process:
        if self._process is None or self._process.ending:
            self._process = self._processes.start(self._program, self._lease)
        return self._process
