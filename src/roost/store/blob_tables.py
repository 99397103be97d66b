"""Blobs that are to be removed."""

import sqlalchemy as sa

from roost.store.schema import Time, metadata

discards = sa.Table(
    "discards",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),  # of a blob, or of a folder of them
    sa.Column("due_at", Time, nullable=False, index=True),
)
