"""The table of model providers."""

import sqlalchemy as sa

from roost.db.schema import Time, created_at_column, id_column, metadata, owner

model_providers = sa.Table(
    "model_providers",
    metadata,
    id_column(),
    # Null for a platform provider, which every workspace shares.
    owner("workspace_id", "workspaces.id", nullable=True),
    sa.Column("format", sa.Text, nullable=False),
    sa.Column("display_name", sa.Text, nullable=False),
    sa.Column("description", sa.Text, nullable=False),
    sa.Column("base_url", sa.Text),
    # With the key, all else that is secret: headers, cloud credentials and the base URL's query.
    sa.Column("encrypted_api_key", sa.LargeBinary),
    sa.Column("embedded_model", sa.Text),
    created_at_column(),
    sa.Column("updated_at", Time, nullable=False),
    sa.Column("shown_access", sa.Text),  # as JSON, what may be read back of those. Null with only a key.
    sa.Index(None, "workspace_id", "id"),
)
