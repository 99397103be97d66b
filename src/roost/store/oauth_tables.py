"""The tables of OAuth clients."""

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
