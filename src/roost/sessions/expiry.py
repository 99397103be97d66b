"""Ends the waits whose deadlines have passed."""

from contextlib import suppress
from datetime import datetime
from functools import partial
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Database, Tx
from roost.engine.waits import deadlines
from roost.identity import audit
from roost.log import reads
from roost.log.log import Log, NoSession
from roost.log.tables import sessions
from roost.protocol.base import now
from roost.protocol.events import ApprovalResolved, InputResolved


async def expire_waits(database: Database, log: Log) -> None:
    at = now()
    for session_id in await database.read(partial(reads.overdue, at=at)):
        with suppress(NoSession):
            await log.write(session_id, partial(_expire, log, session_id, at))


def _expire(log: Log, session_id: UUID, at: datetime, tx: Tx) -> None:
    rows = log.append(tx, session_id, partial(deadlines.expire, now=at)).rows
    workspace_id = tx.scalar(sa.select(sessions.c.workspace_id).where(sessions.c.id == session_id))
    for row in rows:
        if isinstance(row, ApprovalResolved | InputResolved):
            action = "approval_expired" if isinstance(row, ApprovalResolved) else "input_expired"
            record = partial(audit.record, tx, audit.System(), action, ("session", session_id))
            record(workspace_id, run_id=UUID(row.run_id), suspension_id=row.call_id)
