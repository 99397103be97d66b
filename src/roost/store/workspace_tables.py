"""The tables of people, credentials, providers and agents."""

from datetime import datetime
from uuid import UUID

import sqlalchemy as sa

from roost.store.receipt_owners import owner_columns
from roost.store.schema import Time, metadata, owner


def _id() -> sa.Column[UUID]:
    return sa.Column("id", sa.Uuid, primary_key=True)


def _created_at() -> sa.Column[datetime]:
    return sa.Column("created_at", Time, nullable=False)


master_keys = sa.Table(
    "master_keys",
    metadata,
    # One row, in slot "current". A rotation can keep the outgoing key in another slot while it works.
    sa.Column("slot", sa.Text, primary_key=True),
    sa.Column("fingerprint", sa.LargeBinary, nullable=False),
    _created_at(),
)

organizations = sa.Table(
    "organizations",
    metadata,
    _id(),
    sa.Column("handle", sa.Text, nullable=False, unique=True),
    sa.Column("name", sa.Text, nullable=False),
    _created_at(),
)

# A user's row outlives their membership, so that what they did keeps their name.
users = sa.Table(
    "users",
    metadata,
    _id(),
    sa.Column("email", sa.Text, nullable=False),
    sa.Column("folded_email", sa.Text, nullable=False, unique=True),
    sa.Column("display_name", sa.Text),
    sa.Column("password_hash", sa.Text),
    _created_at(),
)

organization_members = sa.Table(
    "organization_members",
    metadata,
    owner("user_id", "users.id"),
    owner("organization_id", "organizations.id"),
    sa.Column("role", sa.Text, nullable=False),
    _created_at(),
    sa.PrimaryKeyConstraint("user_id"),
)

workspaces = sa.Table(
    "workspaces",
    metadata,
    _id(),
    owner("organization_id", "organizations.id"),
    sa.Column("name", sa.Text, nullable=False),
    _created_at(),
)

workspace_members = sa.Table(
    "workspace_members",
    metadata,
    owner("workspace_id", "workspaces.id"),
    owner("user_id", "organization_members.user_id"),
    sa.Column("role", sa.Text, nullable=False),
    _created_at(),
    # True if they administer the workspace only because they administer the organization.
    sa.Column("from_organization_role", sa.Boolean),
    sa.PrimaryKeyConstraint("workspace_id", "user_id"),
    sa.Index(None, "user_id"),
)

setup_tokens = sa.Table(
    "setup_tokens",
    metadata,
    sa.Column("secret_hash", sa.LargeBinary, primary_key=True),
    sa.Column("expires_at", Time, nullable=False),
)

sign_in_attempts = sa.Table(
    "sign_in_attempts",
    metadata,
    _id(),
    # Hashed, because people type their password into the wrong field.
    sa.Column("email_hash", sa.LargeBinary, nullable=False, index=True),
    sa.Column("address", sa.Text, nullable=False, index=True),
    _created_at(),
)

logins = sa.Table(
    "logins",
    metadata,
    _id(),
    owner("user_id", "organization_members.user_id"),
    # Null for a script's login, which has no cookie to renew it with.
    sa.Column("refresh_hash", sa.LargeBinary, unique=True),
    _created_at(),
    sa.Column("expires_at", Time, nullable=False),
    sa.Index(None, "user_id"),
)

access_tokens = sa.Table(
    "access_tokens",
    metadata,
    sa.Column("secret_hash", sa.LargeBinary, primary_key=True),
    owner("login_id", "logins.id"),
    sa.Column("expires_at", Time, nullable=False),
    sa.Index(None, "login_id"),
)

api_keys = sa.Table(
    "api_keys",
    metadata,
    _id(),
    owner("workspace_id", "workspaces.id"),
    sa.Column("label", sa.Text, nullable=False),
    sa.Column("prefix", sa.Text, nullable=False),
    sa.Column("secret_hash", sa.LargeBinary, nullable=False, unique=True),
    sa.Column("permissions", sa.JSON, nullable=False),
    sa.Column("created_by", sa.Uuid, sa.ForeignKey("users.id"), nullable=False),
    _created_at(),
    sa.Column("expires_at", Time),
    sa.Column("last_used_at", Time),
    sa.Column("revoked_at", Time),
    # The user whose removal revokes it. Null if its maker left before keys had owners.
    sa.Column("owner_id", sa.Uuid),
    sa.Index(None, "workspace_id", "id"),
)

session_tokens = sa.Table(
    "session_tokens",
    metadata,
    _id(),
    owner("session_id", "sessions.id"),
    sa.Column("secret_hash", sa.LargeBinary, nullable=False, unique=True),
    sa.Column("issuer_type", sa.Text, nullable=False),
    sa.Column("issuer_id", sa.Uuid, nullable=False),
    # Null stands for `DEFAULT_SCOPES`. Only a node that has yet to be upgraded writes it.
    sa.Column("scopes", sa.JSON(none_as_null=True)),
    _created_at(),
    sa.Column("expires_at", Time, nullable=False),
    sa.Index(None, "session_id"),
)

model_providers = sa.Table(
    "model_providers",
    metadata,
    _id(),
    # Null for a platform provider, which every workspace shares.
    owner("workspace_id", "workspaces.id", nullable=True),
    sa.Column("format", sa.Text, nullable=False),
    sa.Column("display_name", sa.Text, nullable=False),
    sa.Column("description", sa.Text, nullable=False),
    sa.Column("base_url", sa.Text),
    sa.Column("encrypted_api_key", sa.LargeBinary),
    sa.Column("embedded_model", sa.Text),
    _created_at(),
    sa.Column("updated_at", Time, nullable=False),
    sa.Index(None, "workspace_id", "id"),
)

agents = sa.Table(
    "agents",
    metadata,
    _id(),
    owner("workspace_id", "workspaces.id"),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("allowed_origins", sa.JSON, nullable=False),
    sa.Column("latest_version", sa.Integer, nullable=False),
    _created_at(),
    sa.Column("default_token_scopes", sa.JSON(none_as_null=True)),
    sa.Index(None, "workspace_id", "id"),
)

agent_versions = sa.Table(
    "agent_versions",
    metadata,
    _id(),
    owner("agent_id", "agents.id"),
    sa.Column("version", sa.Integer, nullable=False),
    # No foreign key: a provider may be deleted while versions still name it.
    sa.Column("model_provider_id", sa.Uuid, nullable=False),
    # JSON as text, since PostgreSQL's jsonb cannot hold U+0000.
    sa.Column("config", sa.Text, nullable=False),
    _created_at(),
    sa.UniqueConstraint("agent_id", "version"),
)

receipts = sa.Table(
    "receipts",
    metadata,
    sa.Column("key_hash", sa.LargeBinary, primary_key=True),
    sa.Column("input_hash", sa.LargeBinary, nullable=False),
    sa.Column("status", sa.Integer, nullable=False),
    sa.Column("body", sa.LargeBinary),
    owner("session_id", "sessions.id", nullable=True),
    _created_at(),
    sa.Index(None, "session_id"),
    sa.Index(None, "created_at"),
    *owner_columns(),
)
