"""A sandbox's only way out: an HTTP proxy on a Unix socket."""

import asyncio
import os
import socket
from asyncio import StreamReader, StreamWriter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from roost.features.sandboxes import proxy_messages as messages
from roost.features.sandboxes.proxy_messages import MAX_HEAD_BYTES, Refusal, Request
from roost.features.sandboxes.upstream import connect
from roost.security.guard import Refused
from roost.tools.network_policy import NetworkPolicy

MAX_CONNECTIONS = 128
MAX_REFUSALS = 5
HEAD_SECS = 30
LINGER_SECS = 60  # how long a server may go on once the client has hung up, or closed its half
_PIECE_BYTES = 64 * 1024


class Proxy:
    def __init__(self, network_policy: NetworkPolicy) -> None:
        self._network_policy = network_policy
        self._connections: set[asyncio.Task[None]] = set()
        self._refusals: list[str] = []
        self._look_ups = asyncio.Semaphore(2)  # they take threads that the whole server shares

    def take_refusals(self) -> list[str]:
        """Returns the first few refusals since the last call.

        Most programs show only the status of a refused tunnel.
        """
        refusals, self._refusals = self._refusals, []
        return refusals

    @asynccontextmanager
    async def listening(self, path: Path) -> AsyncIterator[Path]:
        """Yields a short path to the socket, valid in this process. A socket's path has at most 107 bytes."""
        with _bound(path) as (listener, short):
            server = await asyncio.start_unix_server(self._accept, sock=listener, limit=MAX_HEAD_BYTES)
            try:
                yield short
            finally:
                server.close()
                for connection in self._connections:
                    connection.cancel()
                await asyncio.gather(*self._connections, return_exceptions=True)

    def _accept(self, reader: StreamReader, writer: StreamWriter) -> None:
        if len(self._connections) >= MAX_CONNECTIONS:
            self._refuse(writer, Refusal(503, f"A sandbox may have {MAX_CONNECTIONS} connections open."))
            writer.close()
            return
        connection = asyncio.create_task(self._serve(reader, writer))
        self._connections.add(connection)
        connection.add_done_callback(self._connections.discard)
        connection.add_done_callback(lambda _: writer.transport.abort())

    async def _serve(self, reader: StreamReader, writer: StreamWriter) -> None:
        with suppress(OSError, EOFError):
            try:
                async with asyncio.timeout(HEAD_SECS):
                    request = messages.request(await messages.head(reader))
                await _relay(request, reader, writer, *await self._connect(request))
            except Refusal as refusal:
                self._refuse(writer, refusal)
                writer.write_eof()
                # A client that is still sending would otherwise meet a broken pipe, not the reason.
                async with asyncio.timeout(HEAD_SECS):
                    while await reader.read(_PIECE_BYTES):
                        pass
            writer.close()
            await writer.wait_closed()

    def _refuse(self, writer: StreamWriter, refusal: Refusal) -> None:
        if len(self._refusals) < MAX_REFUSALS and refusal.reason not in self._refusals:
            self._refusals.append(refusal.reason)
        writer.write(refusal.response())

    async def _connect(self, request: Request) -> tuple[StreamReader, StreamWriter]:
        host, port = request.host, request.port
        if not self._network_policy.allows(host):
            raise Refusal(403, f"{host} is not on this sandbox's list of allowed hosts.")
        try:
            async with self._look_ups:
                # Plain HTTP is allowed: Roost adds no credential, and a tunnel could carry it anyway.
                route = await self._network_policy.guard.route(
                    host, port, secure=request.forwarded is None, allow_plain=True
                )
        except Refused as refused:
            raise Refusal(403, str(refused)) from None
        except OSError:
            raise Refusal(502, f"The name {host} could not be resolved.") from None
        return await connect(route, port)


async def _relay(
    request: Request,
    reader: StreamReader,
    writer: StreamWriter,
    upstream_reader: StreamReader,
    upstream: StreamWriter,
) -> None:
    if request.forwarded:
        upstream.write(request.forwarded)
    else:
        writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
    async with asyncio.timeout(None) as linger:
        sending = asyncio.create_task(_send(reader, upstream, linger))
        try:
            if request.forwarded:
                await messages.pass_response_head(upstream_reader, writer)
            await _copy(upstream_reader, writer)
        finally:
            sending.cancel()
            upstream.transport.abort()


async def _send(reader: StreamReader, upstream: StreamWriter, linger: asyncio.Timeout) -> None:
    with suppress(OSError):
        await _copy(reader, upstream)
    if not upstream.is_closing() and upstream.can_write_eof():
        with suppress(OSError):
            upstream.write_eof()
    linger.reschedule(asyncio.get_running_loop().time() + LINGER_SECS)


async def _copy(source: StreamReader, target: StreamWriter) -> None:
    while (piece := await source.read(_PIECE_BYTES)) and not target.is_closing():
        target.write(piece)
        await target.drain()


@contextmanager
def _bound(path: Path) -> Iterator[tuple[socket.socket, Path]]:
    folder = os.open(path.parent, os.O_RDONLY | os.O_DIRECTORY)
    short = Path(f"/proc/self/fd/{folder}", path.name)
    try:
        short.unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(short))
            yield listener, short
    finally:
        short.unlink(missing_ok=True)
        os.close(folder)
