"""Every approval and form that waits in a workspace, the nearest deadline first."""

import re
from collections import defaultdict
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

import sqlalchemy as sa

from roost.agents.tables import agents
from roost.db.database import Tx
from roost.db.schema import EPOCH, MILLISECOND
from roost.log import reads
from roost.log.deletions import SESSION_IS_KEPT
from roost.log.reads import LAST_SEQ
from roost.log.rows import decode
from roost.log.tables import events, sessions, waits
from roost.protocol.approvals import InboxItem, InboxPage
from roost.protocol.base import now
from roost.protocol.errors import InvalidRequest
from roost.protocol.events import ApprovalRequested, InputRequested

Request = ApprovalRequested | InputRequested

_CURSOR = re.compile(r"(\d{1,14})\.([0-9a-f]{32})\.([0-9a-z_]{1,64})", re.ASCII)
_ORDER = waits.c.expires_at, waits.c.session_id, waits.c.call_id
_START_BYTES = 8 * 1024  # the whole of most requests, and the call's id in any
_CALL_ID = re.compile(rb'"call_id":"([^"]*)"')
_REQUESTS_BEFORE = (
    sa.select(
        events.c.seq,
        sa.func.length(events.c.body).label("size"),
        sa.func.substr(events.c.body, 1, _START_BYTES, type_=sa.LargeBinary).label("start"),
    )
    .where(
        events.c.session_id == sa.bindparam("session"),
        events.c.seq < sa.bindparam("before", type_=sa.BigInteger),
        events.c.type.in_(("approval_requested", "input_requested")),
    )
    .order_by(events.c.seq.desc())
    .limit(sa.bindparam("limit"))
)


class _Location(NamedTuple):
    seq: int
    size: int
    start: bytes


def page(tx: Tx, workspace_id: UUID, limit: int, after: str | None) -> InboxPage:
    waiting = (
        sa.select(*_ORDER, sessions.c.display_name, sessions.c.agent_id)
        .join_from(sessions, waits)
        .where(sessions.c.workspace_id == workspace_id, sessions.c.waiting_for.is_not(None), SESSION_IS_KEPT)
        .where(waits.c.kind.in_(("approval", "input")), waits.c.expires_at > now())
    )
    total = tx.execute(sa.select(sa.func.count()).select_from(waiting.subquery())).scalar_one()
    if after:
        waiting = waiting.where(sa.tuple_(*_ORDER) > _parse_cursor(after))
    found = tx.execute(waiting.order_by(*_ORDER).limit(limit + 1)).all()
    rows, calls = found[:limit], defaultdict(set)
    for row in rows:
        calls[row.session_id].add(row.call_id)
    requests = {session_id: _latest_requests(tx, session_id, ids) for session_id, ids in calls.items()}
    locations = [requests[row.session_id].get(row.call_id) for row in rows]
    rows = rows[: reads.how_many_fit(each.size if each else 0 for each in locations)]
    named = sa.select(agents.c.id, agents.c.name).where(agents.c.id.in_({row.agent_id for row in rows}))
    names = {row.id: row.name for row in tx.execute(named)}
    items = [
        InboxItem(
            session_id=row.session_id,
            session_name=row.display_name,
            agent_id=row.agent_id,
            agent_name=names[row.agent_id],
            event=request,
        )
        for row, location in zip(rows, locations, strict=False)
        if location
        and row.agent_id in names
        and (request := _load(tx, row.session_id, location))  # unless just deleted
    ]
    cursor = _cursor(*rows[-1][:3]) if len(found) > len(rows) else None
    return InboxPage(items=items, total=total, next_cursor=cursor)


def _latest_requests(tx: Tx, session_id: UUID, call_ids: set[str]) -> dict[str, _Location]:
    """Reads backwards, since open requests are near the log's end, and one call may have made several."""
    found: dict[str, _Location] = {}
    before = LAST_SEQ
    while missing := len(call_ids - found.keys()):
        rows = tx.execute(_REQUESTS_BEFORE, {"session": session_id, "before": before, "limit": missing}).all()
        if not rows:
            break
        for row in rows:
            if (call_id := _CALL_ID.findall(row.start)[0].decode()) in call_ids:
                found.setdefault(call_id, _Location(*row))
        before = rows[-1].seq
    return found


def _load(tx: Tx, session_id: UUID, location: _Location) -> Request | None:
    is_whole = location.size <= _START_BYTES
    if not (
        body := location.start if is_whole else reads.bodies(tx, session_id, [location.seq]).get(location.seq)
    ):
        return None
    request = decode(body)
    assert isinstance(request, Request)
    return request


def _cursor(expires_at: datetime, session_id: UUID, call_id: str) -> str:
    return f"{(expires_at - EPOCH) // MILLISECOND}.{session_id.hex}.{call_id}"


def _parse_cursor(cursor: str) -> tuple[datetime, UUID, str]:
    if not (parts := _CURSOR.fullmatch(cursor)):
        raise InvalidRequest("after: must be the next_cursor of a page")
    return EPOCH + int(parts[1]) * MILLISECOND, UUID(parts[2]), parts[3]
