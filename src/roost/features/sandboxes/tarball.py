"""A workspace as a .tar.gz, and back. Both ways stream, block, and never follow a symlink."""

import errno
import gzip
import hashlib
import io
import os
import stat
import tarfile
import tempfile
import threading
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import IO, Any, BinaryIO, Protocol

from roost.storage import file_trees

MAX_PATH_BYTES = 4096
CHUNK = 256 * 1024
MODE = 0o1777  # no set-user-id or set-group-id
# What reading an entry gives once it has been deleted, or something of another kind has its name.
_CHANGED = (*file_trees.NO_FOLDER, errno.EINVAL, errno.EISDIR, errno.ENXIO)


class Interrupted(Exception):
    """The session was deleted, or the server is stopping."""


class Interrupt(Protocol):
    def is_set(self) -> bool: ...


class TooLarge(Exception):
    def __init__(self, size: int) -> None:
        self.size = size


class _Folders:
    """Keeps the last folder open, since files come one folder at a time."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._names: Sequence[str] = ()
        self._descriptor = file_trees.enter(root, ())

    def enter(self, names: Sequence[str]) -> int:
        if names != self._names:
            entered = file_trees.enter(self._root, names)
            self.close()
            self._names, self._descriptor = names, entered
        return self._descriptor

    def close(self) -> None:
        os.close(self._descriptor)


class _Capped(io.RawIOBase):
    """Past the cap it counts bytes without writing them, so that the error can give the whole size."""

    def __init__(self, file: BinaryIO, cap: int, interrupt: Interrupt) -> None:
        self._file, self._cap, self._interrupt = file, cap, interrupt
        self.size = 0

    def write(self, data: Any) -> int:
        if self._interrupt.is_set():
            raise Interrupted
        self.size += len(data)
        if self.size <= self._cap:
            self._file.write(data)
        return len(data)


def fingerprint(root: Path) -> bytes:
    """Differs once an entry is written, made, moved, deleted or given another mode. Reads no file."""
    digest = hashlib.sha256(str(root.stat().st_mtime_ns).encode())
    for names, status in file_trees.walk(root, descend=lambda names: len(names) < MAX_PATH_BYTES // 2):
        facts = (len(names), names[-1], status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        digest.update(ascii(facts).encode())
    return digest.digest()


def pack(root: Path, file: BinaryIO, *, max_packed: int, max_unpacked: int, interrupt: Interrupt) -> None:
    """Sockets and pipes are left out. `max_unpacked` bounds the work on sparse files, which take no disk."""
    capped = _Capped(file, max_packed, interrupt)
    first_names: dict[int, str] = {}
    unpacked = 0
    with (
        closing(_Folders(root)) as folders,
        gzip.GzipFile(fileobj=capped, mode="wb", compresslevel=1) as zipped,
        tarfile.open(fileobj=zipped, mode="w", encoding="utf-8") as tar,
    ):
        for names, status in file_trees.walk(root):
            if interrupt.is_set():
                raise Interrupted
            folder = folders.enter(names[:-1])
            if member := _member(names, status, folder, first_names):
                unpacked += member.size
                if unpacked > max_unpacked:
                    raise TooLarge(unpacked)
                _add(tar, member, names[-1], folder)
    if capped.size > max_packed:
        raise TooLarge(capped.size)


def pack_changing(root: Path, file: BinaryIO, *, max_unpacked: int, scratch: Path) -> list[str]:
    """Packs a tree that is in use, each file as it was when read.

    Returns the reasons why files were left out.
    """
    first_names: dict[int, str] = {}
    left_out: dict[str, None] = {}
    room, added = max_unpacked, False
    with (
        closing(_Folders(root)) as folders,
        gzip.GzipFile(fileobj=file, mode="wb", compresslevel=1) as zipped,
        tarfile.open(fileobj=zipped, mode="w", encoding="utf-8") as tar,
    ):
        for names, status in file_trees.walk(root, descend=lambda _: added):  # noqa: B023 (this entry's)
            added = False
            if status.st_nlink == 1:  # the number of a deleted file may be given to a new one
                first_names.pop(status.st_ino, None)
            # A tar states a file's size first, and the file may shrink.
            with tempfile.SpooledTemporaryFile(16 * CHUNK, dir=str(scratch)) as copy:
                try:
                    folder = folders.enter(names[:-1])
                    member = _member(names, status, folder, first_names)
                    if member and member.isreg():
                        member.size = _copy(names[-1], folder, copy, room)
                    elif member and member.isdir():
                        _try_folder(names[-1], folder)
                except (OSError, ValueError) as error:
                    if isinstance(error, PermissionError | ValueError):
                        left_out[getattr(error, "strerror", str(error)).lower()] = None
                    elif error.errno not in _CHANGED:
                        raise
                    first_names.pop(status.st_ino, None)
                    continue
                if member:
                    tar.addfile(member, copy)
                    _forget_members(tar)
                    room, added = room - member.size, True
    return list(left_out)


def _try_folder(name: str, parent: int) -> None:
    """Raises unless it can be both listed and entered."""
    folder = os.open(name, file_trees.FOLDER, dir_fd=parent)
    try:
        os.stat(".", dir_fd=folder)
    finally:
        os.close(folder)


def _copy(name: str, folder: int, copy: IO[bytes], room: int) -> int:
    with os.fdopen(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb") as file:
        size = left = os.fstat(file.fileno()).st_size
        if size > room:
            raise ValueError("the files are far over the quota")
        while left and (chunk := file.read(min(left, CHUNK))):
            left -= copy.write(chunk)
    copy.seek(0)
    return size - left


def _member(
    names: list[str], status: os.stat_result, folder: int, first_names: dict[int, str]
) -> tarfile.TarInfo | None:
    member = tarfile.TarInfo("/".join(names))
    if len(os.fsencode(member.name)) > MAX_PATH_BYTES:
        raise ValueError(f"a path is longer than {MAX_PATH_BYTES} bytes")
    member.mode, member.mtime = status.st_mode & MODE, int(status.st_mtime)
    match stat.S_IFMT(status.st_mode):
        case stat.S_IFDIR:
            member.type = tarfile.DIRTYPE
        case stat.S_IFLNK:
            member.type, member.linkname = tarfile.SYMTYPE, os.readlink(names[-1], dir_fd=folder)
        case stat.S_IFREG if status.st_ino in first_names:
            member.type, member.linkname = tarfile.LNKTYPE, first_names[status.st_ino]
        case stat.S_IFREG:
            member.size = status.st_size
            if status.st_nlink > 1:
                first_names[status.st_ino] = member.name
        case _:
            return None
    return member


def _add(tar: tarfile.TarFile, member: tarfile.TarInfo, name: str, folder: int) -> None:
    if member.isreg():
        with os.fdopen(
            os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb"
        ) as file:
            tar.addfile(member, file)
    else:
        tar.addfile(member)
    _forget_members(tar)


def unpack(file: BinaryIO, root: Path, interrupt: threading.Event) -> None:
    """Fills the empty folder `root`. tarfile's own filters either refuse absolute links or follow them."""
    made: list[tarfile.TarInfo] = []
    with (
        closing(_Folders(root)) as folders,
        gzip.GzipFile(fileobj=file, mode="rb") as zipped,
        tarfile.open(fileobj=zipped, mode="r:", encoding="utf-8") as tar,
    ):
        while member := tar.next():
            if interrupt.is_set():
                raise Interrupted
            *parents, name = _names(member.name)
            _create(tar, member, root, name, folders.enter(parents))
            if member.isdir():
                made.append(member)
            _forget_members(tar)
        while zipped.read(CHUNK):  # gzip checks its sum only at the end
            pass
        # Last and deepest first, since a folder may be read-only, and filling it changes its time.
        for member in reversed(made):
            _set_time_and_mode(folders.enter(_names(member.name)), member)


def _create(tar: tarfile.TarFile, member: tarfile.TarInfo, root: Path, name: str, folder: int) -> None:
    if member.isdir():
        os.mkdir(name, 0o700, dir_fd=folder)
    elif member.issym():
        os.symlink(member.linkname, name, dir_fd=folder)
        os.utime(name, (member.mtime, member.mtime), dir_fd=folder, follow_symlinks=False)
    elif member.islnk():
        *parents, first = _names(member.linkname)
        with closing(_Folders(root)) as others:
            os.link(first, name, src_dir_fd=others.enter(parents), dst_dir_fd=folder, follow_symlinks=False)
    elif source := tar.extractfile(member):
        with os.fdopen(
            os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb"
        ) as file:
            while chunk := source.read(CHUNK):
                if chunk == bytes(len(chunk)):  # a sparse file stays sparse
                    file.seek(len(chunk), os.SEEK_CUR)
                else:
                    file.write(chunk)
            file.truncate()
            _set_time_and_mode(file.fileno(), member)


def _set_time_and_mode(descriptor: int, member: tarfile.TarInfo) -> None:
    os.utime(descriptor, (member.mtime, member.mtime))
    os.fchmod(descriptor, member.mode & MODE)


def _names(path: str) -> list[str]:
    names = path.split("/")
    if not {"", ".", ".."}.isdisjoint(names):
        raise ValueError("a path leads out of the workspace")
    return names


def _forget_members(tar: Any) -> None:
    """tarfile lists every member it has seen, which for a million files is half a gigabyte."""
    tar.members.clear()
