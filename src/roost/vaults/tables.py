"""The tables of vaults, their credentials, the sessions that use them, and OAuth."""

from typing import Literal

import sqlalchemy as sa

from roost.db.schema import Time, metadata

# The API shows "insufficient_scope" as "reconnect_required", but such a credential is still sent.
StoredStatus = Literal["active", "reconnect_required", "insufficient_scope"]

vaults = sa.Table(
    "vaults",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    sa.Column("workspace_id", sa.Uuid, sa.ForeignKey("workspaces.id", ondelete="CASCADE"), nullable=False),
    sa.Column("display_name", sa.Text, nullable=False),
    sa.Column("external_id", sa.Text),
    sa.Column("metadata", sa.JSON, nullable=False),
    sa.Column("created_at", Time, nullable=False),
    sa.UniqueConstraint("workspace_id", "external_id"),
    sa.Index(None, "workspace_id", "id"),
)

# A copy of `vaults.metadata` with one row for each key, so that a filter on it can use an index.
vault_labels = sa.Table(
    "vault_labels",
    metadata,
    sa.Column("vault_id", sa.Uuid, sa.ForeignKey("vaults.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
    sa.Index(None, "key", "value", "vault_id"),
)

credentials = sa.Table(
    "credentials",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    sa.Column("vault_id", sa.Uuid, sa.ForeignKey("vaults.id", ondelete="CASCADE"), nullable=False),
    sa.Column("display_name", sa.Text, nullable=False),
    sa.Column("protocol", sa.Text, nullable=False),
    # The one URL of an MCP server, or the origins of an `http` credential.
    sa.Column("places", sa.JSON, nullable=False),
    sa.Column("auth_scheme", sa.Text, nullable=False),
    sa.Column("header_names", sa.JSON, nullable=False),
    sa.Column("encrypted_secret", sa.LargeBinary, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("oauth_client_id", sa.Uuid, sa.ForeignKey("oauth_clients.id", ondelete="CASCADE"), index=True),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("replaced_at", Time),  # set when a person or a backend replaces it, not by a refresh
    sa.Column("last_used_at", Time),
    sa.Index(None, "vault_id", "id"),
)

session_vaults = sa.Table(
    "session_vaults",
    metadata,
    sa.Column("session_id", sa.Uuid, sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("vault_id", sa.Uuid, sa.ForeignKey("vaults.id", ondelete="CASCADE"), primary_key=True),
    # By credential, the latest run that used it. Stored so that a run is audited once, even if several
    # runners work on it.
    sa.Column("last_runs", sa.JSON, nullable=False),
    sa.Index(None, "vault_id"),
)


# Clients that a workspace has registered with an authorization server by hand.
oauth_clients = sa.Table(
    "oauth_clients",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    sa.Column("workspace_id", sa.Uuid, sa.ForeignKey("workspaces.id", ondelete="CASCADE"), nullable=False),
    sa.Column("display_name", sa.Text, nullable=False),
    sa.Column("authorization_endpoint", sa.Text, nullable=False),
    sa.Column("token_endpoint", sa.Text, nullable=False),
    sa.Column("client_id", sa.Text, nullable=False),
    sa.Column("token_endpoint_auth_method", sa.Text, nullable=False),
    sa.Column("encrypted_client_secret", sa.LargeBinary),
    sa.Column("scopes", sa.JSON, nullable=False),
    sa.Column("authorization_params", sa.JSON, nullable=False),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("updated_at", Time, nullable=False),
    sa.Index(None, "workspace_id", "id"),
)

# Authorization code flows that were started and are not yet completed.
oauth_starts = sa.Table(
    "oauth_starts",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    sa.Column("state_hash", sa.LargeBinary, nullable=False, unique=True),
    sa.Column("starter_id", sa.Uuid, nullable=False),
    sa.Column(
        "vault_id", sa.Uuid, sa.ForeignKey("vaults.id", ondelete="CASCADE"), nullable=False, index=True
    ),
    # Null unless this is a reconnect.
    sa.Column("credential_id", sa.Uuid, sa.ForeignKey("credentials.id", ondelete="CASCADE"), index=True),
    sa.Column("oauth_client_id", sa.Uuid, sa.ForeignKey("oauth_clients.id", ondelete="CASCADE"), index=True),
    sa.Column("encrypted_secret", sa.LargeBinary, nullable=False),
    sa.Column("expires_at", Time, nullable=False, index=True),
)

# Held while a code or a refresh token is being exchanged, since each works only once.
oauth_leases = sa.Table(
    "oauth_leases",
    metadata,
    sa.Column("subject_id", sa.Uuid, primary_key=True),  # of a start or a credential
    sa.Column("holder", sa.Uuid, nullable=False),
    sa.Column("expires_at", Time, nullable=False),
)
