"""The listening socket, and uvicorn on it."""

import errno
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn

from roost.app import Roost
from roost.cli.messages import CommandError

BACKLOG = 2048
DRAIN_SECS = 5
# Longer than the 60 s for which most proxies keep an idle connection, so they never reuse a closed one.
IDLE_CONNECTION_SECS = 75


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


class Listener(uvicorn.Server):
    def __init__(self, roost: Roost, on_ready: Callable[[], None]) -> None:
        config = uvicorn.Config(
            roost.asgi,
            interface="asgi3",
            http="httptools",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            backlog=BACKLOG,
            timeout_keep_alive=IDLE_CONNECTION_SECS,
            timeout_graceful_shutdown=DRAIN_SECS,
        )
        super().__init__(config)
        self._roost = roost
        self._on_ready = on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._roost.end_streams()
        await super().shutdown(sockets)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn's own raises the signal again afterwards, which would skip closing the database."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self.handle_exit)
        yield
