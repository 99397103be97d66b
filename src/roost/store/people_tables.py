"""The ways in for a person: invitations, password resets and single sign-on."""

import sqlalchemy as sa

from roost.store.schema import Time, metadata, owner

invitations = sa.Table(
    "invitations",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    sa.Column("email", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    # These two are null once it is accepted.
    sa.Column("folded_email", sa.Text, unique=True),
    sa.Column("secret_hash", sa.LargeBinary, unique=True),
    # Whoever was shown the current link.
    sa.Column("issued_by", sa.Uuid, sa.ForeignKey("users.id"), nullable=False),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("expires_at", Time, nullable=False),
    sa.Column("accepted_at", Time),
)

invitation_workspaces = sa.Table(
    "invitation_workspaces",
    metadata,
    owner("invitation_id", "invitations.id"),
    owner("workspace_id", "workspaces.id"),
    sa.Column("role", sa.Text, nullable=False),
    sa.PrimaryKeyConstraint("invitation_id", "workspace_id"),
)

password_resets = sa.Table(
    "password_resets",
    metadata,
    owner("user_id", "organization_members.user_id"),
    sa.Column("secret_hash", sa.LargeBinary, nullable=False, unique=True),
    sa.Column("expires_at", Time, nullable=False),
    sa.PrimaryKeyConstraint("user_id"),
)

sso_identities = sa.Table(
    "sso_identities",
    metadata,
    sa.Column("issuer", sa.Text, primary_key=True),
    sa.Column("subject", sa.Text, primary_key=True),
    owner("user_id", "organization_members.user_id"),
    sa.UniqueConstraint("user_id", "issuer"),
)
