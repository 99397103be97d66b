"""Finding a run in a session's log."""

from uuid import UUID

import sqlalchemy as sa

from roost.protocol.errors import NotFound
from roost.store.database import Tx
from roost.store.session_tables import events


def require_run(tx: Tx, session_id: UUID, run_id: UUID) -> None:
    """Runs have no table, so this reads the start of each. Keep it off the path of a turn."""
    starts = sa.select(events.c.body).filter_by(session_id=session_id, type="run_queued")
    field = f'"run_id":"{run_id}"'.encode()
    if not any(field in body for body in tx.execute(starts).scalars().all()):
        raise NotFound("This session has no such run.")
