"""Live fan-out across nodes: what happens on one is sent to those that have readers of its session."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql

from roost.db.database import Database, Tx
from roost.log.deletions import SESSION_IS_KEPT
from roost.log.rows import Stored
from roost.log.tables import sessions
from roost.runtime.call_output import CallOutput
from roost.runtime.channel import ENDS_PREVIEW, Channel
from roost.runtime.cluster.bus import EVERYONE, Bus, Message
from roost.runtime.live import Admission, Live
from roost.runtime.preview import Preview
from roost.runtime.reader import Extras, Reader

RELAYED_BYTES = 64 * 1024  # for larger rows only the seq is sent, and readers fetch them from the log
SUBSCRIBE_SECS = 1
REPLAY_SECS = 0.5

_HEADS = sa.select(sessions.c.id, sessions.c.last_seq, sessions.c.runnable).where(
    sessions.c.id == sa.any_(sa.bindparam("ids", type_=postgresql.ARRAY(sa.Uuid))), SESSION_IS_KEPT
)


class _Subscription:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.begun = asyncio.Event()
        self.is_fetched = False  # a reader has asked for the previews under way
        self.next_replay = 0.0
        self.epoch = 0  # the latest seen. A worker that was taken for dead still streams for a moment


class Relay(Live):
    def __init__(self, database: Database, streams_per_credential: int, bus: Bus) -> None:
        super().__init__(database, streams_per_credential)
        self._bus = bus
        self._subscriptions: dict[UUID, _Subscription] = {}
        self._replays: dict[UUID, list[Callable[[int], None]]] = {}  # each resends an output of this node
        bus.subscribe(EVERYONE, self._receive_broadcast, self._replay_all)

    def publish(self, session_id: UUID, rows: Sequence[Stored]) -> None:
        super().publish(session_id, rows)
        if sum(len(row.body) for row in rows if row.on_wire) <= RELAYED_BYTES:
            sent = [(row.seq, row.type, row.body.decode() if row.on_wire else None) for row in rows]
            self._bus.send(session_id, "rows", sent)
        else:
            ended_at = max((row.seq for row in rows if row.type in ENDS_PREVIEW), default=0)
            self._bus.send(session_id, "head", rows[-1].seq, ended_at)

    @contextmanager
    def preview(
        self, session_id: UUID, run_id: str, model_call_id: str, seen_seq: int, epoch: int
    ) -> Iterator[Preview]:
        def send_from(start: int) -> None:
            frames = [frame.decode() for frame in preview.frames[start:]]
            self._bus.send(session_id, "deltas", run_id, model_call_id, seen_seq, epoch, start, frames)

        def changed() -> None:
            notify()
            send_from(len(preview.frames) - 1)

        try:
            with super().preview(session_id, run_id, model_call_id, seen_seq, epoch) as preview:
                notify, preview.changed = preview.changed, changed
                with self._replayable(session_id, send_from):
                    yield preview
        except BaseException:
            self._bus.send(session_id, "discarded", model_call_id)
            raise

    @contextmanager
    def call_output(self, session_id: UUID, call_id: str) -> Iterator[CallOutput]:
        sent_up_to = 0

        def send_from(position: int) -> None:
            self._bus.send(session_id, "output", call_id, *call_output.since(position))

        def changed() -> None:
            nonlocal sent_up_to
            notify()
            send_from(sent_up_to)
            sent_up_to = call_output.end

        with super().call_output(session_id, call_id) as call_output, self._replayable(session_id, send_from):
            notify, call_output.changed = call_output.changed, changed
            try:
                yield call_output
            finally:
                if sent_up_to:
                    self._bus.send(session_id, "printed", call_id)

    @contextmanager
    def reader(
        self, session_id: UUID, admission: Admission, after_seq: int, extras: Extras
    ) -> Iterator[Reader]:
        with self._channel(session_id) as channel:
            try:
                with super().reader(session_id, admission, after_seq, extras) as reader:
                    if session_id not in self._subscriptions:
                        self._subscribe(session_id, channel)
                    yield reader
            finally:
                if not channel.waiters and session_id in self._subscriptions:
                    del self._subscriptions[session_id]
                    self._bus.unsubscribe(session_id)

    async def ready(self, session_id: UUID) -> None:
        if self._bus.up:
            with suppress(TimeoutError):
                async with asyncio.timeout(SUBSCRIBE_SECS):
                    await self._subscriptions[session_id].begun.wait()

    def fetch_previews(self, session_id: UUID, *, at_work: bool) -> None:
        """Every node receives the request, so it is sent only for a session that can have previews."""
        subscription = self._subscriptions[session_id]
        if at_work and not subscription.is_fetched:
            self._bus.send(EVERYONE, "replay", session_id)
        subscription.is_fetched = True

    def close(self, session_id: UUID) -> None:
        super().close(session_id)
        self._bus.send(EVERYONE, "deleted", session_id)

    def evict(self, tx: Tx, credential: UUID) -> None:
        super().evict(tx, credential)
        tx.after_commit(lambda: self._bus.send(EVERYONE, "evicted", credential))

    async def catch_up(self) -> None:
        """Finds in the log the rows and deletions that the bus has lost."""
        if not (subscriptions := dict(self._subscriptions)):
            return
        found = await self._database.read(lambda tx: tx.execute(_HEADS, {"ids": list(subscriptions)}).all())
        for session_id, last_seq, runnable in found:
            channel = subscriptions.pop(session_id).channel
            channel.reach(last_seq)
            if not runnable:
                channel.end_previews(last_seq)
        for deleted in subscriptions.values():
            deleted.channel.close()

    @contextmanager
    def _replayable(self, session_id: UUID, send_from: Callable[[int], None]) -> Iterator[None]:
        replays = self._replays.setdefault(session_id, [])
        replays.append(send_from)
        try:
            yield
        finally:
            replays.remove(send_from)
            if not replays:
                del self._replays[session_id]

    def _replay_all(self) -> None:
        """After an outage, a reader's node may have asked for a replay before this node was back."""
        for replays in self._replays.values():
            for send_from in replays:
                send_from(0)

    def _subscribe(self, session_id: UUID, channel: Channel) -> None:
        def on_subscribed() -> None:
            channel.recent.clear()  # rows from other nodes may be missing from these
            subscription.begun.set()
            if subscription.is_fetched:
                self._bus.send(EVERYONE, "replay", session_id)

        subscription = self._subscriptions[session_id] = _Subscription(channel)
        self._bus.subscribe(
            session_id, partial(self._receive_for_session, session_id, subscription), on_subscribed
        )

    def _receive_broadcast(self, message: Message) -> None:
        match message:
            case ["replay", session_id]:
                for send_from in self._replays.get(UUID(session_id), ()):
                    send_from(0)
            case ["evicted", credential]:
                self._evict(UUID(credential))
            case ["deleted", session_id]:
                super().close(UUID(session_id))

    def _receive_for_session(self, session_id: UUID, subscription: _Subscription, message: Message) -> None:
        channel = subscription.channel
        match message:
            case ["rows", rows]:
                channel.add(
                    [Stored(seq, kind, bool(body), (body or "").encode()) for seq, kind, body in rows]
                )
            case ["head", seq, ended_at]:
                channel.reach(seq)
                channel.end_previews(ended_at)
            case ["deltas", run_id, call_id, seen_seq, epoch, start, frames] if (
                seen_seq >= channel.previews_ended_at and epoch >= subscription.epoch
            ):
                subscription.epoch = epoch
                if not (channel.preview and channel.preview.model_call_id == call_id):
                    channel.reach(seen_seq)  # the events that led to them go first
                    channel.preview = Preview(run_id, call_id, seen_seq, channel.notify)
                known = channel.preview.frames
                if start <= len(known):
                    known += (frame.encode() for frame in frames[len(known) - start :])
                    channel.notify()
                elif time.monotonic() >= subscription.next_replay:
                    subscription.next_replay = time.monotonic() + REPLAY_SECS
                    self._bus.send(EVERYONE, "replay", session_id)
            case ["discarded", call_id] if channel.preview and channel.preview.model_call_id == call_id:
                channel.preview = None
            case ["output", call_id, start, text] if text:
                if not (call_output := next((p for p in channel.call_outputs if p.call_id == call_id), None)):
                    channel.call_outputs.append(call_output := CallOutput(call_id, channel.notify))
                call_output.place(start, text)
            case ["printed", call_id]:
                channel.call_outputs = [each for each in channel.call_outputs if each.call_id != call_id]
