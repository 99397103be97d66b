"""OAuth clients."""

from uuid import UUID

from fastapi import Request, Response

from roost.api import responses
from roost.api.auth import Who, workspace_for
from roost.api.idempotency import Done, commit
from roost.api.paging import Paging
from roost.api.responses import json, no_content
from roost.api.services import Use
from roost.protocol.oauth import NewOAuthClient, OAuthClient, OAuthClientPage, OAuthClientPatch
from roost.protocol.vaults import CreatedId
from roost.store.database import Tx
from roost.workspace import urls
from roost.workspace.access import Caller, authorize
from roost.workspace.oauth import clients

router = responses.router("/v1", "Vaults")


def _to_change(tx: Tx, caller: Caller, oauth_client_id: UUID) -> OAuthClient:
    client = clients.get(tx, oauth_client_id, lock=True)
    authorize(caller, client.workspace_id, "vault.manage", "OAuth client")
    return client


@router.get("/oauth-clients", response_model=OAuthClientPage)
async def list_oauth_clients(request: Request, caller: Who, use: Use, paging: Paging) -> Response:
    workspace_id = workspace_for(request, caller, "vault.read")
    return json(await use.database.read(lambda tx: clients.listed(tx, workspace_id, paging)))


@router.post("/oauth-clients", response_model=CreatedId, status_code=201)
async def create_oauth_client(request: Request, caller: Who, use: Use, body: NewOAuthClient) -> Response:
    workspace_id = workspace_for(request, caller, "vault.manage")

    def create(tx: Tx) -> Done:
        urls.check(use.guard, "authorization_endpoint", body.authorization_endpoint)
        urls.check(use.guard, "token_endpoint", body.token_endpoint)
        return Done(CreatedId(id=clients.create(tx, caller, use.master_key, workspace_id, body)), 201)

    return await commit(request, caller, create)


@router.get("/oauth-clients/{oauth_client_id}", response_model=OAuthClient)
async def get_oauth_client(oauth_client_id: UUID, caller: Who, use: Use) -> Response:
    client = await use.database.read(lambda tx: clients.get(tx, oauth_client_id))
    authorize(caller, client.workspace_id, "vault.read", "OAuth client")
    return json(client)


@router.patch("/oauth-clients/{oauth_client_id}", response_model=OAuthClient)
async def update_oauth_client(
    oauth_client_id: UUID, caller: Who, use: Use, body: OAuthClientPatch
) -> Response:
    def change(tx: Tx) -> OAuthClient:
        return clients.change(tx, caller, use.master_key, _to_change(tx, caller, oauth_client_id), body)

    return json(await use.database.write(change))


@router.delete("/oauth-clients/{oauth_client_id}", status_code=204)
async def delete_oauth_client(oauth_client_id: UUID, caller: Who, use: Use) -> Response:
    """Refused while a credential uses it."""
    await use.database.write(lambda tx: clients.delete(tx, caller, _to_change(tx, caller, oauth_client_id)))
    return no_content()
