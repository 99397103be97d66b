"""Budgets. What was spent is counted here as well as in `usage`, so that checking one reads one row."""

import sqlalchemy as sa

from roost.store.schema import metadata

MEASURES = ("tokens", "cost", "model_calls")

budgets = sa.Table(
    "budgets",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),  # its session's or its workspace's
    sa.Column("session_id", sa.Uuid, sa.ForeignKey("sessions.id", ondelete="CASCADE"), index=True),
    sa.Column("workspace_id", sa.Uuid, sa.ForeignKey("workspaces.id", ondelete="CASCADE"), index=True),
    sa.Column("month", sa.Integer, nullable=False),  # as 202703: the last in which the counts hold
    *(sa.Column(f"most_{measure}", sa.BigInteger) for measure in MEASURES),
    *(sa.Column(measure, sa.BigInteger, nullable=False) for measure in MEASURES),
)
