"""How servers are reached, killed and started. Nothing else in the chaos run knows."""

import asyncio
from typing import Protocol

from support.client import Client


class Deployment(Protocol):
    client: Client  # used only while nothing is being killed
    api_key: str

    async def address(self) -> str:
        """The URL of a server that is up, once there is one."""

    async def strike(self) -> None:
        """One fault and its repair. The signal goes before the first wait, to land where it was aimed."""

    def was_unavailable(self, since: float) -> bool:
        """Whether 503 is a fair answer to a request that was sent at this `time.monotonic()`."""


class OneServer:
    def __init__(self, server):
        self.client = self._server = server
        self.api_key = server.api_key
        self._up = asyncio.Event()
        self._up.set()

    async def address(self):
        await self._up.wait()
        return self._server.url

    async def strike(self):
        self._up.clear()
        self._server.process.kill()
        await asyncio.to_thread(self._server.kill)
        await asyncio.to_thread(self._server.start)
        self._up.set()

    def was_unavailable(self, since):
        return False
