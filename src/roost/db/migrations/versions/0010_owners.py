"""Owners of API keys and webhooks, and the workspace roles that came with administering the organization.

Nothing stops working here. A key or a webhook whose maker has left gets no owner, and the console marks it.
"""

import logging
import time
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

logger = logging.getLogger("roost.db.migrate")

_DAY_MS = 24 * 60 * 60 * 1000

_members = sa.table(
    "workspace_members",
    sa.column("workspace_id", sa.Uuid),
    sa.column("user_id", sa.Uuid),
    sa.column("role"),
    sa.column("from_organization_role", sa.Boolean),
)
_webhooks = sa.table("webhooks", *(sa.column(name, sa.Uuid) for name in ("id", "workspace_id", "owner_id")))


def upgrade() -> None:
    op.add_column("api_keys", sa.Column("owner_id", sa.Uuid(), nullable=True))
    op.add_column("webhooks", sa.Column("owner_id", sa.Uuid(), nullable=True))
    op.add_column("webhooks", sa.Column("api_key_id", sa.Uuid(), nullable=True))
    op.add_column("workspace_members", sa.Column("from_organization_role", sa.Boolean(), nullable=True))
    op.execute(
        "UPDATE api_keys SET owner_id = created_by WHERE EXISTS (SELECT 1 FROM workspace_members "
        "WHERE user_id = api_keys.created_by AND workspace_id = api_keys.workspace_id)"
    )
    _find_webhook_owners()
    _mark_roles()
    _shorten_logins()
    _report_ownerless()


def _find_webhook_owners() -> None:
    """The owner is whoever last set the URL, in person or through a key."""
    connection = op.get_bind()
    members = {
        tuple(row) for row in connection.execute(sa.select(_members.c.workspace_id, _members.c.user_id))
    }
    for webhook_id, workspace_id, _ in connection.execute(_webhooks.select()).all():
        setters = (
            _uuid(entry.issuer_id or entry.actor_id)
            for entry in _entries(webhook_id, "webhook_created", "webhook_updated")
            if entry.action == "webhook_created" or "url" in entry.details.get("fields", ())
        )
        if (workspace_id, owner_id := next(setters, None)) in members:
            connection.execute(_webhooks.update().filter_by(id=webhook_id).values(owner_id=owner_id))


def _mark_roles() -> None:
    """A workspace role counts as given there only if another person is known to have set it."""
    connection = op.get_bind()
    admins = sa.text("user_id IN (SELECT user_id FROM organization_members WHERE role = 'admin')")
    for row in connection.execute(_members.select().where(_members.c.role == "admin", admins)).all():
        setters = (
            _uuid(entry.actor_id)
            for entry in _entries(row.user_id, "workspace_member_added", "workspace_member_role_set")
            if _uuid(entry.workspace_id) == row.workspace_id
        )
        if next(setters, None) in (None, row.user_id):
            membership = _members.update().filter_by(workspace_id=row.workspace_id, user_id=row.user_id)
            connection.execute(membership.values(from_organization_role=True))


def _shorten_logins() -> None:
    """Someone who uses single sign-on must return to the provider within a day."""
    op.get_bind().execute(
        sa.text(
            "UPDATE logins SET expires_at = :end WHERE expires_at > :end AND refresh_hash IS NOT NULL "
            "AND user_id IN (SELECT user_id FROM sso_identities)"
        ),
        {"end": int(time.time() * 1000) + _DAY_MS},
    )


def _report_ownerless() -> None:
    keys, webhooks = (
        op.get_bind().scalar(sa.text(f"SELECT count(*) FROM {table} WHERE owner_id IS NULL AND {in_use}"))
        for table, in_use in (("api_keys", "revoked_at IS NULL"), ("webhooks", "enabled"))
    )
    if keys or webhooks:
        logger.warning(
            "API keys with no owner: %d. Webhooks with no owner: %d. Their makers have left or are unknown, "
            "and they keep working. Take over or end each one in the console, under Settings.",
            keys,
            webhooks,
        )


def _entries(subject: UUID, *actions: str) -> list[Any]:
    """Of the audit log, newest first."""
    names = ("id", "action", "result", "subject", "actor_id", "issuer_id", "workspace_id")
    log = sa.table("audit_log", sa.column("details", sa.JSON), *map(sa.column, names))
    found = log.select().filter_by(subject=str(subject), result="success").where(log.c.action.in_(actions))
    return list(op.get_bind().execute(found.order_by(log.c.id.desc())))


def _uuid(stored: UUID | bytes | None) -> UUID | None:
    """On SQLite, the audit log keeps an id as 16 bytes."""
    return UUID(bytes=stored) if isinstance(stored, bytes) else stored
