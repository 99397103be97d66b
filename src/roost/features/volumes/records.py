"""How much each volume holds, what that costs, and when it is next measured or wiped."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

import orjson
import sqlalchemy as sa

from roost.db.database import Tx
from roost.db.due_rows import Due
from roost.features.volumes.area import Contents
from roost.features.volumes.tables import volumes
from roost.log import reads
from roost.log.tables import sessions
from roost.protocol.base import now
from roost.usage.record import account, record_storage, record_volume_write

MEASURE_AFTER_CHANGE = timedelta(minutes=1)
MEASURE_AT_REST = timedelta(hours=1)
BATCH = 100

_TO_WIPE = Due(volumes.c.wipe_at, volumes.c.session_id, most=BATCH)
_TO_MEASURE = Due(volumes.c.measure_at, volumes.c.session_id, most=BATCH)


@dataclass(frozen=True, slots=True)
class Size:
    bytes: int  # as last measured
    at_most: int  # of the quota
    revision: int
    stale: bool  # or else `at_most` is exact


def size(tx: Tx, session_id: UUID) -> Size:
    row = tx.execute(volumes.select().filter_by(session_id=session_id)).first()
    if row is None:
        return Size(0, 0, 0, stale=False)
    at_most = Contents(row.bytes, row.entries).cost + row.written
    return Size(row.bytes, at_most, row.revision, stale=row.revision != row.measured_revision)


def note_change(tx: Tx, session_id: UUID, tmp_idle: timedelta, written: int = 0) -> None:
    account(tx, session_id)
    at = now()
    soon = at + MEASURE_AFTER_CHANGE
    tx.insert_if_absent(volumes, {"session_id": session_id, "measured_at": at})
    later = sa.literal(soon, volumes.c.measure_at.type)
    _set(
        tx,
        session_id,
        written=volumes.c.written + written,
        revision=volumes.c.revision + 1,
        measure_at=sa.case((volumes.c.measure_at < soon, volumes.c.measure_at), else_=later),
        wipe_at=at + tmp_idle,
    )


def note_write(tx: Tx, session_id: UUID, written: int, **by: str | None) -> None:
    if written:
        record_volume_write(tx, account(tx, session_id), size=written, **by)


def note_measurement(tx: Tx, session_id: UUID, revision: int, measured: Contents) -> None:
    """`revision` was read as the measuring began. What has changed since may or may not have been counted."""
    row = tx.execute(volumes.select().filter_by(session_id=session_id)).first()
    if row is None or revision < row.measured_revision:
        return
    at = now()
    changed = row.revision != revision
    if measured.bytes != row.bytes or at >= row.measured_at + MEASURE_AT_REST:
        settle(tx, session_id)
    at_rest = at + MEASURE_AT_REST if measured.bytes else None
    _set(
        tx,
        session_id,
        bytes=measured.bytes,
        entries=measured.entries,
        written=row.written if changed else 0,
        measured_revision=revision,
        measure_at=at + MEASURE_AFTER_CHANGE if changed else at_rest,
    )


def mark_all_stale(tx: Tx) -> None:
    """Schedules every volume to be measured again."""
    tx.execute(volumes.update().values(revision=volumes.c.revision + 1, measure_at=now()))


def settle(tx: Tx, session_id: UUID) -> None:
    """Records the storage that was used since it was last recorded."""
    if row := tx.execute(volumes.select().filter_by(session_id=session_id)).first():
        at = now()
        duration_ms = (at - row.measured_at) // timedelta(milliseconds=1)
        if row.bytes and duration_ms > 0:
            record_storage(
                tx, account(tx, session_id), subject="volume", size=row.bytes, duration_ms=duration_ms
            )
        _set(tx, session_id, measured_at=at)


def due(tx: Tx) -> tuple[list[UUID], list[UUID]]:
    """The volumes whose `tmp` may have expired, and those that are to be measured."""
    return [row.session_id for row in _TO_WIPE(tx)], [row.session_id for row in _TO_MEASURE(tx)]


def claim_wipe(tx: Tx, session_id: UUID, tmp_idle: timedelta) -> bool:
    """True if `tmp` has expired. Turns do not move the deadline; it is moved here, when it is due."""
    at = now()
    # In a cluster, only the session's lock keeps a message out until this has committed.
    found = sa.select(sessions.c.status).join(volumes).with_for_update(key_share=True, of=sessions)
    row = tx.execute(found.where(sessions.c.id == session_id, volumes.c.wipe_at <= at)).first()
    if row is None:
        return False
    expires_at = (at if row.status == "active" else _last_logged_at(tx, session_id)) + tmp_idle
    if expires_at > at:
        _set(tx, session_id, wipe_at=expires_at)
        return False
    _set(tx, session_id, wipe_at=None, measure_at=at, revision=volumes.c.revision + 1)
    return True


def _last_logged_at(tx: Tx, session_id: UUID) -> datetime:
    [last] = reads.rows(tx, session_id, limit=1, order="desc")
    return datetime.fromisoformat(orjson.loads(last.body)["created_at"])


def _set(tx: Tx, session_id: UUID, **values: object) -> None:
    tx.execute(volumes.update().filter_by(session_id=session_id).values(values))
