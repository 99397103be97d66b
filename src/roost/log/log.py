"""The append path: the only way that a session's log, or anything derived from it, changes."""

import asyncio
import functools
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, TypeVar
from uuid import UUID
from weakref import WeakValueDictionary

import sqlalchemy as sa
from pydantic import TypeAdapter

from roost.db import slices
from roost.db.database import Database, Tx, insert_into
from roost.db.pacing import paced
from roost.db.prepared import Prepared
from roost.engine.decide import Rest, Step, decide
from roost.engine.fold import fold
from roost.engine.records import Record, Row, TaggedRow
from roost.engine.state import State
from roost.engine.waits import deadlines
from roost.log.deletions import SESSION_IS_KEPT
from roost.log.tables import events, fold_name, sessions, waits
from roost.protocol.base import now
from roost.protocol.errors import NotFound
from roost.protocol.events import ContextCompacted, ContextTrimmed, SessionForked, SessionRenamed

T = TypeVar("T")
CACHED_SESSIONS = 2000
CACHED_BYTES = 64 * 1024 * 1024
FOLDED_AT_ONCE = 500
FOLDED_BYTES_AT_ONCE = 2 * 1024 * 1024
FOLDED_IN_A_WRITE = 16
SMALL_ROW_BYTES = 8 * 1024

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


@dataclass(frozen=True, slots=True)
class AppendHook:
    """What a feature writes in the transaction of an append. The rows of a replay are not passed to it."""

    appended: Callable[[Tx, UUID, Sequence[Row]], None]
    only_if: sa.ColumnElement[bool] | None = None
    """About the row of `sessions`. It is read with the session's lock, so it costs no statement."""
    copied: Callable[[Tx, UUID, range], None] | None = None
    """Called with the `seq`s of the rows that a fork is given from its original."""


class _Head(NamedTuple):
    last_seq: int
    epoch: int
    hooks: Sequence[AppendHook]  # those that apply to the session


class Folded(NamedTuple):
    state: State
    size: int  # in bytes, which bounds the memory that it holds

    def followed_by(self, state: State, rows: Sequence[Row], size: int) -> "Folded":
        """A state grows by its rows' size at most. One that may have let text go is measured afresh.

        A replay's is not, since most of it is its plan, which stays and is slow to measure.
        """
        is_large = size > 64 * 1024 and self.size + size > CACHED_BYTES // 2
        is_cut = any(isinstance(row, ContextCompacted | ContextTrimmed) for row in rows)
        if (is_large or is_cut) and not state.replay:
            return Folded(state, state.size)
        return Folded(state, self.size + size)


@dataclass
class _InUse:
    """Shared by all who load or write one session now. Its log is folded once, and cannot be evicted."""

    folded: Folded
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class _Page(NamedTuple):
    rows: list[Any]  # as `_AFTER` gives them
    is_last: bool


_ROW: TypeAdapter[Row] = TypeAdapter(TaggedRow)
_THE_SESSION = sessions.c.id == sa.bindparam("session")
_UPDATE = Prepared(sessions.update().where(_THE_SESSION))
_INSERT = Prepared(events.insert())
_SIZE = sa.func.length(events.c.body)
# Null for a large row, so that many rows can be selected before their sizes are known. See `body_of`.
BODY_IF_SMALL = sa.case((_SIZE <= SMALL_ROW_BYTES, events.c.body)).label("body")
_AFTER = Prepared(
    sa.select(events.c.session_id, events.c.seq, _SIZE.label("size"), BODY_IF_SMALL)
    .where(events.c.session_id == sa.bindparam("session"), events.c.seq > sa.bindparam("seq"))
    .order_by(events.c.seq)
    .limit(FOLDED_AT_ONCE)
)
_BODY = Prepared(
    sa.select(events.c.body).filter_by(session_id=sa.bindparam("session"), seq=sa.bindparam("seq"))
)


class Log:
    def __init__(
        self,
        database: Database,
        queue_run: Callable[[Tx, UUID, Step], None],
        publish: Callable[[UUID, Sequence[Stored]], None],
        hooks: Sequence[AppendHook] = (),
    ) -> None:
        self._hooks = hooks
        conditions = (each.only_if.label(None) for each in hooks if each.only_if is not None)
        head = sa.select(sessions.c.last_seq, sessions.c.epoch, *conditions).where(_THE_SESSION)
        self._lock_any = Prepared(head.with_for_update(key_share=True))
        self._lock_kept = Prepared(head.where(SESSION_IS_KEPT).with_for_update(key_share=True))
        self._database = database
        self._queue_run = queue_run
        self._publish = publish
        # Only committed states, changed only on the event loop. Transactions look them up from their threads.
        self._cache: OrderedDict[UUID, Folded] = OrderedDict()
        self._cached_bytes = 0
        self._in_use: WeakValueDictionary[UUID, _InUse] = WeakValueDictionary()

    async def write(
        self, session_id: UUID, work: Callable[[Tx], T], *, last_seq: int = 0, concurrent: bool = True
    ) -> T:
        """`Database.write`, for work that appends to the session. The log is folded first, on a reader.

        `last_seq` is where the log was seen to end, if it was.
        """
        in_use = self._use(session_id)
        known = in_use.folded.state.seq
        if known == 0 or last_seq - known > FOLDED_IN_A_WRITE:
            await self.load(session_id)
        return await self._database.write(work, concurrent=concurrent)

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
        head = self._head(tx, self._lock_kept, session_id)
        if head is None or head.epoch != epoch:
            raise Fenced
        return self._append(tx, session_id, change, head)

    def end(self, tx: Tx, session_id: UUID, change: Change) -> None:
        """For the last rows of a session that is being deleted, which may be hidden already.

        A long log that is not in memory gets none, since folding it would hold up every other write.
        """
        head = self._head(tx, self._lock_any, session_id)
        if head and _page(tx, session_id, self._known(tx, session_id).state.seq).is_last:
            self._append(tx, session_id, change, head._replace(epoch=head.epoch + 1), always_save=True)

    def branch(self, tx: Tx, session_id: UUID, shared: Folded, rows: Sequence[Row]) -> None:
        """Appends `rows` to a new session, whose log up to `shared` was written by `copy_some` or `stage`.

        They are not published to readers or webhooks.
        """
        tx.notes[session_id] = shared
        head = _Head(shared.state.seq, epoch=0, hooks=())
        appended = self._append(tx, session_id, lambda _: rows, head, publish=False)
        if not appended.state.replay:
            self._note_copies(tx, session_id, range(shared.state.seq + 1, appended.state.seq + 1))

    def copy_some(self, tx: Tx, source_id: UUID, session_id: UUID, *, after: int, until: int) -> int:
        """Copies a slice of a log to a session that has no row yet. Returns the last `seq` that it copied."""
        theirs = (events.c.session_id == source_id) & (events.c.seq > after)
        sizes = sa.select(events.c.seq, _SIZE.label("size")).where(theirs, events.c.seq <= until)
        found = tx.execute(sizes.order_by(events.c.seq).limit(slices.ROWS)).all()
        if not (taken := slices.first(found, lambda row: row.size)):
            raise NoSession
        last: int = taken[-1].seq
        theirs &= events.c.seq <= last
        own, others = (
            sa.literal(session_id, sa.Uuid),
            [each for each in events.c if each.name != "session_id"],
        )
        tx.execute(
            events.insert().from_select(["session_id", *others], sa.select(own, *others).where(theirs))
        )
        self._note_copies(tx, session_id, range(after + 1, last + 1))
        return last

    def locked_state(self, tx: Tx, session_id: UUID) -> State:
        """Nobody else can append until `tx` ends."""
        return self.append(tx, session_id, lambda _: ()).state

    async def load(self, session_id: UUID) -> State:
        """A page to each read, so that a long log is never in memory whole and other reads get turns."""

        def fold_page(before: Folded, tx: Tx) -> tuple[Folded, bool]:
            page = _page(tx, session_id, before.state.seq)
            return _fold(before, _bodies(tx, page)), page.is_last

        in_use, is_last = self._use(session_id), False
        async with in_use.lock:
            while not is_last:
                folded, is_last = await self._database.read(functools.partial(fold_page, in_use.folded))
                in_use.folded = _later(in_use.folded, folded)
            self._remember(session_id, in_use.folded)
            return in_use.folded.state

    def forget(self, session_id: UUID) -> None:
        if folded := self._cache.pop(session_id, None):
            self._cached_bytes -= folded.size

    def _lock(self, tx: Tx, session_id: UUID) -> _Head:
        if (head := self._head(tx, self._lock_kept, session_id)) is None:
            raise NoSession
        return head

    def _head(self, tx: Tx, lock: Prepared, session_id: UUID) -> _Head | None:
        if (row := tx.first(lock, {"session": session_id})) is None:
            return None
        conditions = iter(row[2:])
        hooks = [each for each in self._hooks if each.only_if is None or next(conditions)]
        return _Head(row.last_seq, row.epoch, hooks)

    def _note_copies(self, tx: Tx, session_id: UUID, seqs: range) -> None:
        for hook in self._hooks:
            if hook.copied:
                hook.copied(tx, session_id, seqs)

    def _append(
        self,
        tx: Tx,
        session_id: UUID,
        change: Change,
        head: _Head,
        *,
        always_save: bool = False,
        publish: bool = True,
    ) -> Appended:
        last_seq, epoch, hooks = head
        before = self._known(tx, session_id)
        if before.state.seq < last_seq:
            for bodies in _pages(tx, session_id, before.state.seq):
                before = _fold(before, bodies)
        at = now()
        rows = [
            # A row that has a seq already is a fork's copy, and keeps its time.
            row.model_copy(update={"seq": seq, "created_at": row.created_at if row.seq else at})
            for seq, row in enumerate(change(before.state), last_seq + 1)
        ]
        state = fold(before.state, rows)
        if rows or always_save:
            tx.run(_UPDATE, {"session": session_id, "epoch": epoch, **_derived(state, rows)})
        if rows:
            stored = [Stored(row.seq, row.type, not isinstance(row, Record), _encode(row)) for row in rows]
            for each in stored:
                tx.run(_INSERT, {"session_id": session_id, **each._asdict()})
            _save_waits(tx, session_id, before.state, state)
            for hook in () if state.replay else hooks:
                hook.appended(tx, session_id, rows)
            folded = before.followed_by(state, rows, sum(len(row.body) for row in stored))
            tx.notes[session_id] = folded  # so that its next append need not read these rows back
            tx.after_commit(lambda: self._remember(session_id, folded))
            if publish:
                tx.after_commit(lambda: self._publish(session_id, stored))
        return Appended(rows, state, epoch)

    def _cached(self, session_id: UUID) -> Folded:
        return self._cache.get(session_id) or Folded(State(), 0)

    def _known(self, tx: Tx, session_id: UUID) -> Folded:
        in_use = self._in_use.get(session_id)
        return _later(tx.notes.get(session_id), in_use.folded if in_use else self._cached(session_id))

    def _use(self, session_id: UUID) -> _InUse:
        """It lasts while the caller refers to it."""
        return self._in_use.get(session_id) or self._in_use.setdefault(
            session_id, _InUse(self._cached(session_id))
        )

    def _remember(self, session_id: UUID, folded: Folded) -> None:
        if in_use := self._in_use.get(session_id):
            in_use.folded = _later(in_use.folded, folded)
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


def body_of(tx: Tx, row: Any) -> bytes | None:
    """`row` has `session_id`, `seq` and `BODY_IF_SMALL`. None if it has been purged since."""
    if row.body is None:
        row = tx.first(_BODY, {"session": row.session_id, "seq": row.seq})
    body: bytes | None = row and row.body
    return body


def read(tx: Tx, session_id: UUID, *, after: int = 0) -> Iterator[Row]:
    """A page at a time. Not for a write."""
    return paced(decode(body) for bodies in _pages(tx, session_id, after) for body in bodies)


def folded_to(tx: Tx, session_id: UUID, seq: int, see: Callable[[Row], object] = lambda _: None) -> Folded:
    """Not for a write."""
    folded = Folded(State(), 0)
    for bodies in paced(_pages(tx, session_id, 0)):
        folded = _fold(folded, bodies[: seq - folded.state.seq], see)
        if folded.state.seq == seq:
            return folded
    raise NoSession


def stage(tx: Tx, session_id: UUID, before: Folded, record: Record) -> Folded:
    """Writes the next row of a session that has no row of its own yet."""
    row: Any = record.model_copy(update={"seq": before.state.seq + 1, "created_at": now()})
    stored = Stored(row.seq, row.type, False, _encode(row))
    tx.run(_INSERT, {"session_id": session_id, **stored._asdict()})
    return before.followed_by(fold(before.state, [row]), [row], len(stored.body))


def next_fork(tx: Tx, session_id: UUID, *, after: int) -> SessionForked | None:
    """There is one if the row at `after` was copied from another session."""
    forks = sa.select(events.c.body).filter_by(session_id=session_id, type="session_forked")
    body = tx.scalar(forks.where(events.c.seq > after).order_by(events.c.seq).limit(1))
    return SessionForked.model_validate_json(body) if body else None


def _page(tx: Tx, session_id: UUID, after: int) -> _Page:
    found = tx.run(_AFTER, {"session": session_id, "seq": after})
    rows = slices.first(found, lambda row: row.size, FOLDED_BYTES_AT_ONCE)
    return _Page(rows, is_last=len(rows) == len(found) < FOLDED_AT_ONCE)


def _bodies(tx: Tx, page: _Page) -> list[bytes]:
    """Fewer if the log is being purged, which shortens it from its end."""
    return [body for row in page.rows if (body := body_of(tx, row))]


def _pages(tx: Tx, session_id: UUID, after: int) -> Iterator[list[bytes]]:
    while True:
        page = _page(tx, session_id, after)
        yield _bodies(tx, page)
        if page.is_last:
            return
        after = page.rows[-1].seq


def _fold(before: Folded, bodies: list[bytes], see: Callable[[Row], object] = lambda _: None) -> Folded:
    rows = [decode(body) for body in bodies]
    for row in rows:
        see(row)
    return before.followed_by(fold(before.state, rows), rows, sum(map(len, bodies)))


def _later(one: Folded | None, other: Folded) -> Folded:
    return one if one and one.state.seq >= other.state.seq else other


def refold(rows: Sequence[Row]) -> tuple[dict[str, Any], dict[tuple[str, str], datetime]]:
    """The session's columns and the open waits that appending a whole log would leave."""
    state = fold(State(), rows)
    return _derived(state, rows), deadlines.of(state)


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


def _save_waits(tx: Tx, session_id: UUID, before: State, after: State) -> None:
    for (call_id, kind), expires_at in deadlines.changed(before, after).items():
        wait = {"session_id": session_id, "call_id": call_id, "kind": kind, "expires_at": expires_at}
        tx.run(_saving_wait(tx.dialect), wait)


@functools.cache
def _saving_wait(dialect: str) -> Prepared:
    insert = insert_into(dialect, waits)
    deadline = {"expires_at": insert.excluded.expires_at}
    return Prepared(insert.on_conflict_do_update(index_elements=list(waits.primary_key), set_=deadline))
