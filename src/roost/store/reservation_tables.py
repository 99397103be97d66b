"""The room in a session's quotas that is held for uploads that are still arriving, on any node."""

import sqlalchemy as sa

from roost.store.schema import Time, metadata

reservations = sa.Table(
    "reservations",
    metadata,
    sa.Column("session_id", sa.Uuid, sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("id", sa.Uuid, primary_key=True),
    sa.Column("quota", sa.Text, nullable=False),  # "volume" or "attachments"
    sa.Column("bytes", sa.BigInteger, nullable=False),
    sa.Column("expires_at", Time, nullable=False),  # renewed by its server, so that a crash frees the room
)
