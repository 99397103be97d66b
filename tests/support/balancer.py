"""A load balancer with no stickiness: each request goes to the next node, even on a kept connection.

Bytes pass unchanged, so a test sees what the node itself sent.
"""

import asyncio
import itertools
import re
import socket
import threading
from contextlib import suppress

_REQUEST_LINE = re.compile(rb"[A-Z]+ /\S* HTTP/1\.[01]\r\n")
CHUNK_BYTES = 256 * 1024


class Balancer:
    def __init__(self, ports, port=0):
        """`ports()` gives those of the nodes that are in service."""
        self._ports = ports
        self._turns = itertools.count()
        self._socket = socket.create_server(("127.0.0.1", port), backlog=2048)
        self.port = self._socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self._closing = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve()], daemon=True)
        self._thread.start()

    def close(self):
        self._closing.set()
        self._thread.join()

    async def _serve(self):
        server = await asyncio.start_server(self._relay, sock=self._socket, backlog=2048)
        while not self._closing.is_set():  # noqa: ASYNC110  (it is set by another thread)
            await asyncio.sleep(0.05)
        server.close()

    async def _relay(self, from_client, to_client):
        exchange = None
        try:
            while data := await from_client.read(CHUNK_BYTES):
                if exchange is None or (exchange.answered and _REQUEST_LINE.match(data)):
                    if exchange:
                        exchange.close()
                    exchange = _Exchange(*await self._dial(), to_client)
                await exchange.send(data)
        except (OSError, asyncio.CancelledError):
            pass
        finally:
            if exchange:
                exchange.close()
            to_client.close()

    async def _dial(self):
        ports, turn = self._ports(), next(self._turns)
        for offset in range(len(ports)):
            with suppress(ConnectionRefusedError):
                return await asyncio.open_connection("127.0.0.1", ports[(turn + offset) % len(ports)])
        raise ConnectionRefusedError


class _Exchange:
    """One request to one node, and its answer."""

    def __init__(self, from_node, to_node, to_client):
        self.answered = False
        self._to_node = to_node
        self._answering = asyncio.create_task(self._answer(from_node, to_client))

    async def send(self, data):
        with suppress(OSError):  # a node may answer and close before it has read the whole body
            if not self._to_node.is_closing():
                self._to_node.write(data)
                await self._to_node.drain()

    def close(self):
        self._answering.cancel()
        self._to_node.close()

    async def _answer(self, from_node, to_client):
        with suppress(OSError):
            while data := await from_node.read(CHUNK_BYTES):
                self.answered = True
                to_client.write(data)
                await to_client.drain()
        to_client.close()
