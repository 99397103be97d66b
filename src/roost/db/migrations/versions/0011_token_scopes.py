"""Each agent's default token scopes, and narrower scopes for the tokens that are already out."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

_DEFAULT = ["read", "read_messages", "chat", "app_tools", "read_files", "write_files", "rename"]
_READING = ("read", "read_messages", "read_files")

_tokens = sa.table(
    "session_tokens",
    *(sa.column(name, sa.Uuid) for name in ("id", "session_id", "issuer_id")),
    sa.column("scopes", sa.JSON),
)
_keys = sa.table("api_keys", sa.column("id", sa.Uuid), sa.column("permissions", sa.JSON))
_sessions = sa.table("sessions", sa.column("id", sa.Uuid), sa.column("created_by_key_id", sa.Uuid))


def upgrade() -> None:
    op.add_column("agents", sa.Column("default_token_scopes", sa.JSON(none_as_null=True), nullable=True))
    # Null stood for every scope.
    op.get_bind().execute(_tokens.update().where(_tokens.c.scopes.is_(None)).values(scopes=_DEFAULT))
    _narrow_to_issuers()


def _narrow_to_issuers() -> None:
    """A key that may not read could mint a token that reads a session which someone else created."""
    connection = op.get_bind()
    for key_id, permissions in connection.execute(sa.select(_keys)).all():
        if "session.read" in permissions:
            continue
        minted = (
            sa.select(_tokens.c.id, _tokens.c.scopes)
            .join(_sessions, _sessions.c.id == _tokens.c.session_id)
            .where(_tokens.c.issuer_id == key_id, _sessions.c.created_by_key_id.is_distinct_from(key_id))
        )
        for token_id, scopes in connection.execute(minted).all():
            left = [scope for scope in scopes if scope not in _READING]
            change = _tokens.update().values(scopes=left) if left else _tokens.delete()
            connection.execute(change.where(_tokens.c.id == token_id))
