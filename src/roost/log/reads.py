"""Reading logs, and finding the sessions that need attention."""

from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import accumulate
from typing import NamedTuple, TypeVar
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Database, Tx
from roost.db.due_rows import Due
from roost.db.pacing import Turns
from roost.db.prepared import Prepared
from roost.engine.token_view import TokenView
from roost.log.deletions import SESSION_IS_KEPT
from roost.log.rows import Stored
from roost.log.tables import events, sessions, waits
from roost.protocol.base import Order
from roost.protocol.errors import NotFound
from roost.protocol.events import MessageUser

T = TypeVar("T")
LAST_SEQ = 2**63 - 1
PAGE_BYTES = 4 * 1024 * 1024

_BETWEEN = (
    sa.select(events.c.seq, events.c.type, events.c.on_wire, events.c.body)
    .where(
        events.c.session_id == sa.bindparam("session"),
        events.c.seq > sa.bindparam("after", type_=sa.BigInteger),
        events.c.seq < sa.bindparam("before", type_=sa.BigInteger),
    )
    .limit(sa.bindparam("limit"))
)
_ORDERED = {
    "asc": _BETWEEN.order_by(events.c.seq),
    "desc": _BETWEEN.order_by(events.c.seq.desc()),
}
# Both databases know a value's length without reading it. A row with no wire form counts as empty.
_SIZE = sa.case((events.c.on_wire, sa.func.length(events.c.body)), else_=0)
_SMALL_BODY = sa.case((events.c.on_wire & (sa.bindparam("small", type_=sa.Integer) >= _SIZE), events.c.body))
_MEASURED = _BETWEEN.with_only_columns(
    events.c.seq, events.c.type, events.c.on_wire, _SMALL_BODY.label("body"), _SIZE.label("size")
)
_MEASURED_IN_ORDER = {
    "asc": _MEASURED.order_by(events.c.seq),
    "desc": _MEASURED.order_by(events.c.seq.desc()),
}
_HEAD = Prepared(
    sa.select(sessions.c.workspace_id, sessions.c.last_seq, sessions.c.runnable).where(
        sessions.c.id == sa.bindparam("session"), SESSION_IS_KEPT
    )
)
_BODIES = sa.select(events.c.seq, events.c.body).where(
    events.c.session_id == sa.bindparam("session"), events.c.seq.in_(sa.bindparam("seqs", expanding=True))
)
_WAIT = sa.select(waits.c.kind).where(*(key == sa.bindparam(key.name) for key in waits.primary_key))
_RUNNABLE = sa.select(sessions.c.id).where(sessions.c.runnable == sa.true(), SESSION_IS_KEPT)
_OVERDUE = Due(waits.c.expires_at, waits.c.session_id)
_turns = Turns()


class Head(NamedTuple):
    workspace_id: UUID
    last_seq: int
    runnable: bool


class LogPage(NamedTuple):
    rows: list[Stored]  # one with no wire form has an empty body
    has_more: bool

    def bodies(self, view: TokenView | None) -> list[bytes]:
        """The JSON of each event that is sent."""
        sent = (row for row in self.rows if row.on_wire)
        if view is None:
            return [row.body for row in sent]
        return [view.body(row.type, row.body) for row in sent if view.shows(row.type)]


async def in_turn(database: Database, session_id: UUID, read: Callable[[Tx], T]) -> T:
    """For a session's pages. They can be megabytes, and must not take every reader."""
    return await _turns.read(session_id, database, read)


def page(
    tx: Tx,
    session_id: UUID,
    *,
    limit: int,
    max_bytes: int = PAGE_BYTES,
    order: Order = "asc",
    after: int = 0,
    before: int = LAST_SEQ,
) -> LogPage:
    """Up to `limit` rows that fit in `max_bytes`, or one that does not. It never loads more than that.

    Small rows come with the sizes, so the usual page takes one statement.
    """
    span = {"session": session_id, "after": after, "before": before, "limit": limit + 1}
    found = tx.execute(_MEASURED_IN_ORDER[order], span | {"small": max_bytes // (limit + 1)}).all()
    taken = found[: how_many_fit((row.size for row in found[:limit]), max_bytes)]
    seqs = [row.seq for row in taken if row.on_wire and row.body is None]
    if len(large := bodies(tx, session_id, seqs)) < len(seqs):
        return LogPage([], False)  # the session was deleted between the two statements
    stored = [Stored(row.seq, row.type, row.on_wire, row.body or large.get(row.seq, b"")) for row in taken]
    return LogPage(stored, len(taken) < len(found))


def how_many_fit(sizes: Iterable[int], max_bytes: int = PAGE_BYTES) -> int:
    """Of a page's items. At least one, so that paging always moves on."""
    return max(1, sum(total <= max_bytes for total in accumulate(sizes)))


def bodies(tx: Tx, session_id: UUID, seqs: list[int]) -> dict[int, bytes]:
    found = tx.execute(_BODIES, {"session": session_id, "seqs": seqs}).all() if seqs else ()
    return {row.seq: row.body for row in found}


def rows(
    tx: Tx, session_id: UUID, *, limit: int, order: Order = "asc", after: int = 0, before: int = LAST_SEQ
) -> list[Stored]:
    found = tx.execute(
        _ORDERED[order], {"session": session_id, "after": after, "before": before, "limit": limit}
    )
    return [Stored(*row) for row in found]


def head(tx: Tx, session_id: UUID) -> Head | None:
    row = tx.first(_HEAD, {"session": session_id})
    return Head(*row) if row else None


def size(tx: Tx, session_id: UUID, before: int = LAST_SEQ) -> int:
    """In bytes."""
    total = sa.select(sa.func.sum(sa.func.length(events.c.body)))
    return int(tx.scalar(total.where(events.c.session_id == session_id, events.c.seq < before)) or 0)


def ever_asked(tx: Tx, session_id: UUID, call_id: str, kind: str) -> bool:
    wait = {"session_id": session_id, "call_id": call_id, "kind": kind}
    return "\0" not in call_id and bool(tx.scalar(_WAIT, wait))


def runnable(tx: Tx) -> list[UUID]:
    return list(tx.execute(_RUNNABLE).scalars())


def overdue(tx: Tx, at: datetime) -> set[UUID]:
    return {row.session_id for row in _OVERDUE(tx, at)}


def require_run(tx: Tx, session_id: UUID, run_id: UUID) -> None:
    """Runs have no table, so this reads the start of each. Keep it off the path of a turn."""
    starts = sa.select(events.c.body).filter_by(session_id=session_id, type="run_queued")
    field = f'"run_id":"{run_id}"'.encode()
    if not any(field in body for body in tx.execute(starts).scalars().all()):
        raise NotFound("This session has no such run.")


def message_at(tx: Tx, session_id: UUID, seq: int) -> MessageUser | None:
    found = rows(tx, session_id, limit=1, after=seq - 1, before=seq + 1)
    return next((MessageUser.model_validate_json(r.body) for r in found if r.type == "message_user"), None)
