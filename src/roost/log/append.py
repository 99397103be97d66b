"""The append path: the only way that a session's log, or anything derived from it, changes."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple, TypeVar
from uuid import UUID

import sqlalchemy as sa

from roost.db import slices
from roost.db.database import Database, Tx, insert_into
from roost.db.prepared import Prepared
from roost.engine.decide import Rest, Step, decide
from roost.engine.fold import fold
from roost.engine.private_rows import Record, Row
from roost.engine.state import State
from roost.engine.waits import deadlines
from roost.log.deletions import SESSION_IS_KEPT
from roost.log.rows import BODY_SIZE, NoSession, Stored, encode, page_after, pages_after
from roost.log.states import Folded, StateCache, fold_bodies, later
from roost.log.tables import events, fold_name, sessions, waits
from roost.protocol.base import now
from roost.protocol.events import SessionRenamed

T = TypeVar("T")
FOLDED_IN_A_WRITE = 16

Change = Callable[[State], Sequence[Row]]


class Fenced(Exception):
    """The session was claimed, stopped or deleted since this runner claimed it."""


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


_THE_SESSION = sessions.c.id == sa.bindparam("session")
_UPDATE = Prepared(sessions.update().where(_THE_SESSION))
_INSERT = Prepared(events.insert())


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
        self._states = StateCache(database)

    async def write(
        self,
        session_id: UUID,
        work: Callable[[Tx], T],
        *,
        last_seq: int | None = None,
        concurrent: bool = True,
    ) -> T:
        """`Database.write`, for work that appends to the session. The log is folded first, on a reader.

        `last_seq` is where the log was just seen to end, which can save that read.
        """
        with self.holding(session_id):
            known = self._states.get(session_id).state.seq
            # A write that is refused caches nothing, so each one would fold a short, cold log again.
            if last_seq is None or last_seq - known > (FOLDED_IN_A_WRITE if known else 1):
                await self.load(session_id)
            return await self._database.write(work, concurrent=concurrent)

    @contextmanager
    def holding(self, session_id: UUID) -> Iterator[None]:
        """Keeps the session's state in memory, whatever else fills the cache."""
        in_use = self._states.use(session_id)
        try:
            yield
        finally:
            del in_use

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
        if head and page_after(tx, session_id, self._known(tx, session_id).state.seq).is_last:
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
        sizes = sa.select(events.c.seq, BODY_SIZE.label("size")).where(theirs, events.c.seq <= until)
        found = tx.execute(sizes.order_by(events.c.seq).limit(slices.ROWS)).all()
        if not (taken := slices.first(found, lambda row: row.size)):
            raise NoSession
        last: int = taken[-1].seq
        theirs &= events.c.seq <= last
        others = [each for each in events.c if each.name != "session_id"]
        copies = sa.select(sa.literal(session_id, sa.Uuid), *others).where(theirs)
        tx.execute(events.insert().from_select(["session_id", *others], copies))
        self._note_copies(tx, session_id, range(after + 1, last + 1))
        return last

    def locked_state(self, tx: Tx, session_id: UUID) -> State:
        """Nobody else can append until `tx` ends."""
        return self.append(tx, session_id, lambda _: ()).state

    async def load(self, session_id: UUID) -> State:
        return await self._states.load(session_id)

    def forget(self, session_id: UUID) -> None:
        self._states.forget(session_id)

    def _known(self, tx: Tx, session_id: UUID) -> Folded:
        return later(tx.notes.get(session_id), self._states.get(session_id))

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
            for bodies in pages_after(tx, session_id, before.state.seq):
                before = fold_bodies(before, bodies)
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
            stored = [Stored(row.seq, row.type, not isinstance(row, Record), encode(row)) for row in rows]
            for each in stored:
                tx.run(_INSERT, {"session_id": session_id, **each._asdict()})
            _save_waits(tx, session_id, before.state, state)
            for hook in () if state.replay else hooks:
                hook.appended(tx, session_id, rows)
            folded = before.followed_by(state, rows, sum(len(row.body) for row in stored))
            tx.notes[session_id] = folded  # so that its next append need not read these rows back
            tx.after_commit(lambda: self._states.remember(session_id, folded))
            if publish:
                tx.after_commit(lambda: self._publish(session_id, stored))
        return Appended(rows, state, epoch)


def stage(tx: Tx, session_id: UUID, before: Folded, record: Record) -> Folded:
    """Writes the next row of a session that has no row of its own yet."""
    row: Any = record.model_copy(update={"seq": before.state.seq + 1, "created_at": now()})
    stored = Stored(row.seq, row.type, False, encode(row))
    tx.run(_INSERT, {"session_id": session_id, **stored._asdict()})
    return before.followed_by(fold(before.state, [row]), [row], len(stored.body))


def refold(rows: Sequence[Row]) -> tuple[dict[str, Any], dict[tuple[str, str], datetime]]:
    """The session's columns and the open waits that appending a whole log would leave."""
    state = fold(State(), rows)
    return _derived(state, rows), deadlines.of(state)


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
