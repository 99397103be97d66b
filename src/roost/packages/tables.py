"""Skills and functions, their versions, and what refers to them."""

import sqlalchemy as sa

from roost.db.schema import Time, metadata

packages = sa.Table(
    "packages",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    sa.Column("workspace_id", sa.Uuid, sa.ForeignKey("workspaces.id", ondelete="CASCADE"), nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("description", sa.Text, nullable=False),
    sa.Column("display_name", sa.Text, nullable=False),
    sa.Column("latest_version", sa.Integer, nullable=False),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("updated_at", Time, nullable=False),
    sa.Index(None, "workspace_id", "kind", "id"),
)

package_versions = sa.Table(
    "package_versions",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    sa.Column("package_id", sa.Uuid, sa.ForeignKey("packages.id", ondelete="CASCADE"), nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("bundle_key", sa.Text, nullable=False),
    # The version as the API sends it.
    sa.Column("body", sa.Text, nullable=False),
    sa.UniqueConstraint("package_id", "version"),
)

package_grants = sa.Table(
    "package_grants",
    metadata,
    sa.Column(
        "agent_version_id", sa.Uuid, sa.ForeignKey("agent_versions.id", ondelete="CASCADE"), primary_key=True
    ),
    sa.Column(
        "package_id", sa.Uuid, sa.ForeignKey("packages.id", ondelete="CASCADE"), primary_key=True, index=True
    ),
)

session_pins = sa.Table(
    "session_pins",
    metadata,
    sa.Column("session_id", sa.Uuid, sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("grant_name", sa.Text, primary_key=True),
    sa.Column("version_id", sa.Uuid, sa.ForeignKey("package_versions.id"), nullable=False, index=True),
)
