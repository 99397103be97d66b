"""Lists the tools that a session would get from an MCP server, before any agent is granted it."""

import asyncio
from uuid import UUID

from roost.features.mcp.source import Mcp
from roost.protocol.base import new_id
from roost.protocol.config import Config, McpGrant
from roost.protocol.errors import InvalidRequest
from roost.protocol.grants import ListedTool, McpListing
from roost.tools import redacted
from roost.tools.broker import catalog_of
from roost.tools.checks.checker import RequestChecker
from roost.tools.failure import Failure
from roost.tools.listing import assemble
from roost.tools.session_credentials import Keyring
from roost.tools.source import MAX_DESCRIPTION_CHARS, Catalog, Scope

_SERVER = "mcp:preview"


async def listing(mcp: Mcp, workspace_id: UUID, url: str, keyring: Keyring) -> McpListing:
    grant = McpGrant(name="preview", url=url, default_policy="allow")
    try:
        mcp.check(grant)
        await mcp.check_in_workspace(workspace_id, RequestChecker(workspace_id), grant)
    except Failure as failure:
        raise InvalidRequest(f"url: {failure}") from None
    config = Config.model_construct(mcp=[grant])  # type: ignore[call-arg]
    scope = Scope(new_id(), workspace_id, config, keyring, is_preview=True)
    await keyring.read()
    try:
        catalog = await catalog_of(scope, mcp, grant)
    finally:
        mcp.forget(scope.session_id)
    return await _usable(
        workspace_id, grant, await asyncio.to_thread(redacted.catalog, keyring.redactor, catalog)
    )


async def _usable(workspace_id: UUID, grant: McpGrant, catalog: Catalog) -> McpListing:
    # No limit on the number of tools: when a server has too many, the person needs to see them all to choose.
    assembled = await assemble(workspace_id, [(_SERVER, grant, catalog)], room=len(catalog.offers))
    described = {offer.name: offer.description[:MAX_DESCRIPTION_CHARS] for offer in reversed(catalog.offers)}
    return McpListing(
        tools=[ListedTool(name=each.tool, description=described[each.tool]) for each in assembled.tools],
        problems=[problem.removeprefix(f"{_SERVER}: ") for problem in assembled.problems],
    )
