"""Vaults and their credentials."""

from typing import Annotated
from uuid import UUID

from fastapi import Query, Request, Response

from roost.db.database import Tx
from roost.http import responses
from roost.http.authentication import CallerDep, workspace_for
from roost.http.dependencies import ServicesDep
from roost.http.idempotency import Done, commit
from roost.http.paging import MetadataFilter, Paging, Search
from roost.http.responses import json, no_content
from roost.protocol.base import NoNul, Page
from roost.protocol.vaults import (
    CreatedId,
    Credential,
    CredentialPage,
    CredentialPatch,
    NewCredential,
    NewVault,
    OAuthPayload,
    Payload,
    Vault,
    VaultPatch,
)
from roost.security.guard import Guard
from roost.vaults import credentials, vaults

router = responses.router("/v1", "Vaults")


@router.get("/vaults", response_model=Page[Vault])
async def list_vaults(
    request: Request,
    caller: CallerDep,
    services: ServicesDep,
    paging: Paging,
    metadata: MetadataFilter,
    search: Search = None,
    external_id: Annotated[Annotated[str, NoNul] | None, Query(min_length=1, max_length=255)] = None,
) -> Response:
    """Filter by metadata with `metadata[key]=value`."""
    workspace_id = workspace_for(request, caller, "vault.read")
    return json(
        await services.database.read(
            lambda tx: vaults.find(tx, workspace_id, search, external_id, metadata, paging)
        )
    )


@router.post("/vaults", response_model=CreatedId, status_code=201)
async def create_vault(request: Request, caller: CallerDep, body: NewVault) -> Response:
    workspace_id = workspace_for(request, caller, "vault.manage")
    return await commit(
        request, caller, lambda tx: Done(CreatedId(id=vaults.create(tx, caller, workspace_id, body)), 201)
    )


@router.get("/vaults/{vault_id}", response_model=Vault)
async def get_vault(vault_id: UUID, caller: CallerDep, services: ServicesDep) -> Response:
    return json(
        await services.database.read(lambda tx: vaults.authorized(tx, caller, vault_id, "vault.read"))
    )


@router.patch("/vaults/{vault_id}", response_model=Vault)
async def update_vault(
    vault_id: UUID, caller: CallerDep, services: ServicesDep, body: VaultPatch
) -> Response:
    def change(tx: Tx) -> Vault:
        return vaults.change(tx, caller, vaults.authorized(tx, caller, vault_id, "vault.manage"), body)

    return json(await services.database.write(change))


@router.delete("/vaults/{vault_id}", status_code=204)
async def delete_vault(vault_id: UUID, caller: CallerDep, services: ServicesDep) -> Response:
    """Deletes its credentials too. Sessions that hold it go on without them."""
    await services.database.write(
        lambda tx: vaults.delete(tx, caller, vaults.authorized(tx, caller, vault_id, "vault.manage"))
    )
    return no_content()


@router.get("/vaults/{vault_id}/credentials", response_model=CredentialPage)
async def list_credentials(
    vault_id: UUID, caller: CallerDep, services: ServicesDep, paging: Paging
) -> Response:
    def listed(tx: Tx) -> Page[Credential]:
        return credentials.listed(tx, vaults.authorized(tx, caller, vault_id, "credential.read").id, paging)

    return json(await services.database.read(listed))


@router.post("/vaults/{vault_id}/credentials", response_model=CreatedId, status_code=201)
async def create_credential(
    vault_id: UUID, request: Request, caller: CallerDep, services: ServicesDep, body: NewCredential
) -> Response:
    def create(tx: Tx) -> Done:
        vault = vaults.authorized(tx, caller, vault_id, "credential.manage")
        if body.protocol == "http":
            for index, origin in enumerate(body.origins):
                services.guard.check_field(f"origins[{index}]", origin)
        _check_payload(services.guard, body.payload)
        credential_id = credentials.create(
            tx,
            services.master_key,
            caller,
            vault,
            body.display_name,
            body.protocol,
            body.places,
            body.payload,
        )
        return Done(CreatedId(id=credential_id), 201)

    return await commit(request, caller, create)


@router.patch("/vaults/{vault_id}/credentials/{credential_id}", response_model=Credential)
async def update_credential(
    vault_id: UUID, credential_id: UUID, caller: CallerDep, services: ServicesDep, body: CredentialPatch
) -> Response:
    """Renames it, or replaces its secret. Open sessions send the new secret from their next request on."""

    def change(tx: Tx) -> Credential:
        vault = vaults.authorized(tx, caller, vault_id, "credential.manage")
        _check_payload(services.guard, body.payload)
        return credentials.change(tx, services.master_key, caller, vault, credential_id, body)

    return json(await services.database.write(change))


@router.delete("/vaults/{vault_id}/credentials/{credential_id}", status_code=204)
async def delete_credential(
    vault_id: UUID, credential_id: UUID, caller: CallerDep, services: ServicesDep
) -> Response:
    def delete(tx: Tx) -> None:
        vault = vaults.authorized(tx, caller, vault_id, "credential.manage")
        credentials.delete(tx, caller, vault, credential_id)

    await services.database.write(delete)
    return no_content()


def _check_payload(guard: Guard, payload: Payload | None) -> None:
    if isinstance(payload, OAuthPayload) and payload.refresh:
        guard.check_field("payload.refresh.token_endpoint", payload.refresh.token_endpoint)
