"""What the filters of the session list read."""

import unicodedata

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("sessions", sa.Column("folded_name", sa.Text(), nullable=False, server_default=""))
    _fold_names()
    op.drop_index("ix_sessions_workspace_id_id", "sessions")
    op.drop_index("ix_sessions_agent_id_id", "sessions")
    _index("workspace_id", "id", "folded_name")
    for owner in ("agent_id", "created_by_user_id", "created_by_key_id"):
        _index(owner, "workspace_id", "id", "folded_name")
    _index("workspace_id", "waiting_for", "id", where=sa.text("waiting_for IS NOT NULL"))


def _index(*columns: str, where: sa.TextClause | None = None) -> None:
    name = "_".join(("ix_sessions", *columns))
    op.create_index(name, "sessions", columns, sqlite_where=where, postgresql_where=where)


def _fold_names() -> None:
    connection = op.get_bind()
    named = connection.execute(sa.text("SELECT id, display_name FROM sessions WHERE display_name <> ''"))
    folded = [
        {"id": id_, "name": unicodedata.normalize("NFKC", name).casefold()[:600]} for id_, name in named
    ]
    if folded:
        connection.execute(sa.text("UPDATE sessions SET folded_name = :name WHERE id = :id"), folded)
