"""The API keys and webhooks that a person owns. They end with the person's role, unless taken over."""

from collections.abc import Collection
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.features.webhooks import endpoints
from roost.features.webhooks.tables import webhooks
from roost.identity import api_keys
from roost.identity.authentication import key_works
from roost.identity.callers import UserCaller
from roost.identity.tables import api_keys as keys
from roost.protocol.errors import InvalidRequest
from roost.protocol.people import Owned, OwnedKey, OwnedWebhook, RemovedMember

Workspaces = Collection[UUID] | None
"""None stands for all of them."""


def owned_by(tx: Tx, user_id: UUID, within: Workspaces) -> Owned:
    """The keys that work and the webhooks that are on."""
    working = keys.select().where(_of(keys, user_id, within), key_works()).order_by(keys.c.id)
    on = webhooks.select().where(_of(webhooks, user_id, within), webhooks.c.enabled).order_by(webhooks.c.id)
    return Owned(
        api_keys=[OwnedKey.model_validate(row._mapping) for row in tx.execute(working)],
        webhooks=[
            OwnedWebhook(host=urlsplit(row.url).hostname or "", **row._mapping) for row in tx.execute(on)
        ],
    )


def end(
    tx: Tx, actor: UserCaller, user_id: UUID, within: Workspaces, take_over: Collection[UUID]
) -> RemovedMember:
    """Revokes the person's keys and turns their webhooks off. Those in `take_over` become the actor's."""
    owned = owned_by(tx, user_id, within)
    if take_over and actor.id == user_id:
        raise InvalidRequest("take_over: you cannot take over from yourself. Ask someone who stays.")
    if unknown := set(take_over) - {key.id for key in owned.api_keys} - {hook.id for hook in owned.webhooks}:
        raise InvalidRequest(f"take_over: {min(unknown)} is not a key or webhook that this change would end")
    outcome = RemovedMember(
        orphaned_api_keys=[key for key in owned.api_keys if key.id in take_over],
        revoked_api_keys=[key for key in owned.api_keys if key.id not in take_over],
        kept_webhooks=[hook for hook in owned.webhooks if hook.id in take_over],
        disabled_webhooks=[hook for hook in owned.webhooks if hook.id not in take_over],
    )
    # Webhooks come first, since one that a key made would otherwise follow that key.
    for hook in outcome.kept_webhooks:
        endpoints.take_over(tx, actor, hook.workspace_id, hook.id)
    endpoints.disown(tx, actor, _of(webhooks, user_id, within))
    for key in outcome.orphaned_api_keys:
        api_keys.take_over(tx, actor, key.workspace_id, key.id)
    for key in outcome.revoked_api_keys:
        api_keys.revoke(tx, actor, key.workspace_id, key.id)
    return outcome


def counts(outcome: RemovedMember) -> dict[str, Any]:
    """For the audit entry of the change."""
    return {name: len(items) for name, items in outcome}


def _of(table: sa.Table, user_id: UUID, within: Workspaces) -> sa.ColumnElement[bool]:
    """A key that has no owner counts as its maker's, who may have left only its workspace."""
    owner = sa.func.coalesce(keys.c.owner_id, keys.c.created_by) if table is keys else table.c.owner_id
    return (owner == user_id) & (sa.true() if within is None else table.c.workspace_id.in_(within))
