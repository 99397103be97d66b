"""A cluster's workers, and which of them has which session. A single server leaves these empty."""

import sqlalchemy as sa

from roost.db.schema import metadata

# The workers that are alive. Times here are the database's own, so that no node's clock matters.
nodes = sa.Table(
    "nodes",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("alive_at", sa.DateTime(timezone=True), nullable=False),
)

# A session with something to do has exactly one job that may do it: the one that carries its ticket.
tickets = sa.Table(
    "tickets",
    metadata,
    sa.Column("session_id", sa.Uuid, sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("workspace_id", sa.Uuid, nullable=False, index=True),
    sa.Column("ticket", sa.Uuid, nullable=False),
    sa.Column("node_id", sa.Uuid),  # null while any worker may take the job
    sa.Column("taken", sa.Boolean, nullable=False),
)

# The worker that has processes of a session, such as its sandboxes. The session's runs go to it.
leases = sa.Table(
    "leases",
    metadata,
    sa.Column("session_id", sa.Uuid, sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("node_id", sa.Uuid, sa.ForeignKey("nodes.id", ondelete="CASCADE"), nullable=False, index=True),
)

# A request on its way to the worker that has a session's lease, and then that worker's answer.
rpc_calls = sa.Table(
    "errands",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    sa.Column("sent_at", sa.DateTime(timezone=True), nullable=False),
    sa.Column("request", sa.LargeBinary, nullable=False),
    sa.Column("taken", sa.Boolean, nullable=False),
    sa.Column("answer", sa.LargeBinary),
)
