"""Makes the connection that a grant's URL asks for.

This imports the MCP SDK, which is slow to load, so `source.py` imports it at first use, on a thread.
"""

from roost.features.mcp.local import Local, Processes
from roost.features.mcp.local_process import Lease
from roost.features.mcp.programs import Program
from roost.features.mcp.remote import Remote
from roost.features.mcp.starter_server import Starter
from roost.security.guard import Guard
from roost.settings import Settings

Connection = Remote | Local | Starter


class Connector:
    def __init__(self, settings: Settings, guard: Guard, tool_guard: Guard) -> None:
        self.starter = Starter(tool_guard)  # has no state, so all sessions share it
        self._guard = guard
        self._max_bytes = settings.max_mcp_response_bytes
        self._processes = Processes(settings)

    def remote(self, url: str) -> Remote:
        return Remote(url, self._guard, self._max_bytes)

    def local(self, program: Program, lease: Lease | None) -> Local:
        return Local(program, self._processes, lease)

    async def close(self) -> None:
        await self._processes.close()
