"""The tables of the master key, of people and workspaces, of their credentials, and of the audit log."""

from uuid import UUID

import sqlalchemy as sa

from roost.db.schema import Time, created_at_column, id_column, metadata, owner

master_keys = sa.Table(
    "master_keys",
    metadata,
    # One row, in slot "current". A rotation can keep the outgoing key in another slot while it works.
    sa.Column("slot", sa.Text, primary_key=True),
    sa.Column("fingerprint", sa.LargeBinary, nullable=False),
    created_at_column(),
)

organizations = sa.Table(
    "organizations",
    metadata,
    id_column(),
    sa.Column("handle", sa.Text, nullable=False, unique=True),
    sa.Column("name", sa.Text, nullable=False),
    created_at_column(),
)

# A user's row outlives their membership, so that what they did keeps their name.
users = sa.Table(
    "users",
    metadata,
    id_column(),
    sa.Column("email", sa.Text, nullable=False),
    sa.Column("folded_email", sa.Text, nullable=False, unique=True),
    sa.Column("display_name", sa.Text),
    sa.Column("password_hash", sa.Text),
    created_at_column(),
)

organization_members = sa.Table(
    "organization_members",
    metadata,
    owner("user_id", "users.id"),
    owner("organization_id", "organizations.id"),
    sa.Column("role", sa.Text, nullable=False),
    created_at_column(),
    sa.PrimaryKeyConstraint("user_id"),
)

workspaces = sa.Table(
    "workspaces",
    metadata,
    id_column(),
    owner("organization_id", "organizations.id"),
    sa.Column("name", sa.Text, nullable=False),
    created_at_column(),
)

workspace_members = sa.Table(
    "workspace_members",
    metadata,
    owner("workspace_id", "workspaces.id"),
    owner("user_id", "organization_members.user_id"),
    sa.Column("role", sa.Text, nullable=False),
    created_at_column(),
    # True if they administer the workspace only because they administer the organization.
    sa.Column("from_organization_role", sa.Boolean),
    sa.PrimaryKeyConstraint("workspace_id", "user_id"),
    sa.Index(None, "user_id"),
)

invitations = sa.Table(
    "invitations",
    metadata,
    id_column(),
    sa.Column("email", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    # These two are null once it is accepted.
    sa.Column("folded_email", sa.Text, unique=True),
    sa.Column("secret_hash", sa.LargeBinary, unique=True),
    # Whoever was shown the current link.
    sa.Column("issued_by", sa.Uuid, sa.ForeignKey("users.id"), nullable=False),
    created_at_column(),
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

setup_tokens = sa.Table(
    "setup_tokens",
    metadata,
    sa.Column("secret_hash", sa.LargeBinary, primary_key=True),
    sa.Column("expires_at", Time, nullable=False),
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

sign_in_attempts = sa.Table(
    "sign_in_attempts",
    metadata,
    id_column(),
    # Hashed, because people type their password into the wrong field.
    sa.Column("email_hash", sa.LargeBinary, nullable=False, index=True),
    sa.Column("address", sa.Text, nullable=False, index=True),
    created_at_column(),
)

logins = sa.Table(
    "logins",
    metadata,
    id_column(),
    owner("user_id", "organization_members.user_id"),
    # Null for a script's login, which has no cookie to renew it with.
    sa.Column("refresh_hash", sa.LargeBinary, unique=True),
    created_at_column(),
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
    id_column(),
    owner("workspace_id", "workspaces.id"),
    sa.Column("label", sa.Text, nullable=False),
    sa.Column("prefix", sa.Text, nullable=False),
    sa.Column("secret_hash", sa.LargeBinary, nullable=False, unique=True),
    sa.Column("permissions", sa.JSON, nullable=False),
    sa.Column("created_by", sa.Uuid, sa.ForeignKey("users.id"), nullable=False),
    created_at_column(),
    sa.Column("expires_at", Time),
    sa.Column("last_used_at", Time),
    sa.Column("revoked_at", Time),
    # The user whose removal revokes it. Null if its creator left before keys had owners.
    sa.Column("owner_id", sa.Uuid),
    sa.Index(None, "workspace_id", "id"),
)

session_tokens = sa.Table(
    "session_tokens",
    metadata,
    id_column(),
    owner("session_id", "sessions.id"),
    sa.Column("secret_hash", sa.LargeBinary, nullable=False, unique=True),
    sa.Column("issuer_type", sa.Text, nullable=False),
    sa.Column("issuer_id", sa.Uuid, nullable=False),
    # Null stands for `DEFAULT_SCOPES`. Only a node that has yet to be upgraded writes it.
    sa.Column("scopes", sa.JSON(none_as_null=True)),
    created_at_column(),
    sa.Column("expires_at", Time, nullable=False),
    sa.Index(None, "session_id"),
)


class PackedUuid(sa.TypeDecorator[UUID]):
    """Stores a UUID in 16 bytes, not SQLite's 32 characters. Each turn adds an audit row of mostly ids."""

    impl = sa.LargeBinary
    cache_ok = True

    def process_bind_param(self, value: UUID | None, dialect: sa.Dialect) -> bytes | None:
        return None if value is None else value.bytes

    def process_result_value(self, value: bytes | None, dialect: sa.Dialect) -> UUID | None:
        return None if value is None else UUID(bytes=value)


_Id = sa.Uuid().with_variant(PackedUuid(), "sqlite")

# A query uses a partial index only if it repeats the index's condition.
NOT_A_MESSAGE = sa.text("action <> 'message_sent'")
DENIED = sa.text("result = 'denied'")


def _partial_index(column: str, where: sa.TextClause) -> sa.Index:
    return sa.Index(None, column, "id", sqlite_where=where, postgresql_where=where)


audit_log = sa.Table(
    "audit_log",
    metadata,
    sa.Column("id", _Id, primary_key=True),
    sa.Column("occurred_at", Time, nullable=False),  # the time in `id`, which is how it is searched
    sa.Column("category", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("result", sa.Text, nullable=False),
    sa.Column("missing_permission", sa.Text),
    sa.Column("details", sa.JSON, nullable=False),
    sa.Column("actor_type", sa.Text, nullable=False),
    sa.Column("actor_id", _Id),
    sa.Column("actor_scope", _Id),  # a user's login, or a session token's session
    sa.Column("issuer_type", sa.Text),
    sa.Column("issuer_id", _Id),
    sa.Column("subject_kind", sa.Text),
    sa.Column("subject", sa.Text),
    sa.Column("workspace_id", _Id),
    sa.Column("run_id", _Id),
    sa.Column("request_id", sa.Text),
    sa.Column("ip", sa.Text),
    sa.Column("user_agent", sa.Text),
    sa.Index(None, "subject", "id"),
    sa.Index(None, "actor_id", "id"),
    sa.Index(None, "issuer_id", "id"),
    sa.Index(None, "workspace_id", "id"),
    # Messages are most of the log, so a filter that includes them fills its page without an index.
    _partial_index("action", NOT_A_MESSAGE),
    _partial_index("category", NOT_A_MESSAGE),
    _partial_index("result", DENIED),
    sqlite_with_rowid=False,
)
