"""Files in and out, a piece at a time, so that their size costs no memory."""

import errno
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any, BinaryIO, cast
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from roost.api.bodies import JsonRequest
from roost.api.services import services_of
from roost.protocol.errors import InvalidRequest, RoostError
from roost.store.blob_store import size_of
from roost.store.closing import closed_in_thread
from roost.store.drafts import Draft, Drafts
from roost.store.file_threads import on_file_thread

OCTETS = "application/octet-stream"
PIECE_BYTES = 1024 * 1024
IMMUTABLE = {"Cache-Control": "private, max-age=31536000, immutable"}

_BINARY = {"content": {OCTETS: {"schema": {"type": "string", "format": "binary"}}}}
# Keywords for a route's decorator, which describe it in the OpenAPI document.
TAKES_BYTES: dict[str, Any] = {"openapi_extra": {"requestBody": {"required": True, **_BINARY}}}
GIVES_BYTES: dict[str, Any] = {"response_class": Response, "responses": {200: _BINARY}}
GIVES_ANY_TYPE: dict[str, Any] = GIVES_BYTES | {
    "responses": {200: {"content": {"*/*": _BINARY["content"][OCTETS]}}}
}


@asynccontextmanager
async def receive(request: Request, max_bytes: int, drafts: Drafts | None = None) -> AsyncIterator[Draft]:
    """The whole body in a draft, positioned at its start. By default it is one of this server's own."""
    too_large = f"The upload is larger than the limit of {max_bytes} bytes."
    declared = request.headers.get("content-length", "")
    if int(declared or 0) > max_bytes:
        raise InvalidRequest(too_large)
    cast(JsonRequest, request).canonical = declared.encode()
    try:
        async with closed_in_thread((drafts or services_of(request).drafts).new()) as draft:
            size, piece = 0, bytearray()
            async for chunk in request.stream():
                size += len(chunk)
                if size > max_bytes:
                    raise InvalidRequest(too_large)
                piece += chunk
                if len(piece) >= PIECE_BYTES:
                    await on_file_thread(draft.file.write, piece)
                    piece = bytearray()
            await on_file_thread(draft.file.write, piece)
            draft.file.seek(0)
            yield draft
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise RoostError("The server's disk is full, so the upload was not kept.") from None


def saved_as(name: str, media_type: str) -> dict[str, str]:
    """The headers of a file that a browser saves and never runs."""
    plain_name = re.sub(r'[^ -~]|["\\%;]', "_", name)
    names = f"filename=\"{plain_name}\"; filename*=UTF-8''{quote(name, safe='')}"
    return {
        "Content-Type": media_type,
        "Content-Disposition": f"attachment; {names}",
        "Content-Security-Policy": "sandbox",
    }


class Download(StreamingResponse):
    """A user's file. Closes `file`."""

    def __init__(
        self, file: BinaryIO, name: str, media_type: str = OCTETS, headers: Mapping[str, str] | None = None
    ) -> None:
        self._file = file
        size = size_of(file)
        own = saved_as(name, media_type) | {"Content-Length": str(size)}
        super().__init__(self._pieces(size), headers={**own, **(headers or {})})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with closed_in_thread(self._file):
            await super().__call__(scope, receive, send)

    async def _pieces(self, left: int) -> AsyncIterator[bytes]:
        # If a function shortens the file meanwhile, the answer breaks off, and clients notice.
        while left and (piece := await on_file_thread(self._file.read, min(left, PIECE_BYTES))):
            left -= len(piece)
            yield piece
