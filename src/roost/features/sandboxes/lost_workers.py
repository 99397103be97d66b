"""The sandboxes of dead workers: their rows say that they are on a worker, but they have no lease."""

from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.features.sandboxes import records
from roost.features.sandboxes.tables import sandboxes
from roost.runtime.cluster.tables import leases

NOTICE = "The sandbox was lost with the server that ran it."
PROBLEM = "Its worker was lost, and with it the changes to /workspace since its archive was saved."
PROBLEM_WITH_NO_ARCHIVE = "Its worker was lost, and with it /workspace, which had no archive yet."

_ON_A_WORKER = sandboxes.c.status.in_(records.LIVE) | (sandboxes.c.changes == "unsaved")
_LEASED = sa.exists().where(leases.c.session_id == sandboxes.c.session_id)


def unrecorded(tx: Tx) -> list[UUID]:
    found = sa.select(sandboxes.c.session_id).where(_ON_A_WORKER, ~_LEASED).distinct()
    return list(tx.execute(found.limit(records.BATCH)).scalars())


def record(tx: Tx, session_id: UUID) -> None:
    """Marks the session's sandboxes as failed or archived. Call only if it has no lease."""
    for entry in records.mark_abandoned(tx, NOTICE, (sandboxes.c.session_id == session_id) & _ON_A_WORKER):
        if entry.changes == "unsaved" or not entry.archive_key:
            problem = PROBLEM if entry.archive_key else PROBLEM_WITH_NO_ARCHIVE
            lost = {"changes": "lost", "notice": NOTICE, "archive_refused_bytes": None}
            records.change(tx, entry.key, status="failed", problem=problem, **lost)
        else:
            records.change(tx, entry.key, status="archived")


def known_to(node_id: UUID) -> sa.ColumnElement[bool]:
    """Selects the sandboxes that this worker may meter.

    Only a sandbox's own worker knows that it is still running.
    """
    return (sandboxes.c.status != "running") | _LEASED.where(leases.c.node_id == node_id)
