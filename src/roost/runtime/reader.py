"""One stream's position in a session.

Nothing is queued for a reader. It takes what it lacks from the few rows that its channel remembers or, when
it has fallen behind those, from the log. So a slow reader costs nobody else time or memory.
"""

import asyncio
import math
from collections.abc import AsyncGenerator
from contextlib import closing
from typing import NamedTuple
from uuid import UUID

from roost.db.database import Database, Tx
from roost.db.faults import StorageFault
from roost.engine.token_view import TokenView
from roost.log import reads
from roost.runtime.call_output import CallOutput
from roost.runtime.channel import ENDS_PREVIEW, Channel, Frame, frame_of
from roost.runtime.keep_alive import KeepAliveTimer
from roost.runtime.preview import Preview, TextOnly

PAGE_ROWS = 100
CHUNK_BYTES = 256 * 1024  # about all that a reader who has stopped reading holds
MAX_PARTS = 8  # a larger event goes in parts, and is read from the log again for each
RETRY_SECS = 1
KEEP_ALIVE = b": keep-alive\n\n"


class Extras(NamedTuple):
    """The frames that a reader asked for besides events, and what it may see of them all."""

    deltas: bool
    output: bool
    view: TokenView | None = None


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
        self._messages_only = bool(extras.view and extras.view.messages_only)
        self._part_sent = 0  # in bytes, of the event after `_seq`
        self._closed = False
        self._cut = False
        self._unchecked = True  # rows may have been committed before this reader joined the channel
        self._preview: Preview | None = None
        self._preview_sent = 0
        self._text_only = TextOnly()
        self._previews_ended_at = 0
        self._printed: dict[CallOutput, int] = {}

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
        with closing(KeepAliveTimer(keep_alive_secs, self.changed.set)) as keep_alive:
            while True:
                self.changed.clear()
                closed = self._closed or self._channel.closed
                chunk = await self._next_chunk()
                if self._cut:
                    return
                if not chunk and keep_alive.is_due and not self._part_sent:
                    self._channel.recent.clear()
                    chunk = KEEP_ALIVE
                if chunk:
                    yield chunk
                    keep_alive.begin()
                if closed:  # even within a large event, which clients drop and ask for again
                    return
                if not (self._unchecked or self._seq < self._channel.head or self._has_deltas_to_send()):
                    await self.changed.wait()

    async def _next_chunk(self) -> bytes:
        if self._part_sent:  # nothing may come between the parts of an event
            return await self._event_frames()
        deltas = self._preview_frames()
        if self._preview and self._preview_sent < len(self._preview.frames):
            return deltas
        return deltas + await self._event_frames() + self._output_frames()

    def _has_deltas_to_send(self) -> bool:
        """Asked only once caught up, so that deltas never come before the events that led to them."""
        if self._preview and self._preview_sent < len(self._preview.frames):
            return True
        current = self._channel.preview
        if not self._extras.deltas or current is None or current is self._preview:
            return False
        if current.seen_seq < self._previews_ended_at:
            return False  # its message was read from the log a moment before it was published
        self._preview, self._preview_sent, self._text_only = current, 0, TextOnly()
        return True

    def _preview_frames(self) -> bytes:
        if self._preview is None:
            return b""
        frames, size = [], 0
        while size < CHUNK_BYTES and self._preview_sent < len(self._preview.frames):
            frames.append(self._preview.frames[self._preview_sent])
            size += len(frames[-1])
            self._preview_sent += 1
        return b"".join(map(self._text_only.shown, frames) if self._messages_only else frames)

    def _output_frames(self) -> bytes:
        """Only once caught up, so that output never comes before its call."""
        if (
            not self._extras.output
            or self._messages_only
            or self._unchecked
            or self._seq < self._channel.head
        ):
            return b""
        sent, self._printed = self._printed, {each: each.end for each in self._channel.call_outputs}
        return b"".join(each.frame(at) for each in self._printed if (at := sent.get(each, 0)) < each.end)

    async def _event_frames(self) -> bytes:
        recent = self._channel.recent
        if not self._unchecked and self._seq >= self._channel.head:
            return b""
        if recent and recent[0].seq <= self._seq + 1 and not self._part_sent:
            view = self._extras.view
            frames = [frame.shown(view) if view else frame for frame in recent if frame.seq > self._seq]
            self._unchecked = False
        else:
            try:
                frames = await self._read_log()
            except StorageFault:  # the database has logged it, and `chunks` asks again
                await asyncio.sleep(RETRY_SECS)
                return b"" if self._part_sent else KEEP_ALIVE
            if self._part_sent:
                return frames[0].data
        for frame in frames:
            self._seq = frame.seq
            if frame.type in ENDS_PREVIEW:
                self._previews_ended_at = frame.seq
        if self._preview and self._preview.seen_seq < self._previews_ended_at:
            self._preview = None
        return b"".join(frame.data for frame in frames)

    async def _read_log(self) -> list[Frame]:
        start = self._part_sent
        limit = 1 if start else PAGE_ROWS

        def read(tx: Tx) -> tuple[list[Frame], int, bool] | None:
            page = reads.page(tx, self._session_id, after=self._seq, limit=limit, max_bytes=CHUNK_BYTES)
            if not page.rows and (start or not reads.head(tx, self._session_id)):
                return None
            frames = [frame_of(row, self._extras.view) for row in page.rows]
            if len(frames) != 1:
                return frames, 0, page.has_more
            part, end = _part_of(frames[0], start)  # here, so that only the reading threads hold a whole one
            return [part], end, page.has_more or end > 0

        found = await reads.in_turn(self._database, self._session_id, read)
        if found is None:  # the session was deleted
            self._part_sent = 0
            self.cut()
            return []
        frames, self._part_sent, self._unchecked = found
        return frames


def _part_of(frame: Frame, start: int) -> tuple[Frame, int]:
    """The part that begins at `start`, and where the next begins, or 0 if this is the last."""
    end = start + max(CHUNK_BYTES, math.ceil(len(frame.data) / MAX_PARTS))
    return frame._replace(data=frame.data[start:end]), end if end < len(frame.data) else 0
