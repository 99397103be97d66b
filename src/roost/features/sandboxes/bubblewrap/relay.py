"""Carries connections from a port on a sandbox's own loopback to its proxy."""

import asyncio
import socket
from contextlib import suppress
from pathlib import Path

MAX_CONNECTIONS = 64  # more must wait, so that a sandbox cannot use up the server's descriptors


async def relay(listener: socket.socket, proxy: Path) -> None:
    loop, room = asyncio.get_running_loop(), asyncio.Semaphore(MAX_CONNECTIONS)
    listener.setblocking(False)
    async with asyncio.TaskGroup() as connections:
        while True:
            await room.acquire()
            try:
                inside, _ = await loop.sock_accept(listener)
            except OSError:  # out of descriptors, for now
                room.release()
                await asyncio.sleep(1)
            else:
                connections.create_task(_carry(inside, proxy)).add_done_callback(lambda _: room.release())


async def _carry(inside: socket.socket, proxy: Path) -> None:
    with inside, suppress(OSError), socket.socket(socket.AF_UNIX) as outside:
        inside.setblocking(False)
        outside.setblocking(False)
        await asyncio.get_running_loop().sock_connect(outside, str(proxy))
        async with asyncio.TaskGroup() as directions:
            sending = directions.create_task(_copy(inside, outside))
            await _copy(outside, inside)
            sending.cancel()


async def _copy(source: socket.socket, target: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    with suppress(OSError):
        while chunk := await loop.sock_recv(source, 65536):
            await loop.sock_sendall(target, chunk)
            await asyncio.sleep(0)  # neither call yields while data keeps coming
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)
