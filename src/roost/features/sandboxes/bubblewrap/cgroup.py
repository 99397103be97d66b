"""Limits that the kernel enforces, where the host delegates a cgroup v2 subtree."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from roost.settings import MIB, Settings


def _delegated() -> Path | None:
    """Systemd marks the group of a unit with `Delegate=yes`. `DelegateSubgroup=` puts the server below it."""
    with suppress(OSError):
        own = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
        unit = Path("/sys/fs/cgroup", own).parent
        controllers = set((unit / "cgroup.controllers").read_text().split())
        marked = os.getxattr(unit, "user.delegate") == b"1"
        if marked and {"memory", "pids"} <= controllers and os.access(unit, os.W_OK):
            (unit / "cgroup.subtree_control").write_text("+memory +pids")
            return unit
    return None


def prepare(settings: Settings) -> Path | None:
    """The group under which sandboxes get theirs. Raises OSError if the one in the settings is unfit."""
    if parent := settings.sandbox_cgroup:
        (parent / "cgroup.controllers").stat()
        (parent / "cgroup.subtree_control").write_text("+memory +pids")
    if parent := parent or _delegated():
        for left in parent.glob("sandbox-*"):
            with suppress(OSError):  # one that is in use cannot be removed
                left.rmdir()
    return parent


class Cgroup:
    def __init__(self, parent: Path) -> None:
        self._path = parent / f"sandbox-{secrets.token_hex(8)}"

    def create(self, settings: Settings, pid: int) -> None:
        """Sets limits a little above the watchdog's, since that stops a whole command and reports why."""
        self._path.mkdir()
        memory = settings.max_sandbox_memory_bytes + 2 * settings.max_sandbox_tmp_bytes + 64 * MIB
        (self._path / "memory.max").write_text(str(memory))
        (self._path / "pids.max").write_text(str(settings.max_sandbox_processes + 64))
        with suppress(OSError):  # absent where swap is not accounted
            (self._path / "memory.swap.max").write_text("0")
        (self._path / "cgroup.procs").write_text(str(pid))

    def memory_kills(self) -> int:
        with suppress(OSError):
            return int((self._path / "memory.events").read_text().partition("oom_kill ")[2].split()[0])
        return 0

    def remove(self) -> None:
        with suppress(OSError):
            self._path.rmdir()
