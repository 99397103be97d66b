"""Keys with which a backend calls one workspace."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Database, Tx
from roost.db.paging import PageQuery, page
from roost.identity import audit, people
from roost.identity.callers import UserCaller, absent, authorize
from roost.identity.tables import api_keys, users
from roost.protocol.api_keys import ApiKey, CreatedApiKey, KeyPermission, NewApiKey
from roost.protocol.base import Page, new_id, now
from roost.protocol.errors import Conflict, InvalidRequest
from roost.protocol.people import Actor
from roost.security import tokens

USE_PRECISION = timedelta(minutes=1)  # of `last_used_at`

# The protocol's keys carry an environment tag. Their listed prefix adds 8 characters of the secret.
_PREFIX = tokens.API_KEY + "live_"
_DESCRIBED = people.with_owner(sa.select(api_keys, users.c.display_name, users.c.email).join(users), api_keys)
_SAVE_USE = api_keys.update().where(api_keys.c.id == sa.bindparam("key"))


class KeyUse:
    """When each key was last used. A request only notes it in memory, and a job saves it later."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._noted: dict[UUID, datetime] = {}
        self._unsaved: set[UUID] = set()

    def note(self, key_id: UUID, saved: datetime | None) -> None:
        """`saved` is what the database has, which another node may have written."""
        at = now()
        if all(last is None or at - last >= USE_PRECISION for last in (self._noted.get(key_id), saved)):
            self._noted[key_id] = at
            self._unsaved.add(key_id)

    async def save(self) -> None:
        if rows := [{"key": key_id, "last_used_at": self._noted[key_id]} for key_id in self._unsaved]:
            self._unsaved.clear()
            await self._database.write(lambda tx: tx.execute(_SAVE_USE, rows).close())


def issue(
    tx: Tx, actor: audit.Principal, workspace_id: UUID, created_by: UUID, new: NewApiKey
) -> CreatedApiKey:
    if new.expires_at and new.expires_at <= now():
        raise InvalidRequest("expires_at: must be in the future")
    secret = tokens.new_secret(_PREFIX)
    key = CreatedApiKey(
        id=new_id(),
        label=new.label,
        prefix=secret[: len(_PREFIX) + 8],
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
