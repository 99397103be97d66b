"""The append path: the only way that a session's log, or anything derived from it, changes."""

import functools
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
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
from roost.protocol.events import ContextCompacted, ContextTrimmed, SessionForked, SessionRenamed
from roost.store import outbox
from roost.store.database import Database, Tx, insert_into
from roost.store.prepared import Prepared
from roost.store.search_tables import unindexed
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


class Folded(NamedTuple):
    state: State
    size: int  # in bytes, which bounds the memory that it holds

    def followed_by(self, state: State, rows: Sequence[Row], size: int) -> "Folded":
        """A state grows by its rows' size at most. One that may have let text go is measured afresh."""
        is_large = size > 64 * 1024 and self.size + size > CACHED_BYTES // 2
        if is_large or any(isinstance(row, ContextCompacted | ContextTrimmed) for row in rows):
            return Folded(state, state.size)
        return Folded(state, self.size + size)


_ROW: TypeAdapter[Row] = TypeAdapter(TaggedRow)
_THE_SESSION = sessions.c.id == sa.bindparam("session")
_LOCK = Prepared(
    sa.select(sessions.c.last_seq, sessions.c.epoch, outbox.HAS_WEBHOOKS)
    .where(_THE_SESSION)
    .with_for_update(key_share=True)
)
_UPDATE = Prepared(sessions.update().where(_THE_SESSION))
_INSERT = Prepared(events.insert())
_TO_INDEX = Prepared(unindexed.insert())
_SAID = ("message_user", "message_assistant")
_AFTER = Prepared(
    sa.select(events.c.seq, events.c.body)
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
        self._cache: OrderedDict[UUID, Folded] = OrderedDict()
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

    def branch(self, tx: Tx, session_id: UUID, source_id: UUID, shared: Folded, rows: Sequence[Row]) -> None:
        """Gives a session that has only its first row the rest of `shared` from another, and then `rows`.

        None of it is news, so nobody is told.
        """
        theirs = (events.c.session_id == source_id) & events.c.seq.between(2, shared.state.seq)
        others = [column for column in events.c if column.name != "session_id"]
        copies = sa.select(sa.literal(session_id, sa.Uuid), *others).where(theirs)
        copying = events.insert().from_select(["session_id", *others], copies)
        if tx.execute(copying.execution_options(preserve_rowcount=True)).rowcount != shared.state.seq - 1:
            raise NoSession
        messages = (
            sa.select(*events.primary_key).filter_by(session_id=session_id).where(events.c.type.in_(_SAID))
        )
        tx.execute(unindexed.insert().from_select(list(unindexed.c), messages))
        tx.notes[session_id] = shared
        self._append(tx, session_id, lambda _: rows, _Head(shared.state.seq, 0, False), is_news=False)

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
        self,
        tx: Tx,
        session_id: UUID,
        change: Change,
        head: _Head,
        *,
        always_save: bool = False,
        is_news: bool = True,
    ) -> Appended:
        last_seq, epoch, has_webhooks = head
        before = tx.notes.get(session_id) or self._cached(session_id)
        if last_seq - before.state.seq > FOLDED_IN_A_WRITE:
            tx.may_take_long()  # the cache can lose a session at any time, even after `warm`
        if before.state.seq < last_seq:
            before = self._catch_up(tx, session_id, before)
        at = now()
        rows = [
            # A row that has a seq already is a fork's copy, and keeps its time.
            row.model_copy(update={"seq": seq, "created_at": row.created_at if row.seq else at})
            for seq, row in enumerate(change(before.state), last_seq + 1)
        ]
        state = fold(before.state, rows)
        if rows or always_save:
            tx.put(_UPDATE, {"session": session_id, "epoch": epoch, **_derived(state, rows)})
        if rows:
            stored = [Stored(row.seq, row.type, not isinstance(row, Record), _encode(row)) for row in rows]
            for each in stored:
                tx.put(_INSERT, {"session_id": session_id, **each._asdict()})
            for each in stored:
                if each.type in _SAID and not state.replay:
                    tx.put(_TO_INDEX, {"session_id": session_id, "seq": each.seq})
            _save_waits(tx, session_id, before.state, state)
            if has_webhooks and not state.replay:
                outbox.queue(tx, session_id, rows)
            folded = before.followed_by(state, rows, sum(len(row.body) for row in stored))
            tx.notes[session_id] = folded  # so that its next append need not read these rows back
            tx.after_commit(lambda: self._remember(session_id, folded))
            if is_news:
                tx.after_commit(lambda: self._publish(session_id, stored))
        return Appended(rows, state, epoch)

    def _cached(self, session_id: UUID) -> Folded:
        return self._cache.get(session_id) or Folded(State(), 0)

    def _catch_up(self, tx: Tx, session_id: UUID, folded: Folded) -> Folded:
        """A page at a time, so that a long log is never in memory whole."""
        for bodies in _pages(tx, session_id, folded.state.seq):
            rows = [decode(body) for body in bodies]
            folded = folded.followed_by(fold(folded.state, rows), rows, sum(map(len, bodies)))
        return folded

    def _remember(self, session_id: UUID, folded: Folded) -> None:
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


def read(tx: Tx, session_id: UUID, *, after: int = 0) -> Iterator[Row]:
    """A page at a time."""
    for bodies in _pages(tx, session_id, after):
        yield from map(decode, bodies)


def folded_to(tx: Tx, session_id: UUID, seq: int, see: Callable[[Row], object] = lambda _: None) -> Folded:
    folded = Folded(State(), 0)
    for page in _pages(tx, session_id, 0):
        rows = [decode(body) for body in page[: seq - folded.state.seq]]
        folded = folded.followed_by(fold(folded.state, rows), rows, sum(map(len, page[: len(rows)])))
        for row in rows:
            see(row)
        if folded.state.seq == seq:
            return folded
    raise NoSession


def next_fork(tx: Tx, session_id: UUID, *, after: int) -> SessionForked | None:
    """There is one if the row at `after` was copied from another session."""
    forks = sa.select(events.c.body).filter_by(session_id=session_id, type="session_forked")
    body = tx.scalar(forks.where(events.c.seq > after).order_by(events.c.seq).limit(1))
    return SessionForked.model_validate_json(body) if body else None


def _pages(tx: Tx, session_id: UUID, after: int) -> Iterator[list[bytes]]:
    while True:
        page = tx.rows(_AFTER, {"session": session_id, "seq": after})
        yield [row.body for row in page]
        if len(page) < FOLDED_AT_ONCE:
            return
        after = page[-1].seq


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
