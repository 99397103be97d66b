"""Each sandbox's row: its status and archive, and the metering of its runtime and storage."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Literal
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.db.due_rows import Due
from roost.features.sandboxes.tables import sandboxes
from roost.log.rows import NoSession
from roost.log.tables import sessions
from roost.protocol.base import now
from roost.protocol.config import SandboxGrant
from roost.protocol.sandboxes import SANDBOX_CLASS, Sandbox, SandboxStatus
from roost.storage import blobs
from roost.usage.record import account, record_sandbox_runtime, record_storage

METER_EVERY = timedelta(hours=1)
SILENCE = timedelta(seconds=10)  # a sandbox not seen running for this long has lost its server
BATCH = 100
LIVE = ("provisioning", "running", "draining", "suspended")
RETIRED = ("archived", "failed")

any_due = Due(sandboxes.c.meter_at, sandboxes.c.session_id, most=1)

_MILLISECOND = timedelta(milliseconds=1)
_ALL = sa.true()
_ALL_LIVE = sandboxes.c.status.in_(LIVE)

Key = tuple[UUID, str]  # a session, and the name of its grant


@dataclass(frozen=True, slots=True)
class Entry:
    session_id: UUID
    name: str
    status: SandboxStatus
    last_used_at: datetime | None
    problem: str | None
    notice: str | None
    changes: Literal["unsaved", "lost"] | None
    archive_key: str | None
    archive_bytes: int | None
    archive_refused_bytes: int | None
    archived_at: datetime | None
    alive_at: datetime | None
    metered_at: datetime
    meter_at: datetime | None

    @property
    def key(self) -> Key:
        return self.session_id, self.name

    @property
    def stored_bytes(self) -> int:
        """Files that are kept in place of a refused archive count as that archive would have."""
        kept = self.archive_refused_bytes if self.status in RETIRED else None
        return (self.archive_bytes or 0) + (kept or 0)


def find(tx: Tx, key: Key) -> Entry | None:
    return next(iter(_entries(tx, _is(key))), None)


def describe(tx: Tx, session_id: UUID, grants: Sequence[SandboxGrant]) -> list[Sandbox]:
    created_at = tx.scalar(sa.select(sessions.c.created_at).where(sessions.c.id == session_id))
    if created_at is None:
        raise NoSession
    started = {entry.name: asdict(entry) for entry in _entries(tx, sandboxes.c.session_id == session_id)}
    dormant = {"status": "dormant", "created_at": created_at}
    return [
        Sandbox.model_validate(dormant | grant.model_dump() | started.get(grant.name, {}))
        for grant in sorted(grants, key=lambda grant: grant.name)
    ]


def begin(tx: Tx, key: Key) -> Entry:
    session_id, name = key
    account(tx, session_id)
    first = {"session_id": session_id, "name": name, "status": "dormant", "metered_at": now()}
    tx.insert_if_absent(sandboxes, first)
    return change(tx, key, status="provisioning")


def change(tx: Tx, key: Key, **values: object) -> Entry:
    """Updates the row. First it meters the use so far, since the change may alter the rate."""
    before = find(tx, key)
    if before is None:
        raise NoSession
    at = now()
    _meter(tx, before, at, ran_until=at)
    update = sandboxes.update().where(_is(key))
    changed = update.values(metered_at=at, alive_at=at, meter_at=at + METER_EVERY, **values)
    after = Entry(**tx.execute(changed.returning(sandboxes)).one()._asdict())
    if after.status != "running" and not after.stored_bytes:
        tx.execute(update.values(meter_at=None))
    return after


def note_archive(tx: Tx, key: Key, blob: str, size: int, link_lifetime: timedelta) -> None:
    if (before := find(tx, key)) and before.archive_key:
        blobs.discard(tx, before.archive_key, after=link_lifetime)
    blobs.confirm(tx, blob)
    saved = {"archive_key": blob, "archive_bytes": size, "archived_at": now()}
    if before and before.changes == "unsaved":
        saved["changes"] = None
    change(tx, key, **saved, archive_refused_bytes=None, problem=None)


def drop_archive(tx: Tx, key: Key) -> Entry:
    """Returns the entry as it was."""
    if (entry := find(tx, key)) is None:
        raise NoSession
    if entry.archive_key:
        blobs.discard(tx, entry.archive_key)
    gone = dict.fromkeys(("archive_key", "archive_bytes", "archive_refused_bytes", "archived_at", "changes"))
    change(tx, key, **gone, problem=entry.problem if entry.status == "failed" else None)
    return entry


def note_alive(tx: Tx, last_used: Mapping[Key, datetime]) -> None:
    seen = sandboxes.update().where(
        sandboxes.c.session_id == sa.bindparam("session"), sandboxes.c.name == sa.bindparam("grant")
    )
    rows = [
        {"session": session_id, "grant": name, "last_used_at": at, "alive_at": now()}
        for (session_id, name), at in last_used.items()
    ]
    tx.execute(seen, rows)


def mark_abandoned(tx: Tx, notice: str, which: sa.ColumnElement[bool] = _ALL_LIVE) -> list[Entry]:
    """Marks as draining the sandboxes that a stopped server left live, and returns them as they were."""
    at = now()
    abandoned = _entries(tx, which)
    for entry in abandoned:
        _meter(tx, entry, at, ran_until=entry.alive_at or entry.metered_at)
        first_notice = entry.notice or notice
        tx.execute(
            sandboxes.update()
            .where(_is(entry.key))
            .values(status="draining", notice=first_notice, metered_at=at)
        )
    return abandoned


def due(tx: Tx, only: sa.ColumnElement[bool] = _ALL) -> list[Key]:
    found = sa.select(sandboxes.c.session_id, sandboxes.c.name).where(sandboxes.c.meter_at <= now(), only)
    return [(row.session_id, row.name) for row in tx.execute(found.limit(BATCH))]


def meter_due(tx: Tx, only: sa.ColumnElement[bool] = _ALL) -> None:
    for key in due(tx, only):
        change(tx, key)


def settle(tx: Tx, session_id: UUID) -> None:
    """Records the last of what a session's sandboxes used. Call as it is deleted."""
    at = now()
    for entry in _entries(tx, sandboxes.c.session_id == session_id):
        seen = entry.alive_at or entry.metered_at
        _meter(tx, entry, at, ran_until=at if at - seen < SILENCE else seen)


def _meter(tx: Tx, entry: Entry, at: datetime, *, ran_until: datetime) -> None:
    ran_ms, stored_ms = ((end - entry.metered_at) // _MILLISECOND for end in (ran_until, at))
    if entry.status == "running" and ran_ms > 0:
        payer = account(tx, entry.session_id)
        record_sandbox_runtime(tx, payer, sandbox_class=SANDBOX_CLASS, duration_ms=ran_ms, ended_at=ran_until)
    if entry.stored_bytes and stored_ms > 0:
        payer = account(tx, entry.session_id)
        record_storage(tx, payer, subject="archive", size=entry.stored_bytes, duration_ms=stored_ms)


def _entries(tx: Tx, where: sa.ColumnElement[bool]) -> list[Entry]:
    return [Entry(**row._asdict()) for row in tx.execute(sandboxes.select().where(where))]


def _is(key: Key) -> sa.ColumnElement[bool]:
    return sa.and_(sandboxes.c.session_id == key[0], sandboxes.c.name == key[1])
