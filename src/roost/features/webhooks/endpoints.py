"""A workspace's webhooks. Each belongs to whoever chose its URL, and ends with their access."""

import base64
import secrets
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.db.paging import PageQuery, page
from roost.features.webhooks.tables import deliveries, webhooks
from roost.identity import audit, people
from roost.identity.authentication import key_works
from roost.identity.callers import Caller, UserCaller, absent, authorize
from roost.identity.master_key import row_name
from roost.identity.tables import api_keys
from roost.protocol.base import Page, new_id, now
from roost.protocol.errors import Conflict, Unauthorized
from roost.protocol.webhooks import MAX_PER_WORKSPACE, CreatedWebhook, NewWebhook, Webhook, WebhookPatch
from roost.security.keys import MasterKey

PERMISSION = "session.manage"  # to read too, since a URL may hold its receiver's secret
SECRET_PREFIX = "whsec_"
SECRET_BYTES = 32

_DESCRIBED = people.with_owner(webhooks.select(), webhooks)


def create(tx: Tx, caller: Caller, key: MasterKey, workspace_id: UUID, new: NewWebhook) -> CreatedWebhook:
    held = tx.execute(sa.select(sa.func.count()).where(webhooks.c.workspace_id == workspace_id)).scalar_one()
    if held >= MAX_PER_WORKSPACE:
        raise Conflict(f"A workspace may have {MAX_PER_WORKSPACE} webhooks. Delete one first.")
    given = dict(new) | {"events": sorted(set(new.events))}
    webhook_id = new_id()
    secret = SECRET_PREFIX + base64.b64encode(secrets.token_bytes(SECRET_BYTES)).decode()
    sealed = key.encrypt(secret, row=row_name(webhooks, webhook_id))
    row = {"id": webhook_id, "workspace_id": workspace_id, "enabled": True, "created_at": now()}
    tx.execute(webhooks.insert().values(encrypted_secret=sealed, **row, **given, **_owner(tx, caller)))
    audit.record(tx, caller, "webhook_created", ("webhook", webhook_id), workspace_id)
    return CreatedWebhook(secret=secret, **dict(get(tx, webhook_id)))


def listed(tx: Tx, workspace_id: UUID, query: PageQuery) -> Page[Webhook]:
    return page(tx, _DESCRIBED.where(webhooks.c.workspace_id == workspace_id), webhooks.c.id, query, _webhook)


def get(tx: Tx, webhook_id: UUID) -> Webhook:
    row = tx.execute(_DESCRIBED.where(webhooks.c.id == webhook_id)).first()
    if row is None:
        raise absent("webhook")
    return _webhook(row)


def authorized(tx: Tx, caller: Caller, webhook_id: UUID) -> Webhook:
    webhook = get(tx, webhook_id)
    authorize(caller, webhook.workspace_id, PERMISSION, "webhook")
    return webhook


def change(tx: Tx, caller: Caller, webhook: Webhook, patch: WebhookPatch) -> Webhook:
    """The caller becomes its owner by giving it another URL, or by turning on one that has no owner."""
    _apply(tx, caller, webhook, patch)
    is_unowned = webhook.owner is None or key_has_ended(tx, webhook)
    if patch.url not in (None, webhook.url) or (patch.enabled and is_unowned):
        tx.execute(webhooks.update().filter_by(id=webhook.id).values(_owner(tx, caller)))
    return get(tx, webhook.id)


def take_over(tx: Tx, caller: Caller, workspace_id: UUID, webhook_id: UUID) -> None:
    tx.execute(webhooks.update().filter_by(id=webhook_id).values(_owner(tx, caller)))
    audit.record(tx, caller, "webhook_taken_over", ("webhook", webhook_id), workspace_id)


def turn_off(tx: Tx, actor: audit.Principal, webhook: Webhook) -> None:
    _apply(tx, actor, webhook, WebhookPatch(enabled=False))


def disown(tx: Tx, actor: audit.Principal, which: sa.ColumnElement[bool]) -> None:
    """Turns off the webhooks whose owner or key has lost access."""
    for row in tx.execute(_DESCRIBED.where(which)).all():
        turn_off(tx, actor, _webhook(row))
    tx.execute(webhooks.update().where(which).values(owner_id=None, api_key_id=None))


def key_has_ended(tx: Tx, webhook: Webhook) -> bool:
    return webhook.api_key_id is not None and _working_key(tx, webhook.api_key_id) is None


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


def _apply(tx: Tx, actor: audit.Principal, webhook: Webhook, patch: WebhookPatch) -> None:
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


def _owner(tx: Tx, caller: Caller) -> dict[str, UUID | None]:
    if isinstance(caller, UserCaller):
        return {"owner_id": caller.id, "api_key_id": None}
    # Read again, since a revocation just before this write would have missed this webhook.
    if (key := _working_key(tx, caller.id)) is None:
        raise Unauthorized("The token is unknown, or no longer valid.")
    return {"owner_id": key.owner_id, "api_key_id": caller.id}


def _working_key(tx: Tx, key_id: UUID) -> Any:
    return tx.execute(sa.select(api_keys.c.owner_id).where(api_keys.c.id == key_id, key_works())).first()


def _webhook(row: Any) -> Webhook:
    return Webhook(owner=people.owner_in(row), **row._mapping)
