"""One run of a module: its input, its output, and how another thread stops it."""

import errno
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from roost.features.functions.package import Log
from roost.features.functions.wasm.write_quota import WriteQuota


class StaleCompilation(Exception):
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
    quota: WriteQuota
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
        """Pass None when the run is over, so that a late halt cannot stop the executor's next run."""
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
        """Returns an error once halted.

        A long write comes in many pieces, and only an error ends it early.
        """
        return -errno.EIO if self.halted.is_set() else len(data)
