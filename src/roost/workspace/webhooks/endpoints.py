"""A workspace's webhooks."""

import base64
import secrets
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from roost.protocol.base import Page, new_id, now
from roost.protocol.errors import Conflict
from roost.protocol.webhooks import MAX_PER_WORKSPACE, CreatedWebhook, NewWebhook, Webhook, WebhookPatch
from roost.security.keys import MasterKey
from roost.store.database import Tx
from roost.store.paging import PageQuery, page
from roost.store.webhook_tables import deliveries, webhooks
from roost.workspace import audit
from roost.workspace.access import Caller, absent, authorize
from roost.workspace.master_key import row_name

PERMISSION = "session.manage"  # to read too, since a URL may hold a secret of its receiver's
SECRET_PREFIX = "whsec_"
SECRET_BYTES = 32


def create(tx: Tx, caller: Caller, key: MasterKey, workspace_id: UUID, new: NewWebhook) -> CreatedWebhook:
    held = tx.execute(sa.select(sa.func.count()).where(webhooks.c.workspace_id == workspace_id)).scalar_one()
    if held >= MAX_PER_WORKSPACE:
        raise Conflict(f"A workspace may have {MAX_PER_WORKSPACE} webhooks. Delete one first.")
    given = dict(new) | {"events": sorted(set(new.events))}
    webhook = Webhook(id=new_id(), workspace_id=workspace_id, enabled=True, created_at=now(), **given)
    secret = SECRET_PREFIX + base64.b64encode(secrets.token_bytes(SECRET_BYTES)).decode()
    sealed = key.encrypt(secret, row=row_name(webhooks, webhook.id))
    tx.execute(webhooks.insert().values(encrypted_secret=sealed, **dict(webhook)))
    audit.record(tx, caller, "webhook_created", ("webhook", webhook.id), workspace_id)
    return CreatedWebhook(secret=secret, **dict(webhook))


def listed(tx: Tx, workspace_id: UUID, query: PageQuery) -> Page[Webhook]:
    return page(tx, webhooks.select().filter_by(workspace_id=workspace_id), webhooks.c.id, query, _webhook)


def authorized(tx: Tx, caller: Caller, webhook_id: UUID) -> Webhook:
    row = tx.execute(webhooks.select().filter_by(id=webhook_id)).first()
    if row is None:
        raise absent("webhook")
    authorize(caller, row.workspace_id, PERMISSION, "webhook")
    return _webhook(row)


def change(tx: Tx, actor: audit.Actor, webhook: Webhook, patch: WebhookPatch) -> Webhook:
    """Turning it off gives up what is pending."""
    given = patch.model_dump(exclude_none=True) | (
        {"events": sorted(set(patch.events))} if patch.events else {}
    )
    if changed := {name: value for name, value in given.items() if value != getattr(webhook, name)}:
        tx.execute(webhooks.update().filter_by(id=webhook.id).values(changed))
        subject = ("webhook", webhook.id)
        audit.record(tx, actor, "webhook_updated", subject, webhook.workspace_id, fields=sorted(changed))
    if patch.enabled is False:
        give_up_pending(tx, webhook.id)
    return webhook.model_copy(update=changed)


def give_up_pending(tx: Tx, webhook_id: UUID) -> None:
    pending = deliveries.update().where(
        deliveries.c.webhook_id == webhook_id, deliveries.c.due_at.is_not(None)
    )
    tx.execute(pending.values(status="failed", due_at=None))


def delete(tx: Tx, caller: Caller, webhook: Webhook) -> None:
    tx.execute(webhooks.delete().filter_by(id=webhook.id))
    audit.record(tx, caller, "webhook_deleted", ("webhook", webhook.id), webhook.workspace_id)


def with_secret(tx: Tx, key: MasterKey, webhook_id: UUID) -> CreatedWebhook | None:
    if row := tx.execute(webhooks.select().filter_by(id=webhook_id)).first():
        secret = key.decrypt(row.encrypted_secret, row=row_name(webhooks, webhook_id))
        return CreatedWebhook(secret=secret, **row._mapping)
    return None


def _webhook(row: Any) -> Webhook:
    return Webhook.model_validate(row, from_attributes=True)
