"""Looking at what an agent could be granted."""

import asyncio

from fastapi import Request, Response

from roost.api import responses
from roost.api.auth import Who, workspace_for
from roost.api.responses import json, no_content
from roost.api.services import Use
from roost.protocol.agents import ConfigCheck
from roost.protocol.errors import InvalidRequest
from roost.protocol.grants import GrantOptions, McpListing, NewMcpListing
from roost.store.database import Tx
from roost.tools.keyring import Borrower, Keyring, Vaults
from roost.tools.mcp import preview
from roost.workspace import providers, vaults
from roost.workspace.packages import pins

router = responses.router("/v1", "Agents")


@router.get("/grant-options", response_model=GrantOptions)
async def get_grant_options(request: Request, caller: Who, use: Use) -> Response:
    """The parts of a config whose choices depend on this server."""
    workspace_id = workspace_for(request, caller, "agent.publish")
    driver = use.sandboxes.driver
    problem = await asyncio.to_thread(driver.unavailable)
    return json(
        GrantOptions(
            local_mcp_urls=list(await use.mcp.local_urls(workspace_id)),
            sandbox_releases=[] if problem else sorted(driver.releases()),
            sandbox_problem=problem,
        )
    )


@router.post("/config-checks", status_code=204)
async def check_config(request: Request, caller: Who, use: Use, body: ConfigCheck) -> Response:
    """Refuses what publishing would refuse, and changes nothing."""
    workspace_id = workspace_for(request, caller, "agent.publish")
    await use.broker.check_config(workspace_id, body)

    def check(tx: Tx) -> None:
        providers.check_serves(tx, workspace_id, body.model_provider_id, body.model)
        pins.check(tx, workspace_id, body)

    await use.database.read(check)
    return no_content()


@router.post("/mcp-listings", response_model=McpListing)
async def list_mcp_tools(request: Request, caller: Who, use: Use, body: NewMcpListing) -> Response:
    """Lists a server's tools as a session would. A server that fails is a 200 with `problems`.

    Naming a vault also needs `credential.manage`.
    """
    workspace_id = workspace_for(request, caller, "agent.publish")
    borrower = None
    if vault_id := body.vault_id:
        vault = await use.database.read(
            lambda tx: vaults.authorized(tx, caller, vault_id, "credential.manage")
        )
        if vault.workspace_id != workspace_id:
            raise InvalidRequest("vault_id: this vault belongs to another workspace")
        borrower = Borrower(
            Vaults(use.database, use.master_key, use.refresher), caller, workspace_id, vault_id
        )
    return json(await preview.listing(use.mcp, workspace_id, body.url, Keyring(borrower)))
