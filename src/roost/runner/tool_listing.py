"""The tools that the model is offered for its next reply."""

import orjson

from roost.engine import instructions
from roost.engine.state import Run
from roost.engine.tools import Tool
from roost.runner.claim import Claim
from roost.tools.broker import Broker
from roost.tools.listing import MAX_TOOLS
from roost.tools.source import Catalog, Listing, Offer, Scope


async def for_reply(broker: Broker, claim: Claim, scope: Scope, run: Run) -> Listing:
    """Granted tools are listed only when a run starts.

    A changed list makes the model's signed thinking invalid, and a loop of tool calls needs that thinking.
    """
    listing, is_first = Listing(claim.state.tools, claim.state.tool_problems), run.model_calls == 0
    if replay := claim.state.replay:
        return await _for_replay(broker, scope, replay.recording.tools) if is_first else listing
    if is_first:
        listed = await broker.list(scope)
        listing = Listing(instructions.kept(listing.tools, listed.tools), listed.problems)
        await claim.catch_up()
    return await broker.update_listing(claim.session_id, claim.state, listing)


async def _for_replay(broker: Broker, scope: Scope, recorded: list[Tool]) -> Listing:
    """A replay has no vaults and no apps, so MCP servers and apps offer what they offered the original.

    The grants, their policies and all other tools come from the replay's own agent version.
    """
    servers = {tool.server for tool in recorded if tool.server.startswith("mcp:")}
    said = {tool.server: tool.instructions for tool in recorded if tool.instructions}
    known = {
        server: Catalog(
            tuple(_offer(tool) for tool in recorded if tool.server == server), (), said.get(server)
        )
        for server in servers
    }
    granted = await broker.list(scope, known)
    room = MAX_TOOLS - sum(tool.policy != "deny" for tool in granted.tools)
    others = [tool for tool in recorded if broker.needs_no_grant(tool)]
    return Listing((*granted.tools, *others[:room]), granted.problems)


def _offer(tool: Tool) -> Offer:
    """The reverse of `listing.make_tool`."""
    is_renamed = not tool.model_name.endswith(f"__{tool.tool}")
    description = tool.description.removeprefix(f"{tool.tool}: ") if is_renamed else tool.description
    return Offer(tool.tool, description, orjson.dumps(tool.schema_to_check))
