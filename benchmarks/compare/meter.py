"""The CPU time and the memory of a server's processes."""

import sys
import time
from collections.abc import Iterator
from contextlib import suppress

import psutil


class Meter:
    """User and system time since it was made."""

    def __init__(self, parts: dict[str, list[int]]) -> None:
        self._parts = parts
        self._before = self._secs()

    def cpu_ms(self, per: float) -> dict[str, float]:
        """By part, and in all."""
        used = {part: (secs - self._before[part]) * 1000 / per for part, secs in self._secs().items()}
        return {"all": sum(used.values()), **used}

    def _secs(self) -> dict[str, float]:
        return {part: sum(map(_cpu_secs, _trees(pids))) for part, pids in self._parts.items()}


def memory_bytes(parts: dict[str, list[int]]) -> dict[str, int]:
    """Proportional set sizes, so that what PostgreSQL's processes share is counted once."""
    return {part: sum(map(_proportional_bytes, _trees(pids))) for part, pids in parts.items()}


def resident_bytes(pid: int) -> int:
    return sum(process.memory_info().rss for process in _trees([pid]))


def _trees(pids: list[int]) -> Iterator[psutil.Process]:
    for root in map(psutil.Process, pids):
        yield root
        yield from root.children(recursive=True)


def _cpu_secs(process: psutil.Process) -> float:
    """With that of its children that have ended, such as a database's connections and vacuums."""
    with suppress(psutil.NoSuchProcess, OSError):
        times = process.cpu_times()
        own = time.clock_gettime(_clock_of(process)) if sys.platform == "linux" else times.user + times.system
        return own + times.children_user + times.children_system
    return 0


def _clock_of(process: psutil.Process) -> int:
    """What `clock_getcpuclockid` gives. It counts nanoseconds, where /proc counts ticks as long as a turn."""
    return ~process.pid << 3 | 2


def _proportional_bytes(process: psutil.Process) -> int:
    with suppress(psutil.NoSuchProcess):
        return process.memory_full_info().pss
    return 0
