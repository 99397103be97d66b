"""One area of a volume. Every method blocks, and none follows a symlink or opens what is not a file."""

import errno
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

from roost.protocol.errors import InvalidRequest, NotFound
from roost.protocol.text import check_length
from roost.protocol.volume import (
    ENTRY_BYTES,
    MAX_DEPTH,
    MAX_NAME_BYTES,
    MAX_PATH_BYTES,
    AreaName,
    VolumeEntry,
)
from roost.storage import file_trees
from roost.storage.staging import StagedFile, StagingArea

_PIECE_BYTES = 1024 * 1024
_KINDS: dict[int, Literal["file", "dir", "symlink"]] = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "dir",
    stat.S_IFLNK: "symlink",
}


def split(path: str) -> list[str]:
    """The names in a path that is relative to an area."""
    check_length(path, "A path")
    try:
        encoded = path.encode()
    except UnicodeEncodeError:
        raise InvalidRequest("A path must be valid Unicode.") from None
    if len(encoded) > MAX_PATH_BYTES:
        raise InvalidRequest(f"A path may be at most {MAX_PATH_BYTES} bytes of UTF-8.")
    if "\0" in path:
        raise InvalidRequest("A path must not contain the character U+0000.")
    for name in encoded.split(b"/"):
        if name in (b"", b".", b".."):
            raise InvalidRequest('A path must be relative, with no name that is empty, "." or "..".')
        if len(name) > MAX_NAME_BYTES:
            raise InvalidRequest(f"A name in a path may be at most {MAX_NAME_BYTES} bytes of UTF-8.")
    return path.split("/")


def fits_depth(root: Path, source: Sequence[str], depth: int) -> bool:
    """Whether what is at `source` may move to a path of `depth` names. Blocks.

    A tree that is already too deep may move up or sideways.
    """
    if depth <= len(source) or not file_trees.is_folder(root, source):
        return True
    return depth + file_trees.height(root, source, MAX_DEPTH - depth) <= MAX_DEPTH


class Contents(NamedTuple):
    bytes: int = 0
    entries: int = 0

    @property
    def cost(self) -> int:
        """What it counts for against a quota."""
        return self.bytes + self.entries * ENTRY_BYTES

    def plus(self, other: "Contents") -> "Contents":
        return Contents(self.bytes + other.bytes, self.entries + other.entries)


@dataclass(frozen=True, slots=True)
class Area:
    """Paths are relative to it. Failures are NotFound or InvalidRequest, worded for people and models."""

    name: AreaName
    root: Path
    staging: StagingArea
    limits_depth: bool = True

    @property
    def mount(self) -> str:
        """Where functions see it."""
        return f"/volume/{self.name}"

    def entries(self, prefix: str = "", *, deep: bool = True, after: str = "") -> Iterator[VolumeEntry]:
        """What is in the folder `prefix`, if there is one. Overlong paths are left out."""
        start = split(prefix) if prefix else []
        resume = split(after) if after else start
        if resume[: len(start)] != start:
            raise InvalidRequest("after: must be a path under prefix.")

        def descend(names: list[str]) -> bool:
            return deep and len("/".join(names)) < MAX_PATH_BYTES

        self.staging.require_mount()
        found = file_trees.walk(self.root, start, after=resume[len(start) :], descend=descend)
        return (entry for names, status in found if (entry := _entry("/".join(names), status)))

    def stat(self, path: str) -> VolumeEntry:
        with self._parent(path) as (folder, name):
            entry = _entry(path, os.stat(name, dir_fd=folder, follow_symlinks=False))
        if entry is None:
            raise self._absent(path)
        return entry

    def open(self, path: str) -> BinaryIO:
        with self._parent(path) as (folder, name):
            self._require_file(path, os.stat(name, dir_fd=folder, follow_symlinks=False))
            # It may have been swapped since, and opening a FIFO would otherwise wait for a writer.
            descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        try:
            self._require_file(path, os.fstat(descriptor))
        except NotFound:
            os.close(descriptor)
            raise
        return os.fdopen(descriptor, "rb")

    def new_entries(self, path: str, *, folder: bool = False) -> int:
        """How many files and folders a write to `path` would make. Raises if they would be too deep."""
        names = split(path)
        self._check_depth(names if folder else names[:-1])
        return next((new for new in range(len(names)) if self._has(names[: len(names) - new])), len(names))

    def size_of(self, path: str) -> int:
        """0 unless there is a file at `path`."""
        try:
            return self.stat(path).size
        except NotFound:
            return 0

    def install(self, path: str, staged: StagedFile) -> None:
        """Puts the file in place of any file or symlink at `path`, whole and durably. Makes parents."""
        staged.sync()
        with self._parent(path, create=True) as (folder, name):
            os.rename(staged.path, name, dst_dir_fd=folder)
            os.fsync(folder)

    @contextmanager
    def write(self, path: str) -> Iterator[BinaryIO]:
        """A file that is installed at the end of the block. If that raises, `path` stays as it was."""
        split(path)
        with self.staging.new() as staged:
            yield staged.file
            self.install(path, staged)

    def make_folder(self, path: str) -> None:
        self._check_depth(names := split(path))
        with self._explained(path, creating=True):
            os.close(self._enter(names, create=True))

    def move(self, path: str, area: "Area", new_path: str) -> None:
        """Replaces a file at `new_path`, and makes its parents."""
        self.stat(path)
        if not fits_depth(self.root, split(path), len(split(new_path))):
            raise self._too_deep()
        with self._parent(path) as (source, name), area._parent(new_path, create=True) as (target, new_name):
            os.rename(name, new_name, src_dir_fd=source, dst_dir_fd=target)
            os.fsync(target)

    def delete(self, path: str) -> None:
        """A folder is deleted with all that is in it, atomically."""
        trash = self.staging.unused_path()
        with self._parent(path) as (folder, name):
            os.rename(name, trash, src_dir_fd=folder)
            os.fsync(folder)
        self.staging.remove(trash)

    def copy_to(self, other: "Area") -> Contents:
        """Returns what it copied. What is deleted or replaced meanwhile may be left out."""
        copied = entries = 0
        for entry in self.entries():
            with suppress(NotFound):
                if entry.kind == "dir":
                    other.make_folder(entry.path)
                elif entry.kind == "file":
                    with self.open(entry.path) as source, other.write(entry.path) as target:
                        left = entry.size  # no more, though it may be growing
                        while left and (piece := source.read(min(left, _PIECE_BYTES))):
                            left -= target.write(piece)
                    copied += entry.size - left
                else:
                    with (
                        self._parent(entry.path) as (here, name),
                        other._parent(entry.path, create=True) as (there, _),
                    ):
                        os.symlink(os.readlink(name, dir_fd=here), name, dir_fd=there)
                entries += 1
        return Contents(copied, entries)

    def measure(self) -> Contents:
        self.staging.require_mount()
        size = entries = 0
        for _, status in file_trees.walk(self.root):
            size += status.st_size if stat.S_ISREG(status.st_mode) else 0
            entries += 1
        return Contents(size, entries)

    def _has(self, names: Sequence[str]) -> bool:
        try:
            self.stat("/".join(names))
        except NotFound:
            return False
        return True

    def _check_depth(self, folders: Sequence[str]) -> None:
        """A deeper folder that is already there can still be written to."""
        if self.limits_depth and len(folders) > MAX_DEPTH and not self._has(folders):
            raise self._too_deep()

    def _too_deep(self) -> InvalidRequest:
        return InvalidRequest(f"Folders may be nested at most {MAX_DEPTH} deep.")

    @contextmanager
    def _parent(self, path: str, *, create: bool = False) -> Iterator[tuple[int, str]]:
        *parents, name = split(path)
        if create:
            self._check_depth(parents)
        with self._explained(path, creating=create):
            folder = self._enter(parents, create=create)
            try:
                yield folder, name
            finally:
                os.close(folder)

    def _enter(self, names: Sequence[str], *, create: bool) -> int:
        self.staging.require_mount()
        if create:
            file_trees.make(self.root)
        return file_trees.enter(self.root, names, create=create)

    @contextmanager
    def _explained(self, path: str, *, creating: bool) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            refused = f"{self.mount}/{path} cannot be written"
            match error.errno:
                case errno.ENOTDIR | errno.ELOOP if creating:
                    raise InvalidRequest(
                        f"{refused}: a file or a symlink is where a folder is needed."
                    ) from None
                case errno.EISDIR | errno.ENOTEMPTY:
                    raise InvalidRequest(f"{refused}: a folder has that name.") from None
                case errno.EINVAL if creating:
                    raise InvalidRequest(f"{refused}: {error.strerror}.") from None
                case errno.ENOENT | errno.ENOTDIR | errno.ELOOP:
                    raise self._absent(path) from None
            raise

    def _require_file(self, path: str, status: os.stat_result) -> None:
        if stat.S_ISLNK(status.st_mode):
            raise NotFound(f"{self.mount}/{path} is a symlink, and those are never followed.")
        if stat.S_ISDIR(status.st_mode):
            raise NotFound(f"{self.mount}/{path} is a folder, not a file.")
        if not stat.S_ISREG(status.st_mode):
            raise self._absent(path)

    def _absent(self, path: str) -> NotFound:
        return NotFound(f"There is nothing at {self.mount}/{path}.")


def _entry(path: str, status: os.stat_result) -> VolumeEntry | None:
    """None for a special file, or a path that the API would refuse."""
    kind = _KINDS.get(stat.S_IFMT(status.st_mode))
    try:
        if kind is None or len(path.encode()) > MAX_PATH_BYTES:
            return None
    except UnicodeEncodeError:
        return None
    modified = datetime.fromtimestamp(status.st_mtime_ns // 1_000_000 / 1000, UTC)
    return VolumeEntry(path=path, kind=kind, size=status.st_size if kind == "file" else 0, modified=modified)
