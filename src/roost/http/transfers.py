"""Files in and out, a piece at a time, so that their size costs no memory."""

import asyncio
import errno
import hashlib
import math
import re
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, BinaryIO, NoReturn, cast
from urllib.parse import quote
from uuid import UUID

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from roost.db.database import Tx
from roost.http.bodies import JsonRequest
from roost.http.dependencies import services_of
from roost.http.idempotency import KEY_HEADER, commit
from roost.identity.callers import Caller
from roost.protocol.errors import InvalidRequest, RoostError, TooManyRequests, Unavailable
from roost.settings import MIB
from roost.storage.blob_store import size_of
from roost.storage.file_threads import closed_in_thread, on_file_thread
from roost.storage.reservations import MAX_UPLOADS, Reservation, too_many_uploads
from roost.storage.staging import StagedFile, StagingArea

OCTETS = "application/octet-stream"
PIECE_BYTES = 512 * 1024
# A download counts for the MiB that it may hold in memory, which is most for a part from an object store.
MAX_DOWNLOAD_MIB, MAX_MIB_FOR_ONE = 128, 8
# The earlier request's connection may be dead, and clients give an attempt 60 seconds.
WAIT_FOR_EARLIER_SECS = 30
IMMUTABLE = {"Cache-Control": "private, max-age=31536000, immutable"}

_BINARY = {"content": {OCTETS: {"schema": {"type": "string", "format": "binary"}}}}
# Keywords for a route's decorator, which describe it in the OpenAPI document.
TAKES_BYTES: dict[str, Any] = {"openapi_extra": {"requestBody": {"required": True, **_BINARY}}}
GIVES_BYTES: dict[str, Any] = {"response_class": Response, "responses": {200: _BINARY}}
GIVES_ANY_TYPE: dict[str, Any] = GIVES_BYTES | {
    "responses": {200: {"content": {"*/*": _BINARY["content"][OCTETS]}}}
}


class UploadTooLarge(InvalidRequest):
    def __init__(self, max_bytes: int) -> None:
        super().__init__(f"The upload is larger than the limit of {max_bytes} bytes.")


class _Slots:
    """Bounds the descriptors and memory that one session's or workspace's transfers hold on this server."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._taken: Counter[UUID] = Counter()

    @contextmanager
    def taking(self, owner_id: UUID, count: int, refusal: RoostError) -> Iterator[None]:
        if self._taken[owner_id] + count > self._most:
            raise refusal
        self._taken[owner_id] += count
        try:
            yield
        finally:
            self._taken[owner_id] -= count
            if not self._taken[owner_id]:
                del self._taken[owner_id]


_uploads, _downloads = _Slots(MAX_UPLOADS), _Slots(MAX_DOWNLOAD_MIB)
_arriving: dict[tuple[UUID, str], asyncio.Event] = {}


@asynccontextmanager
async def uploading(request: Request, owner_id: UUID) -> AsyncIterator[None]:
    """Goes around a whole upload. One that repeats the key of an unfinished one waits here for that."""
    with _uploads.taking(owner_id, 1, too_many_uploads()):
        async with _after_earlier(owner_id, request.headers.get(KEY_HEADER)):
            yield


@asynccontextmanager
async def _after_earlier(session_id: UUID, idempotency_key: str | None) -> AsyncIterator[None]:
    """Waits for an upload under the same key. If both run after all, the receipt admits only one."""
    if idempotency_key is None:
        yield
        return
    key, ended = (session_id, idempotency_key), asyncio.Event()
    earlier, _arriving[key] = _arriving.get(key), ended
    try:
        if earlier:
            with suppress(TimeoutError):
                await asyncio.wait_for(earlier.wait(), WAIT_FOR_EARLIER_SECS)
        yield
    finally:
        ended.set()
        if _arriving.get(key) is ended:
            del _arriving[key]


async def replay(request: Request, caller: Caller, max_bytes: int) -> Response:
    """For an upload whose key has a receipt. Its bytes are only compared, so it needs no room."""

    def expired(tx: Tx) -> NoReturn:
        raise Unavailable("This Idempotency-Key expired during the upload. Send it again.")

    await _read(request, max_bytes, None, None)
    return await commit(request, caller, expired)


@asynccontextmanager
async def receive(
    request: Request,
    max_bytes: int,
    reservation: Reservation | None = None,
    staging: StagingArea | None = None,
) -> AsyncIterator[StagedFile]:
    """The whole body in a draft, positioned at its start. By default it is one of this server's own."""
    declared = _declared(request, max_bytes)
    if reservation:
        await reservation.cover(declared)
    try:
        async with closed_in_thread((staging or services_of(request).storage.staging).new()) as staged:
            await _read(request, max_bytes, staged.file, reservation)
            await on_file_thread(staged.file.seek, 0)
            yield staged
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise RoostError("The server's disk is full, so the upload was not kept.") from None


def _declared(request: Request, max_bytes: int) -> int:
    if (declared := int(request.headers.get("content-length") or 0)) > max_bytes:
        raise UploadTooLarge(max_bytes)
    return declared


async def _read(
    request: Request, max_bytes: int, file: BinaryIO | None, reservation: Reservation | None
) -> None:
    """With an idempotency key, the body's SHA-256 becomes the input that its receipt is for."""
    declared, size, piece = _declared(request, max_bytes), 0, bytearray()
    digest = hashlib.sha256() if KEY_HEADER in request.headers else None

    def take(piece: bytearray) -> None:
        if digest:
            digest.update(piece)
        if file:
            file.write(piece)

    async for chunk in request.stream():  # whose last chunk is empty
        size += len(chunk)
        if size > max_bytes:
            raise UploadTooLarge(max_bytes)
        piece += chunk
        if len(piece) >= PIECE_BYTES or not chunk:
            if reservation:
                await reservation.cover(max(size, declared), may_grow=bool(chunk) and not declared)
            await on_file_thread(take, piece)
            piece = bytearray()
    if digest:
        cast(JsonRequest, request).canonical = digest.hexdigest().encode()


def saved_as(name: str, media_type: str) -> dict[str, str]:
    """The headers of a file that a browser saves and never runs."""
    plain_name = re.sub(r'[^ -~]|["\\%;]', "_", name)
    names = f"filename=\"{plain_name}\"; filename*=UTF-8''{quote(name, safe='')}"
    return {
        "Content-Type": media_type,
        "Content-Disposition": f"attachment; {names}",
        "Content-Security-Policy": "sandbox",
    }


class Streamed(StreamingResponse):
    """Sends and closes `file`. It counts among the downloads of a session or workspace until it is read."""

    def __init__(self, owner_id: UUID, file: BinaryIO, headers: Mapping[str, str]) -> None:
        self._owner_id, self._file, self._size = owner_id, file, size_of(file)
        super().__init__(self._pieces(self._size), headers={**headers, "Content-Length": str(self._size)})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        mib = min(max(math.ceil(self._size / MIB), 1), MAX_MIB_FOR_ONE)
        refusal = TooManyRequests("Too many downloads are under way. Try again when one has ended.")
        async with closed_in_thread(self._file):
            with _downloads.taking(self._owner_id, mib, refusal):
                await super().__call__(scope, receive, send)

    async def _pieces(self, left: int) -> AsyncIterator[bytes]:
        # If a function shortens the file meanwhile, the answer breaks off, and clients notice.
        while left and (piece := await on_file_thread(self._file.read, min(left, PIECE_BYTES))):
            left -= len(piece)
            yield piece


class Download(Streamed):
    """A user's file."""

    def __init__(
        self,
        owner_id: UUID,
        file: BinaryIO,
        name: str,
        media_type: str = OCTETS,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(owner_id, file, {**saved_as(name, media_type), **(headers or {})})
