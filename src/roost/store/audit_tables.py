"""The audit log. It has no foreign keys, because it outlives what it names."""

import sqlalchemy as sa

from roost.store.schema import Time, metadata

audit_log = sa.Table(
    "audit_log",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    sa.Column("occurred_at", Time, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("result", sa.Text, nullable=False),
    sa.Column("details", sa.JSON, nullable=False),
    sa.Column("actor_type", sa.Text, nullable=False),
    sa.Column("actor_id", sa.Uuid),
    sa.Column("actor_scope", sa.Uuid),  # a user's login, or a session token's session
    sa.Column("issuer_type", sa.Text),
    sa.Column("issuer_id", sa.Uuid),
    sa.Column("subject_kind", sa.Text),
    sa.Column("subject", sa.Text),
    sa.Column("workspace_id", sa.Uuid),
    sa.Column("run_id", sa.Uuid),
    sa.Column("request_id", sa.Text),
    sa.Column("ip", sa.Text),
    sa.Column("user_agent", sa.Text),
)
