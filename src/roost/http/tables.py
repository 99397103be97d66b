"""The table of idempotency receipts.

A receipt repeats what its request made, so it has a foreign key to that and is deleted with it.
"""

import sqlalchemy as sa

from roost.db.schema import created_at_column, metadata, owner

# The table that each column refers to. `session_id` is one more, which other receipts have too.
OWNERS = {
    "agent_id": "agents",
    "agent_version_id": "agent_versions",
    "api_key_id": "api_keys",
    "credential_id": "credentials",
    "delivery_id": "deliveries",
    "invitation_id": "invitations",
    "model_provider_id": "model_providers",
    "oauth_client_id": "oauth_clients",
    "package_id": "packages",
    "package_version_id": "package_versions",
    "vault_id": "vaults",
    "webhook_id": "webhooks",
    "workspace_id": "workspaces",
}


def owner_columns() -> list[sa.schema.SchemaItem]:
    """With partial indexes, so that the receipt of a message writes to none of them."""
    items: list[sa.schema.SchemaItem] = []
    for name, table in OWNERS.items():
        is_set = sa.text(f"{name} IS NOT NULL")
        items.append(owner(name, f"{table}.id", nullable=True))
        items.append(sa.Index(None, name, sqlite_where=is_set, postgresql_where=is_set))
    return items


receipts = sa.Table(
    "receipts",
    metadata,
    sa.Column("key_hash", sa.LargeBinary, primary_key=True),
    sa.Column("input_hash", sa.LargeBinary, nullable=False),
    sa.Column("status", sa.Integer, nullable=False),
    sa.Column("body", sa.LargeBinary),
    owner("session_id", "sessions.id", nullable=True),
    created_at_column(),
    sa.Index(None, "session_id"),
    sa.Index(None, "created_at"),
    *owner_columns(),
)
