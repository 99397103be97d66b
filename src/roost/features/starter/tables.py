"""What `roost serve` has set up from its flags. It outlives those rows, so that deleted ones stay deleted."""

import sqlalchemy as sa

from roost.db.schema import metadata

starters = sa.Table(
    "starters",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("record", sa.Text, nullable=False),
)
