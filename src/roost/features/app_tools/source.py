"""Checks and lists the tools that apps declare. The engine dispatches their calls to the apps."""

from collections.abc import Sequence
from uuid import UUID

import orjson

from roost.engine.apps import MAX_LIVE_BYTES, check_size
from roost.engine.state import App, State
from roost.engine.tools import Tool
from roost.protocol.base import JsonObject
from roost.protocol.clients import ClientTool
from roost.protocol.config import PolicyGrant
from roost.protocol.errors import InvalidRequest
from roost.tools.checks import schema_checks
from roost.tools.checks.checker import RequestChecker
from roost.tools.failure import Failure
from roost.tools.listing import MAX_TOOLS, assemble
from roost.tools.source import ALLOW_ALL, CallScope, Catalog, Listing, Offer, Output, Source

_MAX_CHECK_CPU_SECS = 2
_TOO_LARGE = f"Its tools were left out. Those of all apps may come to {MAX_LIVE_BYTES:,} bytes."


class AppSource(Source[PolicyGrant]):
    kind = "client"

    async def update_listing(self, session_id: UUID, state: State, listing: Listing) -> Listing:
        """An app changes its tools in order to steer the run, so the change applies to the next reply."""
        return await with_apps(session_id, listing, state.apps)

    def has_added(self, tool: Tool) -> bool:
        return tool.from_app

    async def call(self, scope: CallScope, grant: PolicyGrant, tool: Tool, arguments: JsonObject) -> Output:
        raise AssertionError("every call is dispatched to its app, so none is started")


async def check_tools(session_id: UUID, tools: Sequence[ClientTool]) -> None:
    """Raises InvalidRequest if a tool that an app declares could not be offered to a model."""
    check_size(tools)
    offers, names = list(map(_offer, tools)), [tool.name for tool in tools]
    try:
        await schema_checks.check_patterns(offer.schema for offer in offers)
    except Failure as failure:
        raise InvalidRequest(f"tools: {failure}") from None
    checker = RequestChecker(session_id, _MAX_CHECK_CPU_SECS)
    for offer in offers:
        if names.count(offer.name) > 1:
            raise InvalidRequest(f'tools: two are named "{offer.name}".')
        try:
            await schema_checks.adapted(checker, offer.schema)
        except Failure as failure:
            raise InvalidRequest(f'tools: "{offer.name}" cannot be offered. {failure}') from None


async def with_apps(session_id: UUID, listing: Listing, apps: Sequence[App]) -> Listing:
    """`listing`, with the tools of these apps in place of any earlier apps' tools."""
    tools = tuple(tool for tool in listing.tools if not tool.from_app)
    problems = tuple(problem for problem in listing.problems if not problem.startswith("client:"))
    room = MAX_TOOLS - sum(tool.policy != "deny" for tool in tools)
    offered, bytes_left = [], MAX_LIVE_BYTES
    for app in apps:
        if app.size > bytes_left:  # a log may be older than the limit
            offered.append((app.server, ALLOW_ALL, Catalog((), (_TOO_LARGE,))))
        else:
            offered.append((app.server, ALLOW_ALL, Catalog(tuple(map(_offer, app.tools)))))
            bytes_left -= app.size
    added = await assemble(session_id, offered, room)
    return Listing(tools + added.tools, problems + added.problems)


def _offer(tool: ClientTool) -> Offer:
    return Offer(tool.name, tool.description, orjson.dumps(tool.parameters))
