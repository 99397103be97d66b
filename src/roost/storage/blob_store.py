"""Where blobs are kept: a folder or a bucket."""

import os
from collections.abc import Iterator
from typing import BinaryIO, Protocol

from roost.storage.staging import StagedFile


class BlobStore(Protocol):
    """Every method blocks, and raises `FilesFault` if the store cannot be reached."""

    name: str  # for the administrator

    def put(self, key: str, data: bytes) -> None:
        """Stores the data atomically and durably."""

    def put_file(self, key: str, file: BinaryIO) -> None:
        """Like `put`, from the file's start, in bounded memory."""

    def take(self, key: str, staged: StagedFile) -> None:
        """Like `put_file`, but may move the file instead of copying it."""

    def copy(self, source: str, key: str) -> None:
        """Like `put`. Raises FileNotFoundError."""

    def read(self, key: str) -> bytes:
        """Raises FileNotFoundError."""

    def open(self, key: str) -> BinaryIO:
        """A file that can seek, but may have no descriptor. Raises FileNotFoundError."""

    def size(self, key: str) -> int | None: ...

    def sizes(self, folder: str) -> Iterator[tuple[str, int]]:
        """The key and the size of every blob under it."""

    def remove(self, key: str) -> None:
        """Removes the blob, or every blob under `key`."""


def size_of(file: BinaryIO) -> int:
    """Also seeks to the start of the file."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    return size
