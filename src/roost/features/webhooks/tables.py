"""Webhooks, and what is or was to be delivered to them."""

import sqlalchemy as sa

from roost.db.schema import Time, metadata, owner

webhooks = sa.Table(
    "webhooks",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    owner("workspace_id", "workspaces.id"),
    sa.Column("url", sa.Text, nullable=False),
    sa.Column("events", sa.JSON, nullable=False),
    sa.Column("display_name", sa.Text, nullable=False),
    sa.Column("enabled", sa.Boolean, nullable=False),
    sa.Column("encrypted_secret", sa.LargeBinary, nullable=False),
    sa.Column("created_at", Time, nullable=False),
    # The user whose removal turns it off, and the key, if any, whose end does.
    sa.Column("owner_id", sa.Uuid),
    sa.Column("api_key_id", sa.Uuid),
    sa.Index(None, "workspace_id", "id"),
)

deliveries = sa.Table(
    "deliveries",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    owner("webhook_id", "webhooks.id"),
    owner("session_id", "sessions.id"),
    sa.Column("body", sa.LargeBinary, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("due_at", Time),  # null unless it is pending
    sa.Column("tries", sa.Integer, nullable=False),  # begun since it was last queued
    sa.Column("attempts", sa.JSON, nullable=False),
    sa.Index(None, "webhook_id", "id"),
    sa.Index(None, "webhook_id", "due_at"),
    sa.Index(None, "session_id"),
)
