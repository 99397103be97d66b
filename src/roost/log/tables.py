"""Sessions, their logs, and what is derived from those."""

import unicodedata
from typing import Any

import sqlalchemy as sa

from roost.db.schema import Time, metadata

_FOLDED_CHARS = 600  # folding can lengthen a name, and PostgreSQL limits the size of an index's entry
_WAITING = sa.text("waiting_for IS NOT NULL")


def fold_name(name: str) -> str:
    """The same for either case, and for full-width and half-width forms."""
    return unicodedata.normalize("NFKC", name).casefold()[:_FOLDED_CHARS]


def _first_folded_name(insert: Any) -> str:
    return fold_name(insert.get_current_parameters()["display_name"])


def _session_key() -> sa.Column[object]:
    return sa.Column(
        "session_id", sa.Uuid, sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True
    )


sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    sa.Column("workspace_id", sa.Uuid, sa.ForeignKey("workspaces.id"), nullable=False),
    sa.Column("agent_id", sa.Uuid, sa.ForeignKey("agents.id"), nullable=False),
    sa.Column("agent_version_id", sa.Uuid, sa.ForeignKey("agent_versions.id"), nullable=False, index=True),
    sa.Column("metadata", sa.JSON, nullable=False),
    sa.Column("attachments", sa.Boolean, nullable=False),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("created_by_user_id", sa.Uuid, sa.ForeignKey("users.id")),
    sa.Column("created_by_key_id", sa.Uuid, sa.ForeignKey("api_keys.id")),
    # No foreign keys, since either session outlives the other.
    sa.Column("forked_from", sa.Uuid),
    sa.Column("replay_of", sa.Uuid),
    # Only the append path changes the rest.
    sa.Column("display_name", sa.Text, nullable=False),
    sa.Column("folded_name", sa.Text, nullable=False, default=_first_folded_name, server_default=""),
    sa.Column("display_name_author", sa.Text, nullable=False, default="user"),
    sa.Column("last_seq", sa.BigInteger, nullable=False, default=0),
    sa.Column("epoch", sa.BigInteger, nullable=False, default=0),
    sa.Column("status", sa.Text, nullable=False, default="idle"),
    sa.Column("waiting_for", sa.Text),
    sa.Column("runnable", sa.Boolean, nullable=False, default=False, index=True),
    # These end with the name, so that a search reads an index and not the rows.
    sa.Index(None, "workspace_id", "id", "folded_name"),
    # With the workspace, or SQLite would think the index above as good for these filters.
    sa.Index(None, "agent_id", "workspace_id", "id", "folded_name"),
    sa.Index(None, "created_by_user_id", "workspace_id", "id", "folded_name"),
    sa.Index(None, "created_by_key_id", "workspace_id", "id", "folded_name"),
    # Partial, so that a turn which waits for nobody writes nothing to it.
    sa.Index(None, "workspace_id", "waiting_for", "id", sqlite_where=_WAITING, postgresql_where=_WAITING),
)

# `sessions.metadata` again, a row to a key, so that filtering by it can use an index.
session_labels = sa.Table(
    "session_labels",
    metadata,
    _session_key(),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
    sa.Index(None, "key", "value", "session_id"),
)

events = sa.Table(
    "events",
    metadata,
    # No foreign key: a log is removed in slices after its session's row, and a fork's is copied before it.
    sa.Column("session_id", sa.Uuid, primary_key=True),
    sa.Column("seq", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("type", sa.Text, nullable=False),
    sa.Column("on_wire", sa.Boolean, nullable=False),
    # The very bytes that the API sends. Unlike text and jsonb, they can hold any character.
    sa.Column("body", sa.LargeBinary, nullable=False),
)

waits = sa.Table(
    "waits",
    metadata,
    _session_key(),
    sa.Column("call_id", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("expires_at", Time, index=True),  # null once it is settled
)

# How often an open run has been resumed after a crash without getting anywhere.
recoveries = sa.Table("recoveries", metadata, _session_key(), sa.Column("tries", sa.Integer, nullable=False))

# What is deleted and still has rows. See `deletions.py`.
deletions = sa.Table(
    "deletions",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("due_at", Time, nullable=False, index=True),  # of its next slice
)

# Deleted sessions whose files are still to be removed.
purges = sa.Table("purges", metadata, sa.Column("session_id", sa.Uuid, primary_key=True))
