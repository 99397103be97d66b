"""The bodies of a guest's requests and of their answers. A file is never whole in memory."""

import asyncio
import io
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

import httpx2
from pydantic_core import to_json

from roost.features.functions.wasm.http import File, HttpError, Json, Text
from roost.features.functions.wasm.write_quota import Allowance
from roost.features.volumes.area import Area, split
from roost.features.volumes.volumes import Volume
from roost.protocol.base import JsonObject
from roost.protocol.errors import RoostError
from roost.security.redaction import Redactor
from roost.storage.file_threads import closed_in_thread

MAX_INLINE_BYTES = 256 * 1024

_CHUNK_BYTES = 1024 * 1024
_OVERLAP_BYTES = 128 * 1024  # longer than any spelling of a secret, so none hides between two chunks


@dataclass(frozen=True, slots=True)
class Outgoing:
    file: BinaryIO
    size: int
    media_type: str

    @property
    def headers(self) -> dict[str, str]:
        return {"content-type": self.media_type, "content-length": str(self.size)}

    async def chunks(self) -> AsyncIterator[bytes]:
        """From the start each time, since a redirect sends it again."""
        self.file.seek(0)
        left = self.size
        while left:
            if not (chunk := await asyncio.to_thread(self.file.read, min(left, _CHUNK_BYTES))):
                raise HttpError("bad_path", "The file shrank while it was being sent.")
            left -= len(chunk)
            yield chunk


def place(volume: Volume, file: File) -> tuple[Area, str]:
    with _paths():
        area, rest = volume.locate(file.path)
        split(rest)
    return area, rest


@contextmanager
def outgoing(body: Text | Json | File, volume: Volume) -> Iterator[Outgoing]:
    if isinstance(body, File):
        area, rest = place(volume, body)
        with _paths():
            file = area.open(rest)
        with file:
            yield Outgoing(file, os.fstat(file.fileno()).st_size, "application/octet-stream")
    elif isinstance(body, Text):
        yield _held(body.text.encode(), "text/plain")
    else:
        yield _held(to_json(body.value), "application/json")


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
    response: httpx2.Response, target: tuple[Area, str], allowance: Allowance, redactor: Redactor
) -> JsonObject:
    """Unless the whole body arrives, any file that was at the path stays as it was."""
    area, rest = target
    with _paths():
        files = max(await asyncio.to_thread(area.new_entries, rest), 1)  # overwriting counts as creating
    if refusal := allowance.refusal(0, files):
        raise HttpError("write_budget", refusal)
    async with closed_in_thread(area.drafts.new()) as draft:

        def write(data: bytes, hold_back: int) -> bytes:
            if redactor:
                within = redactor.long_only if b"\0" in data else redactor
                data = within.text(data.decode("latin-1")).encode("latin-1")
            if refusal := allowance.refusal(draft.file.tell() + len(data), files):
                raise HttpError("write_budget", refusal)
            cut = max(len(data) - hold_back, 0)
            draft.file.write(data[:cut])
            return data[cut:]

        held = b""
        async for chunk in response.aiter_bytes(_CHUNK_BYTES):
            held = await asyncio.to_thread(write, held + chunk, _OVERLAP_BYTES)
        await asyncio.to_thread(write, held, 0)
        size = draft.size
        # Charged first, since the thread goes on if the request's time runs out.
        allowance.spend(size, files)
        try:
            await asyncio.to_thread(area.install, rest, draft)
        except RoostError as error:
            allowance.spend(-size, -files)
            raise HttpError("bad_path", str(error)) from None
    return {"type": "file", "path": f"{area.mount}/{rest}", "bytes": size}


def _held(data: bytes, media_type: str) -> Outgoing:
    return Outgoing(io.BytesIO(data), len(data), media_type)


@contextmanager
def _paths() -> Iterator[None]:
    try:
        yield
    except RoostError as error:
        raise HttpError("bad_path", str(error)) from None
