"""Usage can be found by its run."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("usage", sa.Column("run_id", sa.Text(), nullable=True))
    usage = sa.table("usage", sa.column("run_id", sa.Text), sa.column("details", sa.JSON))
    op.execute(usage.update().values(run_id=usage.c.details["run_id"].as_string()))
    op.create_index("ix_usage_run_id", "usage", ["run_id"])
