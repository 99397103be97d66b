"""Copying files out of and into a volume, for tools that keep their files elsewhere."""

import asyncio
import posixpath
from typing import BinaryIO

from roost.features.volumes import paths
from roost.features.volumes.area import Area
from roost.features.volumes.volumes import Volume, Volumes
from roost.protocol.volume import ENTRY_BYTES
from roost.storage.blob_store import size_of
from roost.storage.staging import copy_bytes
from roost.tools.failure import Failure
from roost.tools.source import CallScope, Output


def open_in_area(area: Area, path: str) -> tuple[str, BinaryIO]:
    """Returns the full path and the open file. Blocks."""
    if not path:
        raise Failure(f"{area.mount} is a folder, not a file.")
    return f"{area.mount}/{path}", area.open(path)


def open_in_volume(volume: Volume, path: str) -> tuple[str, BinaryIO]:
    """Like `open_in_area`, for a path in any of the spellings that the `files` package takes."""
    found = paths.existing(volume, path)
    return open_in_area(found.area, found.path)


async def copy_to_volume(
    volumes: Volumes, scope: CallScope, source: BinaryIO, name: str, to: str, *, grant: str, tool: str
) -> Output:
    """Copies `source` to the path `to`. If that is a folder, the copy goes in it under `name`."""
    volume = volumes.of(scope.session_id, scope.config)
    target = await asyncio.to_thread(paths.locate, volume, to)
    area, path = target.area, target.path
    if to.endswith("/") or await asyncio.to_thread(target.kind) == "dir":
        path = posixpath.join(path, name)
    size = size_of(source)
    async with volumes.changing(volume, run_id=str(scope.run_id), grant=grant, tool=tool) as change:
        entries = await asyncio.to_thread(area.new_entries, path)
        if size > (room := change.room - entries * ENTRY_BYTES):
            raise Failure(f"The volume has room for {max(room, 0):,} bytes, and this is {size:,}.")
        change.spend(size, entries)
        return await copy_to_area(area, path, source, size)


async def copy_to_area(area: Area, path: str, source: BinaryIO, size: int) -> Output:
    """Writes at most `size` bytes. The caller has checked that they fit."""
    with area.staging.new() as staged:
        await copy_bytes(source, staged.file, size)
        await asyncio.to_thread(area.install, path, staged)
        return Output([f"Copied to {area.mount}/{path} ({staged.size} bytes)."])
