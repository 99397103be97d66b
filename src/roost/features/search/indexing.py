"""Indexes the messages that appends have queued, in batches and outside any turn."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple
from uuid import UUID

import sqlalchemy as sa

from roost.db import slices
from roost.db.database import Database, Tx
from roost.db.pacing import Turns, paced
from roost.db.prepared import Prepared
from roost.engine.private_rows import Row
from roost.features.search import postings, terms
from roost.features.search.tables import indexed, unindexed
from roost.log.rows import decode
from roost.log.tables import events, sessions
from roost.protocol.events import MessageAssistant, MessageUser

BATCH = 200
BATCH_BYTES = 1024 * 1024
TERMS_AT_ONCE = 2000

_MESSAGES = ("message_user", "message_assistant")
_QUEUE = Prepared(unindexed.insert())
_ANY = unindexed.select().limit(1)
# The rows of a session that was deleted, or of a fork that is still being copied, are skipped.
_FIRST = (
    unindexed.select()
    .where(sa.exists().where(sessions.c.id == unindexed.c.session_id))
    .order_by(*unindexed.c)
    .limit(sa.bindparam("most"))
    .subquery()
)
_QUEUED = (
    sa.select(_FIRST)
    .join_from(_FIRST, sessions, sessions.c.id == _FIRST.c.session_id)
    .outerjoin(events, (events.c.session_id == _FIRST.c.session_id) & (events.c.seq == _FIRST.c.seq))
    .order_by(*_FIRST.c)
)
_SIZES = _QUEUED.with_only_columns(sa.func.length(events.c.body).label("size"))
_BODIES = _QUEUED.add_columns(sessions.c.workspace_id, events.c.body)
_KEY = sa.tuple_(*unindexed.c)
_DEQUEUE = (
    unindexed.delete()
    # The range lets either database use the key, as it would not for a list of pairs.
    .where(unindexed.c.session_id.between(sa.bindparam("first"), sa.bindparam("last")))
    .where(_KEY.in_(sa.bindparam("keys", expanding=True)))
    .returning(unindexed)
)
_turns = Turns()  # so that indexing pauses after a large message


class _Message(NamedTuple):
    session_id: UUID
    seq: int
    terms: list[str]


class _Batch(NamedTuple):
    messages: list[_Message]  # in the queue's order
    is_full: bool


def queue(tx: Tx, session_id: UUID, rows: Sequence[Row]) -> None:
    for row in rows:
        if row.type in _MESSAGES:
            tx.run(_QUEUE, {"session_id": session_id, "seq": row.seq})


def queue_copied(tx: Tx, session_id: UUID, seqs: range) -> None:
    messages = sa.select(events.c.session_id, events.c.seq).filter_by(session_id=session_id)
    among = events.c.seq >= seqs.start, events.c.seq < seqs.stop, events.c.type.in_(_MESSAGES)
    tx.execute(unindexed.insert().from_select(list(unindexed.c), messages.where(*among)))


def remove_some(tx: Tx, session_ids: Collection[UUID]) -> bool:
    """True if none is left. The queue goes first, since the indexer adds only messages that are in it."""
    queued = unindexed.c.session_id.in_(session_ids)
    return slices.delete_some(tx, unindexed, queued) and postings.remove_some(tx, session_ids)


async def index_queued(database: Database) -> None:
    if not await database.read(lambda tx: tx.execute(_ANY).first()):
        return
    while (batch := await _turns.read(None, database, _read)).messages:
        for some in slices.split(batch.messages, lambda each: len(each.terms), TERMS_AT_ONCE):
            if len(some[0].terms) > TERMS_AT_ONCE:
                await _index_in_parts(database, some[0])
            else:
                await database.write(partial(_write, some))
        if not batch.is_full:
            return  # later messages are left for the next batch


async def _index_in_parts(database: Database, message: _Message) -> None:
    """It stays queued until its last part is in. After a crash, the parts that are there are skipped."""
    message_id = None
    for part in range(-(-len(message.terms) // TERMS_AT_ONCE)):
        if not (message_id := await slices.write(database, partial(_write_part, message, message_id, part))):
            return
    await database.write(partial(_dequeue, [message]))


def _read(tx: Tx) -> _Batch:
    sizes = tx.execute(_SIZES, {"most": BATCH}).all()
    count = len(slices.first(sizes, lambda row: row.size or 0, BATCH_BYTES))
    rows = tx.execute(_BODIES, {"most": count}).all() if count else []
    found = [_Message(row.session_id, row.seq, _terms(row.workspace_id, row.body)) for row in paced(rows)]
    return _Batch(found, is_full=count == BATCH or count < len(sizes))


def _terms(workspace_id: UUID, body: bytes | None) -> list[str]:
    with suppress(ValueError):  # a damaged row must not hold up the rest
        event = decode(body or b"")
        if isinstance(event, MessageUser | MessageAssistant) and (found := terms.of_text(event.message.text)):
            return [terms.of_workspace(workspace_id), *found]
    return []


def _dequeue(messages: Sequence[_Message], tx: Tx) -> list[_Message]:
    """Takes them off the queue. Leaves out what was deleted meanwhile, or indexed by another node."""
    keys = [each[:2] for each in messages]
    # The drivers keep a statement for each length of list that they meet, so the lengths are few and short.
    keys += keys[-1:] * (-len(keys) % (BATCH // 4))
    found = tx.execute(_DEQUEUE, {"first": keys[0][0], "last": keys[-1][0], "keys": keys})
    taken = set(map(tuple, found))
    return [each for each in messages if each[:2] in taken]


def _write(messages: Sequence[_Message], tx: Tx) -> None:
    entries, message_id = [], postings.last_id(tx)
    for message in _dequeue(messages, tx):
        if message.terms:
            message_id = postings.id_after(message_id, len(message.terms))
            entries.append(postings.Entry(message_id, 0, *message))
    if entries:
        postings.add(tx, entries)


def _write_part(message: _Message, message_id: int | None, part: int, tx: Tx) -> int | None:
    """Returns the message's id in the index, or None if it is no longer queued."""
    key = {"session_id": message.session_id, "seq": message.seq}
    if not tx.execute(unindexed.select().filter_by(**key)).first():
        return None
    message_id = (
        message_id
        or tx.scalar(sa.select(indexed.c.id).filter_by(**key).limit(1))
        or postings.id_after(postings.last_id(tx), len(message.terms))
    )
    if not tx.scalar(sa.select(indexed.c.id).filter_by(id=message_id, part=part)):
        some = message.terms[part * TERMS_AT_ONCE : (part + 1) * TERMS_AT_ONCE]
        postings.add(tx, [postings.Entry(message_id, part, message.session_id, message.seq, some)])
    return message_id
