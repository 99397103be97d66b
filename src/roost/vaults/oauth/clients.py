"""OAuth clients: what a workspace has registered with an authorization server by hand."""

from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.db.paging import PageQuery, page
from roost.identity import audit
from roost.identity.audit import Principal
from roost.identity.callers import absent
from roost.protocol.base import Page, new_id, now
from roost.protocol.errors import Conflict
from roost.protocol.oauth import ClientAuth, NewOAuthClient, OAuthClient, OAuthClientPatch, SecretAuth
from roost.security.keys import MasterKey
from roost.vaults.oauth.authorization_server import AuthorizationRequest, ClientIdentity
from roost.vaults.tables import credentials
from roost.vaults.tables import oauth_clients as clients

_ENTRA_V2 = "/oauth2/v2.0/token"  # the same in each of Microsoft's clouds, and at a custom domain
_BY_ID = clients.select().where(clients.c.id == sa.bindparam("id"))


def create(tx: Tx, actor: Principal, key: MasterKey, workspace_id: UUID, new: NewOAuthClient) -> UUID:
    client_id, at = new_id(), now()
    values = new.model_dump(exclude={"token_endpoint_auth"}) | _encrypted(
        key, client_id, new.token_endpoint_auth
    )
    tx.execute(
        clients.insert().values(
            id=client_id, workspace_id=workspace_id, created_at=at, updated_at=at, **values
        )
    )
    audit.record(tx, actor, "oauth_client_created", ("oauth_client", client_id), workspace_id)
    return client_id


def get(tx: Tx, client_id: UUID, *, lock: bool = False) -> OAuthClient:
    return _client(_existing(tx, _BY_ID.with_for_update() if lock else _BY_ID, client_id))


def listed(tx: Tx, workspace_id: UUID, query: PageQuery) -> Page[OAuthClient]:
    return page(
        tx, clients.select().where(clients.c.workspace_id == workspace_id), clients.c.id, query, _client
    )


def change(
    tx: Tx, actor: Principal, key: MasterKey, client: OAuthClient, patch: OAuthClientPatch
) -> OAuthClient:
    given = patch.model_dump(exclude={"token_endpoint_auth"}, exclude_none=True)
    before = client.model_dump()
    values = {name: value for name, value in given.items() if value != before[name]}
    if patch.token_endpoint_auth is not None:
        values |= _encrypted(key, client.id, patch.token_endpoint_auth)
    if not values:
        return client
    tx.execute(clients.update().where(clients.c.id == client.id).values(updated_at=now(), **values))
    audit.record(
        tx,
        actor,
        "oauth_client_updated",
        ("oauth_client", client.id),
        client.workspace_id,
        display_name="display_name" in values,
        auth=patch.token_endpoint_auth is not None,
        scopes="scopes" in values,
        authorization_params="authorization_params" in values,
    )
    return get(tx, client.id)


def delete(tx: Tx, actor: Principal, client: OAuthClient) -> None:
    if tx.scalar(sa.select(sa.exists().where(credentials.c.oauth_client_id == client.id))):
        raise Conflict("A credential was connected with this OAuth client. Delete that credential first.")
    tx.execute(clients.delete().where(clients.c.id == client.id))
    audit.record(tx, actor, "oauth_client_deleted", ("oauth_client", client.id), client.workspace_id)


def authorization(tx: Tx, key: MasterKey, client_id: UUID) -> AuthorizationRequest:
    client = get(tx, client_id)
    params = {param.name: param.value for param in client.authorization_params}
    resource = params.pop("resource", None)  # it goes to the token endpoint too
    # Entra ID refuses a resource unless it is the one that the scopes name, which is seldom the server's URL.
    if resource is None and client.scopes and urlsplit(client.token_endpoint).path.endswith(_ENTRA_V2):
        resource = ""
    return AuthorizationRequest(
        identity=identity(tx, key, client_id, resource or None),
        omits_resource=resource == "",
        authorization_endpoint=client.authorization_endpoint,
        scopes=client.scopes,
        client_scopes=client.scopes,
        params=params,
    )


def identity(tx: Tx, key: MasterKey, client_id: UUID, resource: str | None = None) -> ClientIdentity:
    """Reads the client's current secret."""
    row = _existing(tx, _BY_ID, client_id)
    encrypted = row.encrypted_client_secret
    return ClientIdentity(
        token_endpoint=row.token_endpoint,
        client_id=row.client_id,
        method=row.token_endpoint_auth_method,
        client_secret=encrypted and key.decrypt(encrypted, row=f"{clients.name}/{client_id}"),
        resource=resource,
    )


def _encrypted(key: MasterKey, client_id: UUID, auth: ClientAuth) -> dict[str, Any]:
    secret = auth.client_secret if isinstance(auth, SecretAuth) else None
    return {
        "token_endpoint_auth_method": auth.method,
        "encrypted_client_secret": secret and key.encrypt(secret, row=f"{clients.name}/{client_id}"),
    }


def _existing(tx: Tx, select: sa.Executable, client_id: UUID) -> Any:
    row = tx.execute(select, {"id": client_id}).first()
    if row is None:
        raise absent("OAuth client")
    return row


def _client(row: Any) -> OAuthClient:
    return OAuthClient.model_validate(row._asdict())
