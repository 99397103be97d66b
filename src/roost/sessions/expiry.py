"""Ends the waits whose deadlines have passed."""

from contextlib import suppress
from datetime import datetime
from functools import partial
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Database, Tx
from roost.engine.changes import run_id
from roost.engine.waits import deadlines
from roost.identity import audit
from roost.log import reads
from roost.log.append import Log
from roost.log.rows import NoSession
from roost.log.tables import sessions
from roost.protocol.base import now


async def expire_waits(database: Database, log: Log) -> None:
    at = now()
    for session_id in await database.read(partial(reads.overdue, at=at), brief=True):
        with suppress(NoSession):
            await log.write(session_id, partial(_expire, log, session_id, at))


def _expire(log: Log, session_id: UUID, at: datetime, tx: Tx) -> None:
    state = log.locked_state(tx, session_id)
    log.append(tx, session_id, partial(deadlines.expire, now=at))
    workspace_id = tx.scalar(sa.select(sessions.c.workspace_id).where(sessions.c.id == session_id))
    for call, wait in deadlines.overdue(state, at):
        if action := wait.expiry_audit_action:
            record = partial(audit.record, tx, audit.System(), action, ("session", session_id))
            record(workspace_id, run_id=UUID(run_id(state)), suspension_id=call.id)
