"""Files that a message carries, and uploads that wait for one. Their bytes are blobs."""

import sqlalchemy as sa

from roost.db.schema import Time, metadata

attachments = sa.Table(
    "attachments",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    # Part of the key, since a fork's copy keeps the id by which its log and its model know the file.
    sa.Column(
        "session_id", sa.Uuid, sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True, index=True
    ),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("media_type", sa.Text, nullable=False),
    sa.Column("bytes", sa.BigInteger, nullable=False),
    sa.Column("author", sa.Text, nullable=False),  # "user" or "agent"
    sa.Column("expires_at", Time, index=True),  # null once a message carries it
    sa.Column("metered_until", Time, nullable=False, index=True),
)
