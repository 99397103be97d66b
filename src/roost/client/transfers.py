"""Files to and from the server, a piece at a time, so that their size costs no memory."""

import asyncio
import hashlib
import io
import os
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import aclosing, contextmanager, nullcontext
from pathlib import Path
from typing import IO
from uuid import uuid4

from typing_extensions import TypeForm

from roost.client.connection import BROKEN, unreachable
from roost.client.endpoint import Endpoint, Json
from roost.client.errors import Conflict
from roost.client.feeds import Feed, items
from roost.client.sync_async import M, T, operation

FilePath = str | os.PathLike[str]
Source = FilePath | bytes | IO[bytes]
Progress = Callable[[int, int | None], object]  # bytes so far, and in all if that is known

PIECE_BYTES = 1024 * 1024
MAX_DOWNLOAD_TRIES = 5


class _Outgoing:
    def __init__(self, at: Endpoint[M], file: IO[bytes], on_progress: Progress | None) -> None:
        self._mode, self._file, self._on_progress = at.mode, file, on_progress
        self._start = file.tell() if file.seekable() else None
        self._begun = False
        self.length = None if self._start is None else file.seek(0, os.SEEK_END) - self._start

    @property
    def can_restart(self) -> bool:
        return self._start is not None or not self._begun

    async def __aiter__(self) -> AsyncIterator[bytes]:
        self._begun, sent = True, 0
        if self._start is not None:
            self._file.seek(self._start)
        while sent != self.length:
            # A file that grows meanwhile, such as a log, is sent as it was at first.
            size = PIECE_BYTES if self.length is None else min(PIECE_BYTES, self.length - sent)
            if not (piece := await asyncio.to_thread(self._file.read, size)):
                if self.length is None:
                    return
                raise Conflict("The file was shortened during its upload.")
            yield piece
            sent += len(piece)
            if self._on_progress:
                await self._mode.call_back(self._on_progress, sent, self.length)


async def upload(
    at: Endpoint[M],
    kind: TypeForm[T],
    method: str,
    source: Source,
    on_progress: Progress | None,
    query: Json | None = None,
    key: str | None = None,
) -> T:
    if isinstance(source, io.TextIOBase):
        raise TypeError('Open the file in binary mode, with "rb".')
    with _reading(source) as file:
        content = _Outgoing(at, file, on_progress)
        return await at.call(kind, method, query=query, key=key, content=content, length=content.length)


@contextmanager
def _reading(source: Source) -> Iterator[IO[bytes]]:
    if isinstance(source, str | os.PathLike):
        with Path(source).open("rb") as file:
            yield file
    else:
        yield io.BytesIO(source) if isinstance(source, bytes) else source


class Download(Feed[bytes, M]):
    """A file on the server. Read it, save it, or iterate over its pieces."""

    def __init__(self, at: Endpoint[M], query: Json | None = None) -> None:
        super().__init__(at.mode, self._pieces)
        self._at, self._query = at, query
        self._length: int | None = None

    @operation
    async def read(self) -> bytes:
        return b"".join([piece async for piece in items(self)])

    @operation
    async def save(self, target: FilePath | IO[bytes], *, on_progress: Progress | None = None) -> int:
        """Gives the size. A path is replaced only once the whole file has come."""
        size = 0
        with (
            _replacing(Path(target)) if isinstance(target, str | os.PathLike) else nullcontext(target) as file
        ):
            async with aclosing(items(self)) as pieces:
                async for piece in pieces:
                    await asyncio.to_thread(file.write, piece)
                    size += len(piece)
                    if on_progress:
                        await self._mode.call_back(on_progress, size, self._length)
        return size

    async def _pieces(self) -> AsyncGenerator[list[bytes]]:
        """After a break the server starts over. What was already given is checked and passed over."""
        connection, given, digest = self._at.connection, 0, hashlib.sha256()
        changed = Conflict("The file changed during its download.")
        for tries_left in reversed(range(MAX_DOWNLOAD_TRIES if connection.retry_secs else 1)):
            request = self._at.request(
                "GET", self._query, headers={"Accept-Encoding": "identity"}, streamed=True
            )
            response, behind, again = await connection.send(request), given, hashlib.sha256()
            self._length = int(length) if (length := response.headers.get("content-length")) else None
            try:
                async for piece in response.aiter_bytes(PIECE_BYTES):
                    old, new = piece[:behind], piece[behind:]
                    again.update(old)
                    behind -= len(old)
                    if old and not behind and again.digest() != digest.digest():
                        raise changed
                    if new:
                        digest.update(new)
                        given += len(new)
                        yield [new]
            except BROKEN as broken:
                if not tries_left:
                    raise unreachable(connection.url, broken) from broken
            else:
                if behind:
                    raise changed
                return
            finally:
                await response.aclose()


@contextmanager
def _replacing(target: Path) -> Iterator[IO[bytes]]:
    if target.exists() and not target.is_file():  # such as a pipe, which a rename would destroy
        with target.open("wb") as file:
            yield file
        return
    target = target.resolve()
    draft = target.with_name(f".{uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
