"""The append path: the only way that a session's log, or anything derived from it, changes."""

import functools
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

import sqlalchemy as sa
from pydantic import TypeAdapter

from roost.engine.decide import Rest, Step, decide
from roost.engine.fold import fold
from roost.engine.records import Record, Row, TaggedRow
from roost.engine.state import Asking, Dispatched, Prompting, State
from roost.protocol.base import now
from roost.protocol.errors import NotFound
from roost.protocol.events import ContextCompacted, ContextTrimmed, SessionRenamed
from roost.store import outbox
from roost.store.database import Database, Tx, insert_into
from roost.store.prepared import Prepared
from roost.store.session_tables import events, fold_name, sessions, waits

CACHED_SESSIONS = 2000
CACHED_BYTES = 64 * 1024 * 1024
FOLDED_AT_ONCE = 500
FOLDED_IN_A_WRITE = 16

Change = Callable[[State], Sequence[Row]]


class Stored(NamedTuple):
    seq: int
    type: str
    on_wire: bool
    body: bytes


class Fenced(Exception):
    """The session was claimed, stopped or deleted since this runner claimed it."""


class NoSession(NotFound):
    def __init__(self) -> None:
        super().__init__("No such session.")


@dataclass(frozen=True, slots=True)
class Appended:
    rows: Sequence[Row]
    state: State
    epoch: int


class _Head(NamedTuple):
    last_seq: int
    epoch: int
    has_webhooks: bool


class _Folded(NamedTuple):
    state: State
    size: int  # in bytes, which bounds the memory that it holds

    def followed_by(self, state: State, rows: Sequence[Row], size: int) -> "_Folded":
        """A state grows by its rows' size at most. One that has let turns go is measured afresh."""
        if any(isinstance(row, ContextCompacted | ContextTrimmed) for row in rows):
            return _Folded(state, len(repr(state).encode()))
        return _Folded(state, self.size + size)


_ROW: TypeAdapter[Row] = TypeAdapter(TaggedRow)
_THE_SESSION = sessions.c.id == sa.bindparam("session")
_LOCK = Prepared(
    sa.select(sessions.c.last_seq, sessions.c.epoch, outbox.HAS_WEBHOOKS)
    .where(_THE_SESSION)
    .with_for_update(key_share=True)
)
_UPDATE = Prepared(sessions.update().where(_THE_SESSION))
_INSERT = Prepared(events.insert())
_AFTER = Prepared(
    sa.select(events.c.body)
    .where(events.c.session_id == sa.bindparam("session"), events.c.seq > sa.bindparam("seq"))
    .order_by(events.c.seq)
    .limit(FOLDED_AT_ONCE)
)


class Log:
    def __init__(
        self,
        database: Database,
        queue_run: Callable[[Tx, UUID, Step], None],
        publish: Callable[[UUID, Sequence[Stored]], None],
    ) -> None:
        self._database = database
        self._queue_run = queue_run
        self._publish = publish
        # Only committed states, changed only on the event loop. Transactions look them up from their threads.
        self._cache: OrderedDict[UUID, _Folded] = OrderedDict()
        self._cached_bytes = 0

    def append(self, tx: Tx, session_id: UUID, change: Change) -> Appended:
        """For a change from outside the run. Queues the run if that leaves it with something to do."""
        appended = self._append(tx, session_id, change, self._lock(tx, session_id))
        if appended.rows and not isinstance(step := decide(appended.state), Rest):
            self._queue_run(tx, session_id, step)
        return appended

    def take_over(self, tx: Tx, session_id: UUID, change: Change) -> Appended:
        """For claiming and stopping: from here on, no earlier runner can append."""
        head = self._lock(tx, session_id)
        return self._append(tx, session_id, change, head._replace(epoch=head.epoch + 1), always_save=True)

    def append_as(self, tx: Tx, session_id: UUID, epoch: int, change: Change) -> Appended:
        """For the runner that claimed `epoch`. `Fenced` is raised before anything is written."""
        head = tx.first(_LOCK, {"session": session_id})
        if head is None or head.epoch != epoch:
            raise Fenced
        return self._append(tx, session_id, change, _Head(*head))

    def locked_state(self, tx: Tx, session_id: UUID) -> State:
        """Nobody else can append until `tx` ends."""
        return self.append(tx, session_id, lambda _: ()).state

    async def load(self, session_id: UUID) -> State:
        folded = await self._database.read(
            lambda tx: self._catch_up(tx, session_id, self._cached(session_id))
        )
        self._remember(session_id, folded)
        return folded.state

    async def warm(self, session_id: UUID, last_seq: int | None = None) -> None:
        """Call before a write, so that folding a long log does not hold up every other session's writes."""
        known = self._cached(session_id).state.seq
        may_be_far_behind = known == 0 if last_seq is None else last_seq - known > FOLDED_IN_A_WRITE
        if may_be_far_behind:
            await self.load(session_id)

    def forget(self, session_id: UUID) -> None:
        if folded := self._cache.pop(session_id, None):
            self._cached_bytes -= folded.size

    def _lock(self, tx: Tx, session_id: UUID) -> _Head:
        head = tx.first(_LOCK, {"session": session_id})
        if head is None:
            raise NoSession
        return _Head(*head)

    def _append(
        self, tx: Tx, session_id: UUID, change: Change, head: _Head, *, always_save: bool = False
    ) -> Appended:
        last_seq, epoch, has_webhooks = head
        before = tx.notes.get(session_id) or self._cached(session_id)
        if before.state.seq < last_seq:
            before = self._catch_up(tx, session_id, before)
        at = now()
        rows = [
            row.model_copy(update={"seq": seq, "created_at": at})
            for seq, row in enumerate(change(before.state), last_seq + 1)
        ]
        state = fold(before.state, rows)
        if rows or always_save:
            tx.put(_UPDATE, {"session": session_id, "epoch": epoch, **_derived(state, rows)})
        if rows:
            stored = [Stored(row.seq, row.type, not isinstance(row, Record), _encode(row)) for row in rows]
            for each in stored:
                tx.put(_INSERT, {"session_id": session_id, **each._asdict()})
            _save_waits(tx, session_id, before.state, state)
            if has_webhooks:
                outbox.queue(tx, session_id, rows)
            folded = before.followed_by(state, rows, sum(len(row.body) for row in stored))
            tx.notes[session_id] = folded  # so that its next append need not read these rows back
            tx.after_commit(lambda: self._remember(session_id, folded))
            tx.after_commit(lambda: self._publish(session_id, stored))
        return Appended(rows, state, epoch)

    def _cached(self, session_id: UUID) -> _Folded:
        return self._cache.get(session_id) or _Folded(State(), 0)

    def _catch_up(self, tx: Tx, session_id: UUID, folded: _Folded) -> _Folded:
        """A page at a time, so that a long log is never in memory whole."""
        while True:
            bodies = [body for (body,) in tx.rows(_AFTER, {"session": session_id, "seq": folded.state.seq})]
            rows = [_ROW.validate_json(body) for body in bodies]
            folded = folded.followed_by(fold(folded.state, rows), rows, sum(map(len, bodies)))
            if len(rows) < FOLDED_AT_ONCE:
                return folded

    def _remember(self, session_id: UUID, folded: _Folded) -> None:
        cached = self._cached(session_id)
        if folded.state.seq <= cached.state.seq:
            return
        self._cache[session_id] = folded
        self._cache.move_to_end(session_id)
        self._cached_bytes += folded.size - cached.size
        while len(self._cache) > CACHED_SESSIONS or (
            self._cached_bytes > CACHED_BYTES and len(self._cache) > 1
        ):
            self.forget(next(iter(self._cache)))


def decode(body: bytes) -> Row:
    return _ROW.validate_json(body)


def state_at(tx: Tx, session_id: UUID, seq: int) -> State:
    state = State()
    while state.seq < seq:
        if not (bodies := tx.rows(_AFTER, {"session": session_id, "seq": state.seq})):
            raise NoSession
        state = fold(state, (decode(body) for (body,) in bodies[: seq - state.seq]))
    return state


def refold(rows: Sequence[Row]) -> tuple[dict[str, Any], dict[tuple[str, str], datetime]]:
    """The session's columns and the open waits that appending a whole log would leave."""
    state = fold(State(), rows)
    return _derived(state, rows), _waits(state)


def _encode(row: Row) -> bytes:
    return row.__pydantic_serializer__.to_json(row)


def _derived(state: State, rows: Sequence[Row]) -> dict[str, Any]:
    columns: dict[str, Any] = {
        "last_seq": state.seq,
        "status": "active" if state.run else "idle",
        "waiting_for": state.waiting_for,
        "runnable": not isinstance(decide(state), Rest),
    }
    for row in rows:
        if isinstance(row, SessionRenamed):
            columns |= {
                "display_name": row.display_name,
                "folded_name": fold_name(row.display_name),
                "display_name_author": row.author,
            }
    return columns


def _waits(state: State) -> dict[tuple[str, str], datetime]:
    """The deadline of each open wait, by its call and its kind: "approval", "input" or an app's id."""
    found = {}
    for call in state.calls:
        match call.stage:
            case Asking(expires_at=at):
                found[call.id, "approval"] = at
            case Prompting(expires_at=at):
                found[call.id, "input"] = at
            case Dispatched(app_id=app_id, expires_at=at):
                found[call.id, app_id] = at
    return found


def _save_waits(tx: Tx, session_id: UUID, before: State, after: State) -> None:
    old, new = _waits(before), _waits(after)
    for call_id, kind in {key for key, _ in old.items() ^ new.items()}:
        wait = {"session_id": session_id, "call_id": call_id, "kind": kind}
        deadline = {"expires_at": new.get((call_id, kind))}
        tx.put(_saving_wait(tx.dialect), wait | deadline)


@functools.cache
def _saving_wait(dialect: str) -> Prepared:
    insert = insert_into(dialect, waits)
    deadline = {"expires_at": insert.excluded.expires_at}
    return Prepared(insert.on_conflict_do_update(index_elements=list(waits.primary_key), set_=deadline))
