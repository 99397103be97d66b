"""Keys with which a backend calls one workspace."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from roost.protocol.api_keys import ApiKey, CreatedApiKey, KeyPermission, NewApiKey
from roost.protocol.base import Page, new_id, now
from roost.protocol.errors import InvalidRequest
from roost.protocol.people import Actor
from roost.security import tokens
from roost.store.database import Tx
from roost.store.paging import PageQuery, page
from roost.store.workspace_tables import api_keys, users
from roost.workspace import audit
from roost.workspace.access import UserCaller, absent, authorize

# The protocol's keys carry an environment tag. Their listed prefix adds 8 characters of the secret.
_MARKER = tokens.API_KEY + "live_"
_DESCRIBED = sa.select(api_keys, users.c.display_name, users.c.email).join(users)


def issue(tx: Tx, actor: audit.Actor, workspace_id: UUID, created_by: UUID, new: NewApiKey) -> CreatedApiKey:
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
    more = {"workspace_id": workspace_id, "created_by": created_by, "secret_hash": tokens.digest(secret)}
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


def revoke(tx: Tx, user: UserCaller, key_id: UUID) -> ApiKey:
    row = tx.execute(_DESCRIBED.where(api_keys.c.id == key_id).with_for_update(of=api_keys)).first()
    if row is None:
        raise absent("API key")
    authorize(user, row.workspace_id, "api_key.revoke", "API key")
    if row.revoked_at:
        return _describe(row)
    revoked = {"revoked_at": now()}
    tx.execute(api_keys.update().where(api_keys.c.id == key_id).values(revoked))
    audit.record(tx, user, "api_key_revoked", ("api_key", key_id), row.workspace_id)
    return _describe(row).model_copy(update=revoked)


def _describe(row: Any) -> ApiKey:
    creator = Actor(user_id=row.created_by, display_name=row.display_name, primary_email=row.email)
    return ApiKey.model_validate({**row._mapping, "created_by": creator})
