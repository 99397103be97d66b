"""Where blobs are kept: a folder or a bucket."""

import os
from collections.abc import Iterator
from typing import BinaryIO, Protocol

from roost.storage.staging import Draft


class BlobStore(Protocol):
    """Every method blocks, and raises `FilesFault` if the place is out of reach."""

    name: str  # for the administrator

    def put(self, key: str, data: bytes) -> None:
        """Whole or not at all, and durably."""

    def put_file(self, key: str, file: BinaryIO) -> None:
        """Likewise, from the file's start, in bounded memory."""

    def take(self, key: str, draft: Draft) -> None:
        """Likewise, and may move the draft."""

    def copy(self, source: str, key: str) -> None:
        """Likewise. Raises FileNotFoundError."""

    def read(self, key: str) -> bytes:
        """Raises FileNotFoundError."""

    def open(self, key: str) -> BinaryIO:
        """A file that can seek, but may have no descriptor. Raises FileNotFoundError."""

    def size(self, key: str) -> int | None: ...

    def sizes(self, folder: str) -> Iterator[tuple[str, int]]:
        """The key and the size of every blob under it."""

    def remove(self, key: str) -> None:
        """The blob, or every blob under `key`."""


def size_of(file: BinaryIO) -> int:
    """Leaves it at its start."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    return size
