"""The tables of agents and their versions."""

import sqlalchemy as sa

from roost.db.schema import created_at_column, id_column, metadata, owner

agents = sa.Table(
    "agents",
    metadata,
    id_column(),
    owner("workspace_id", "workspaces.id"),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("allowed_origins", sa.JSON, nullable=False),
    sa.Column("latest_version", sa.Integer, nullable=False),
    created_at_column(),
    sa.Column("default_token_scopes", sa.JSON(none_as_null=True)),
    sa.Index(None, "workspace_id", "id"),
)

agent_versions = sa.Table(
    "agent_versions",
    metadata,
    id_column(),
    owner("agent_id", "agents.id"),
    sa.Column("version", sa.Integer, nullable=False),
    # No foreign key: a provider may be deleted while versions still name it.
    sa.Column("model_provider_id", sa.Uuid, nullable=False),
    # JSON as text, since PostgreSQL's jsonb cannot hold U+0000.
    sa.Column("config", sa.Text, nullable=False),
    created_at_column(),
    sa.UniqueConstraint("agent_id", "version"),
)
