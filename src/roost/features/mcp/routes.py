"""Routes that contact an MCP server outside a session: to list its tools, or to check a credential."""

from uuid import UUID

from fastapi import Request, Response

from roost.db.database import Tx
from roost.features.mcp import credential_check, tool_preview
from roost.features.mcp.source import Mcp
from roost.http import responses
from roost.http.authentication import CallerDep, workspace_for
from roost.http.dependencies import ServicesDep
from roost.http.idempotency import Done, commit, stored_answer
from roost.http.responses import json
from roost.identity.callers import absent
from roost.protocol.errors import InvalidRequest
from roost.protocol.grants import McpListing, NewMcpListing
from roost.protocol.oauth import Checked
from roost.tools.session_credentials import Keyring, PreviewVault, Vaults
from roost.vaults import credentials, vaults
from roost.vaults.oauth.refresher import Refresher

router = responses.router("/v1", "Agents")
vault_router = responses.router("/v1", "Vaults")


@router.post("/mcp-listings", response_model=McpListing)
async def list_mcp_tools(
    request: Request, caller: CallerDep, services: ServicesDep, body: NewMcpListing
) -> Response:
    """Lists a server's tools as a session would. A server that fails is a 200 with `problems`.

    Naming a vault also needs `credential.manage`.
    """
    workspace_id = workspace_for(request, caller, "agent.publish")
    borrower = None
    if vault_id := body.vault_id:
        vault = await services.database.read(
            lambda tx: vaults.authorized(tx, caller, vault_id, "credential.manage")
        )
        if vault.workspace_id != workspace_id:
            raise InvalidRequest("vault_id: this vault belongs to another workspace")
        borrower = PreviewVault(
            Vaults(services.database, services.master_key, services[Refresher]),
            caller,
            workspace_id,
            vault_id,
        )
    return json(await tool_preview.listing(services[Mcp], workspace_id, body.url, Keyring(borrower)))


@vault_router.post("/vaults/{vault_id}/credentials/{credential_id}/check", response_model=Checked)
async def check_credential(
    vault_id: UUID, credential_id: UUID, request: Request, caller: CallerDep, services: ServicesDep
) -> Response:
    """Refreshes the token if that is due, and greets the MCP server with it."""
    vault = await services.database.read(
        lambda tx: vaults.authorized(tx, caller, vault_id, "credential.manage")
    )
    if earlier := await stored_answer(request, caller):
        return earlier
    stored = await services.database.read(lambda tx: credentials.read(tx, services.master_key, credential_id))
    if stored is None or stored.credential.vault_id != vault_id:
        raise absent("credential")
    outcome = await credential_check.check(services.settings, services.guard, services[Refresher], stored)

    def record(tx: Tx) -> Done:
        credential_check.record(tx, services.master_key, caller, vault, stored, outcome)
        return Done(Checked(result=outcome.result))

    return await commit(request, caller, record)
