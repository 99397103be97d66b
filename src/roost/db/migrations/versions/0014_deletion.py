"""Deleting in slices, an index of messages that forgets, and receipts that go with what they repeat."""

import json
from collections.abc import Iterator
from uuid import UUID

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

_LONGEST_TERMS = 32 * 1024
_BATCH = 500
_OWNERS = {
    "agent_id": "agents",
    "agent_version_id": "agent_versions",
    "api_key_id": "api_keys",
    "credential_id": "credentials",
    "delivery_id": "deliveries",
    "invitation_id": "invitations",
    "model_provider_id": "model_providers",
    "oauth_client_id": "oauth_clients",
    "package_id": "packages",
    "package_version_id": "package_versions",
    "vault_id": "vaults",
    "webhook_id": "webhooks",
    "workspace_id": "workspaces",
}
_OLD_INDEX = {
    "postgresql": ["DROP INDEX ix_indexed_messages_terms"],
    "sqlite": ["DROP TRIGGER indexed_added", "DROP TRIGGER indexed_removed", "DROP TABLE message_terms"],
}
_EACH_TERM = {
    "postgresql": "unnest(string_to_array(terms, ' ')) AS term (value)",
    "sqlite": """json_each('["' || replace(terms, ' ', '","') || '"]') AS term""",
}


def upgrade() -> None:
    op.create_table(
        "deletions",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("due_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_deletions"),
    )
    op.create_index("ix_deletions_due_at", "deletions", ["due_at"])
    with op.batch_alter_table("events") as events:
        events.drop_constraint("fk_events_session_id", type_="foreignkey")
    _search(op.get_bind().dialect.name)
    _receipts()


def _search(dialect: str) -> None:
    for statement in _OLD_INDEX[dialect]:
        op.execute(statement)
    with op.batch_alter_table("unindexed_messages", table_kwargs={"sqlite_with_rowid": False}) as unindexed:
        unindexed.drop_constraint("fk_unindexed_messages_session_id", type_="foreignkey")
    # Long messages are indexed again, in parts.
    long = f"FROM indexed_messages WHERE length(terms) > {_LONGEST_TERMS}"
    op.execute(f"INSERT INTO unindexed_messages SELECT session_id, seq {long}")
    op.execute(f"DELETE {long}")
    with op.batch_alter_table("indexed_messages") as indexed:
        indexed.drop_constraint("fk_indexed_messages_session_id", type_="foreignkey")
        indexed.drop_constraint("pk_indexed_messages", type_="primary")
        indexed.alter_column("id", type_=sa.BigInteger())
        indexed.add_column(sa.Column("part", sa.Integer(), nullable=False, server_default="0"))
        indexed.create_primary_key("pk_indexed_messages", ["id", "part"])
    op.create_table(
        "postings",
        sa.Column("block", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("term", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), nullable=False),
        sa.Column("id_group", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("bits", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("block", "term", "id_group", name="pk_postings"),
        sqlite_with_rowid=False,
    )
    op.execute(
        "INSERT INTO postings (block, term, id_group, bits) "
        "SELECT message.id / 63 / 16, term.value, message.id / 63, "
        "sum(CAST(1 AS BIGINT) << CAST(message.id - message.id / 63 * 63 AS INTEGER)) "
        f"FROM indexed_messages AS message, {_EACH_TERM[dialect]} GROUP BY 1, 2, 3"
    )


def _receipts() -> None:
    with op.batch_alter_table("receipts") as table:
        for name, owner in _OWNERS.items():
            table.add_column(sa.Column(name, sa.Uuid(), nullable=True))
            table.create_foreign_key(f"fk_receipts_{name}", owner, [name], ["id"], ondelete="CASCADE")
    for name in _OWNERS:
        is_set = sa.text(f"{name} IS NOT NULL")
        op.create_index(
            f"ix_receipts_{name}", "receipts", [name], sqlite_where=is_set, postgresql_where=is_set
        )

    owners = {"session_id": "sessions", **_OWNERS}
    key = sa.column("key_hash", sa.LargeBinary)
    receipts = sa.table("receipts", key, sa.column("body"), *(sa.column(name, sa.Uuid) for name in owners))
    this, made = key == sa.bindparam("key"), sa.bindparam("made", type_=sa.Uuid)
    tables = {name: sa.table(owner, sa.column("id", sa.Uuid)) for name, owner in owners.items()}
    link = receipts.update().where(this)
    link = link.values(
        {name: t.select().where(t.c.id == made).scalar_subquery() for name, t in tables.items()}
    )
    drop_if_deleted = receipts.delete().where(this, *(receipts.c[name].is_(None) for name in owners))
    for batch in _made(receipts):
        op.get_bind().execute(link, batch)
        op.get_bind().execute(drop_if_deleted, batch)


def _made(receipts: sa.TableClause) -> Iterator[list[dict[str, object]]]:
    """The keys of the receipts that have no session, each with the id of what its request made."""
    key, after = receipts.c.key_hash, b""
    some = sa.select(key, receipts.c.body).where(receipts.c.session_id.is_(None)).order_by(key).limit(_BATCH)
    while rows := op.get_bind().execute(some.where(key > after)).all():
        after = rows[-1].key_hash
        ids = ((row.key_hash, json.loads(row.body or b"{}").get("id")) for row in rows)
        if batch := [{"key": each, "made": UUID(made)} for each, made in ids if made]:
            yield batch
