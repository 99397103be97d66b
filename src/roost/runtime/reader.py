"""One stream's position in a session.

Nothing is queued for a reader. It takes what it lacks from the few rows that its channel remembers or, when
it has fallen behind those, from the log. So a slow reader costs nobody else time or memory.
"""

import asyncio
from collections.abc import AsyncGenerator, Iterable
from contextlib import closing
from typing import NamedTuple
from uuid import UUID

from roost.runtime.channel import Channel, Frame, frame_of
from roost.runtime.preview import Preview
from roost.runtime.printout import Printout
from roost.runtime.silence import Silence
from roost.store import log_reads
from roost.store.database import Database, Tx
from roost.store.faults import StorageFault

PAGE_ROWS = 100
CHUNK_BYTES = 256 * 1024  # with one more event, all that a reader who has stopped reading holds
RETRY_SECS = 1
KEEP_ALIVE = b": keep-alive\n\n"


class Extras(NamedTuple):
    """The frames that a reader asked for besides events."""

    deltas: bool
    output: bool


def _one_chunk(frames: Iterable[Frame]) -> list[Frame]:
    taken, size = [], 0
    for frame in frames:
        taken.append(frame)
        if (size := size + len(frame.data)) >= CHUNK_BYTES:
            break
    return taken


class Reader:
    def __init__(
        self, database: Database, session_id: UUID, channel: Channel, after_seq: int, extras: Extras
    ):
        self.changed = asyncio.Event()
        self._database = database
        self._session_id = session_id
        self._channel = channel
        self._seq = after_seq
        self._extras = extras
        self._page_rows = PAGE_ROWS
        self._closed = False
        self._cut = False
        self._unchecked = True  # rows may have been committed before this reader joined the channel
        self._preview: Preview | None = None
        self._preview_sent = 0
        self._previews_ended_at = 0
        self._printed: dict[Printout, int] = {}

    def close(self) -> None:
        self._closed = True
        self.changed.set()

    def cut(self) -> None:
        """Unlike `close`, sends nothing of what the reader still lacks."""
        self._cut = True
        self.close()

    def note_end(self, last_seq: int) -> None:
        """Where the log ended at some time since this reader joined."""
        self._unchecked = last_seq > self._seq

    async def chunks(self, keep_alive_secs: float) -> AsyncGenerator[bytes]:
        """Server-sent events: the cursor, the backlog, and then whatever happens, until `close`."""
        yield b"id: %d\n\n" % self._seq
        with closing(Silence(keep_alive_secs, self.changed.set)) as silence:
            while True:
                self.changed.clear()
                closed = self._closed or self._channel.closed
                chunk = self._preview_frames() + await self._event_frames() + self._output_frames()
                if self._cut:
                    return
                if not chunk and silence.is_long:
                    self._channel.recent.clear()
                    chunk = KEEP_ALIVE
                if chunk:
                    yield chunk
                    silence.begin()
                if closed:
                    return
                if not (self._unchecked or self._seq < self._channel.head or self._has_deltas_to_send()):
                    await self.changed.wait()

    def _has_deltas_to_send(self) -> bool:
        """Asked only once caught up, so that deltas never come before the events that led to them."""
        if self._preview and self._preview_sent < len(self._preview.frames):
            return True
        current = self._channel.preview
        if not self._extras.deltas or current is None or current is self._preview:
            return False
        if current.seen_seq < self._previews_ended_at:
            return False  # its message was read from the log a moment before it was published
        self._preview, self._preview_sent = current, 0
        return True

    def _preview_frames(self) -> bytes:
        if self._preview is None:
            return b""
        frames, self._preview_sent = self._preview.frames[self._preview_sent :], len(self._preview.frames)
        return b"".join(frames)

    def _output_frames(self) -> bytes:
        """Only once caught up, so that output never comes before its call."""
        if not self._extras.output or self._unchecked or self._seq < self._channel.head:
            return b""
        sent, self._printed = self._printed, {each: each.end for each in self._channel.printouts}
        return b"".join(each.frame(at) for each in self._printed if (at := sent.get(each, 0)) < each.end)

    async def _event_frames(self) -> bytes:
        recent = self._channel.recent
        if not self._unchecked and self._seq >= self._channel.head:
            return b""
        if recent and recent[0].seq <= self._seq + 1:
            frames = _one_chunk(frame for frame in recent if frame.seq > self._seq)
            self._unchecked = False
        else:
            try:
                frames = await self._read_log()
            except StorageFault:  # the database has logged it, and `chunks` asks again
                await asyncio.sleep(RETRY_SECS)
                return KEEP_ALIVE
        for frame in frames:
            self._seq = frame.seq
            if frame.ends_preview:
                self._previews_ended_at = frame.seq
        if self._preview and self._preview.seen_seq < self._previews_ended_at:
            self._preview = None
        return b"".join(frame.data for frame in frames)

    async def _read_log(self) -> list[Frame]:
        def read(tx: Tx) -> tuple[list[Frame], int] | None:
            rows = log_reads.rows(tx, self._session_id, after=self._seq, limit=self._page_rows)
            if not rows and not log_reads.head(tx, self._session_id):
                return None
            return _one_chunk(map(frame_of, rows)), len(rows)

        page = await self._database.read(read)
        if page is None:
            self.close()
            return []
        frames, found = page
        self._unchecked = found == self._page_rows or len(frames) < found
        # Large rows come few to a chunk, and would each be read many times over in full pages.
        self._page_rows = len(frames) if len(frames) < found else min(2 * self._page_rows, PAGE_ROWS)
        return frames
