"""Adding up the usage of one run."""

from uuid import UUID

import sqlalchemy as sa

from roost.protocol.messages import TOKEN_COUNTS, TokenUsage
from roost.protocol.runs import RunUsage
from roost.store.database import Tx
from roost.store.run_reads import require_run
from roost.store.usage_tables import ALL_TOKENS, usage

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
