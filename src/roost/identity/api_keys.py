"""Keys with which a backend calls one workspace."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.db.paging import PageQuery, page
from roost.identity import audit, people
from roost.identity.callers import UserCaller, absent, authorize
from roost.identity.tables import api_keys, users
from roost.protocol.api_keys import ApiKey, CreatedApiKey, KeyPermission, NewApiKey
from roost.protocol.base import Page, new_id, now
from roost.protocol.errors import Conflict, InvalidRequest
from roost.protocol.people import Actor
from roost.security import tokens

# The protocol's keys carry an environment tag. Their listed prefix adds 8 characters of the secret.
_MARKER = tokens.API_KEY + "live_"
_DESCRIBED = people.with_owner(sa.select(api_keys, users.c.display_name, users.c.email).join(users), api_keys)


def issue(
    tx: Tx, actor: audit.Principal, workspace_id: UUID, created_by: UUID, new: NewApiKey
) -> CreatedApiKey:
    if new.expires_at and new.expires_at <= now():
        raise InvalidRequest("expires_at: must be in the future")
    secret = tokens.new_secret(_MARKER)
    key = CreatedApiKey(
        id=new_id(),
        label=new.label,
        prefix=secret[: len(_MARKER) + 8],
        permissions=list(dict.fromkeys(new.permissions)),
        created_at=now(),
        expires_at=new.expires_at,
        secret=secret,
    )
    more = {
        "workspace_id": workspace_id,
        "created_by": created_by,
        "owner_id": created_by,
        "secret_hash": tokens.digest(secret),
    }
    tx.execute(api_keys.insert(), key.model_dump(exclude={"secret"}) | more)
    audit.record(
        tx,
        actor,
        "api_key_created",
        ("api_key", key.id),
        workspace_id,
        permissions=key.permissions,
        expires_at=key.expires_at,
    )
    return key


def create(
    tx: Tx, workspace_id: UUID, created_by: UUID, label: str, permissions: Sequence[KeyPermission]
) -> str:
    """For the command line: the secret of a new key that does not expire."""
    new = NewApiKey(label=label, permissions=list(permissions))
    return issue(tx, audit.Operator(), workspace_id, created_by, new).secret


def listed(tx: Tx, workspace_id: UUID, query: PageQuery) -> Page[ApiKey]:
    return page(
        tx, _DESCRIBED.where(api_keys.c.workspace_id == workspace_id), api_keys.c.id, query, _describe
    )


def get(tx: Tx, key_id: UUID) -> ApiKey:
    return _describe(tx.execute(_DESCRIBED.where(api_keys.c.id == key_id)).one())


def authorized(tx: Tx, user: UserCaller, key_id: UUID) -> UUID:
    """The key's workspace, if the user may revoke the key or take it over."""
    workspace_id: UUID | None = tx.scalar(sa.select(api_keys.c.workspace_id).filter_by(id=key_id))
    if workspace_id is None:
        raise absent("API key")
    authorize(user, workspace_id, "api_key.revoke", "API key")
    return workspace_id


def revoke(tx: Tx, user: UserCaller, workspace_id: UUID, key_id: UUID) -> bool:
    """Returns False if it was revoked already. Call it through `Ownership`, which also ends its webhooks."""
    update = api_keys.update().filter_by(id=key_id, revoked_at=None).values(revoked_at=now())
    if not tx.execute(update).rowcount:
        return False
    audit.record(tx, user, "api_key_revoked", ("api_key", key_id), workspace_id)
    return True


def take_over(tx: Tx, user: UserCaller, workspace_id: UUID, key_id: UUID) -> None:
    """Call it through `Ownership`, which also hands over the key's webhooks."""
    if not tx.execute(
        api_keys.update().filter_by(id=key_id, revoked_at=None).values(owner_id=user.id)
    ).rowcount:
        raise Conflict("This key is revoked.")
    audit.record(tx, user, "api_key_taken_over", ("api_key", key_id), workspace_id)


def _describe(row: Any) -> ApiKey:
    creator = Actor(user_id=row.created_by, display_name=row.display_name, primary_email=row.email)
    return ApiKey.model_validate({**row._mapping, "created_by": creator, "owner": people.owner_in(row)})
