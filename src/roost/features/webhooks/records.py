"""Deliveries: which are due, and what became of each."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.db.paging import PageQuery, page
from roost.features.webhooks.tables import deliveries, webhooks
from roost.identity import audit
from roost.identity.callers import Caller, absent
from roost.log.deletions import of_kept_session
from roost.protocol.base import Page, now
from roost.protocol.errors import Conflict
from roost.protocol.webhooks import Attempt, Delivery, DeliveryStatus, Notice, Webhook

LEASE = timedelta(minutes=1)  # after which an attempt whose server died is made again
RETENTION = timedelta(days=30)
KEPT_ATTEMPTS = 20
PURGE_BATCH = 1000

_KEPT = of_kept_session(deliveries.c.session_id)
_WITH_SOME_DUE = sa.select(webhooks.c.id).where(
    sa.exists().where(deliveries.c.webhook_id == webhooks.c.id, deliveries.c.due_at <= sa.bindparam("at"))
)


class Claimed(NamedTuple):
    id: UUID
    body: bytes
    tries: int  # with this one


def webhooks_due(tx: Tx) -> list[UUID]:
    return [row.id for row in tx.execute(_WITH_SOME_DUE, {"at": now()}).all()]


def claim(tx: Tx, webhook_id: UUID, most: int) -> list[Claimed]:
    """Leases some due deliveries. Run it as a `write`, so that no two servers claim the same."""
    due = sa.select(deliveries.c.id).where(
        deliveries.c.webhook_id == webhook_id, deliveries.c.due_at <= now(), _KEPT
    )
    claimed = deliveries.update().where(deliveries.c.id.in_(due.order_by(deliveries.c.due_at).limit(most)))
    claimed = claimed.values(due_at=now() + LEASE, tries=deliveries.c.tries + 1)
    return [Claimed(*row) for row in tx.execute(claimed.returning(*deliveries.c["id", "body", "tries"]))]


def record_attempt(
    tx: Tx, delivery_id: UUID, attempt: Attempt, status: DeliveryStatus, again_at: datetime | None
) -> None:
    row = tx.execute(sa.select(*deliveries.c["status", "attempts"]).filter_by(id=delivery_id)).first()
    if row is None:
        return
    values: dict[str, Any] = {"attempts": [*row.attempts, attempt.model_dump(mode="json")][-KEPT_ATTEMPTS:]}
    if row.status == "pending" or status == "delivered":  # it may have been given up meanwhile
        values |= {"status": status, "due_at": again_at}
    tx.execute(deliveries.update().filter_by(id=delivery_id).values(values))


def listed(tx: Tx, webhook_id: UUID, status: DeliveryStatus | None, query: PageQuery) -> Page[Delivery]:
    select = deliveries.select().filter_by(webhook_id=webhook_id, **{"status": status} if status else {})
    return page(tx, select.where(_KEPT), deliveries.c.id, query, _delivery)


def resend(tx: Tx, caller: Caller, webhook: Webhook, delivery_id: UUID) -> Delivery:
    again = deliveries.update().filter_by(id=delivery_id, webhook_id=webhook.id).where(_KEPT)
    row = tx.execute(again.values(status="pending", due_at=now(), tries=0).returning(deliveries)).first()
    if row is None:
        raise absent("delivery")
    if not webhook.enabled:
        raise Conflict("This webhook is turned off. Turn it on first.")
    subject = ("webhook", webhook.id)
    audit.record(
        tx, caller, "webhook_delivery_resent", subject, webhook.workspace_id, delivery_id=delivery_id
    )
    return _delivery(row)


def purge_some(tx: Tx) -> bool:
    """Deletes a batch of old deliveries that have ended. True if there may be more."""
    is_old = deliveries.c.id < audit.first_id_at(now() - RETENTION)
    old = sa.select(deliveries.c.id).where(is_old, deliveries.c.due_at.is_(None)).limit(PURGE_BATCH)
    return tx.execute(deliveries.delete().where(deliveries.c.id.in_(old))).rowcount == PURGE_BATCH


def _delivery(row: Any) -> Delivery:
    return Delivery(
        id=row.id,
        notice=Notice.model_validate_json(row.body),
        status=row.status,
        attempts=row.attempts,
        next_attempt_at=row.due_at,
    )
