"""What `roost serve` has set up from its flags. It outlives those rows, so that deleted ones stay deleted."""

import sqlalchemy as sa

from roost.db.database import Tx
from roost.db.schema import metadata

starters = sa.Table(
    "starters",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("record", sa.Text, nullable=False),
)
_ONLY = {"name": "starter"}


def lock_record(tx: Tx) -> str:
    """JSON. The row stays locked, so two servers cannot each make a starter."""
    tx.insert_if_absent(starters, {**_ONLY, "record": "{}"})
    record: str = tx.scalar(sa.select(starters.c.record).filter_by(**_ONLY).with_for_update())
    return record


def save_record(tx: Tx, record: str) -> None:
    tx.execute(starters.update().filter_by(**_ONLY).values(record=record))
