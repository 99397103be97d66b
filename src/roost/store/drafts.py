"""Where a file is until it is whole, and where a folder goes to be deleted."""

import asyncio
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from roost.settings import MIB
from roost.store import trees


@dataclass(frozen=True, slots=True)
class Draft:
    """A file that is gone at the end of its `with`, unless it was moved to where it belongs."""

    path: Path
    file: BinaryIO

    @property
    def size(self) -> int:
        self.file.flush()
        return os.fstat(self.file.fileno()).st_size

    def sync(self) -> None:
        self.file.flush()
        os.fsync(self.file.fileno())


async def pour(source: BinaryIO, target: BinaryIO, left: int) -> None:
    """In pieces, so that a stop ends it, and no more than `left` bytes, though the source may be growing."""
    while left and (piece := await asyncio.to_thread(source.read, min(left, MIB))):
        left -= await asyncio.to_thread(target.write, piece)


class Drafts:
    """Its directory must be on the same file system as blobs and volumes, since files move by renaming."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory.absolute()
        self._directory.mkdir(parents=True, exist_ok=True)
        self._leftovers = list(self._directory.iterdir())

    @contextmanager
    def new(self) -> Iterator[Draft]:
        path = self.unused_path()
        try:
            with path.open("x+b") as file:
                yield Draft(path, file)
        finally:
            path.unlink(missing_ok=True)

    def unused_path(self) -> Path:
        """Whatever is put there is removed when the server next starts."""
        return self._directory / uuid.uuid4().hex

    def destroy(self, path: Path) -> None:
        """Takes a folder away at one stroke, if it is there, and then deletes it."""
        doomed = self.unused_path()
        with suppress(FileNotFoundError):
            path.rename(doomed)
            trees.sync(path.parent)
            trees.remove(doomed)

    def clear_leftovers(self) -> None:
        """Removes what was here before this server started."""
        while self._leftovers:
            leftover = self._leftovers.pop()
            trees.unlock(leftover)
            trees.remove(leftover)
