"""The tables of OAuth clients, of connections that await consent, and of refreshes under way."""

import sqlalchemy as sa

from roost.store.schema import Time, metadata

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

# Held while a code or a refresh token is at its authorization server, since each works only once.
oauth_leases = sa.Table(
    "oauth_leases",
    metadata,
    sa.Column("subject_id", sa.Uuid, primary_key=True),  # of a start or a credential
    sa.Column("holder", sa.Uuid, nullable=False),
    sa.Column("expires_at", Time, nullable=False),
)
