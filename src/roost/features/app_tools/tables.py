"""When each app that must ping will lapse. A ping is not logged, so this cannot come from the log."""

import sqlalchemy as sa

from roost.db.schema import Time, metadata

app_leases = sa.Table(
    "app_leases",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    sa.Column(
        "session_id", sa.Uuid, sa.ForeignKey("sessions.id", ondelete="CASCADE"), nullable=False, index=True
    ),
    sa.Column("expires_at", Time, nullable=False, index=True),
)
