"""MCP servers that run on this machine: a process for each session and grant, while it is in use."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from roost.engine.tools import Tool
from roost.features.mcp.elicitation import Elicit, NotSent
from roost.features.mcp.process import Lease, Process
from roost.features.mcp.programs import Program
from roost.features.mcp.requests import call_request, list_tools
from roost.protocol.base import JsonObject
from roost.settings import Settings
from roost.tools.keyring import Badge, Keyring
from roost.tools.source import Catalog


class Processes:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._places: set[Process] = set()
        self._idle: dict[Process, asyncio.TimerHandle] = {}  # longest idle first

    def start(self, program: Program, lease: Lease | None) -> Process:
        limit, former = self._settings.max_local_mcp_servers, None
        if len(self._places) >= limit:
            former = next((each for each in self._places if each.ending), None) or next(
                iter(self._idle), None
            )
            if former is None:
                raise NotSent(
                    f"All {limit} local MCP servers that may run at once are busy. Try again later."
                )
            former.stop()
            self._places.remove(former)
            self._wake(former)
        process = Process(program, self._settings.max_mcp_response_bytes, former, lease)
        self._places.add(process)
        process.task.add_done_callback(lambda _: self._ended(process))
        return process

    @contextmanager
    def using(self, process: Process) -> Iterator[Process]:
        self._wake(process)
        process.users += 1
        try:
            yield process
        finally:
            process.users -= 1
            if not process.users and not process.ending:
                secs = self._settings.local_mcp_idle_secs
                self._idle[process] = asyncio.get_running_loop().call_later(secs, process.stop)

    async def close(self) -> None:
        for process in self._places:
            process.stop()
        await asyncio.gather(*(process.task for process in self._places))

    def _wake(self, process: Process) -> None:
        if timer := self._idle.pop(process, None):
            timer.cancel()

    def _ended(self, process: Process) -> None:
        self._wake(process)
        self._places.discard(process)


class Local:
    """One session's dealings with one local server."""

    def __init__(self, program: Program, processes: Processes, lease: Lease | None) -> None:
        self._lease = lease
        self._program = program
        self._processes = processes
        self._process: Process | None = None

    async def list(self, keyring: Keyring, badge: Badge | None) -> tuple[Catalog, float]:
        with self._processes.using(self._running()) as process:
            return await list_tools(process.ask, await process.greeting(), keyring)

    async def call(
        self, tool: Tool, arguments: JsonObject, badge: Badge | None, more: JsonObject, elicit: Elicit
    ) -> JsonObject:
        with self._processes.using(self._running()) as process:
            return await process.call(call_request(tool, arguments, more), elicit)

    async def end(self) -> None:
        if self._process:
            self._process.stop()

    def _running(self) -> Process:
        if self._process is None or self._process.ending:
            self._process = self._processes.start(self._program, self._lease)
        return self._process
