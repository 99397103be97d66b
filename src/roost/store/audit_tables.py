"""The audit log. It has no foreign keys, because it outlives what it names."""

import sqlalchemy as sa

from roost.store.schema import Time, metadata

# A query uses a partial index only if it repeats the index's condition.
NOT_A_MESSAGE = sa.text("action <> 'message_sent'")
DENIED = sa.text("result = 'denied'")


def _index(column: str, where: sa.TextClause) -> sa.Index:
    return sa.Index(None, column, "id", sqlite_where=where, postgresql_where=where)


audit_log = sa.Table(
    "audit_log",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    sa.Column("occurred_at", Time, nullable=False),  # the time in `id`, which is how it is searched
    sa.Column("category", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("result", sa.Text, nullable=False),
    sa.Column("missing_permission", sa.Text),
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
    sa.Index(None, "subject", "id"),
    sa.Index(None, "actor_id", "id"),
    sa.Index(None, "issuer_id", "id"),
    sa.Index(None, "workspace_id", "id"),
    # Messages are most of the log, so a filter that admits them fills its page without an index.
    _index("action", NOT_A_MESSAGE),
    _index("category", NOT_A_MESSAGE),
    _index("result", DENIED),
    sqlite_with_rowid=False,
)
