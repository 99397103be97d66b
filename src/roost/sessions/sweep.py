"""Picks up what no request will: runs left by a crash, deadlines, and deleted sessions' files."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from uuid import UUID

import sqlalchemy as sa

from roost.engine import changes
from roost.protocol.base import now
from roost.runtime.dispatch import Dispatch
from roost.store import log_reads
from roost.store.blobs import Blobs
from roost.store.database import Database, Tx
from roost.store.log import Log, NoSession
from roost.store.session_tables import purges
from roost.tools.broker import Broker


@dataclass(frozen=True, slots=True)
class Sweep:
    database: Database
    log: Log
    dispatch: Dispatch
    broker: Broker
    blobs: Blobs

    async def resume_runs(self) -> None:
        for session_id in await self.database.read(log_reads.runnable):
            self.dispatch.ensure(session_id)

    async def expire_waits(self) -> None:
        at = now()
        expire = partial(changes.expire, now=at)
        for session_id in await self.database.read(partial(log_reads.overdue, at=at)):
            await self.log.warm(session_id)
            with suppress(NoSession):
                await self.database.write(partial(self.log.append, session_id=session_id, change=expire))

    async def purge_files(self) -> None:
        deleted = await self.database.read(_deleted)
        for session_id in deleted:
            await self.broker.forget(session_id)
            await self.blobs.purge(session_id)
        if deleted:
            await self.database.write(
                lambda tx: tx.execute(purges.delete().where(purges.c.session_id.in_(deleted)))
            )


def _deleted(tx: Tx) -> list[UUID]:
    return list(tx.execute(sa.select(purges.c.session_id).limit(500)).scalars())
