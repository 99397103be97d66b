"""Staging: files are written there until they are whole, and folders move there to be deleted."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from roost.db.faults import FilesFault, Report
from roost.settings import MIB
from roost.storage import file_trees
from roost.storage.file_threads import on_file_thread

ABANDONED_SECS = 6 * 3600


@dataclass(frozen=True, slots=True)
class StagedFile:
    """A temporary file. It is deleted at the end of its `with`, unless it was moved to its final path."""

    path: Path
    file: BinaryIO

    @property
    def size(self) -> int:
        self.file.flush()
        return os.fstat(self.file.fileno()).st_size

    def sync(self) -> None:
        self.file.flush()
        os.fsync(self.file.fileno())


async def copy_bytes(source: BinaryIO, target: BinaryIO, left: int) -> None:
    """Copies at most `left` bytes, since the source may be growing. In pieces, so a stop can end it."""
    while left and (piece := await on_file_thread(source.read, min(left, MIB))):
        left -= await on_file_thread(target.write, piece)


class StagingArea:
    """A directory on the same file system as the files' destination, since they move by renaming."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory.absolute()
        self._leftovers = list(self._directory.glob("*"))

    def serve(self) -> None:
        """A server calls this once it has checked its storage."""
        self._directory.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def new(self) -> Iterator[StagedFile]:
        path = self.unused_path()
        try:
            with path.open("x+b") as file:
                yield StagedFile(path, file)
        finally:
            path.unlink(missing_ok=True)

    def has(self, staged: StagedFile) -> bool:
        return staged.path.parent == self._directory

    def require_mount(self) -> None:
        """Raises FilesFault if the file system has been taken away, which only a shared one can be."""

    def unused_path(self) -> Path:
        """Whatever is put there is removed when the server next starts."""
        self.require_mount()
        self._directory.mkdir(parents=True, exist_ok=True)  # a node that was frozen for long has lost it
        return self._directory / uuid.uuid4().hex

    def destroy(self, path: Path) -> None:
        """Moves a folder here in one atomic step, if it exists, and then deletes it."""
        trash = self.unused_path()
        with suppress(FileNotFoundError):
            path.rename(trash)
            file_trees.sync(path.parent)
            self.remove(trash)

    def remove(self, trash: Path) -> None:
        """Deletes what was moved to an unused path."""
        file_trees.remove(trash)

    def clear_leftovers(self) -> None:
        """Removes what was here before this server started."""
        while self._leftovers:
            leftover = self._leftovers.pop()
            file_trees.unlock(leftover)
            file_trees.remove(leftover)


class SharedStagingArea(StagingArea):
    """On a mount that nodes share. Each node has a folder there, which others delete if it stays unused.

    Times are compared with this folder's own, so only the file server's clock matters.
    """

    def __init__(self, mount: Path, report: Report) -> None:
        if not mount.is_dir():
            raise FilesFault(f"There is no directory {mount}.")
        self._report = report
        self._all = mount.resolve() / ".drafts"
        self._serving = False
        super().__init__(self._all / uuid.uuid4().hex)

    def serve(self) -> None:
        super().serve()
        self._serving = True

    def require_mount(self) -> None:
        if self._serving and not self._all.is_dir():
            fault = FilesFault("The shared mount that has the files is missing on this server.")
            self._report(self._all.parent, fault)
            raise fault

    def remove(self, trash: Path) -> None:
        try:
            file_trees.remove(trash)
        except OSError as error:
            if error.errno != errno.EBUSY:  # NFS keeps a file that is still open, and so its folder
                raise
            self._leftovers.append(trash)

    def clear_leftovers(self) -> None:
        """Also shows that this node is alive, so call it much more often than every `ABANDONED_SECS`."""
        self.unused_path()
        os.utime(self._directory)
        now = self._directory.stat().st_mtime
        for folder in self._all.iterdir():
            with suppress(FileNotFoundError):
                if now - folder.stat().st_mtime > ABANDONED_SECS:
                    self._leftovers.append(folder.rename(self.unused_path()))
        super().clear_leftovers()

    def close(self) -> None:
        file_trees.remove(self._directory)
