"""Limits on HTTP connections: how many are open, and how long one may stall outside a request's body."""

import asyncio
import time
from collections import OrderedDict
from itertools import islice
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from roost.security import descriptors

MAX_HEAD_BYTES = 64 * 1024
# Longer than the 60 s for which most proxies keep an idle connection, so they never reuse a closed one.
IDLE_SECS = 75
MAX_KEPT_ALIVE = 2000  # each holds its last request's objects, which lengthens every garbage collection
_CLOSED_AT_ONCE = 32
_COUNTED_EVERY = 256  # new connections


class Connections:
    def __init__(self) -> None:
        self._added = 0
        self.open: OrderedDict[Connection, None] = OrderedDict()  # by when the latest request began

    def add(self, new: "Connection") -> None:
        """Closes the longest idle connections when there are too many kept alive, or too many in all."""
        self._added += 1
        if self._added % _COUNTED_EVERY == 0:
            for connection in [each for each in self.open if each.cycle and each.is_idle][:-MAX_KEPT_ALIVE]:
                connection.drop()
        if len(self.open) >= (most := descriptors.for_connections()):
            for connection in list(islice((each for each in self.open if each.is_idle), _CLOSED_AT_ONCE)):
                connection.drop()
        self.open[new] = None
        if len(self.open) > most:
            new.drop()

    async def drop_stalled(self, timeout_secs: float) -> None:
        """Runs until it is cancelled."""
        while True:
            at = time.monotonic()
            for connection in [each for each in self.open if each.is_stalled(at, timeout_secs)]:
                connection.drop()
            await asyncio.sleep(timeout_secs / 4)


class Connection(HttpToolsProtocol):
    """Adds limits that uvicorn lacks: on a request's head, and on a client that does not read."""

    def __init__(self, connections: Connections, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._connections = connections
        self._head_bytes: int | None = None  # None except while a head is arriving
        self._idle_since = self._head_began = self._written_at = time.monotonic()
        self._unsent = 0

    @property
    def is_idle(self) -> bool:
        """No request is being answered, and no answer is left to send."""
        is_answered = self.cycle is None or self.cycle.response_complete
        return is_answered and not self.transport.get_write_buffer_size()

    def is_stalled(self, at: float, timeout_secs: float) -> bool:
        """Call it several times within `timeout_secs`, since it compares with the last call."""
        unsent = self.transport.get_write_buffer_size()
        if not self._unsent or unsent < self._unsent:
            self._written_at = at
        self._unsent = unsent
        if not self.is_idle:
            self._idle_since = at
        is_head_late = self._head_bytes is not None and at - self._head_began > timeout_secs
        return is_head_late or at - self._written_at > timeout_secs or at - self._idle_since > 2 * IDLE_SECS

    def drop(self) -> None:
        self._connections.open.pop(self, None)
        self.transport.abort()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._connections.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._connections.open.pop(self, None)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._head_bytes is not None and not self.transport.is_closing():
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES:
                self.send_400_response(f"The URL and the headers are larger than {MAX_HEAD_BYTES} bytes.")

    def resume_writing(self) -> None:
        self._unsent = 0
        super().resume_writing()

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        self._idle_since = self._head_began = time.monotonic()
        if self in self._connections.open:
            self._connections.open.move_to_end(self)
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()
