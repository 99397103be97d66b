"""Walking and deleting folders that untrusted code can change at any moment.

Nothing here follows a symlink, recurses, or holds more descriptors for a deeper tree.
"""

import errno
import os
import stat
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
# What opening a folder gives when a file, a symlink or nothing has its name.
NO_FOLDER = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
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


@dataclass(frozen=True, slots=True)
class _Level:
    identity: os.stat_result
    unvisited: list[str]  # the next one is last
    resume: Sequence[str]


def walk(
    root: Path, start: Sequence[str] = (), *, after: Sequence[str] = (), max_depth: int | None = None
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
            deeper = stat.S_ISDIR(status.st_mode) and (max_depth is None or len(levels) < max_depth)
            if deeper and (child := _open_if_there(name, folder)) is not None:
                os.close(folder)
                folder = child
                levels.append(_read(folder, level.resume[1:] if resumed else ()))
            else:
                names.pop()
    finally:
        os.close(folder)


def _read(folder: int, resume: Sequence[str]) -> _Level:
    first = resume[0] if resume else ""
    unvisited = sorted((name for name in os.listdir(folder) if name >= first), reverse=True)
    return _Level(os.fstat(folder), unvisited, resume)


def _climb(root: Path, folder: int, names: list[str], levels: list[_Level]) -> int:
    """Swaps `folder` for the one above it. If it was moved meanwhile, `..` is some other folder."""
    names.pop()
    parent = _open_if_there("..", folder)
    if parent is not None and not os.path.samestat(os.fstat(parent), levels[-1].identity):
        os.close(parent)
        parent = None
    if parent is None and (parent := _enter_if_there(root, names)) is None:
        levels[-1].unvisited.clear()
        return folder
    os.close(folder)
    return parent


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


def remove(path: Path) -> None:
    """Deletes a file or a tree. Folders are moved up to the top as they are found, so depth costs nothing."""
    top = _enter_if_there(path, ())
    if top is None:
        path.unlink(missing_ok=True)
        return
    try:
        while names := os.listdir(top):  # noqa: PTH208 (a descriptor)
            for name in names:
                with suppress(FileNotFoundError):
                    _dissolve(top, name)
    finally:
        os.close(top)
    path.rmdir()


def _dissolve(top: int, name: str) -> None:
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
        os.rmdir(name, dir_fd=top)
    except OSError as error:
        if error.errno != errno.ENOTEMPTY:  # a function still writes there, so it waits for the next round
            raise
    finally:
        os.close(folder)
