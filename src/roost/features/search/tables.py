"""The index of messages.

Its tables are plain ones. FTS5 and GIN both keep a deleted message's words in their pages, and take in a
message of many words only in one long statement.
"""

import sqlalchemy as sa

from roost.db.schema import metadata

GROUP = 63  # ids, one for each bit of a positive 64-bit integer
BLOCK = 16  # groups

# Neither this nor `indexed` has a foreign key, for the same reason as `events`.
unindexed = sa.Table(
    "unindexed_messages",
    metadata,
    sa.Column("session_id", sa.Uuid, primary_key=True),
    sa.Column("seq", sa.BigInteger, primary_key=True, autoincrement=False),
    sqlite_with_rowid=False,
)

indexed = sa.Table(
    "indexed_messages",
    metadata,
    sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
    # A message of many terms has several rows, each added and removed in a write of its own.
    sa.Column("part", sa.Integer, primary_key=True, autoincrement=False, server_default="0"),
    sa.Column("session_id", sa.Uuid, nullable=False, index=True),
    sa.Column("seq", sa.BigInteger, nullable=False),
    sa.Column("terms", sa.Text, nullable=False),  # with a space between them
)

# Which messages have a term. The key begins with the block, so that new messages change few pages.
postings = sa.Table(
    "postings",
    metadata,
    sa.Column("block", sa.BigInteger, primary_key=True, autoincrement=False),  # id // GROUP // BLOCK
    sa.Column("term", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), primary_key=True),
    sa.Column("id_group", sa.BigInteger, primary_key=True, autoincrement=False),  # id // GROUP
    sa.Column("bits", sa.BigInteger, nullable=False),  # has bit id % GROUP for each message
    sqlite_with_rowid=False,
)
