"""OAuth clients."""

from uuid import UUID

from fastapi import Request, Response

from roost.db.database import Tx
from roost.http import responses
from roost.http.authentication import CallerDep, workspace_for
from roost.http.dependencies import ServicesDep
from roost.http.idempotency import Done, commit
from roost.http.paging import Paging
from roost.http.responses import json, no_content
from roost.identity.callers import Caller, authorize
from roost.protocol.oauth import NewOAuthClient, OAuthClient, OAuthClientPage, OAuthClientPatch
from roost.protocol.vaults import CreatedId
from roost.vaults.oauth import clients

router = responses.router("/v1", "Vaults")


def _to_change(tx: Tx, caller: Caller, oauth_client_id: UUID) -> OAuthClient:
    client = clients.get(tx, oauth_client_id, lock=True)
    authorize(caller, client.workspace_id, "vault.manage", "OAuth client")
    return client


@router.get("/oauth-clients", response_model=OAuthClientPage)
async def list_oauth_clients(
    request: Request, caller: CallerDep, services: ServicesDep, paging: Paging
) -> Response:
    workspace_id = workspace_for(request, caller, "vault.read")
    return json(await services.database.read(lambda tx: clients.listed(tx, workspace_id, paging)))


@router.post("/oauth-clients", response_model=CreatedId, status_code=201)
async def create_oauth_client(
    request: Request, caller: CallerDep, services: ServicesDep, body: NewOAuthClient
) -> Response:
    workspace_id = workspace_for(request, caller, "vault.manage")

    def create(tx: Tx) -> Done:
        services.guard.check_field("authorization_endpoint", body.authorization_endpoint)
        services.guard.check_field("token_endpoint", body.token_endpoint)
        return Done(CreatedId(id=clients.create(tx, caller, services.master_key, workspace_id, body)), 201)

    return await commit(request, caller, create)


@router.get("/oauth-clients/{oauth_client_id}", response_model=OAuthClient)
async def get_oauth_client(oauth_client_id: UUID, caller: CallerDep, services: ServicesDep) -> Response:
    client = await services.database.read(lambda tx: clients.get(tx, oauth_client_id))
    authorize(caller, client.workspace_id, "vault.read", "OAuth client")
    return json(client)


@router.patch("/oauth-clients/{oauth_client_id}", response_model=OAuthClient)
async def update_oauth_client(
    oauth_client_id: UUID, caller: CallerDep, services: ServicesDep, body: OAuthClientPatch
) -> Response:
    def change(tx: Tx) -> OAuthClient:
        return clients.change(tx, caller, services.master_key, _to_change(tx, caller, oauth_client_id), body)

    return json(await services.database.write(change))


@router.delete("/oauth-clients/{oauth_client_id}", status_code=204)
async def delete_oauth_client(oauth_client_id: UUID, caller: CallerDep, services: ServicesDep) -> Response:
    """Refused while a credential uses it."""
    await services.database.write(
        lambda tx: clients.delete(tx, caller, _to_change(tx, caller, oauth_client_id))
    )
    return no_content()
