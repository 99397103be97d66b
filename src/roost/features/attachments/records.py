"""Which uploads and attachments a session has, and what keeping them costs."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.features.attachments.tables import attachments
from roost.features.volumes.area import Contents
from roost.log.rows import NoSession
from roost.log.tables import sessions
from roost.protocol.attachments import MAX_PER_SESSION
from roost.protocol.base import now
from roost.protocol.errors import Conflict, NotFound
from roost.protocol.messages import Attachment
from roost.protocol.text import normalized
from roost.storage import blobs
from roost.usage.record import account, record_storage

METER_EVERY = timedelta(hours=1)
BATCH = 100

Author = Literal["user", "agent"]


def key(session_id: UUID, attachment_id: UUID) -> str:
    return blobs.session_key(session_id, "attachments", attachment_id)


def room(tx: Tx, session_id: UUID, quota: int) -> int:
    """What the stored files leave of the quota. Raises if the session can take no file of any size."""
    enabled = tx.scalar(sa.select(sessions.c.attachments).filter_by(id=session_id))
    if enabled is None:
        raise NoSession
    if not enabled:
        raise Conflict("This session takes no files, since its agent does not enable attachments.")
    live = sa.or_(attachments.c.expires_at.is_(None), attachments.c.expires_at > now())
    totals = sa.select(sa.func.sum(attachments.c.bytes), sa.func.count()).filter_by(session_id=session_id)
    held, count = tx.execute(totals.where(live)).one()
    if count >= MAX_PER_SESSION:
        raise Conflict(f"A session may have at most {MAX_PER_SESSION} attachments and unsent uploads.")
    return quota - Contents(int(held or 0), count).cost


def no_room(quota: int) -> Conflict:
    return Conflict(f"This session's quota of {quota} bytes for attachments has no room for this file.")


def add(tx: Tx, session_id: UUID, file: Attachment, author: Author, expires_at: datetime | None) -> None:
    """Records a file whose blob was just stored. With `expires_at`, it is an upload."""
    values = file.model_dump(include={"id", "name", "media_type", "bytes"})
    more = {"session_id": session_id, "author": author, "expires_at": expires_at, "metered_until": now()}
    tx.execute(attachments.insert(), values | more)
    blobs.confirm(tx, key(session_id, file.id))


def copy(tx: Tx, source_id: UUID, session_id: UUID, ids: Collection[UUID]) -> None:
    """Records the copies, whose blobs were just made."""
    own = {"session_id": session_id, "metered_until": now()}
    if rows := [dict(row._mapping) | own for row in tx.execute(_attached(source_id)) if row.id in ids]:
        tx.execute(attachments.insert(), rows)


def discard_unless_added(tx: Tx, session_id: UUID, attachment_id: UUID) -> None:
    if not tx.scalar(sa.select(attachments.c.id).filter_by(id=attachment_id)):
        blobs.discard(tx, key(session_id, attachment_id))


def unsent(tx: Tx, session_id: UUID, upload_ids: Sequence[UUID]) -> list[Attachment]:
    """Lists those of these uploads that are neither sent nor expired."""
    return [
        _describe(row) for row in tx.execute(attachments.select().where(_is_unsent(session_id, upload_ids)))
    ]


def consume(tx: Tx, session_id: UUID, upload_ids: Sequence[UUID]) -> list[Attachment]:
    """Makes them attachments, and returns them in the order asked for."""
    if not upload_ids:
        return []
    taken = attachments.update().where(_is_unsent(session_id, upload_ids)).values(expires_at=None)
    found = {row.id: _describe(row) for row in tx.execute(taken.returning(attachments))}
    if missing := [each for each in upload_ids if each not in found]:
        raise NotFound(
            f"The upload {missing[0]} is unknown, has expired or was sent already. Upload it again."
        )
    return [found[each] for each in upload_ids]


def get(tx: Tx, session_id: UUID, attachment_id: UUID) -> Attachment:
    row = tx.execute(_attached(session_id).filter_by(id=attachment_id)).first()
    if row is None:
        raise NotFound("No message of this session carries an attachment with this id.")
    return _describe(row)


def newest_named(tx: Tx, session_id: UUID, name: str) -> Attachment:
    spellings = {name, normalized("NFD", name, "A name")}  # macOS gives が as two code points
    row = tx.execute(_attached(session_id).where(attachments.c.name.in_(spellings)).limit(1)).first()
    if row is None:
        raise NotFound("No message of this session carries an attachment with this id or name.")
    return _describe(row)


def newest(tx: Tx, session_id: UUID, offset: int, limit: int) -> list[tuple[Attachment, Author]]:
    rows = tx.execute(_attached(session_id).offset(offset).limit(limit))
    return [(_describe(row), row.author) for row in rows]


def due(tx: Tx) -> list[UUID]:
    """Sessions with an expired upload, or with storage that is to be recorded."""
    return list(set(tx.execute(_due().limit(BATCH)).scalars()))


def settle_if_due(tx: Tx, session_id: UUID) -> None:
    """Another worker may have settled it since it was found."""
    if tx.scalar(_due().filter_by(session_id=session_id).limit(1)):
        settle(tx, session_id)


def settle(tx: Tx, session_id: UUID) -> None:
    """Records the storage that was used since it was last recorded, and deletes the expired uploads."""
    at, column, own = now(), attachments.c, attachments.c.session_id == session_id
    spans = sa.select(column.metered_until, column.expires_at, sa.func.sum(column.bytes)).where(own)
    found = tx.execute(spans.group_by(column.metered_until, column.expires_at)).all()
    if not found:
        return
    billed_to = account(tx, session_id)
    for since, expires_at, size in found:
        duration_ms = (min(at, expires_at or at) - since) // timedelta(milliseconds=1)
        if size and duration_ms > 0:
            record_storage(tx, billed_to, subject="attachment", size=int(size), duration_ms=duration_ms)
    expired = attachments.delete().where(own, column.expires_at <= at).returning(column.id)
    for upload_id in tx.execute(expired).scalars().all():
        blobs.discard(tx, key(session_id, upload_id))
    tx.execute(attachments.update().where(own).values(metered_until=at))


def _due() -> sa.Select[Any]:
    at = now()
    is_due = sa.or_(attachments.c.expires_at <= at, attachments.c.metered_until <= at - METER_EVERY)
    return sa.select(attachments.c.session_id).where(is_due)


def _is_unsent(session_id: UUID, upload_ids: Sequence[UUID]) -> sa.ColumnElement[bool]:
    column = attachments.c
    return sa.and_(column.session_id == session_id, column.id.in_(upload_ids), column.expires_at > now())


def _attached(session_id: UUID) -> sa.Select[Any]:
    found = attachments.select().filter_by(session_id=session_id, expires_at=None)
    return found.order_by(attachments.c.id.desc())


def _describe(row: sa.Row[Any]) -> Attachment:
    return Attachment(id=row.id, name=row.name, media_type=row.media_type, bytes=row.bytes)
