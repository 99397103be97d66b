"""How much /workspace holds, measured a little at a time so that the agent keeps answering."""

import os
import stat
import time
from collections.abc import Iterator

from .processes import pids

BLOCK = 4096  # the least that an entry counts for, which bounds their number too
MAX_DEPTH = 200
SLICE_SECS = 0.01


def _free() -> int:
    disk = os.statvfs("/workspace")
    return disk.f_bfree * disk.f_frsize


def walk(name: str, parent: int | None = None, depth: int = 0) -> Iterator[tuple[int, str, os.stat_result]]:
    """Each entry with its open directory. Raises RecursionError, after the rest, if some lie too deep."""
    if depth > MAX_DEPTH:
        raise RecursionError
    try:
        fd = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    except OSError:
        return
    too_deep = False
    try:
        with os.scandir(fd) as entries:
            for entry in entries:
                try:
                    found = entry.stat(follow_symlinks=False)
                    yield fd, entry.name, found
                    if stat.S_ISDIR(found.st_mode):
                        yield from walk(entry.name, fd, depth + 1)
                except OSError:  # removed meanwhile
                    continue
                except RecursionError:
                    too_deep = True
    finally:
        os.close(fd)
    if too_deep:
        raise RecursionError


def _open_files() -> Iterator[os.stat_result]:
    for pid in pids():
        try:
            for fd in os.listdir(f"/proc/{pid}/fd"):
                yield os.stat(f"/proc/{pid}/fd/{fd}")
        except OSError:
            continue


def restore_access() -> None:
    """A server that is not root could not archive what a command closed with chmod."""
    os.chmod("/workspace", 0o755)
    try:
        for directory, name, found in walk("/workspace"):
            needed = {stat.S_IFDIR: 0o500, stat.S_IFREG: 0o400}.get(stat.S_IFMT(found.st_mode), 0)
            if found.st_mode & needed != needed:
                os.chmod(name, stat.S_IMODE(found.st_mode) | needed, dir_fd=directory)
    except (RecursionError, OSError):
        pass


class Disk:
    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used: int | None = None
        self.measuring: Iterator[None] | None = None
        self._device = os.stat("/workspace").st_dev
        self._free = _free()
        self._taken = 0  # from the whole filesystem, by anyone, since the last measurement began
        self._due = 0.0

    @property
    def full(self) -> bool:
        return (self.used or 0) > self.limit

    def recheck(self) -> None:
        """Measures again if full, so that a command may write after files were removed."""
        if self.full:
            self.measuring = None
            for _ in self._measure():
                pass

    def overflows(self) -> bool:
        """Whether it has grown past the limit. A full workspace may still be read and emptied."""
        free, before = _free(), self.used
        self._taken += max(0, self._free - free)
        self._free = free
        if self.measuring is None and (
            self._taken > self.limit - (before or 0) or time.monotonic() > self._due
        ):
            self._taken, self.measuring = 0, self._measure()
        if self.measuring is None:
            return False
        until = time.monotonic() + SLICE_SECS
        for _ in self.measuring:
            if time.monotonic() > until:
                return False
        self.measuring = None
        return before is not None and (self.used or 0) > max(before, self.limit)

    def _measure(self) -> Iterator[None]:
        began, total, seen = time.process_time(), 0, set[int]()
        try:
            for _, _, found in walk("/workspace"):
                total += BLOCK if found.st_ino in seen else max(BLOCK, found.st_blocks * 512)
                if found.st_nlink > 1:
                    seen.add(found.st_ino)
                yield
        except RecursionError:
            total += self.limit
        for found in _open_files():
            if found.st_nlink == 0 and found.st_dev == self._device and found.st_ino not in seen:
                seen.add(found.st_ino)
                total += found.st_blocks * 512
            yield
        self.used = total
        self._due = time.monotonic() + max(2, 200 * (time.process_time() - began))
