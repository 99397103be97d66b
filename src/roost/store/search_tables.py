"""The index of messages. Its rows are plain, so any copy has them, and each database indexes their terms."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql

from roost.store.schema import metadata

FULL_TEXT = "message_terms"  # SQLite's own tables for the index all begin with this


def _session() -> sa.ForeignKey:
    return sa.ForeignKey("sessions.id", ondelete="CASCADE")


unindexed = sa.Table(
    "unindexed_messages",
    metadata,
    sa.Column("session_id", sa.Uuid, _session(), primary_key=True),
    sa.Column("seq", sa.BigInteger, primary_key=True, autoincrement=False),
    sqlite_with_rowid=False,
)

indexed = sa.Table(
    "indexed_messages",
    metadata,
    # Close together, which keeps SQLite's index small. Only INTEGER makes it the row's own id there.
    sa.Column(
        "id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True, autoincrement=False
    ),
    sa.Column("session_id", sa.Uuid, _session(), nullable=False, index=True),
    sa.Column("seq", sa.BigInteger, nullable=False),
    sa.Column("terms", sa.Text, nullable=False),  # with a space between them
)


def terms_of(rows: sa.FromClause) -> sa.ColumnElement[Sequence[str]]:
    """As PostgreSQL indexes them."""
    return sa.func.string_to_array(rows.c.terms, sa.literal_column("' '"), type_=postgresql.ARRAY(sa.Text))


_INDEXING = {
    "postgresql": [
        # Every search reads the whole list of pending entries, so it is kept short.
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


@sa.event.listens_for(indexed, "after_create")
def _index_terms(_table: sa.Table, connection: sa.Connection, **_: object) -> None:
    for statement in _INDEXING[connection.dialect.name]:
        connection.exec_driver_sql(statement)
