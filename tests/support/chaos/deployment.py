"""How servers are reached, killed and started. Nothing else in the chaos run knows."""

import asyncio
from typing import Protocol

from support.client import Client


class Deployment(Protocol):
    client: Client  # used only while nothing is being killed
    api_key: str

    async def address(self) -> str:
        """The URL of a server that is up, once there is one."""

    async def kill(self) -> None:
        """Sends its signal before it first waits, so that the kill lands where it was aimed."""

    async def revive(self) -> None: ...


class OneServer:
    def __init__(self, server):
        self.client = self._server = server
        self.api_key = server.api_key
        self._up = asyncio.Event()
        self._up.set()

    async def address(self):
        await self._up.wait()
        return self._server.url

    async def kill(self):
        self._up.clear()
        self._server.process.kill()
        await asyncio.to_thread(self._server.kill)

    async def revive(self):
        await asyncio.to_thread(self._server.start)
        self._up.set()
