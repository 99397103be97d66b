"""Reading logs, and finding the sessions that need attention."""

from datetime import datetime
from typing import NamedTuple
from uuid import UUID

import sqlalchemy as sa

from roost.protocol.base import Order
from roost.store.database import Tx
from roost.store.deletions import SESSION_IS_KEPT
from roost.store.due import Due
from roost.store.log import Stored
from roost.store.prepared import Prepared
from roost.store.session_tables import events, sessions, waits

LAST_SEQ = 2**63 - 1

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
    "asc": Prepared(_BETWEEN.order_by(events.c.seq)),
    "desc": Prepared(_BETWEEN.order_by(events.c.seq.desc())),
}
_HEAD = Prepared(
    sa.select(sessions.c.workspace_id, sessions.c.last_seq, sessions.c.runnable).where(
        sessions.c.id == sa.bindparam("session"), SESSION_IS_KEPT
    )
)
_WAIT = Prepared(sa.select(waits.c.kind).where(*(key == sa.bindparam(key.name) for key in waits.primary_key)))
_RUNNABLE = Prepared(sa.select(sessions.c.id).where(sessions.c.runnable == sa.true(), SESSION_IS_KEPT))
_OVERDUE = Due(waits.c.expires_at, waits.c.session_id)


class Head(NamedTuple):
    workspace_id: UUID
    last_seq: int
    runnable: bool


def rows(
    tx: Tx, session_id: UUID, *, limit: int, order: Order = "asc", after: int = 0, before: int = LAST_SEQ
) -> list[Stored]:
    found = tx.rows(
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
    return "\0" not in call_id and bool(tx.rows(_WAIT, wait))


def runnable(tx: Tx) -> list[UUID]:
    return [row.id for row in tx.rows(_RUNNABLE, {})]


def overdue(tx: Tx, at: datetime) -> set[UUID]:
    return {row.session_id for row in _OVERDUE(tx, at)}
