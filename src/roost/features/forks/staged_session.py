"""The log and the files of a fork or a replay, which are written before the session has a row."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar
from uuid import UUID

from roost.db import slices
from roost.db.database import Database, Tx
from roost.db.faults import StorageFault
from roost.log import deletions
from roost.protocol.base import new_id
from roost.runtime.timers import end, once

T = TypeVar("T")
LARGE_LOG_BYTES = 4 * 1024 * 1024
RENEW_SECS = deletions.COPY_LEASE.total_seconds() / 3


@dataclass(slots=True)
class StagedSession:
    """A session that no route can reach yet. After a crash its lease runs out, and it is purged."""

    _database: Database
    session_id: UUID = field(default_factory=new_id)
    is_kept: bool = False

    async def write(self, work: Callable[[Tx], T]) -> T:
        """Writes one slice, and renews the lease."""

        def renewing(tx: Tx) -> T:
            deletions.renew_copy(tx, self.session_id)
            return work(tx)

        return await slices.write(self._database, renewing)

    def keep(self, tx: Tx) -> None:
        """Call before the session's row is inserted, in the same write."""
        deletions.keep_copy(tx, self.session_id)
        tx.after_commit(lambda: setattr(self, "is_kept", True))

    async def renew_until_cancelled(self) -> None:
        while True:
            await asyncio.sleep(RENEW_SECS)
            await once(
                lambda: self._database.write(partial(deletions.renew_copy, session_id=self.session_id))
            )


class SessionStaging:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._one_large = asyncio.Lock()

    @asynccontextmanager
    async def slot(self, log_bytes: int) -> AsyncIterator[None]:
        """Lets only one large log be copied at a time, since each is folded in memory meanwhile."""
        async with self._one_large if log_bytes > LARGE_LOG_BYTES else asyncio.Lock():
            yield

    @asynccontextmanager
    async def staged(self) -> AsyncIterator[StagedSession]:
        """All that is written under its id is purged, unless it is kept within the block."""
        staged = StagedSession(self._database)
        await self._database.write(
            lambda tx: deletions.mark(tx, "copy", [staged.session_id], deletions.COPY_LEASE)
        )
        renewing = asyncio.create_task(staged.renew_until_cancelled())
        try:
            yield staged
        finally:
            await end(renewing)
            if not staged.is_kept:
                with suppress(StorageFault):  # then its lease runs out
                    await self._database.write(partial(deletions.discard_copy, session_id=staged.session_id))
