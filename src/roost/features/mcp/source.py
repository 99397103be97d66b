"""The tool source `mcp`. It keeps each session's connections and tool lists."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Database
from roost.engine.state import State
from roost.engine.tools import Tool
from roost.features.mcp import resources
from roost.features.mcp.elicitation import Elicit, ElicitingCall
from roost.features.mcp.programs import SCHEME, START_SECS, Program
from roost.features.mcp.resources import EmptyServers, Resources
from roost.identity.tables import workspaces
from roost.log.deletions import is_kept
from roost.protocol.base import JsonObject
from roost.protocol.config import Config, McpGrant
from roost.security.guard import Guard, Refused
from roost.settings import Settings
from roost.tools.checks.checker import Checker
from roost.tools.documents.reader import Documents
from roost.tools.documents.showing import Viewer
from roost.tools.failure import Failure
from roost.tools.listing import MAX_TOOLS, assemble
from roost.tools.session_credentials import Credential
from roost.tools.source import MAX_SHARED_BYTES, CallScope, Catalog, Listing, Output, Pause, Scope, Source

if TYPE_CHECKING:
    from roost.features.mcp.connector import Connection, Connector
    from roost.runtime.cluster.leases import Leases

STARTER_URL = "roost://starter"
MAX_REMEMBERED_SESSIONS = 20_000
_END_SESSIONS_SECS = 2
_END_SESSIONS_AT_ONCE = 16


@dataclass(slots=True)
class _Link:
    """All that is kept between requests about one session's use of one grant."""

    grant: McpGrant
    connection: "Connection"
    account: object  # the credential's account, or None without a credential
    resources: Resources
    catalog: Catalog | None = None  # without the tools for resources
    fresh_until: float = 0
    has_new_link: bool = False  # a result linked to a resource, and the tools to read it are not listed yet

    def with_resources(self, catalog: Catalog) -> Catalog:
        if not self.resources.is_offered:
            return catalog
        return replace(catalog, offers=catalog.offers + resources.OFFERS)


class Mcp(Source[McpGrant]):
    kind = "mcp"

    def __init__(
        self,
        settings: Settings,
        guard: Guard,
        tool_guard: Guard,
        documents: Documents,
        programs: dict[str, Program] | None = None,
        leases: "Leases | None" = None,
        database: Database | None = None,  # needed with `programs`
    ) -> None:
        self._settings = settings
        self._guard = guard
        self._tool_guard = tool_guard
        self._documents = documents
        self._programs = programs or {}
        self._leases = leases
        self._database = database
        self._connector: Connector | None = None
        self._links: OrderedDict[UUID, tuple[_Link, ...]] = OrderedDict()  # least recently used first
        self._empty_servers = EmptyServers()
        self._closing: set[asyncio.Task[None]] = set()
        self._loading: asyncio.Task[Connector] | None = None

    def grants(self, config: Config) -> Sequence[McpGrant]:
        return config.mcp

    async def local_urls(self, workspace_id: UUID) -> Sequence[str]:
        names = [name for name, each in self._programs.items() if await self._may_grant(workspace_id, each)]
        return [STARTER_URL, *(SCHEME + name for name in sorted(names))]

    def check(self, grant: McpGrant) -> None:
        try:
            if grant.url != STARTER_URL and not self._program(grant):
                self._guard.check_url(grant.url)
        except Refused as refusal:
            raise Failure(str(refusal)) from None

    async def check_in_workspace(self, workspace_id: UUID, checker: Checker, grant: McpGrant) -> None:
        await self._permitted_program(workspace_id, grant)

    async def list(self, scope: Scope, grant: McpGrant) -> Catalog:
        link, credential = await self._link(scope, grant)
        if link.catalog and time.monotonic() < link.fresh_until:
            return link.with_resources(link.catalog)
        limit = self._settings.mcp_list_timeout_secs + (START_SECS if self._program(grant) else 0)
        server, known = (scope.workspace_id, grant.url, link.account), link.resources
        try:
            with self._empty_servers.shared_with(server, known, look_now=scope.is_preview):
                async with asyncio.timeout(limit):
                    catalog, fresh_secs = await link.connection.list(scope.keyring, credential, known)
        except TimeoutError:
            raise Failure(f"The MCP server did not list them within {limit:g} seconds.") from None
        # If only the order changed, keep the old order, so that the provider's prompt cache stays valid.
        if link.catalog and set(link.catalog.offers) == set(catalog.offers):
            catalog = replace(catalog, offers=link.catalog.offers)
        if sum(len(offer.schema) + len(offer.description) for offer in catalog.offers) <= MAX_SHARED_BYTES:
            catalog = _shared(catalog)
        link.catalog, link.fresh_until = catalog, time.monotonic() + fresh_secs
        await self._pin_to_worker(scope, link)
        return link.with_resources(catalog)

    async def update_listing(self, session_id: UUID, state: State, listing: Listing) -> Listing:
        """A server need not list what it links to. So its first link adds the tools, even during a run."""
        for link in self._links.get(session_id, ()):
            if link.has_new_link:
                listing = await self._with_resource_tools(session_id, link.grant, listing)
                link.has_new_link = False
        return listing

    async def call(
        self, scope: CallScope, grant: McpGrant, tool: Tool, arguments: JsonObject
    ) -> Output | Pause:
        link, credential = await self._link(scope, grant)

        async def send_with(arguments: JsonObject, extra_params: JsonObject, elicit: Elicit) -> JsonObject:
            result = await link.connection.call(tool, arguments, credential, extra_params, elicit)
            known = link.resources
            # A link with no catalog was made after a restart, and has not seen what the server declares.
            may_be_read = known.is_wanted and (known.is_declared or link.catalog is None)
            if may_be_read and resources.has_link(result):
                known.is_found = link.has_new_link = True
            return result

        if answer := resources.TOOLS.get(tool.tool):
            send = partial(answer, send_with, arguments)
        else:
            send = partial(send_with, arguments)
        try:
            viewer = Viewer.of(self._documents, scope, self._settings.max_tool_result_chars)
            outcome = await ElicitingCall(scope, tool.server, send, viewer).run()
        except Failure:
            link.fresh_until = 0
            raise
        await self._pin_to_worker(scope, link)
        return outcome

    async def load(self) -> "Connector":
        """Loads the MCP SDK, once, on a thread."""
        if self._loading is None:
            self._loading = asyncio.create_task(asyncio.to_thread(self._load))
        self._connector = await asyncio.shield(self._loading)
        return self._connector

    def forget(self, session_id: UUID) -> None:
        if self._leases:
            self._leases.let_go(session_id)
        if links := self._links.pop(session_id, None):
            closing = asyncio.create_task(_end_sessions(links))
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)

    async def close(self) -> None:
        links = [link for session in self._links.values() for link in session]
        self._links.clear()
        await asyncio.gather(_end_sessions(links), *self._closing)
        if self._connector:
            await self._connector.close()

    async def _with_resource_tools(self, session_id: UUID, grant: McpGrant, listing: Listing) -> Listing:
        server, tools = f"{self.kind}:{grant.name}", listing.tools
        own = [index for index, tool in enumerate(tools) if tool.server == server]
        if not own or any(tools[index].tool in resources.TOOLS for index in own):
            return listing
        room = max(MAX_TOOLS - sum(tool.policy != "deny" for tool in tools), 0)
        added = await assemble(session_id, [(server, grant, Catalog(resources.OFFERS))], room)
        end = own[-1] + 1  # where the next run lists them, so that the cached prefix changes only once
        return Listing((*tools[:end], *added.tools, *tools[end:]), listing.problems)

    async def _pin_to_worker(self, scope: Scope, link: _Link) -> None:
        """Keeps the session on this worker.

        Another worker would start a second MCP session, which would split the server's state.
        """
        if self._leases and not scope.is_preview and link.connection.has_session:
            await self._leases.keep(scope.session_id, partial(self.forget, scope.session_id))

    def _program(self, grant: McpGrant) -> Program | None:
        name = grant.url.removeprefix(SCHEME)
        if name != grant.url and name not in self._programs:
            raise Failure(
                f'No local MCP server is named "{name}". The administrator lists them with --mcp-servers.'
            )
        return self._programs[name] if name != grant.url else None

    async def _permitted_program(self, workspace_id: UUID, grant: McpGrant) -> Program | None:
        program = self._program(grant)
        if program and not await self._may_grant(workspace_id, program):
            raise Failure(
                f'This workspace may not use the local MCP server "{program.name}". The administrator can'
                f' add {workspace_id} to its "workspaces" in the --mcp-servers file.'
            )
        return program

    async def _may_grant(self, workspace_id: UUID, program: Program) -> bool:
        if program.workspaces is not None:
            return program.workspaces == "*" or workspace_id in program.workspaces
        assert self._database
        kept = sa.select(workspaces.c.id).where(is_kept(workspaces.c.id))
        another = kept.where(workspaces.c.id != workspace_id).limit(1)
        return await self._database.read(lambda tx: tx.scalar(another)) is None

    async def _link(self, scope: Scope, grant: McpGrant) -> tuple[_Link, Credential | None]:
        program, session_id = await self._permitted_program(scope.workspace_id, grant), scope.session_id
        if program:
            scope.keyring.hide(program.secrets)
        credential = scope.keyring.for_mcp(grant.url)
        connector = await self.load()
        links = self._links.setdefault(session_id, ())
        self._links.move_to_end(session_id)
        if len(self._links) > MAX_REMEMBERED_SESSIONS:
            self.forget(next(iter(self._links)))
        account = credential.account if credential else None
        link = next(
            (each for each in links if (each.grant.name, each.account) == (grant.name, account)), None
        )
        if link is None:
            connection = self._connect(connector, scope, grant.url, program)
            link = _Link(grant, connection, account, Resources.of(grant))
            self._links[session_id] = (*(each for each in links if each.grant.name != grant.name), link)
        return link, credential

    def _connect(
        self, connector: "Connector", scope: Scope, url: str, program: Program | None
    ) -> "Connection":
        if url == STARTER_URL:
            return connector.starter
        if program is None:
            return connector.remote(url)
        lease = partial(self._leases.holding, scope.session_id) if self._leases else None
        return connector.local(program, None if scope.is_preview else lease)

    def _load(self) -> "Connector":
        from roost.features.mcp.connector import Connector  # the MCP SDK is heavy, and many agents use no MCP

        return Connector(self._settings, self._guard, self._tool_guard)


@lru_cache(maxsize=64)
def _shared(catalog: Catalog) -> Catalog:
    """Returns an equal catalog from the cache, so that sessions hold one copy."""
    return catalog


async def _end_sessions(links: Sequence[_Link]) -> None:
    """Ends the MCP sessions if it can. Servers also expire those that nobody ends."""
    # A link with a credential is skipped, since its secret is not kept.
    queue = (link for link in links if link.account is None)

    async def work() -> None:
        for link in queue:
            await link.connection.end()

    with suppress(TimeoutError):
        async with asyncio.timeout(_END_SESSIONS_SECS):
            await asyncio.gather(*(work() for _ in links[:_END_SESSIONS_AT_ONCE]))
