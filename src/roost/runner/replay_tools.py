"""The tools of a replay."""

import orjson

from roost.engine.tools import Tool
from roost.tools.broker import Broker
from roost.tools.builtin import long_results
from roost.tools.listing import MAX_TOOLS, Listing
from roost.tools.source import Catalog, Offer, Scope


async def listing(broker: Broker, scope: Scope, recorded: list[Tool]) -> Listing:
    """A replay has no vaults and no apps, so MCP servers and apps offer what they offered the original.

    Which grants there are, their policies, and all other tools are those of its own agent version.
    """
    servers = {tool.server for tool in recorded if tool.server.startswith("mcp:")}
    known = {
        server: Catalog(tuple(_offer(tool) for tool in recorded if tool.server == server))
        for server in servers
    }
    found = await broker.list(scope, known)
    room = MAX_TOOLS - sum(tool.policy != "deny" for tool in found.tools)
    ungranted = [tool for tool in recorded if tool.from_app or tool.server == long_results.SERVER]
    return Listing((*found.tools, *ungranted[:room]), found.problems)


def _offer(tool: Tool) -> Offer:
    is_renamed = not tool.model_name.endswith(f"__{tool.tool}")
    description = tool.description.removeprefix(f"{tool.tool}: ") if is_renamed else tool.description
    return Offer(tool.tool, description, orjson.dumps(tool.original_schema or tool.parameters))
