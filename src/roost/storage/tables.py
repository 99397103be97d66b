"""Blobs that are to be removed, quota that uploads have reserved, and the storage markers."""

import sqlalchemy as sa

from roost.db.schema import Time, metadata

discards = sa.Table(
    "discards",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),  # of a blob, or of a folder of them
    sa.Column("due_at", Time, nullable=False, index=True),
)

reservations = sa.Table(
    "reservations",
    metadata,
    sa.Column("session_id", sa.Uuid, sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("id", sa.Uuid, primary_key=True),
    sa.Column("quota", sa.Text, nullable=False),  # "volume" or "attachments"
    sa.Column("bytes", sa.BigInteger, nullable=False),
    sa.Column("expires_at", Time, nullable=False),  # renewed by its server, so that a crash frees the room
)

# The name of the marker file among the blobs, and of the one among the volumes. See `storage_identity`.
markers = sa.Table(
    "markers",
    metadata,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("marker", sa.Uuid, nullable=False),
)
