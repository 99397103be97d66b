"""The bodies of a guest's HTTP requests and responses. Files are streamed, never read whole."""

import asyncio
import io
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

import httpx2
from pydantic_core import to_json

from roost.features.functions.wasm.http_request import File, HttpError, Json, Text
from roost.features.functions.wasm.write_quota import WriteQuota
from roost.features.volumes.area import Area, split
from roost.features.volumes.volumes import Volume
from roost.protocol.base import JsonObject
from roost.protocol.errors import RoostError
from roost.security.redaction import Redactor
from roost.storage.file_threads import closed_in_thread

MAX_INLINE_BYTES = 256 * 1024

_CHUNK_BYTES = 1024 * 1024
# Longer than any encoding of a secret, so one that spans two chunks is found.
_OVERLAP_BYTES = 128 * 1024


@dataclass(frozen=True, slots=True)
class Outgoing:
    file: BinaryIO
    size: int
    media_type: str

    @property
    def headers(self) -> dict[str, str]:
        return {"content-type": self.media_type, "content-length": str(self.size)}

    async def chunks(self) -> AsyncIterator[bytes]:
        """Starts at the beginning each time, since a redirect sends the body again."""
        self.file.seek(0)
        left = self.size
        while left:
            if not (chunk := await asyncio.to_thread(self.file.read, min(left, _CHUNK_BYTES))):
                raise HttpError("bad_path", "The file shrank while it was being sent.")
            left -= len(chunk)
            yield chunk


def locate(volume: Volume, file: File) -> tuple[Area, str]:
    with _path_errors():
        area, rest = volume.locate(file.path)
        split(rest)
    return area, rest


@contextmanager
def outgoing(body: Text | Json | File, volume: Volume) -> Iterator[Outgoing]:
    if isinstance(body, File):
        area, rest = locate(volume, body)
        with _path_errors():
            file = area.open(rest)
        with file:
            yield Outgoing(file, os.fstat(file.fileno()).st_size, "application/octet-stream")
    elif isinstance(body, Text):
        yield _in_memory(body.text.encode(), "text/plain")
    else:
        yield _in_memory(to_json(body.value), "application/json")


async def inline(response: httpx2.Response) -> JsonObject:
    data = bytearray()
    async for chunk in response.aiter_bytes():
        data += chunk
        if len(data) > MAX_INLINE_BYTES:
            raise HttpError("too_large", f"The body is over {MAX_INLINE_BYTES:,} bytes. Save it to a file.")
    try:
        return {"type": "inline", "text": data.decode()}
    except UnicodeDecodeError:
        raise HttpError("not_text", "The body is not UTF-8. Save it to a file.") from None


async def save(
    response: httpx2.Response, target: tuple[Area, str], quota: WriteQuota, redactor: Redactor
) -> JsonObject:
    """Unless the whole body arrives, any file that was at the path stays as it was."""
    area, rest = target
    with _path_errors():
        files = max(await asyncio.to_thread(area.new_entries, rest), 1)  # overwriting counts as creating
    if refusal := quota.refusal(0, files):
        raise HttpError("write_budget", refusal)
    async with closed_in_thread(area.staging.new()) as staged:

        def write(data: bytes, hold_back: int) -> bytes:
            if redactor:
                within = redactor.long_only if b"\0" in data else redactor
                data = within.text(data.decode("latin-1")).encode("latin-1")
            if refusal := quota.refusal(staged.file.tell() + len(data), files):
                raise HttpError("write_budget", refusal)
            cut = max(len(data) - hold_back, 0)
            staged.file.write(data[:cut])
            return data[cut:]

        pending = b""
        async for chunk in response.aiter_bytes(_CHUNK_BYTES):
            pending = await asyncio.to_thread(write, pending + chunk, _OVERLAP_BYTES)
        await asyncio.to_thread(write, pending, 0)
        size = staged.size
        # Spent first, since the thread goes on even if the request times out.
        quota.spend(size, files)
        try:
            await asyncio.to_thread(area.install, rest, staged)
        except RoostError as error:
            quota.spend(-size, -files)
            raise HttpError("bad_path", str(error)) from None
    return {"type": "file", "path": f"{area.mount}/{rest}", "bytes": size}


def _in_memory(data: bytes, media_type: str) -> Outgoing:
    return Outgoing(io.BytesIO(data), len(data), media_type)


@contextmanager
def _path_errors() -> Iterator[None]:
    try:
        yield
    except RoostError as error:
        raise HttpError("bad_path", str(error)) from None
