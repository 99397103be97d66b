"""What a session's readers on this node share: its latest rows, and what is being written or printed now."""

import asyncio
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from roost.engine.token_view import TokenView
from roost.log.rows import Stored
from roost.runtime.call_output import CallOutput
from roost.runtime.preview import Preview

RECENT_ROWS = 32
RECENT_BYTES = 256 * 1024
ENDS_PREVIEW = frozenset({"message_assistant", "run_completed", "run_failed", "run_cancelled"})


class Frame(NamedTuple):
    seq: int
    type: str
    data: bytes  # empty if nothing is sent

    def shown(self, view: TokenView) -> "Frame":
        body = self.data.partition(b"\ndata: ")[2][:-2]
        return frame_of(Stored(self.seq, self.type, bool(body), body), view)


def frame_of(row: Stored, view: TokenView | None = None) -> Frame:
    if not row.on_wire or (view and not view.shows(row.type)):
        return Frame(row.seq, row.type, b"")
    body = view.body(row.type, row.body) if view else row.body
    return Frame(row.seq, row.type, b"id: %d\nevent: %b\ndata: %b\n\n" % (row.seq, row.type.encode(), body))


class Channel:
    def __init__(self) -> None:
        self.holders = 0
        self.waiters: set[asyncio.Event] = set()
        self.closed = False
        self.head = 0
        self.recent: deque[Frame] = deque(maxlen=RECENT_ROWS)  # consecutive rows, up to `head`
        self.preview: Preview | None = None
        self.previews_ended_at = 0
        self.call_outputs: list[CallOutput] = []

    def add(self, rows: Sequence[Stored]) -> None:
        """Rows that different nodes or threads committed may come in any order."""
        if rows[-1].seq > self.head:
            if rows[0].seq != self.head + 1:
                self.recent.clear()
            self._remember(rows)
            self.head = rows[-1].seq
        for row in rows:
            if row.type in ENDS_PREVIEW:
                self.end_previews(row.seq)
        self.notify()

    def reach(self, seq: int) -> None:
        """The log is known to go this far, and readers must get from it what they lack."""
        if seq > self.head:
            self.recent.clear()
            self.head = seq
            self.notify()

    def end_previews(self, seq: int) -> None:
        if seq > self.previews_ended_at:
            self.previews_ended_at = seq
            self.call_outputs.clear()
            if self.preview and self.preview.seen_seq < seq:
                self.preview = None

    def close(self) -> None:
        """The session has been deleted, or the server is stopping."""
        self.closed = True
        self.notify()

    def notify(self) -> None:
        for waiter in self.waiters:
            waiter.set()

    def _remember(self, rows: Sequence[Stored]) -> None:
        for row in rows:
            if row.on_wire and len(row.body) > RECENT_BYTES:
                self.recent.clear()
            else:
                self.recent.append(frame_of(row))
        size = sum(len(frame.data) for frame in self.recent)
        while size > RECENT_BYTES:
            size -= len(self.recent.popleft().data)
