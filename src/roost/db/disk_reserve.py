"""Room that is set aside on the data directory's disk, so that a full disk can still be emptied."""

import os
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from roost.settings import MIB

RESERVE_FILE = "reserve"
RESERVE_BYTES = 64 * MIB
PORTIONS = 8


class Reserve:
    """A file that holds nothing. Deleting and starting must write first, and borrow room from it."""

    def __init__(self, data: Path) -> None:
        self._data = data
        self._path = data / RESERVE_FILE
        self._whole = min(RESERVE_BYTES, shutil.disk_usage(data).total // 4)
        self._borrowers = 0
        self._lock = threading.Lock()

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        """Frees a portion if the disk is full. Not all of it, since anything else can fill that room too."""
        with self._lock, suppress(OSError):
            self._borrowers += 1
            if (lacking := self._whole // PORTIONS - self._free()) > 0:
                os.truncate(self._path, max(self._path.stat().st_size - lacking, 0))
        try:
            yield
        finally:
            with self._lock:
                self._borrowers -= 1
            self.refill()

    def refill(self) -> None:
        """The reserve has the first claim on room that comes free."""
        with self._lock, suppress(OSError):
            size = self._path.stat().st_size if self._path.exists() else 0
            if not self._borrowers and size < self._whole and (more := min(self._whole - size, self._free())):
                with self._path.open("ab") as file:
                    if sys.platform == "linux":
                        os.posix_fallocate(file.fileno(), size, more)
                    else:
                        file.write(bytes(more))

    def _free(self) -> int:
        return shutil.disk_usage(self._data).free
