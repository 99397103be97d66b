"""One run of a module: what it is given, what it leaves, and the way to end it from another thread."""

import errno
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from roost.features.functions.package import Log
from roost.features.functions.wasm.write_quota import Allowance


class Stale(Exception):
    """The compiled file is gone, or was made by another version of wasmtime or for another processor."""


@dataclass(frozen=True, slots=True)
class Mount:
    directory: Path
    path: str
    writable: bool


@dataclass(eq=False)
class Run:
    name: str
    compiled: Path
    stdin: bytes
    mounts: Sequence[Mount]
    allowance: Allowance
    log: Log
    http: Callable[[bytes], bytes]  # blocks
    max_memory_bytes: int
    max_output_bytes: int

    stdout: bytearray = field(default_factory=bytearray)
    halted: threading.Event = field(default_factory=threading.Event)
    reason: str = ""
    _interrupt: Callable[[], None] | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def halt(self, reason: str) -> None:
        with self._lock:
            self.reason = self.reason or reason
            self.halted.set()
            if self._interrupt:
                self._interrupt()

    def interrupt_with(self, interrupt: Callable[[], None] | None) -> None:
        """None once the run is over, so that a late halt cannot hit the next run of the same machine."""
        with self._lock:
            self._interrupt = interrupt

    def write_stdout(self, data: bytes) -> int:
        if len(self.stdout) + len(data) > self.max_output_bytes:
            self.halt(f"The function wrote more than {self.max_output_bytes:,} bytes to stdout.")
        else:
            self.stdout += data
        return self._taken(data)

    def write_stderr(self, data: bytes) -> int:
        self.log.write(data)
        if self.log.total > self.max_output_bytes:
            self.halt(f"The function wrote more than {self.max_output_bytes:,} bytes to stderr.")
        return self._taken(data)

    def _taken(self, data: bytes) -> int:
        """One long write comes in many pieces, and only an error ends it early."""
        return -errno.EIO if self.halted.is_set() else len(data)
