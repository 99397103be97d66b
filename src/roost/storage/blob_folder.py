"""Blobs as files: in the data directory, or on a mount that nodes share."""

import io
import posixpath
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from roost.settings import MIB
from roost.storage import file_trees
from roost.storage.blob_store import BlobStore
from roost.storage.staging import StagedFile, StagingArea

UNPACKED = ".files"  # a single server unpacks a bundle beside its archive


class Folder(BlobStore):
    def __init__(self, directory: Path, staging: StagingArea) -> None:
        self.name = str(directory)
        self._directory = directory.resolve()
        self._staging = staging

    def put(self, key: str, data: bytes) -> None:
        self.put_file(key, io.BytesIO(data))

    def put_file(self, key: str, file: BinaryIO) -> None:
        file.seek(0)
        with self._staging.new() as staged:
            shutil.copyfileobj(file, staged.file, MIB)
            self.take(key, staged)

    def take(self, key: str, staged: StagedFile) -> None:
        if not self._staging.has(staged):
            return self.put_file(key, staged.file)
        path = self._path(key)
        staged.sync()
        file_trees.make(path.parent)
        staged.path.rename(path)
        return file_trees.sync(path.parent)

    def copy(self, source: str, key: str) -> None:
        with self.open(source) as file:
            self.put_file(key, file)

    def read(self, key: str) -> bytes:
        return self._path(key).read_bytes()

    def open(self, key: str) -> BinaryIO:
        return self._path(key).open("rb")

    def size(self, key: str) -> int | None:
        path = self._path(key)
        try:
            return path.stat().st_size
        except FileNotFoundError:
            return None

    def sizes(self, folder: str) -> Iterator[tuple[str, int]]:
        for names, status in file_trees.walk(
            self._path(folder), descend=lambda at: not at[-1].endswith(UNPACKED)
        ):
            if stat.S_ISREG(status.st_mode):
                yield posixpath.join(folder, *names), status.st_size

    def remove(self, key: str) -> None:
        file_trees.remove(self._path(key))

    def _path(self, key: str) -> Path:
        self._staging.require_mount()
        return self._directory / key
