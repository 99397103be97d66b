"""The API keys and webhooks that a person owns. They end with the person's role, unless taken over."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Protocol
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.identity import api_keys
from roost.identity.authentication import key_works
from roost.identity.callers import UserCaller
from roost.identity.tables import api_keys as keys
from roost.protocol.errors import InvalidRequest
from roost.protocol.people import Owned, OwnedKey, OwnedWebhook, RemovedMember

Workspaces = Collection[UUID] | None
"""None stands for all of them."""


class OwnerHook(Protocol):
    """What a feature does with the webhooks of a person or an API key, when their access changes."""

    def owned_by(self, tx: Tx, user_id: UUID, within: Workspaces) -> list[OwnedWebhook]:
        """Lists the person's webhooks that are on."""

    def owner_removed(
        self, tx: Tx, actor: UserCaller, user_id: UUID, within: Workspaces, take_over: Collection[UUID]
    ) -> None:
        """Gives those in `take_over` to the actor, and turns the person's other webhooks off."""

    def key_revoked(self, tx: Tx, actor: UserCaller, key_id: UUID) -> None:
        """Turns off the webhooks that the key made."""

    def key_taken_over(self, tx: Tx, actor: UserCaller, key_id: UUID) -> None:
        """Gives the actor the webhooks that the key made."""


@dataclass(frozen=True, slots=True)
class Ownership:
    hooks: Sequence[OwnerHook]

    def owned_by(self, tx: Tx, user_id: UUID, within: Workspaces) -> Owned:
        """Lists the keys that work and the webhooks that are on."""
        # A key that has no owner counts as its creator's, who may have left only its workspace.
        theirs = sa.func.coalesce(keys.c.owner_id, keys.c.created_by) == user_id
        working = keys.select().where(theirs, is_within(keys, within), key_works()).order_by(keys.c.id)
        return Owned(
            api_keys=[OwnedKey.model_validate(row._mapping) for row in tx.execute(working)],
            webhooks=[each for hook in self.hooks for each in hook.owned_by(tx, user_id, within)],
        )

    def end(
        self, tx: Tx, actor: UserCaller, user_id: UUID, within: Workspaces, take_over: Collection[UUID]
    ) -> RemovedMember:
        """Revokes the person's keys and turns their webhooks off. Those in `take_over` become the actor's."""
        owned = self.owned_by(tx, user_id, within)
        if take_over and actor.id == user_id:
            raise InvalidRequest("take_over: you cannot take over from yourself. Ask someone who stays.")
        owned_ids = {key.id for key in owned.api_keys} | {webhook.id for webhook in owned.webhooks}
        if unknown := set(take_over) - owned_ids:
            raise InvalidRequest(
                f"take_over: {min(unknown)} is not a key or webhook that this change would end"
            )
        outcome = RemovedMember(
            orphaned_api_keys=[key for key in owned.api_keys if key.id in take_over],
            revoked_api_keys=[key for key in owned.api_keys if key.id not in take_over],
            kept_webhooks=[webhook for webhook in owned.webhooks if webhook.id in take_over],
            disabled_webhooks=[webhook for webhook in owned.webhooks if webhook.id not in take_over],
        )
        # Webhooks come first, since one that a key made would otherwise follow that key.
        for hook in self.hooks:
            hook.owner_removed(tx, actor, user_id, within, take_over)
        for key in outcome.orphaned_api_keys:
            self.take_over_key(tx, actor, key.workspace_id, key.id)
        for key in outcome.revoked_api_keys:
            self.revoke_key(tx, actor, key.workspace_id, key.id)
        return outcome

    def revoke_key(self, tx: Tx, actor: UserCaller, workspace_id: UUID, key_id: UUID) -> None:
        if api_keys.revoke(tx, actor, workspace_id, key_id):
            for hook in self.hooks:
                hook.key_revoked(tx, actor, key_id)

    def take_over_key(self, tx: Tx, actor: UserCaller, workspace_id: UUID, key_id: UUID) -> None:
        api_keys.take_over(tx, actor, workspace_id, key_id)
        for hook in self.hooks:
            hook.key_taken_over(tx, actor, key_id)


def audit_counts(outcome: RemovedMember) -> dict[str, Any]:
    """Counts what a removal ended or kept, for its audit entry."""
    return {name: len(items) for name, items in outcome}


def is_within(table: sa.Table, within: Workspaces) -> sa.ColumnElement[bool]:
    return sa.true() if within is None else table.c.workspace_id.in_(within)
