"""The interface of a function package, WebAssembly or built in, and what a call passes to it."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Protocol
from uuid import UUID

from roost.features.volumes.volumes import Change, Volume
from roost.protocol.base import JsonObject
from roost.protocol.packages import FunctionManifest
from roost.security.redaction import Redactor
from roost.tools.documents.reader import Documents
from roost.tools.documents.showing import Viewer
from roost.tools.network_policy import NetworkPolicy
from roost.tools.source import Output

MAX_LOG_BYTES = 64 * 1024


class Log:
    """Keeps the end of what is written to it."""

    def __init__(self) -> None:
        self.total = 0
        self._end = bytearray()

    def write(self, data: bytes) -> None:
        self.total += len(data)
        self._end += data[-MAX_LOG_BYTES:]
        del self._end[:-MAX_LOG_BYTES]

    def __str__(self) -> str:
        cut = self.total - len(self._end)
        return (f"[{cut:,} earlier bytes are left out.]\n" if cut else "") + self._end.decode(
            errors="replace"
        )


class Clock:
    """A call's time limit. It starts when it is made."""

    def __init__(self, secs: float) -> None:
        self.secs = secs
        self._now = asyncio.get_running_loop().time
        self._started = self._now()
        self.limit = asyncio.timeout_at(self._started + secs)

    @property
    def elapsed_ms(self) -> int:
        return round((self._now() - self._started) * 1000)

    @property
    def secs_left(self) -> float:
        return self._started + self.secs - self._now()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stops the clock during a wait that the function did not cause, such as for a free thread."""
        since = self._now()
        self.limit.reschedule(None)
        try:
            yield
        finally:
            self._started += self._now() - since
            self.limit.reschedule(self._started + self.secs)


@dataclass(frozen=True, slots=True, kw_only=True)
class Call:
    tool: str
    arguments: JsonObject  # they fit the tool's schema
    volume: Volume
    change: Change  # where the package counts what it writes
    clock: Clock
    network_policy: NetworkPolicy
    room: int  # how many characters of a result the model will see
    log: Log = field(default_factory=Log)
    session_id: UUID | None = None  # a trial or an upload has none
    workspace_id: UUID | None = None  # the session's
    can_see: bool = True  # whether the model takes images

    @property
    def timeout_secs(self) -> float:
        return self.clock.secs

    @property
    def redactor(self) -> Redactor:
        return self.network_policy.keyring.redactor

    def viewer(self, documents: Documents) -> Viewer:
        owner = self.volume.session_id  # a trial's volume has an id of its own
        return Viewer(documents, self.workspace_id or owner, owner, self.redactor, self.room, self.can_see)


class Package(Protocol):
    @property
    def manifest(self) -> FunctionManifest: ...

    async def call(self, call: Call) -> Output:
        """Raises Failure. It is cancelled when its time is up or its run is stopped."""
