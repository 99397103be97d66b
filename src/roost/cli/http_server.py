"""The listening socket, and the uvicorn server that runs on it."""

import asyncio
import errno
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import FrameType

import uvicorn

from roost.app import Roost
from roost.cli.http_connections import IDLE_SECS, Connection, Connections
from roost.cli.messages import CommandError

BACKLOG = 2048
ACCEPTED_AT_ONCE = 8
DRAIN_SECS = 5
STALLED_SECS = 1


def bind(host: str, port: int) -> socket.socket:
    address = host.strip("[]")
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        return socket.create_server(
            (address, port), family=family, backlog=BACKLOG, dualstack_ipv6=address == "::"
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise CommandError(f"Port {port} is already in use. Choose another with --port.") from None
        reason = str(error.strerror).partition(" (while")[0]
        raise CommandError(
            f"Cannot listen on {host}, port {port}: {reason}. Check --host and --port."
        ) from None


def origin_of(host: str, port: int) -> str:
    """Where a browser on this machine finds the server."""
    address = host.strip("[]")
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"


class HttpServer(uvicorn.Server):
    def __init__(self, roost: Roost, on_ready: Callable[[], None]) -> None:
        self._connections = Connections()
        config = uvicorn.Config(
            roost.asgi,
            interface="asgi3",
            http=partial(Connection, self._connections),  # type: ignore[arg-type]
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            backlog=BACKLOG,
            timeout_keep_alive=IDLE_SECS,
            timeout_graceful_shutdown=DRAIN_SECS,
        )
        super().__init__(config)
        self._roost = roost
        self._on_ready = on_ready
        self._signalled_twice = False

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        # libuv accepts one connection per descriptor in each turn of the event loop. A busy server has few
        # turns, so without these copies a burst of clients would wait for seconds in the backlog.
        copies = [each.dup() for each in sockets or () for _ in range(1, ACCEPTED_AT_ONCE)]
        await super().startup(sockets and [*sockets, *copies])
        timeout_secs = self._roost.services.settings.transfer_timeout_secs
        self._dropping = asyncio.create_task(self._connections.drop_stalled(timeout_secs))
        self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Requests are still served meanwhile, so that a call can be stopped, or its question answered.
        handing_over = asyncio.create_task(self._roost.services.shutdown.finish())
        while not handing_over.done() and not self._signalled_twice:
            await asyncio.wait([handing_over], timeout=0.1)
        handing_over.cancel()
        self._roost.services.live.close_all()  # an HTTP server waits for its open responses
        # A connection closes only when all is sent, so a client that does not read would delay the shutdown.
        self._dropping.cancel()
        dropping = asyncio.create_task(self._connections.drop_stalled(STALLED_SECS))
        await super().shutdown(sockets)
        dropping.cancel()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._signalled_twice = self.should_exit
        super().handle_exit(sig, frame)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn's version raises the signal again afterwards, which would skip closing the database."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self.handle_exit)
        yield
