"""Forks, replays, budgets, and the index of messages, for which all earlier messages are queued."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_MEASURES = ("tokens", "cost", "model_calls")
_INDEXING = {
    "postgresql": [
        "CREATE INDEX ix_indexed_messages_terms ON indexed_messages USING gin (string_to_array(terms, ' ')) "
        "WITH (gin_pending_list_limit = 512)"
    ],
    "sqlite": [
        "CREATE VIRTUAL TABLE message_terms USING fts5("
        "terms, content='indexed_messages', content_rowid='id', tokenize='ascii', detail=none, columnsize=0)",
        "CREATE TRIGGER indexed_added AFTER INSERT ON indexed_messages BEGIN "
        "INSERT INTO message_terms (rowid, terms) VALUES (new.id, new.terms); END",
        "CREATE TRIGGER indexed_removed AFTER DELETE ON indexed_messages BEGIN "
        "INSERT INTO message_terms (message_terms, rowid, terms) VALUES ('delete', old.id, old.terms); END",
    ],
}


def _owner(table: str, column: str = "session_id", owner: str = "sessions") -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [f"{owner}.id"], name=f"fk_{table}_{column}", ondelete="CASCADE")


def upgrade() -> None:
    op.add_column("sessions", sa.Column("forked_from", sa.Uuid(), nullable=True))
    op.add_column("sessions", sa.Column("replay_of", sa.Uuid(), nullable=True))
    with op.batch_alter_table("attachments") as attachments:
        attachments.drop_constraint("pk_attachments", type_="primary")
        attachments.create_primary_key("pk_attachments", ["id", "session_id"])
    _budgets()
    _search()


def _budgets() -> None:
    op.create_table(
        "budgets",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("session_id", sa.Uuid(), nullable=True),
        sa.Column("workspace_id", sa.Uuid(), nullable=True),
        sa.Column("month", sa.Integer(), nullable=False),
        *(sa.Column(f"most_{measure}", sa.BigInteger(), nullable=True) for measure in _MEASURES),
        *(sa.Column(measure, sa.BigInteger(), nullable=False) for measure in _MEASURES),
        sa.PrimaryKeyConstraint("id", name="pk_budgets"),
        _owner("budgets"),
        _owner("budgets", "workspace_id", "workspaces"),
    )
    for column in ("session_id", "workspace_id"):
        op.create_index(f"ix_budgets_{column}", "budgets", [column])


def _search() -> None:
    op.create_table(
        "unindexed_messages",
        sa.Column("session_id", sa.Uuid(), nullable=False),
        sa.Column("seq", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("session_id", "seq", name="pk_unindexed_messages"),
        _owner("unindexed_messages"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "indexed_messages",
        sa.Column(
            "id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), autoincrement=False, nullable=False
        ),
        sa.Column("session_id", sa.Uuid(), nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("terms", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_indexed_messages"),
        _owner("indexed_messages"),
    )
    op.create_index("ix_indexed_messages_session_id", "indexed_messages", ["session_id"])
    for statement in _INDEXING[op.get_bind().dialect.name]:
        op.execute(statement)
    op.execute(
        "INSERT INTO unindexed_messages SELECT session_id, seq FROM events "
        "WHERE type IN ('message_user', 'message_assistant')"
    )
