"""The route that lists what an agent can be granted on this server."""

import asyncio

from fastapi import Request, Response

from roost.features.mcp.source import Mcp
from roost.features.sandboxes.service import Sandboxes
from roost.http import responses
from roost.http.authentication import CallerDep, workspace_for
from roost.http.dependencies import ServicesDep
from roost.http.responses import json
from roost.protocol.grants import GrantOptions

router = responses.router("/v1", "Agents")


@router.get("/grant-options", response_model=GrantOptions)
async def get_grant_options(request: Request, caller: CallerDep, services: ServicesDep) -> Response:
    """The parts of a config whose choices depend on this server."""
    workspace_id = workspace_for(request, caller, "agent.publish")
    driver = services[Sandboxes].driver
    problem = await asyncio.to_thread(driver.unavailable)
    return json(
        GrantOptions(
            local_mcp_urls=list(await services[Mcp].local_urls(workspace_id)),
            sandbox_releases=[] if problem else sorted(driver.releases()),
            sandbox_problem=problem,
        )
    )
