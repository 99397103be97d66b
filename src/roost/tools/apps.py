"""The tools that apps declare. The engine dispatches their calls, so apps are no `Source`."""

from collections.abc import Sequence

import orjson

from roost.engine.state import App
from roost.protocol.clients import ClientTool
from roost.protocol.config import PolicyGrant
from roost.protocol.errors import InvalidRequest
from roost.tools.listing import MAX_TOOLS, Listing, assemble
from roost.tools.schemas import adapt
from roost.tools.source import Catalog, Failure, Offer

_UNGATED = PolicyGrant(name="app", default_policy="allow")


def check(tools: Sequence[ClientTool]) -> None:
    names = [tool.name for tool in tools]
    for tool in tools:
        if names.count(tool.name) > 1:
            raise InvalidRequest(f'tools: two are named "{tool.name}".')
        try:
            adapt(_offer(tool).schema)
        except Failure as failure:
            raise InvalidRequest(f'tools: "{tool.name}" cannot be offered. {failure}') from None


def with_apps(listing: Listing, apps: Sequence[App]) -> Listing:
    """`listing`, with the tools of these apps in place of any earlier apps' tools."""
    tools = tuple(tool for tool in listing.tools if not tool.from_app)
    problems = tuple(problem for problem in listing.problems if not problem.startswith("client:"))
    room = MAX_TOOLS - sum(tool.policy != "deny" for tool in tools)
    added = assemble([(app.server, _UNGATED, Catalog(tuple(map(_offer, app.tools)))) for app in apps], room)
    return Listing(tools + added.tools, problems + added.problems)


def _offer(tool: ClientTool) -> Offer:
    return Offer(tool.name, tool.description, orjson.dumps(tool.parameters))
