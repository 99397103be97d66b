"""A log's rows as they are stored, and reading them back a page at a time."""

from collections.abc import Iterator
from typing import Any, NamedTuple
from uuid import UUID

import sqlalchemy as sa
from pydantic import TypeAdapter

from roost.db import slices
from roost.db.database import Tx
from roost.db.pacing import paced
from roost.db.prepared import Prepared
from roost.engine.private_rows import Row, TaggedRow
from roost.log.tables import events
from roost.protocol.errors import NotFound
from roost.protocol.events import SessionForked

FOLDED_AT_ONCE = 500
FOLDED_BYTES_AT_ONCE = 2 * 1024 * 1024
SMALL_ROW_BYTES = 8 * 1024


class Stored(NamedTuple):
    seq: int
    type: str
    on_wire: bool
    body: bytes


class NoSession(NotFound):
    def __init__(self) -> None:
        super().__init__("No such session.")


class Page(NamedTuple):
    session_id: UUID
    rows: list[Any]  # as `_AFTER` gives them
    is_last: bool


_ROW: TypeAdapter[Row] = TypeAdapter(TaggedRow)
BODY_SIZE = sa.func.length(events.c.body)
# Null for a large row, so that many rows can be selected before their sizes are known. See `body_of`.
BODY_IF_SMALL = sa.case((BODY_SIZE <= SMALL_ROW_BYTES, events.c.body)).label("body")
_AFTER = Prepared(
    sa.select(events.c.seq, BODY_SIZE.label("size"), BODY_IF_SMALL)
    .where(events.c.session_id == sa.bindparam("session"), events.c.seq > sa.bindparam("seq"))
    .order_by(events.c.seq)
    .limit(FOLDED_AT_ONCE)
)
_BODY = Prepared(
    sa.select(events.c.body).filter_by(session_id=sa.bindparam("session"), seq=sa.bindparam("seq"))
)


def decode(body: bytes) -> Row:
    return _ROW.validate_json(body)


def body_of(tx: Tx, session_id: UUID, row: Any) -> bytes | None:
    """`row` has `seq` and `BODY_IF_SMALL`. None if it has been purged since."""
    if row.body is None:
        row = tx.first(_BODY, {"session": session_id, "seq": row.seq})
    body: bytes | None = row and row.body
    return body


def read(tx: Tx, session_id: UUID, *, after: int = 0) -> Iterator[Row]:
    """A page at a time. Not for a write."""
    return paced(decode(body) for bodies in pages_after(tx, session_id, after) for body in bodies)


def next_fork(tx: Tx, session_id: UUID, *, after: int) -> SessionForked | None:
    """There is one if the row at `after` was copied from another session."""
    forks = sa.select(events.c.body).filter_by(session_id=session_id, type="session_forked")
    body = tx.scalar(forks.where(events.c.seq > after).order_by(events.c.seq).limit(1))
    return SessionForked.model_validate_json(body) if body else None


def page_after(tx: Tx, session_id: UUID, after: int) -> Page:
    found = tx.run(_AFTER, {"session": session_id, "seq": after})
    rows = slices.first(found, lambda row: row.size, FOLDED_BYTES_AT_ONCE)
    return Page(session_id, rows, is_last=len(rows) == len(found) < FOLDED_AT_ONCE)


def bodies_of(tx: Tx, page: Page) -> list[bytes]:
    """Fewer if the log is being purged, which shortens it from its end."""
    return [body for row in page.rows if (body := body_of(tx, page.session_id, row))]


def pages_after(tx: Tx, session_id: UUID, after: int) -> Iterator[list[bytes]]:
    while True:
        page = page_after(tx, session_id, after)
        yield bodies_of(tx, page)
        if page.is_last:
            return
        after = page.rows[-1].seq


def encode(row: Row) -> bytes:
    return row.__pydantic_serializer__.to_json(row)
