"""Records the agent and providers that `roost serve` set up, so that it does not recreate deleted ones."""

import sqlalchemy as sa

from roost.db.schema import metadata

starters = sa.Table(
    "starters",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("record", sa.Text, nullable=False),
)
