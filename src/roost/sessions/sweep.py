"""Picks up what no request will: runs left by a crash, deadlines, and what was deleted."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from uuid import UUID

import sqlalchemy as sa

from roost.engine import deadlines
from roost.protocol.base import now
from roost.protocol.events import ApprovalResolved, InputResolved
from roost.runtime.dispatch import Dispatcher
from roost.sessions import purging
from roost.sessions.apps import Apps, overdue
from roost.sessions.deleting import Deleting, hidden_among
from roost.store import log_reads, slices
from roost.store.blobs import Blobs
from roost.store.database import Database, Tx
from roost.store.log import Log, NoSession
from roost.store.scrub import Scrubber
from roost.store.session_tables import purges, sessions
from roost.tools.broker import Broker
from roost.tools.sandbox.service import Sandboxes
from roost.workspace import audit
from roost.workspace.volumes import Volumes

PURGED_AT_ONCE = 500
IDS_PER_QUERY = 5000
_DELETED = sa.select(purges.c.session_id).limit(PURGED_AT_ONCE)


@dataclass(frozen=True, slots=True)
class Sweep:
    database: Database
    log: Log
    dispatch: Dispatcher
    broker: Broker
    blobs: Blobs
    volumes: Volumes
    sandboxes: Sandboxes
    apps: Apps
    deleting: Deleting
    scrubber: Scrubber

    async def resume_runs(self) -> None:
        await self.dispatch.resume(self.database)

    async def expire_waits(self) -> None:
        at = now()
        for session_id in await self.database.read(partial(log_reads.overdue, at=at)):
            with suppress(NoSession):
                await self.log.write(session_id, partial(self._expire, session_id=session_id, at=at))

    def _expire(self, tx: Tx, session_id: UUID, at: datetime) -> None:
        rows = self.log.append(tx, session_id, partial(deadlines.expire, now=at)).rows
        workspace_id = tx.scalar(sa.select(sessions.c.workspace_id).where(sessions.c.id == session_id))
        for row in rows:
            if isinstance(row, ApprovalResolved | InputResolved):
                action = "approval_expired" if isinstance(row, ApprovalResolved) else "input_expired"
                record = partial(audit.record, tx, audit.System(), action, ("session", session_id))
                record(workspace_id, run_id=UUID(row.run_id), suspension_id=row.call_id)

    async def lapse_apps(self) -> None:
        for session_id, app_id in await self.database.read(overdue):
            with suppress(NoSession):
                await self.log.write(
                    session_id, partial(self.apps.lapse, session_id=session_id, app_id=app_id)
                )

    async def purge_rows(self) -> None:
        """Goes on until nothing that was deleted has rows."""
        clock, close_at = asyncio.get_running_loop().time, 0.0
        while await self.database.read(purging.DUE):
            if clock() >= close_at:
                await self._close_hidden_streams()
                close_at = clock() + 1
            with self.database.using_reserve():
                await slices.write(self.database, self.deleting.purge_some)
            self.scrubber.note_deletion()

    async def _close_hidden_streams(self) -> None:
        """The purge of an agent with many sessions would reach some of them late."""
        for ids in slices.split(self.deleting.live.sessions(), lambda _: 1, IDS_PER_QUERY):
            for session_id in await self.database.read(partial(hidden_among, session_ids=ids)):
                self.deleting.live.close(session_id)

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
            await self.broker.forget(session_id)
            if await self.sandboxes.purge(session_id):  # before the blobs, since it may be writing one
                await self.blobs.purge(session_id)
                await self.volumes.purge(session_id)
                purged.append(session_id)
        if purged:
            await self.database.write(
                lambda tx: tx.execute(purges.delete().where(purges.c.session_id.in_(purged)))
            )
        return len(purged)
