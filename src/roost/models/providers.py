"""Model providers: a workspace's own, and the embedded model that all workspaces share."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import UUID

import orjson
import sqlalchemy as sa
from pydantic import AnyUrl, ValidationError

from roost.db.database import Tx
from roost.db.paging import PageQuery, page
from roost.identity import audit
from roost.identity.audit import Principal
from roost.identity.callers import absent
from roost.models.access import HIDDEN, PLAIN, Access, hidden_query, shown_url
from roost.models.call import Endpoint
from roost.models.tables import model_providers as providers
from roost.protocol.base import Page, new_id, now
from roost.protocol.config import Format, NewModel
from roost.protocol.errors import InvalidRequest
from roost.protocol.provider_auth import KeyAuth, NewKeyAuth
from roost.protocol.providers import (
    ByokProvider,
    CatalogModel,
    NewProvider,
    PlatformProvider,
    Provider,
    ProviderAccess,
    ProviderPatch,
    ProviderType,
)
from roost.security.keys import MasterKey, MasterKeyError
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
        api_key, access = Access.unseal(key.decrypt(self.encrypted_api_key, row=_row_name(self.id)))
        return Endpoint(self.name, self.base_url, api_key, access)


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
        _update(tx, actor, row, {}, embedded_model=model)
    return _provider(row).id


def endpoint_of(name: str, base_url: str, given: ProviderAccess) -> Endpoint:
    """The endpoint of a provider that is not saved yet."""
    if any(pair.rpartition("=")[2] == HIDDEN for pair in base_url.partition("?")[2].split("&")):
        raise InvalidRequest(f"base_url: has {HIDDEN} in its query, where the real value is needed")
    access = Access(query=hidden_query(base_url))
    return _with(Endpoint(name, shown_url(base_url), "", access), given)


def create(tx: Tx, actor: Principal, key: MasterKey, workspace_id: UUID, new: NewProvider) -> Provider:
    if not (new.api_key or new.auth):
        raise InvalidRequest("api_key: is required, unless auth is given")
    provider_id, endpoint = new_id(), endpoint_of(new.display_name, new.base_url, new)
    return _insert(
        tx,
        actor,
        provider_id,
        workspace_id=workspace_id,
        **_columns(key, provider_id, endpoint),
        **new.model_dump(include={"format", "display_name", "description"}),
    )


def get(tx: Tx, provider_id: UUID) -> Provider:
    return _provider(_existing(tx, _BY_ID, provider_id))


def listed(tx: Tx, workspace_id: UUID, only: ProviderType | None, query: PageQuery) -> Page[Provider]:
    own = providers.c.workspace_id == workspace_id
    wanted = {"byok": own, "platform": _IS_PLATFORM, None: own | _IS_PLATFORM}[only]
    return page(tx, providers.select().where(wanted), providers.c.id, query, _provider)


def change(
    tx: Tx,
    actor: Principal,
    key: MasterKey,
    provider_id: UUID,
    patch: ProviderPatch,
    check: Callable[[Endpoint], None] | None = None,
) -> Provider:
    """`check` may refuse the endpoint that the patch would make."""
    row = _existing(tx, _BY_ID.with_for_update(), provider_id)
    values = patch.model_dump(include={"display_name", "description"}, exclude_none=True)
    stored, has_credentials = _stored(key, row, patch), bool(patch.api_key or patch.auth)
    if patch.base_url is None or _is_at(stored, patch.base_url):
        endpoint = _with(stored, patch)
    else:
        # Otherwise anyone who may edit a provider could have its stored secrets sent to themselves.
        if not has_credentials:
            raise InvalidRequest("base_url: a new address needs api_key or auth to be given again")
        if stored.access.headers and patch.headers is None:
            raise InvalidRequest("base_url: a new address needs headers to be given again, or {} for none")
        endpoint = endpoint_of(stored.name, patch.base_url, patch)
        reported_costs.forget(tx, provider_id)  # they were another server's
    details: dict[str, Any] = {}
    if has_credentials or endpoint != stored:
        if check:
            check(endpoint)
        values |= _columns(key, provider_id, endpoint)
    if has_credentials:
        details["auth"] = patch.auth.type if patch.auth else "api_key"
    details |= patch.model_dump(include={"cloud"}, exclude_none=True)
    if patch.headers is not None:
        details["header_names"] = list(patch.headers)
    return _update(tx, actor, row, details, **values) if values else _provider(row)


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


def _stored(key: MasterKey, row: Any, patch: ProviderPatch) -> Endpoint:
    """Secrets that no longer decrypt can be replaced, by a patch that gives all of them again."""
    try:
        return Byok(row.id, row.display_name, row.base_url, row.encrypted_api_key).endpoint(key)
    except MasterKeyError:
        shown = orjson.loads(row.shown_access or "{}")
    needed = {
        "api_key or auth": not (patch.api_key or patch.auth),
        "headers": "header_names" in shown and patch.headers is None,
        "base_url": HIDDEN in row.base_url and patch.base_url in (None, row.base_url),
    }
    if missing := [name for name, is_needed in needed.items() if is_needed]:
        raise InvalidRequest(f"The provider's secrets no longer decrypt. Give again: {', '.join(missing)}")
    return Endpoint(row.display_name, row.base_url, "", Access(cloud=shown.get("cloud")))


def _with(endpoint: Endpoint, given: ProviderAccess) -> Endpoint:
    """What is not given stays as it is."""
    api_key, access = endpoint.api_key, endpoint.access
    if given.api_key or given.auth:
        api_key = given.secret or ""
        access = replace(access, auth=None if isinstance(given.auth, NewKeyAuth) else given.auth)
    if given.headers is not None:
        access = replace(access, headers=tuple(given.headers.items()))
    return replace(endpoint, api_key=api_key, access=replace(access, cloud=given.cloud or access.cloud))


def _columns(key: MasterKey, provider_id: UUID, endpoint: Endpoint) -> dict[str, Any]:
    access = endpoint.access
    return {
        "base_url": endpoint.base_url,
        "encrypted_api_key": key.encrypt(access.seal(endpoint.api_key), row=_row_name(provider_id)),
        "shown_access": None if access == PLAIN else orjson.dumps(access.shown()).decode(),
    }


def _is_at(stored: Endpoint, url: str) -> bool:
    """A client may send the URL back as it was given, or as it was shown."""
    address, _, query = url.partition("?")
    stored_address, _, shown_query = stored.base_url.partition("?")
    is_same_query = query in (shown_query, stored.access.query or shown_query)
    return is_same_query and _normalized(address) == _normalized(stored_address)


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
    provider = _provider(row)
    details: dict[str, Any] = {"auth": None}
    if isinstance(provider, ByokProvider):
        details = {"auth": provider.auth.type, **provider.model_dump(include={"header_names", "cloud"})}
    _audit(tx, actor, "model_provider_created", row, format=row.format, base_url=row.base_url, **details)
    return provider


def _update(tx: Tx, actor: Principal, row: Any, details: dict[str, Any], **values: Any) -> Provider:
    update = providers.update().where(providers.c.id == row.id).values(updated_at=now(), **values)
    changed = {name: value for name, value in values.items() if value != row._mapping[name]}
    _audit(
        tx,
        actor,
        "model_provider_updated",
        row,
        **{name: name in changed for name in ("display_name", "description", "base_url")},
        new_base_url=changed.get("base_url"),
        **{"auth": None} | details,
    )
    return _provider(tx.execute(update.returning(providers)).one())


def _audit(tx: Tx, actor: Principal, action: str, row: Any, **details: Any) -> None:
    audit.record(tx, actor, action, ("model_provider", row.id), row.workspace_id, **details)


def _provider(row: Any) -> Provider:
    if row.workspace_id is not None:
        shown = orjson.loads(row.shown_access or "{}")
        return ByokProvider.model_validate({**row._mapping, "auth": KeyAuth(), **shown})
    model = CatalogModel(
        model=row.embedded_model, display_name=row.embedded_model, description="", price=None
    )
    return PlatformProvider.model_validate({**row._mapping, "models": [model]})
