"""Adding up the usage of one run."""

from uuid import UUID

import sqlalchemy as sa

from roost.agents.tables import agents
from roost.db.database import Tx
from roost.log.reads import require_run
from roost.log.tables import sessions
from roost.protocol.messages import TOKEN_COUNTS, TokenUsage
from roost.protocol.runs import RunUsage
from roost.telemetry.measurements import RunTotals
from roost.usage.tables import ALL_TOKENS, usage

_TOTAL = sa.select(
    *(sa.func.sum(usage.c[name]) for name in TOKEN_COUNTS),
    sa.func.sum(ALL_TOKENS).filter(usage.c.cost.is_(None)),
    sa.func.sum(usage.c.cost),
    sa.func.count(usage.c.estimated),
).where(usage.c.run_id == sa.bindparam("run"), usage.c.session_id == sa.bindparam("session"))


def total(tx: Tx, session_id: UUID, run_id: UUID) -> RunUsage:
    *counts, unpriced, cost, estimates = tx.execute(_TOTAL, {"run": str(run_id), "session": session_id}).one()
    if counts[0] is None:
        require_run(tx, session_id, run_id)
    sums = {name: count or 0 for name, count in zip(TOKEN_COUNTS, counts, strict=True)}
    tokens = TokenUsage(**sums, estimated=True if estimates else None)
    return RunUsage(tokens=tokens, unpriced_tokens=unpriced or 0, cost=cost)


_AGENT = (
    sa.select(sessions.c.workspace_id, sessions.c.agent_id, agents.c.name)
    .join(agents, agents.c.id == sessions.c.agent_id)
    .where(sessions.c.id == sa.bindparam("session"))
)
_TOKENS = sa.select(
    sa.func.sum(usage.c.input_tokens + usage.c.cache_read_tokens + usage.c.cache_write_tokens),
    sa.func.sum(usage.c.output_tokens),
).where(usage.c.run_id == sa.bindparam("run"))


def totals_for_trace(tx: Tx, session_id: UUID, run_id: str) -> RunTotals:
    agent = tx.execute(_AGENT, {"session": session_id}).first()
    read, written = tx.execute(_TOKENS, {"run": run_id}).one()
    return RunTotals(int(read or 0), int(written or 0), *(agent or ()))
