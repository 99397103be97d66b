"""The sandboxes that were ever started. Their files are in the data directory."""

import sqlalchemy as sa

from roost.db.schema import Time, metadata

sandboxes = sa.Table(
    "sandboxes",
    metadata,
    sa.Column("session_id", sa.Uuid, sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("status", sa.Text, nullable=False, index=True),
    sa.Column("last_used_at", Time),
    sa.Column("problem", sa.Text),
    sa.Column("notice", sa.Text),  # a note for the model, not yet delivered
    # Changes to its files since its archive: "unsaved", or "lost" with a cluster's worker.
    sa.Column("changes", sa.Text, index=True),
    sa.Column("archive_key", sa.Text),
    sa.Column("archive_bytes", sa.BigInteger),
    sa.Column("archive_refused_bytes", sa.BigInteger),
    sa.Column("archived_at", Time),
    sa.Column("alive_at", Time),  # when it was last seen running, which is where a crash ends its runtime
    sa.Column("metered_at", Time, nullable=False),  # runtime and storage are recorded up to here
    sa.Column("meter_at", Time, index=True),  # null while it costs nothing
)
