"""Usage can be an estimate, providers' own costs are kept, and a cost budget counts every kind of usage."""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("usage", sa.Column("estimated", sa.Boolean(), nullable=True))
    outside_runs = sa.text("run_id IS NULL")
    op.create_index(
        "ix_usage_session_id",
        "usage",
        ["session_id"],
        sqlite_where=outside_runs,
        postgresql_where=outside_runs,
    )
    op.create_table(
        "reported_costs",
        sa.Column("model_provider_id", sa.Uuid(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("tokens", sa.BigInteger(), nullable=False),
        sa.Column("cost", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model_provider_id"],
            ["model_providers.id"],
            name=op.f("fk_reported_costs_model_provider_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("model_provider_id", "model", name=op.f("pk_reported_costs")),
    )
    _count_other_costs()


def _count_other_costs() -> None:
    """Until now, budgets counted the cost of model calls alone."""
    usage = sa.table("usage", *map(sa.column, ("kind", "cost", "session_id", "workspace_id", "accounted_at")))
    budgets = sa.table("budgets", *map(sa.column, ("id", "month", "cost", "tokens", "model_calls")))
    start = datetime.now(UTC).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    month, since_ms = start.year * 100 + start.month, int(start.timestamp()) * 1000
    # A workspace's budget that has counted nothing yet in this month.
    op.execute(
        budgets.update().where(budgets.c.month < month).values(month=month, cost=0, tokens=0, model_calls=0)
    )
    this_month = usage.c.accounted_at >= sa.literal(since_ms, sa.BigInteger)
    for owner, span in ((usage.c.session_id, sa.true()), (usage.c.workspace_id, this_month)):
        sums = (
            sa.select(owner.label("id"), sa.func.sum(usage.c.cost).label("cost"))
            .where(usage.c.kind != "llm_tokens", usage.c.cost > 0, span)
            .group_by(owner)
            .subquery()
        )
        op.execute(
            budgets.update().where(budgets.c.id == sums.c.id).values(cost=budgets.c.cost + sums.c.cost)
        )
