"""Connecting and checking credentials. Each route asks another server first, and commits afterwards."""

from uuid import UUID

from fastapi import Request, Response

from roost.api import responses
from roost.api.auth import Who
from roost.api.idempotency import KEY_HEADER, Done, commit
from roost.api.services import Services, Use
from roost.protocol.errors import NotFound
from roost.protocol.oauth import Checked, Completion, Reconnect, Start, Started, StartedEarlier
from roost.protocol.vaults import CreatedId, Vault
from roost.store.database import Tx
from roost.tools.mcp import check
from roost.workspace import credentials, vaults
from roost.workspace.access import Caller, absent
from roost.workspace.oauth.connecting import Connecting, Wish, again

router = responses.router("/v1", "Vaults")


class _Unanswered(Exception):
    pass


async def _replay(request: Request, caller: Caller) -> Response | None:
    """The stored answer to this request, if it has one."""
    if KEY_HEADER not in request.headers:
        return None

    def withdraw(tx: Tx) -> Done:
        raise _Unanswered

    try:
        return await commit(request, caller, withdraw)
    except _Unanswered:
        return None


async def _vault(use: Services, caller: Caller, vault_id: UUID) -> Vault:
    return await use.database.read(lambda tx: vaults.authorized(tx, caller, vault_id, "credential.manage"))


async def _start(request: Request, caller: Caller, use: Services, vault: Vault, wish: Wish) -> Response:
    connecting = Connecting(use.database, use.master_key, use.guard, caller, vault)
    offer = await connecting.find_offer(wish)

    def start(tx: Tx) -> Done:
        started = connecting.start(tx, wish, offer)
        return Done(started, 201, replay=StartedEarlier(expires_at=started.expires_at))

    return await commit(request, caller, start)


@router.post(
    "/vaults/{vault_id}/credentials/oauth",
    response_model=Started,
    status_code=201,
    responses={200: {"model": StartedEarlier}},
)
async def start_oauth(vault_id: UUID, request: Request, caller: Who, use: Use, body: Start) -> Response:
    """Send a person to `authorization_url`. A replay answers 200, without that URL."""
    vault = await _vault(use, caller, vault_id)
    wish = Wish.model_validate(body.model_dump() | {"places": body.places})
    return await _replay(request, caller) or await _start(request, caller, use, vault, wish)


@router.post("/vaults/{vault_id}/credentials/oauth/complete", response_model=CreatedId, status_code=201)
async def complete_oauth(
    vault_id: UUID, request: Request, caller: Who, use: Use, body: Completion
) -> Response:
    """Works once, within 10 minutes of the start, for the caller who started."""
    vault = await _vault(use, caller, vault_id)
    if earlier := await _replay(request, caller):
        return earlier
    connecting = Connecting(use.database, use.master_key, use.guard, caller, vault)
    try:
        async with connecting.redeeming(body) as redeemed:
            return await commit(
                request, caller, lambda tx: Done(CreatedId(id=connecting.finish(tx, redeemed)), 201)
            )
    except NotFound:
        # A retry that overtook its first attempt has waited for it, and found the start spent.
        if earlier := await _replay(request, caller):
            return earlier
        raise


@router.post(
    "/vaults/{vault_id}/credentials/{credential_id}/oauth",
    response_model=Started,
    status_code=201,
    responses={200: {"model": StartedEarlier}},
)
async def reconnect_credential(
    vault_id: UUID, credential_id: UUID, request: Request, caller: Who, use: Use, body: Reconnect
) -> Response:
    """Completed like a start. The credential keeps its id, and its old tokens until then."""
    vault = await _vault(use, caller, vault_id)
    if earlier := await _replay(request, caller):
        return earlier
    credential = await use.database.read(lambda tx: credentials.get(tx, vault_id, credential_id))
    return await _start(request, caller, use, vault, again(credential, body.redirect_uri))


@router.post("/vaults/{vault_id}/credentials/{credential_id}/check", response_model=Checked)
async def check_credential(
    vault_id: UUID, credential_id: UUID, request: Request, caller: Who, use: Use
) -> Response:
    """Refreshes the token if that is due, and greets the MCP server with it."""
    vault = await _vault(use, caller, vault_id)
    if earlier := await _replay(request, caller):
        return earlier
    stored = await use.database.read(lambda tx: credentials.read(tx, use.master_key, credential_id))
    if stored is None or stored.credential.vault_id != vault_id:
        raise absent("credential")
    finding = await check.check(use.settings, use.guard, use.refresher, stored)

    def record(tx: Tx) -> Done:
        check.record(tx, use.master_key, caller, vault, stored, finding)
        return Done(Checked(result=finding.result))

    return await commit(request, caller, record)
