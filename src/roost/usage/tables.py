"""What was used, and the rates that price it."""

import sqlalchemy as sa

from roost.db.schema import Time, metadata

_OUTSIDE_RUNS = sa.text("run_id IS NULL")

# No foreign keys: usage outlives its session, agent and workspace.
usage = sa.Table(
    "usage",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    sa.Column("workspace_id", sa.Uuid, nullable=False),
    sa.Column("agent_id", sa.Uuid, nullable=False),
    sa.Column("agent_name", sa.Text),
    sa.Column("session_id", sa.Uuid, nullable=False),
    sa.Column("run_id", sa.Text, index=True),
    sa.Column("metadata", sa.JSON, nullable=False),
    sa.Column("occurred_at", Time, nullable=False),
    sa.Column("recorded_at", Time, nullable=False),
    sa.Column("accounted_at", Time, nullable=False, index=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("cost", sa.BigInteger),  # null if nothing priced it
    sa.Column("details", sa.JSON, nullable=False),  # what no report groups by or adds up
    sa.Column("model_provider_id", sa.Uuid),
    sa.Column("model", sa.Text),
    sa.Column("format", sa.Text),
    sa.Column("input_tokens", sa.BigInteger),
    sa.Column("cache_read_tokens", sa.BigInteger),
    sa.Column("cache_write_tokens", sa.BigInteger),
    sa.Column("output_tokens", sa.BigInteger),
    sa.Column("reasoning_tokens", sa.BigInteger),
    sa.Column("quantity", sa.BigInteger),  # milliseconds, bytes or whole byte-hours, by kind
    # What is left over of a byte-hour. A sum of byte-milliseconds alone would overflow.
    sa.Column("byte_ms", sa.BigInteger),
    sa.Column("estimated", sa.Boolean),  # true, or null
    # Partial, since a run's rows are found by their run, and a turn should not write one more index.
    sa.Index(None, "session_id", sqlite_where=_OUTSIDE_RUNS, postgresql_where=_OUTSIDE_RUNS),
    sa.Index(None, "workspace_id", "accounted_at"),
    sa.Index(None, "workspace_id", "id"),
)
ALL_TOKENS = (
    usage.c.input_tokens + usage.c.cache_read_tokens + usage.c.cache_write_tokens + usage.c.output_tokens
)

reported_costs = sa.Table(
    "reported_costs",
    metadata,
    sa.Column(
        "model_provider_id",
        sa.Uuid,
        sa.ForeignKey("model_providers.id", ondelete="CASCADE"),
        primary_key=True,
    ),
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("tokens", sa.BigInteger, nullable=False),
    sa.Column("cost", sa.BigInteger, nullable=False),
)

rates = sa.Table(
    "rates",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    sa.Column("key", sa.Text, nullable=False, unique=True),  # what it applies to
    sa.Column("terms", sa.JSON, nullable=False),
    sa.Column("updated_at", Time, nullable=False),
)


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
