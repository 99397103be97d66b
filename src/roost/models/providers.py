"""Model providers: a workspace's own, and the embedded model that all workspaces share."""

from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from pydantic import AnyUrl, ValidationError

from roost.db.database import Tx
from roost.db.paging import PageQuery, page
from roost.identity import audit
from roost.identity.audit import Principal
from roost.identity.callers import absent
from roost.models.call import Endpoint
from roost.models.tables import model_providers as providers
from roost.protocol.base import Page, new_id, now
from roost.protocol.config import Format, NewModel
from roost.protocol.errors import InvalidRequest
from roost.protocol.providers import (
    ByokProvider,
    CatalogModel,
    KeyAuth,
    NewProvider,
    PlatformProvider,
    Provider,
    ProviderPatch,
    ProviderType,
)
from roost.security.keys import MasterKey
from roost.usage import reported_costs

_BY_ID = providers.select().where(providers.c.id == sa.bindparam("id"))
_CONNECTION = _BY_ID.with_only_columns(
    *providers.c["workspace_id", "display_name", "base_url", "encrypted_api_key"]
)
_OPERATOR = audit.Operator()
_IS_PLATFORM = providers.c.workspace_id.is_(None)


@dataclass(frozen=True, slots=True)
class Byok:
    """A provider that a workspace has added with its own API key ("bring your own key")."""

    id: UUID
    name: str
    base_url: str
    encrypted_api_key: bytes = field(repr=False)

    def endpoint(self, key: MasterKey) -> Endpoint:
        api_key = key.decrypt(self.encrypted_api_key, row=_row_name(self.id))
        return Endpoint(self.name, self.base_url, api_key)


@dataclass(frozen=True, slots=True)
class Embedded:
    """The model that this server runs itself."""


Connection = Byok | Embedded


def connection(tx: Tx, provider_id: UUID) -> Connection | None:
    """How to reach the provider, or None if it has been deleted."""
    row = tx.execute(_CONNECTION, {"id": provider_id}).first()
    if row is None:
        return None
    if row.workspace_id is None:
        return Embedded()
    return Byok(provider_id, row.display_name, row.base_url.rstrip("/"), row.encrypted_api_key)


def ensure_embedded(tx: Tx, model: str, actor: Principal = _OPERATOR) -> UUID:
    """The one platform provider, which now offers `model`."""
    row = tx.execute(providers.select().where(_IS_PLATFORM)).first()
    if row is None:
        description = "Runs on the Roost server itself."
        values = {"format": "openai_chat", "display_name": "Local model", "description": description}
        return _insert(tx, actor, new_id(), embedded_model=model, **values).id
    if row.embedded_model != model:
        _update(tx, actor, row, embedded_model=model)
    return _provider(row).id


def create(tx: Tx, actor: Principal, key: MasterKey, workspace_id: UUID, new: NewProvider) -> Provider:
    if new.secret is None:
        raise InvalidRequest("api_key: is required, unless auth is given")
    provider_id = new_id()
    return _insert(
        tx,
        actor,
        provider_id,
        workspace_id=workspace_id,
        encrypted_api_key=key.encrypt(new.secret, row=_row_name(provider_id)),
        **new.model_dump(include={"format", "display_name", "description", "base_url"}),
    )


def get(tx: Tx, provider_id: UUID) -> Provider:
    return _provider(_existing(tx, _BY_ID, provider_id))


def listed(tx: Tx, workspace_id: UUID, only: ProviderType | None, query: PageQuery) -> Page[Provider]:
    own = providers.c.workspace_id == workspace_id
    wanted = {"byok": own, "platform": _IS_PLATFORM, None: own | _IS_PLATFORM}[only]
    return page(tx, providers.select().where(wanted), providers.c.id, query, _provider)


def change(tx: Tx, actor: Principal, key: MasterKey, provider_id: UUID, patch: ProviderPatch) -> Provider:
    row = _existing(tx, _BY_ID.with_for_update(), provider_id)
    values = patch.model_dump(include={"display_name", "description", "base_url"}, exclude_none=True)
    if patch.secret is not None:
        values["encrypted_api_key"] = key.encrypt(patch.secret, row=_row_name(provider_id))
    elif patch.base_url is not None:
        # Otherwise anyone who may edit a provider could have its stored key sent to themselves.
        if _normalized(patch.base_url) != _normalized(row.base_url):
            raise InvalidRequest("base_url: a new address needs api_key or auth to be given again")
        del values["base_url"]
    if "base_url" in values and _normalized(values["base_url"]) != _normalized(row.base_url):
        reported_costs.forget(tx, provider_id)  # they were another server's
    return _update(tx, actor, row, **values) if values else _provider(row)


def delete(tx: Tx, actor: Principal, provider_id: UUID) -> None:
    _audit(tx, actor, "model_provider_deleted", _existing(tx, _BY_ID, provider_id))
    tx.execute(providers.delete().where(providers.c.id == provider_id))


def format_of(tx: Tx, workspace_id: UUID, provider_id: UUID) -> Format:
    return _provider(_usable(tx, workspace_id, provider_id)).format


def check_serves(tx: Tx, workspace_id: UUID, provider_id: UUID, model: NewModel) -> None:
    """Refuse a version whose provider could not run its model."""
    row = _usable(tx, workspace_id, provider_id)
    if row.format != model.format:
        raise InvalidRequest(f'model.format: must be "{row.format}", the format of the provider')
    if row.workspace_id is None and row.embedded_model != model.model:
        raise InvalidRequest(f'model.model: this provider offers only "{row.embedded_model}"')


def _usable(tx: Tx, workspace_id: UUID, provider_id: UUID) -> Any:
    row = tx.execute(_BY_ID, {"id": provider_id}).first()
    if row is None or row.workspace_id not in (None, workspace_id):
        raise InvalidRequest("model_provider_id: this workspace has no such model provider")
    return row


def _row_name(provider_id: UUID) -> str:
    return f"model_providers/{provider_id}"


def _normalized(url: str) -> str:
    try:
        return str(AnyUrl(url)).rstrip("/")
    except ValidationError:
        return url


def _existing(tx: Tx, select: sa.Executable, provider_id: UUID) -> Any:
    row = tx.execute(select, {"id": provider_id}).first()
    if row is None:
        raise absent("model provider")
    return row


def _insert(tx: Tx, actor: Principal, provider_id: UUID, **values: Any) -> Provider:
    at = now()
    insert = providers.insert().values(id=provider_id, created_at=at, updated_at=at, **values)
    row = tx.execute(insert.returning(providers)).one()
    auth = "api_key" if row.encrypted_api_key else None
    _audit(tx, actor, "model_provider_created", row, format=row.format, auth=auth, base_url=row.base_url)
    return _provider(row)


def _update(tx: Tx, actor: Principal, row: Any, **values: Any) -> Provider:
    update = providers.update().where(providers.c.id == row.id).values(updated_at=now(), **values)
    changed = {name: value for name, value in values.items() if value != row._mapping[name]}
    _audit(
        tx,
        actor,
        "model_provider_updated",
        row,
        **{name: name in changed for name in ("display_name", "description", "base_url")},
        new_base_url=changed.get("base_url"),
        auth="api_key" if "encrypted_api_key" in changed else None,
    )
    return _provider(tx.execute(update.returning(providers)).one())


def _audit(tx: Tx, actor: Principal, action: str, row: Any, **details: Any) -> None:
    audit.record(tx, actor, action, ("model_provider", row.id), row.workspace_id, **details)


def _provider(row: Any) -> Provider:
    if row.workspace_id is not None:
        return ByokProvider.model_validate({**row._mapping, "auth": KeyAuth()})
    model = CatalogModel(
        model=row.embedded_model, display_name=row.embedded_model, description="", price=None
    )
    return PlatformProvider.model_validate({**row._mapping, "models": [model]})
