"""Indexes the messages that appends have queued, many to a commit and away from any turn."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple
from uuid import UUID

import sqlalchemy as sa

from roost.protocol.events import MessageAssistant, MessageUser
from roost.sessions.search import terms
from roost.store.database import Database, Tx
from roost.store.log import decode
from roost.store.prepared import Prepared
from roost.store.search_tables import indexed, unindexed
from roost.store.session_tables import events, sessions

BATCH = 200
BATCH_BYTES = 1024 * 1024
INSERTED_AT_ONCE = 25

_ANY = Prepared(unindexed.select().limit(1))
_FIRST = unindexed.select().order_by(*unindexed.c).limit(sa.bindparam("most")).subquery()
_QUEUED = (
    sa.select(_FIRST)
    .join_from(_FIRST, sessions, sessions.c.id == _FIRST.c.session_id)
    .outerjoin(events, (events.c.session_id == _FIRST.c.session_id) & (events.c.seq == _FIRST.c.seq))
    .order_by(*_FIRST.c)
)
_SIZES = Prepared(_QUEUED.with_only_columns(sa.func.length(events.c.body).label("size")))
_BODIES = Prepared(_QUEUED.add_columns(sessions.c.workspace_id, events.c.body))
_PLACE = sa.tuple_(*unindexed.c)
_TAKE = (
    unindexed.delete()
    # The range lets either database use the key, as it would not for a list of pairs.
    .where(unindexed.c.session_id.between(sa.bindparam("first"), sa.bindparam("last")))
    .where(_PLACE.in_(sa.bindparam("places", expanding=True)))
    .returning(unindexed)
)
# With RETURNING, SQLAlchemy sends many rows as one statement. SQLite writes its index after each.
_ADD = indexed.insert().returning(indexed.c.id).execution_options(insertmanyvalues_page_size=INSERTED_AT_ONCE)
_LAST_ID = sa.select(sa.func.max(indexed.c.id))


class _Batch(NamedTuple):
    terms: dict[tuple[UUID, int], str]  # by session and seq, in order
    is_full: bool


async def index_queued(database: Database) -> None:
    if not await database.look_up(lambda tx: tx.first(_ANY, {})):
        return
    while (batch := await database.read(_read)).terms:
        await database.write(partial(_write, batch.terms))
        if not batch.is_full:
            return  # what comes meanwhile waits for company


def _read(tx: Tx) -> _Batch:
    count, room = 0, BATCH_BYTES
    for (size,) in tx.rows(_SIZES, {"most": BATCH}):
        if room > 0:
            count, room = count + 1, room - (size or 0)
    rows = tx.rows(_BODIES, {"most": count}) if count else []
    found = {(row.session_id, row.seq): _terms(row.workspace_id, row.body) for row in rows}
    return _Batch(found, is_full=count == BATCH or room <= 0)


def _terms(workspace_id: UUID, body: bytes | None) -> str:
    with suppress(ValueError):  # a damaged row must not hold up the rest
        event = decode(body or b"")
        if isinstance(event, MessageUser | MessageAssistant) and (found := terms.of_text(event.message.text)):
            return " ".join([terms.of_workspace(workspace_id), *found])
    return ""


def _write(batch: dict[tuple[UUID, int], str], tx: Tx) -> None:
    """Passes over what was deleted meanwhile, or indexed by another node."""
    places = list(batch)
    # The drivers keep a statement for each length of list that they meet, so the lengths are few and short.
    places += places[-1:] * (-len(places) % (BATCH // 4))
    taken = tx.execute(_TAKE, {"first": places[0][0], "last": places[-1][0], "places": places})
    worded = sorted((session_id, seq) for session_id, seq in taken if batch[session_id, seq])
    if rows := [
        {"id": number, "session_id": session_id, "seq": seq, "terms": batch[session_id, seq]}
        for number, (session_id, seq) in enumerate(worded, (tx.scalar(_LAST_ID) or 0) + 1)
    ]:
        tx.execute(_ADD, rows).close()
