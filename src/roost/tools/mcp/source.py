"""MCP servers as a source of tools."""

import asyncio
import importlib
import time
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING
from uuid import UUID

from roost.engine.tools import Tool
from roost.protocol.base import JsonObject
from roost.protocol.config import Config, McpGrant
from roost.security.guard import Guard, Refused
from roost.settings import Settings
from roost.tools.keyring import Badge
from roost.tools.mcp.content import read_result
from roost.tools.mcp.programs import Program
from roost.tools.source import Catalog, Failure, Output, Scope

if TYPE_CHECKING:
    from roost.tools.mcp.remote import Remote
    from roost.tools.mcp.starter import Starter

STARTER_URL = "roost://starter"
MAX_REMEMBERED_SESSIONS = 20_000
_FAREWELL_SECS = 2
_FAREWELLS_AT_ONCE = 16


@dataclass(slots=True)
class _Link:
    """All that is kept between requests about one session's use of one grant."""

    server: "Remote | Starter"
    account: object  # whose MCP session and tools these are; None without a credential
    catalog: Catalog | None = None
    fresh_until: float = 0


class Mcp:
    kind = "mcp"

    def __init__(
        self, settings: Settings, guard: Guard, tool_guard: Guard, programs: "dict[str, Program] | None" = None
    ) -> None:
        self._settings = settings
        self._guard = guard
        self._tool_guard = tool_guard
        self._links: OrderedDict[UUID, dict[str, _Link]] = OrderedDict()  # least recently used first
        self._farewells: set[asyncio.Task[None]] = set()
        self._loading: asyncio.Task[Starter] | None = None

    def grants(self, config: Config) -> Sequence[McpGrant]:
        return config.mcp

    def check(self, grant: McpGrant) -> None:
        try:
            if grant.url != STARTER_URL:
                self._guard.check_url(grant.url)
        except Refused as refusal:
            raise Failure(str(refusal)) from None

    async def list(self, scope: Scope, grant: McpGrant) -> Catalog:
        badge = scope.keyring.for_mcp(grant.url)
        link = await self._link(scope.session_id, grant, badge)
        if link.catalog and time.monotonic() < link.fresh_until:
            return link.catalog
        limit = self._settings.mcp_list_timeout_secs
        try:
            async with asyncio.timeout(limit):
                catalog, fresh_secs = await link.server.list(scope.keyring, badge)
        except TimeoutError:
            raise Failure(f"The MCP server did not list them within {limit:g} seconds.") from None
        # A server that only shuffles its tools must not change the request, which would void prompt caches.
        if link.catalog and set(link.catalog.offers) == set(catalog.offers):
            catalog = Catalog(link.catalog.offers, catalog.problems)
        link.catalog, link.fresh_until = catalog, time.monotonic() + fresh_secs
        return catalog

    async def call(self, scope: Scope, grant: McpGrant, tool: Tool, arguments: JsonObject) -> Output:
        badge = scope.keyring.for_mcp(grant.url)
        link = await self._link(scope.session_id, grant, badge)
        try:
            return read_result(await link.server.call(tool, arguments, badge), scope.keyring.redactor)
        except Failure:
            link.fresh_until = 0
            raise

    def forget(self, session_id: UUID) -> None:
        if links := self._links.pop(session_id, None):
            farewell = asyncio.create_task(_end(tuple(links.values())))
            self._farewells.add(farewell)
            farewell.add_done_callback(self._farewells.discard)

    async def close(self) -> None:
        links = [link for session in self._links.values() for link in session.values()]
        self._links.clear()
        await asyncio.gather(_end(links), *self._farewells)

    async def _link(self, session_id: UUID, grant: McpGrant, badge: Badge | None) -> _Link:
        if self._loading is None:
            self._loading = asyncio.create_task(asyncio.to_thread(self._load))
        starter = await asyncio.shield(self._loading)
        from roost.tools.mcp.remote import Remote

        links = self._links.setdefault(session_id, {})
        self._links.move_to_end(session_id)
        if len(self._links) > MAX_REMEMBERED_SESSIONS:
            self.forget(next(iter(self._links)))
        account = badge.account if badge else None
        if grant.name not in links or links[grant.name].account != account:
            limit = self._settings.max_mcp_response_bytes
            server = starter if grant.url == STARTER_URL else Remote(grant.url, self._guard, limit)
            links[grant.name] = _Link(server, account)
        return links[grant.name]

    def _load(self) -> "Starter":
        """The SDK takes half a second to import, so that waits for the first use, on a thread."""
        importlib.import_module("roost.tools.mcp.remote")
        from roost.tools.mcp.starter import Starter

        return Starter(self._tool_guard)


async def _end(links: Sequence[_Link]) -> None:
    """A courtesy: servers also expire the sessions that nobody ends."""
    queue = (link for link in links if link.account is None)  # no secret is kept to say goodbye with

    async def work() -> None:
        for link in queue:
            await link.server.end()

    with suppress(TimeoutError):
        async with asyncio.timeout(_FAREWELL_SECS):
            await asyncio.gather(*(work() for _ in links[:_FAREWELLS_AT_ONCE]))
