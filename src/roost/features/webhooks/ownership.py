"""Turns webhooks off, or hands them over, when the person or API key that owns them loses access."""

from collections.abc import Collection
from urllib.parse import urlsplit
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.features.webhooks import endpoints
from roost.features.webhooks.tables import webhooks
from roost.identity.callers import UserCaller
from roost.identity.ownership import OwnerHook, Workspaces, is_within
from roost.protocol.people import OwnedWebhook


class WebhookOwnership(OwnerHook):
    def owned_by(self, tx: Tx, user_id: UUID, within: Workspaces) -> list[OwnedWebhook]:
        on = webhooks.select().where(_of(user_id, within), webhooks.c.enabled).order_by(webhooks.c.id)
        return [OwnedWebhook(host=urlsplit(row.url).hostname or "", **row._mapping) for row in tx.execute(on)]

    def owner_removed(
        self, tx: Tx, actor: UserCaller, user_id: UUID, within: Workspaces, take_over: Collection[UUID]
    ) -> None:
        for webhook in self.owned_by(tx, user_id, within):
            if webhook.id in take_over:
                endpoints.take_over(tx, actor, webhook.workspace_id, webhook.id)
        endpoints.disown(tx, actor, _of(user_id, within))

    def key_revoked(self, tx: Tx, actor: UserCaller, key_id: UUID) -> None:
        endpoints.disown(tx, actor, webhooks.c.api_key_id == key_id)

    def key_taken_over(self, tx: Tx, actor: UserCaller, key_id: UUID) -> None:
        tx.execute(webhooks.update().filter_by(api_key_id=key_id).values(owner_id=actor.id))


def _of(user_id: UUID, within: Workspaces) -> sa.ColumnElement[bool]:
    return (webhooks.c.owner_id == user_id) & is_within(webhooks, within)
