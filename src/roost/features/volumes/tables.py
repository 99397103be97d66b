"""What is known of the volumes that were written to."""

import sqlalchemy as sa

from roost.db.schema import Time, metadata

volumes = sa.Table(
    "volumes",
    metadata,
    sa.Column("session_id", sa.Uuid, sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("bytes", sa.BigInteger, nullable=False, default=0),  # as last measured
    sa.Column("entries", sa.BigInteger, nullable=False, server_default="0"),  # likewise
    sa.Column("measured_at", Time, nullable=False),  # storage is metered up to here
    # Since that measurement, with the cost of new entries. An upper bound, since deleting frees space.
    sa.Column("written", sa.BigInteger, nullable=False, default=0),
    sa.Column("revision", sa.BigInteger, nullable=False, default=0),  # rises with each change
    sa.Column("measured_revision", sa.BigInteger, nullable=False, default=0),
    # Each is null when there is nothing to do, so an empty volume costs the sweeps nothing.
    sa.Column("measure_at", Time, index=True),
    sa.Column("wipe_at", Time, index=True),
)
