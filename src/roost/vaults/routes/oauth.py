"""Routes that connect a credential by OAuth. Each calls the other server first, and commits afterwards."""

from uuid import UUID

from fastapi import Request, Response
from fastapi.responses import JSONResponse

from roost.db.database import Tx
from roost.http import responses
from roost.http.authentication import CallerDep
from roost.http.dependencies import ServicesDep
from roost.http.idempotency import Done, commit, stored_answer
from roost.identity.callers import Caller
from roost.protocol.errors import NotFound
from roost.protocol.oauth import Completion, Reconnect, Start, Started, StartedEarlier
from roost.protocol.vaults import CreatedId, Vault
from roost.services import Services
from roost.vaults import credentials, vaults
from roost.vaults.oauth import client_metadata
from roost.vaults.oauth.code_flow import CodeFlow, CredentialSpec, spec_for_reconnect

router = responses.router("/v1", "Vaults")
public_router = responses.router("", "Vaults", responses.OpenRoute)


@public_router.get(client_metadata.PATH, include_in_schema=False)
async def get_client_metadata(services: ServicesDep) -> Response:
    """For authorization servers, which fetch it with no credential."""
    document = client_metadata.document(services.settings)
    if document is None:
        raise NotFound("This server publishes no client ID metadata document.")
    return JSONResponse(document, headers={"cache-control": "public, max-age=300"})


async def _vault(services: Services, caller: Caller, vault_id: UUID) -> Vault:
    return await services.database.read(
        lambda tx: vaults.authorized(tx, caller, vault_id, "credential.manage")
    )


async def _start(
    request: Request, caller: Caller, services: Services, vault: Vault, spec: CredentialSpec
) -> Response:
    flow = CodeFlow(services.database, services.master_key, services.guard, services.settings, caller, vault)
    authorization = await flow.find_authorization(spec)

    def start(tx: Tx) -> Done:
        started = flow.start(tx, spec, authorization)
        return Done(started, 201, replay=StartedEarlier(expires_at=started.expires_at))

    return await commit(request, caller, start)


@router.post(
    "/vaults/{vault_id}/credentials/oauth",
    response_model=Started,
    status_code=201,
    responses={200: {"model": StartedEarlier}},
)
async def start_oauth(
    vault_id: UUID, request: Request, caller: CallerDep, services: ServicesDep, body: Start
) -> Response:
    """Send a person to `authorization_url`. A replay answers 200, without that URL."""
    vault = await _vault(services, caller, vault_id)
    spec = CredentialSpec.model_validate(body.model_dump() | {"places": body.places})
    return await stored_answer(request, caller) or await _start(request, caller, services, vault, spec)


@router.post("/vaults/{vault_id}/credentials/oauth/complete", response_model=CreatedId, status_code=201)
async def complete_oauth(
    vault_id: UUID, request: Request, caller: CallerDep, services: ServicesDep, body: Completion
) -> Response:
    """Works once, within 10 minutes of the start, for the caller who started."""
    vault = await _vault(services, caller, vault_id)
    if earlier := await stored_answer(request, caller):
        return earlier
    flow = CodeFlow(services.database, services.master_key, services.guard, services.settings, caller, vault)
    try:
        async with flow.redeeming(body) as redeemed:
            return await commit(
                request, caller, lambda tx: Done(CreatedId(id=flow.finish(tx, redeemed)), 201)
            )
    except NotFound:
        # A retry that arrived during its first attempt has waited for it, and found the start used.
        if earlier := await stored_answer(request, caller):
            return earlier
        raise


@router.post(
    "/vaults/{vault_id}/credentials/{credential_id}/oauth",
    response_model=Started,
    status_code=201,
    responses={200: {"model": StartedEarlier}},
)
async def reconnect_credential(
    vault_id: UUID,
    credential_id: UUID,
    request: Request,
    caller: CallerDep,
    services: ServicesDep,
    body: Reconnect,
) -> Response:
    """Completed like a start. The credential keeps its id, and its old tokens until then."""
    vault = await _vault(services, caller, vault_id)
    if earlier := await stored_answer(request, caller):
        return earlier
    credential = await services.database.read(lambda tx: credentials.get(tx, vault_id, credential_id))
    return await _start(request, caller, services, vault, spec_for_reconnect(credential, body))
