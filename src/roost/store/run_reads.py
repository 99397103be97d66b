"""Reading about one run."""

from uuid import UUID

import sqlalchemy as sa

from roost.protocol.errors import NotFound
from roost.store.database import Tx
from roost.store.session_tables import events, sessions
from roost.store.usage_tables import usage
from roost.store.workspace_tables import agents
from roost.telemetry.facts import RunTotals

_AGENT = (
    sa.select(sessions.c.workspace_id, sessions.c.agent_id, agents.c.name)
    .join(agents, agents.c.id == sessions.c.agent_id)
    .where(sessions.c.id == sa.bindparam("session"))
)
_TOKENS = sa.select(
    sa.func.sum(usage.c.input_tokens + usage.c.cache_read_tokens + usage.c.cache_write_tokens),
    sa.func.sum(usage.c.output_tokens),
).where(usage.c.run_id == sa.bindparam("run"))


def require_run(tx: Tx, session_id: UUID, run_id: UUID) -> None:
    """Runs have no table, so this reads the start of each. Keep it off the path of a turn."""
    starts = sa.select(events.c.body).filter_by(session_id=session_id, type="run_queued")
    field = f'"run_id":"{run_id}"'.encode()
    if not any(field in body for body in tx.execute(starts).scalars().all()):
        raise NotFound("This session has no such run.")


def totals(tx: Tx, session_id: UUID, run_id: str) -> RunTotals:
    agent = tx.execute(_AGENT, {"session": session_id}).first()
    read, written = tx.execute(_TOKENS, {"run": run_id}).one()
    return RunTotals(int(read or 0), int(written or 0), *(agent or ()))
