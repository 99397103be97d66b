"""The audit log. It has no foreign keys, because it outlives what it names."""

from uuid import UUID

import sqlalchemy as sa

from roost.store.schema import Time, metadata


class PackedUuid(sa.TypeDecorator[UUID]):
    """16 bytes. SQLite would keep 32 characters, and every turn adds a row that is mostly ids."""

    impl = sa.LargeBinary
    cache_ok = True

    def process_bind_param(self, value: UUID | None, dialect: sa.Dialect) -> bytes | None:
        return None if value is None else value.bytes

    def process_result_value(self, value: bytes | None, dialect: sa.Dialect) -> UUID | None:
        return None if value is None else UUID(bytes=value)


_Id = sa.Uuid().with_variant(PackedUuid(), "sqlite")

# A query uses a partial index only if it repeats the index's condition.
NOT_A_MESSAGE = sa.text("action <> 'message_sent'")
DENIED = sa.text("result = 'denied'")


def _index(column: str, where: sa.TextClause) -> sa.Index:
    return sa.Index(None, column, "id", sqlite_where=where, postgresql_where=where)


audit_log = sa.Table(
    "audit_log",
    metadata,
    sa.Column("id", _Id, primary_key=True),
    sa.Column("occurred_at", Time, nullable=False),  # the time in `id`, which is how it is searched
    sa.Column("category", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("result", sa.Text, nullable=False),
    sa.Column("missing_permission", sa.Text),
    sa.Column("details", sa.JSON, nullable=False),
    sa.Column("actor_type", sa.Text, nullable=False),
    sa.Column("actor_id", _Id),
    sa.Column("actor_scope", _Id),  # a user's login, or a session token's session
    sa.Column("issuer_type", sa.Text),
    sa.Column("issuer_id", _Id),
    sa.Column("subject_kind", sa.Text),
    sa.Column("subject", sa.Text),
    sa.Column("workspace_id", _Id),
    sa.Column("run_id", _Id),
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
