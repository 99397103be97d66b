"""Finishes deletions: purges their rows and files, and then scrubs the database's own files."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from uuid import UUID

import sqlalchemy as sa

from roost.db import slices
from roost.db.database import Database, Tx
from roost.db.scrub import Scrubber
from roost.identity.audit import first_id_at
from roost.identity.tables import audit_log
from roost.log.tables import purges
from roost.protocol.base import now
from roost.runtime.live import Live
from roost.runtime.timers import once
from roost.sessions.deletion import purging
from roost.sessions.deletion.deleting import hidden_among
from roost.storage.blobs import Blobs
from roost.tools.broker import Broker

PURGED_AT_ONCE = 500
IDS_PER_QUERY = 5000
SCRUB_SECS = 5
COMMIT_MARGIN = timedelta(seconds=2)  # an audit entry has its time before it is committed
_DELETED = sa.select(purges.c.session_id).limit(PURGED_AT_ONCE)


@dataclass(slots=True)
class Cleanup:
    database: Database
    purge: purging.Purge
    live: Live
    broker: Broker
    blobs: Blobs
    scrubber: Scrubber
    file_deleters: Sequence[Callable[[UUID], Awaitable[bool]]]
    _checked_at: datetime = field(default_factory=now)

    async def purge_rows(self) -> None:
        """Goes on until nothing that was deleted has rows."""
        clock, close_at = asyncio.get_running_loop().time, 0.0
        while await self.database.read(purging.DUE):
            if clock() >= close_at:
                await self._close_hidden_streams()
                close_at = clock() + 1
            with self.database.using_reserve():
                await slices.write(self.database, self.purge.purge_some)
            self.scrubber.note_deletion()

    async def _close_hidden_streams(self) -> None:
        """The purge of an agent with many sessions would reach some of them late."""
        for ids in slices.split(self.live.sessions(), lambda _: 1, IDS_PER_QUERY):
            for session_id in await self.database.read(partial(hidden_among, session_ids=ids)):
                self.live.close(session_id)

    async def purge_files(self) -> None:
        while await self._purge_some_files() == PURGED_AT_ONCE:
            pass
        await self.blobs.remove_discarded(self.database)

    async def _purge_some_files(self) -> int:
        if not (deleted := await self.database.read(lambda tx: tx.execute(_DELETED).all())):
            return 0
        with self.database.using_reserve():
            return await self._purge_files_of([row.session_id for row in deleted])

    async def _purge_files_of(self, session_ids: list[UUID]) -> int:
        purged = []
        for session_id in session_ids:
            if await self._delete_other_files(session_id):  # first, since a feature may be writing a blob
                await self.blobs.purge(session_id)
                purged.append(session_id)
        if purged:
            await self.database.write(
                lambda tx: tx.execute(purges.delete().where(purges.c.session_id.in_(purged)))
            )
        return len(purged)

    async def _delete_other_files(self, session_id: UUID) -> bool:
        await self.broker.forget(session_id)
        for delete in self.file_deleters:
            if not await delete(session_id):
                return False
        return True

    async def scrub(self, *, is_last: bool = False) -> None:
        """Every deletion is audited, so the audit log tells whether there is anything to scrub."""
        if self.scrubber.is_sqlite:
            at = now()
            if await self.database.read(partial(_any_deleted, self._checked_at - COMMIT_MARGIN)):
                self.scrubber.note_deletion()
            self._checked_at = at
            await self.scrubber.scrub(is_last=is_last)

    async def finish(self) -> None:
        """Call once the jobs have ended. What fails here is done by the next server."""
        for step in (self.purge_rows, self.purge_files, partial(self.scrub, is_last=True)):
            await once(step)


def _any_deleted(since: datetime, tx: Tx) -> bool:
    deleting = audit_log.c.action.endswith("deleted") | audit_log.c.action.endswith("revoked")
    return bool(
        tx.scalar(sa.select(audit_log.c.id).where(audit_log.c.id >= first_id_at(since), deleting).limit(1))
    )
