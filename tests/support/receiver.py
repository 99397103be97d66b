"""A server that webhooks are delivered to."""

import asyncio
import queue
import threading
from typing import NamedTuple

import pytest
from starlette.requests import Request
from starlette.responses import Response

from support.client import PATIENCE
from support.mcp_server import Loopback


class Received(NamedTuple):
    path: str
    headers: dict[str, str]
    body: bytes


class Receiver(Loopback):
    """Gives the `answers` in turn, and then 204. A request for `/held` waits until `release` is set."""

    def __init__(self):
        super().__init__(self._serve, lifespan="off")
        self.url = f"http://127.0.0.1:{self.port}"
        self.answers = []
        self.release = threading.Event()
        self._received = queue.SimpleQueue()

    def next(self):
        return self._received.get(timeout=PATIENCE)

    async def _serve(self, scope, receive, send):
        request = Request(scope, receive)
        answer = self.answers.pop(0) if self.answers else Response(status_code=204)
        self._received.put(Received(scope["path"], dict(request.headers), await request.body()))
        if scope["path"] == "/held":
            await asyncio.to_thread(self.release.wait)
        await answer(scope, receive, send)


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server
        server.release.set()
