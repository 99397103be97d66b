"""Finishing deletions, so that no file holds what was deleted: soon after each, and as the server stops."""

from datetime import datetime, timedelta
from functools import partial

import sqlalchemy as sa

from roost.protocol.base import now
from roost.runtime.timers import once
from roost.sessions.sweep import Sweep
from roost.store.audit_tables import audit_log
from roost.store.database import Tx
from roost.workspace.audit import first_id_at

ERASE_SECS = 5
COMMIT_MARGIN = timedelta(seconds=2)  # an entry has its time before it is committed


class Erasing:
    def __init__(self, sweep: Sweep) -> None:
        self._sweep = sweep
        self._checked_at = now()

    async def scrub(self, *, is_last: bool = False) -> None:
        """Every deletion is audited, so the audit log tells whether there is anything to scrub."""
        scrubber, at = self._sweep.scrubber, now()
        if scrubber.is_sqlite:
            if await self._sweep.database.read(partial(_any_deleted, self._checked_at - COMMIT_MARGIN)):
                scrubber.note_deletion()
            self._checked_at = at
            await scrubber.scrub(is_last=is_last)

    async def finish(self) -> None:
        """Call once the timers have ended. What fails here is done by the next server."""
        for step in (self._sweep.purge_rows, self._sweep.purge_files, partial(self.scrub, is_last=True)):
            await once(step)


def _any_deleted(since: datetime, tx: Tx) -> bool:
    deleting = audit_log.c.action.endswith("deleted") | audit_log.c.action.endswith("revoked")
    return bool(
        tx.scalar(sa.select(audit_log.c.id).where(audit_log.c.id >= first_id_at(since), deleting).limit(1))
    )
