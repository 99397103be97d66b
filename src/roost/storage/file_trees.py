"""Walking and deleting folders that untrusted code can change at any moment.

Nothing here follows a symlink, recurses, or holds more descriptors for a deeper tree.
"""

import ctypes
import errno
import heapq
import os
import stat
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
# What opening a folder gives when a file, a symlink or nothing has its name.
NO_FOLDER = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
NAME_MAX = 255
# A walk holds this many names of a folder at a time, so a huge one costs neither memory nor one long sort.
NAMES_AT_ONCE = 20_000


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_all(folder: Path) -> None:
    """Syncs everything on the folder's file system."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    finally:
        os.close(descriptor)


def make(folder: Path) -> None:
    """Makes a trusted folder and its parents, so that they would survive a power cut."""
    if not folder.is_dir():
        make(folder.parent)
        folder.mkdir(exist_ok=True)
        sync(folder.parent)


def enter(root: Path, names: Sequence[str], *, create: bool = False) -> int:
    """A descriptor of the folder that `names` lead to, for the caller to close."""
    folder = os.open(root, FOLDER)
    for name in names:
        parent = folder
        try:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=parent)
                    os.fsync(parent)
            folder = os.open(name, FOLDER, dir_fd=parent)
        finally:
            os.close(parent)
    return folder


@dataclass(slots=True)
class _Level:
    identity: os.stat_result
    unvisited: list[str]  # the next one is last
    resume: Sequence[str]
    unread_from: str | None  # the first name that `unvisited` had no room for


def walk(
    root: Path,
    start: Sequence[str] = (),
    *,
    after: Sequence[str] = (),
    descend: Callable[[list[str]], bool] = lambda _: True,
) -> Iterator[tuple[list[str], os.stat_result]]:
    """What is under `start`: depth first, siblings by name. The list of names is reused for each.

    `after` is a path under `start`, which need not exist. It and all that precedes it are skipped.
    """
    names = list(start)
    folder = _enter_if_there(root, names)
    if folder is None:
        return
    try:
        levels = [_read(folder, after)]
        while levels:
            level = levels[-1]
            if not level.unvisited and level.unread_from is not None:
                level.unvisited, level.unread_from = _names(folder, level.unread_from)
            if not level.unvisited:
                levels.pop()
                if levels:
                    folder = _climb(root, folder, names, levels)
                continue
            name = level.unvisited.pop()
            try:
                status = os.stat(name, dir_fd=folder, follow_symlinks=False)
            except FileNotFoundError:
                continue
            names.append(name)
            resumed = bool(level.resume) and name == level.resume[0]
            if not resumed:
                yield names, status
            deeper = stat.S_ISDIR(status.st_mode) and descend(names)
            if deeper and (child := _open_if_there(name, folder)) is not None:
                os.close(folder)
                folder = child
                levels.append(_read(folder, level.resume[1:] if resumed else ()))
            else:
                names.pop()
    finally:
        os.close(folder)


def _read(folder: int, resume: Sequence[str]) -> _Level:
    unvisited, unread_from = _names(folder, resume[0] if resume else "")
    return _Level(os.fstat(folder), unvisited, resume, unread_from)


def _names(folder: int, first: str) -> tuple[list[str], str | None]:
    """A batch of names from `first` on, last first, and the name with which the next batch begins."""
    with os.scandir(folder) as entries:
        names = heapq.nsmallest(NAMES_AT_ONCE + 1, (each.name for each in entries if each.name >= first))
    following = names.pop() if len(names) > NAMES_AT_ONCE else None
    return names[::-1], following


def _climb(root: Path, folder: int, names: list[str], levels: list[_Level]) -> int:
    """Swaps `folder` for the one above it. If it was moved meanwhile, `..` is some other folder."""
    names.pop()
    parent = _open_if_there("..", folder)
    if parent is not None and not os.path.samestat(os.fstat(parent), levels[-1].identity):
        os.close(parent)
        parent = None
    if parent is None and (parent := _retrace(root, names, levels)) is None:
        levels.clear()
        return folder
    os.close(folder)
    return parent


def _retrace(root: Path, names: list[str], levels: list[_Level]) -> int | None:
    """Goes down from the top again as far as `names` still lead, and forgets the levels below that."""
    top = len(names) - len(levels) + 1
    folder = _enter_if_there(root, names[:top])
    if folder is None:
        return None
    for depth, name in enumerate(names[top:], 1):
        child = _open_if_there(name, folder)
        if child is None:
            del names[top + depth - 1 :], levels[depth:]
            break
        os.close(folder)
        folder = child
        levels[depth].identity = os.fstat(folder)
    return folder


def _open_if_there(name: str, parent: int) -> int | None:
    try:
        return os.open(name, FOLDER, dir_fd=parent)
    except OSError as error:
        if error.errno not in NO_FOLDER:
            raise
        return None


def _enter_if_there(root: Path, names: Sequence[str]) -> int | None:
    try:
        return enter(root, names)
    except OSError as error:
        if error.errno not in NO_FOLDER:
            raise
        return None


def is_folder(root: Path, names: Sequence[str]) -> bool:
    if any(len(os.fsencode(name)) > NAME_MAX for name in names):
        return False
    if (folder := _enter_if_there(root, names)) is not None:
        os.close(folder)
    return folder is not None


def height(root: Path, start: Sequence[str], most: int) -> int:
    """How many folders deep the tree under `start` goes, or `most + 1` if that is more than `most`."""
    found = 0
    for names, status in walk(root, start):
        if stat.S_ISDIR(status.st_mode) and (found := max(found, len(names) - len(start))) > most:
            break
    return found


def unlock(root: Path) -> None:
    """Makes folders writable, since only root can empty a read-only one, as in Go's module cache.

    For a tree that nothing changes any more, since chmod would follow a symlink that took a folder's place.
    """
    for names, status in walk(root):
        if stat.S_ISDIR(status.st_mode) and ~status.st_mode & stat.S_IRWXU:
            parent = enter(root, names[:-1])
            try:
                os.chmod(names[-1], stat.S_IRWXU, dir_fd=parent)
            finally:
                os.close(parent)


def remove(path: Path) -> None:
    """Deletes a file or a tree. Folders are moved up to the top as they are found, so depth costs nothing."""
    top = _enter_if_there(path, ())
    if top is None:
        path.unlink(missing_ok=True)
        return
    try:
        while _is_at(path, top):
            for name in os.listdir(top):  # noqa: PTH208 (a descriptor)
                with _ignoring_changes():
                    _remove_entry(top, name)
            with _ignoring_changes():
                path.rmdir()
    finally:
        os.close(top)


def _is_at(path: Path, folder: int) -> bool:
    try:
        return os.path.samestat(path.lstat(), os.fstat(folder))
    except FileNotFoundError:
        return False


def _remove_entry(top: int, name: str) -> None:
    folder = _open_if_there(name, top)
    if folder is None:
        os.unlink(name, dir_fd=top)
        return
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    os.rename(entry.name, uuid.uuid4().hex, src_dir_fd=folder, dst_dir_fd=top)
                else:
                    os.unlink(entry.name, dir_fd=folder)
    finally:
        os.close(folder)
    os.rmdir(name, dir_fd=top)


@contextmanager
def _ignoring_changes() -> Iterator[None]:
    """A running function may still change a folder that it holds open. The next pass deletes that."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENOTEMPTY, errno.EISDIR, errno.ENOTDIR):
            raise
