"""Live fan-out.

Nothing is queued for a reader. Each one keeps its own position and takes what it lacks: from the few
rows that its session's channel remembers or, when it has fallen behind those, from the log. So a slow
reader costs nobody else time or memory.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple
from uuid import UUID

from roost.protocol.errors import TooManyRequests
from roost.runtime.preview import Preview
from roost.runtime.printout import Printout
from roost.store import log_reads
from roost.store.database import Database, Tx
from roost.store.log import Stored

RECENT_ROWS = 32
PAGE_ROWS = 100
CHUNK_BYTES = 256 * 1024  # with one more event, all that a reader who has stopped reading holds
KEEP_ALIVE = b": keep-alive\n\n"
ENDS_PREVIEW = frozenset({"message_assistant", "run_completed", "run_failed", "run_cancelled"})


class Admission(NamedTuple):
    """What a stream was opened with."""

    kind: str
    credential: UUID  # a user, a key or a session token
    rests_on: UUID | None  # the user's login, or the token's issuer
    workspace_id: UUID


class Extras(NamedTuple):
    """The frames that a reader asked for besides events."""

    deltas: bool
    output: bool


class _Frame(NamedTuple):
    seq: int
    ends_preview: bool
    data: bytes


def _frame(row: Stored) -> _Frame:
    data = b"id: %d\nevent: %b\ndata: %b\n\n" % (row.seq, row.type.encode(), row.body) if row.on_wire else b""
    return _Frame(row.seq, row.type in ENDS_PREVIEW, data)


def _one_chunk(frames: Iterable[_Frame]) -> list[_Frame]:
    taken, size = [], 0
    for frame in frames:
        taken.append(frame)
        if (size := size + len(frame.data)) >= CHUNK_BYTES:
            break
    return taken


class _Channel:
    def __init__(self) -> None:
        self.holders = 0
        self.readers: set[Reader] = set()
        self.head = 0
        self.recent: deque[_Frame] = deque(maxlen=RECENT_ROWS)  # consecutive rows, up to `head`
        self.preview: Preview | None = None
        self.printouts: list[Printout] = []

    def notify(self) -> None:
        for reader in self.readers:
            reader.changed.set()


class Reader:
    def __init__(
        self, database: Database, session_id: UUID, channel: _Channel, after_seq: int, extras: Extras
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

    async def chunks(self, keep_alive_secs: float) -> AsyncIterator[bytes]:
        """Server-sent events: the cursor, the backlog, and then whatever happens, until `close`."""
        yield b"id: %d\n\n" % self._seq
        while True:
            self.changed.clear()
            closed = self._closed
            chunk = self._preview_frames() + await self._event_frames() + self._output_frames()
            if self._cut:
                return
            if chunk:
                yield chunk
            if closed:
                return
            if self._unchecked or self._seq < self._channel.head or self._has_deltas_to_send():
                continue
            try:
                async with asyncio.timeout(keep_alive_secs):
                    await self.changed.wait()
            except TimeoutError:
                self._channel.recent.clear()
                yield KEEP_ALIVE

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
            frames = await self._read_log()
        for frame in frames:
            self._seq = frame.seq
            if frame.ends_preview:
                self._previews_ended_at = frame.seq
        if self._preview and self._preview.seen_seq < self._previews_ended_at:
            self._preview = None
        return b"".join(frame.data for frame in frames)

    async def _read_log(self) -> list[_Frame]:
        def read(tx: Tx) -> tuple[list[_Frame], int] | None:
            rows = log_reads.rows(tx, self._session_id, after=self._seq, limit=self._page_rows)
            if not rows and not log_reads.head(tx, self._session_id):
                return None
            return _one_chunk(map(_frame, rows)), len(rows)

        page = await self._database.read(read)
        if page is None:
            self.close()
            return []
        frames, found = page
        self._unchecked = found == self._page_rows or len(frames) < found
        # Large rows come few to a chunk, and would each be read many times over in full pages.
        self._page_rows = len(frames) if len(frames) < found else min(2 * self._page_rows, PAGE_ROWS)
        return frames


class Live:
    def __init__(self, database: Database, streams_per_credential: int) -> None:
        self._database = database
        self._limit = streams_per_credential
        self._channels: dict[UUID, _Channel] = {}
        self._streams: defaultdict[UUID, dict[Reader, Admission]] = defaultdict(dict)  # by credential
        self._closing = False
        self.evictions = 0

    def publish(self, session_id: UUID, rows: Sequence[Stored]) -> None:
        if (channel := self._channels.get(session_id)) is None:
            return
        if rows[0].seq != channel.head + 1:
            channel.recent.clear()
        channel.recent.extend(map(_frame, rows))
        channel.head = rows[-1].seq
        if any(row.type in ENDS_PREVIEW for row in rows):
            channel.preview = None
            channel.printouts.clear()
        channel.notify()

    @contextmanager
    def preview(self, session_id: UUID, run_id: str, model_call_id: str, seen_seq: int) -> Iterator[Preview]:
        """Leave this only when the reply is logged, so that a reader who joins meanwhile still sees it."""
        with self._channel(session_id) as channel:
            preview = channel.preview = Preview(run_id, model_call_id, seen_seq, channel.notify)
            try:
                yield preview
            except BaseException:
                preview.discard()
                raise
            finally:
                if channel.preview is preview:
                    channel.preview = None

    @contextmanager
    def printout(self, session_id: UUID, call_id: str) -> Iterator[Printout]:
        """Leave this before the call's result is logged, so that no output follows that."""
        with self._channel(session_id) as channel:
            printout = Printout(call_id, channel.notify)
            channel.printouts.append(printout)
            try:
                yield printout
            finally:
                channel.printouts = [each for each in channel.printouts if each is not printout]

    @contextmanager
    def reader(
        self, session_id: UUID, admission: Admission, after_seq: int, extras: Extras
    ) -> Iterator[Reader]:
        credential = admission.credential
        if len(self._streams[credential]) >= self._limit:
            raise TooManyRequests(
                f"This credential already has {self._limit} streams open. Close one, or have the "
                "administrator raise ROOST_MAX_STREAMS_PER_CREDENTIAL."
            )
        with self._channel(session_id) as channel:
            reader = Reader(self._database, session_id, channel, after_seq, extras)
            if self._closing:
                reader.close()
            channel.readers.add(reader)
            self._streams[credential][reader] = admission
            try:
                yield reader
            finally:
                channel.readers.remove(reader)
                del self._streams[credential][reader]
                if not self._streams[credential]:
                    del self._streams[credential]

    def close(self, session_id: UUID) -> None:
        if channel := self._channels.get(session_id):
            for reader in channel.readers:
                reader.close()

    def admissions(self) -> set[Admission]:
        return {admission for streams in self._streams.values() for admission in streams.values()}

    def cut(self, admissions: Collection[Admission]) -> None:
        for credential in {admission.credential for admission in admissions}:
            for reader, admission in self._streams.get(credential, {}).items():
                if admission in admissions:
                    reader.cut()

    def evict(self, tx: Tx, credential: UUID) -> None:
        """Ends the streams of a user, login, key or token, and those of the tokens that it issued.

        Whoever still has access reconnects, losing nothing.
        """

        def end() -> None:
            self.evictions += 1
            self.cut({each for each in self.admissions() if credential in (each.credential, each.rests_on)})

        tx.after_commit(end)

    def close_all(self) -> None:
        self._closing = True
        for session_id in self._channels:
            self.close(session_id)

    @contextmanager
    def _channel(self, session_id: UUID) -> Iterator[_Channel]:
        channel = self._channels.get(session_id) or self._channels.setdefault(session_id, _Channel())
        channel.holders += 1
        try:
            yield channel
        finally:
            channel.holders -= 1
            if not channel.holders:
                del self._channels[session_id]
