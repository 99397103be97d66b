"""One session's dealings with one MCP server over HTTP. Between them, nothing is open."""

import asyncio
from contextlib import aclosing
from typing import Any

import httpx2
from mcp import types
from mcp.shared.inbound import find_invalid_x_mcp_header, mcp_param_headers, x_mcp_header_map

from roost.engine.tools import Tool
from roost.protocol.base import JsonObject
from roost.security.guard import Guard
from roost.tools.keyring import Badge, Keyring
from roost.tools.mcp.content import read_tool
from roost.tools.mcp.exchange import Declined, Exchange, Expired, Handshake
from roost.tools.mcp.wire import Signature, Wire
from roost.tools.source import UNKNOWN, Catalog, Failure

MAX_LISTED_TOOLS = 1000
MAX_PAGES = 100
_MAX_FRESH_SECS = 300
_UNCHANGING_FRESH_SECS = 10


class Remote:
    def __init__(self, url: str, guard: Guard, max_bytes: int) -> None:
        self._url = url
        self._guard = guard
        self._max_bytes = max_bytes
        self._handshake: Handshake | None = None
        self._greeting = asyncio.Lock()

    async def list(self, keyring: Keyring, badge: Badge | None) -> tuple[Catalog, float]:
        """The server's tools, and for how many seconds they need not be asked for again."""
        async with await self._exchange(badge) as exchange:
            remembered = self._handshake
            try:
                return await _list(exchange, await self._greeted(exchange), keyring)
            except Failure as failure:
                # Any other refusal may mean that the server now speaks another version of the protocol.
                outdated = isinstance(failure, Expired) or exchange.wire.status in (400, 404)
                if remembered is None or not outdated:
                    raise
            return await _list(exchange, await self._greeted(exchange, stale=remembered), keyring)

    async def call(self, tool: Tool, arguments: JsonObject, badge: Badge | None) -> JsonObject:
        async with await self._exchange(badge) as exchange:
            handshake = await self._greeted_for_call(exchange)
            try:
                return await _call(exchange, handshake, tool, arguments)
            except Expired:
                return await _call(
                    exchange, await self._greeted_for_call(exchange, handshake), tool, arguments
                )

    async def end(self) -> None:
        if self._handshake and self._handshake.session_id:
            async with await self._exchange(None) as exchange:
                await exchange.end(self._handshake)

    async def _exchange(self, badge: Badge | None) -> aclosing[Exchange]:
        signature = Signature(badge, httpx2.URL(self._url), await badge.headers()) if badge else None
        return aclosing(Exchange(self._url, Wire(self._guard, self._max_bytes, signature)))

    async def _greeted(self, exchange: Exchange, stale: Handshake | None = None) -> Handshake:
        async with self._greeting:  # calls that run side by side share one MCP session
            if self._handshake is None or self._handshake is stale:
                self._handshake = None
                self._handshake = await exchange.greet()
            return self._handshake

    async def _greeted_for_call(self, exchange: Exchange, stale: Handshake | None = None) -> Handshake:
        try:
            return await self._greeted(exchange, stale)
        except Failure as failure:
            raise Failure(f"{failure} The tool did not run.") from None


async def _call(exchange: Exchange, handshake: Handshake, tool: Tool, arguments: JsonObject) -> JsonObject:
    request = types.CallToolRequest(params=types.CallToolRequestParams(name=tool.tool, arguments=arguments))
    mirrored = x_mcp_header_map(tool.original_schema or tool.parameters) if handshake.stateless else {}
    try:
        return await exchange.ask(handshake, request, mcp_param_headers(mirrored, arguments))
    except (Expired, Declined):
        raise
    except Failure as failure:
        raise Failure(
            f"{failure} {UNKNOWN if exchange.wire.may_have_run else 'The tool did not run.'}"
        ) from None


async def _list(exchange: Exchange, handshake: Handshake, keyring: Keyring) -> tuple[Catalog, float]:
    entries: list[Any] = []
    cursors: list[str] = []
    fresh_secs: float = _MAX_FRESH_SECS
    while True:
        params = types.PaginatedRequestParams(cursor=cursors[-1]) if cursors else None
        page = await exchange.ask(handshake, types.ListToolsRequest(params=params))
        if not isinstance(page.get("tools"), list):
            raise Failure("The MCP server's answer holds no list of tools.")
        entries += keyring.redactor.json(page["tools"])  # they are cut short, and kept
        fresh_secs = min(fresh_secs, _fresh_secs(handshake, page))
        cursor = page.get("nextCursor")
        finished = not cursor or not isinstance(cursor, str)
        if finished or cursor in cursors or len(cursors) + 1 >= MAX_PAGES or len(entries) >= MAX_LISTED_TOOLS:
            complete = finished and len(entries) <= MAX_LISTED_TOOLS
            return _catalog(entries[:MAX_LISTED_TOOLS], handshake, complete), fresh_secs
        cursors.append(str(cursor))


def _catalog(entries: list[Any], handshake: Handshake, complete: bool) -> Catalog:
    offers = []
    problems = [] if complete else ["Its list of tools is too long or never ends. Only the start was read."]
    for entry in entries:
        offer = read_tool(entry)
        if offer is None:
            problems.append("A tool with no name was left out.")
        elif (
            handshake.stateless
            and b"x-mcp-header" in offer.schema
            and find_invalid_x_mcp_header(entry["inputSchema"])
        ):
            problems.append(f"The tool {offer.name[:80]!r} was left out. It has an invalid x-mcp-header.")
        else:
            offers.append(offer)
    return Catalog(tuple(dict.fromkeys(offers)), tuple(dict.fromkeys(problems)))


def _fresh_secs(handshake: Handshake, page: JsonObject) -> float:
    if handshake.stateless:
        ttl = page.get("ttlMs")
        return ttl / 1000 if isinstance(ttl, int) and ttl < 2**53 else 0
    # Such a server announces changes on a stream that Roost does not hold open, so it is always asked.
    tools = handshake.result.capabilities.tools
    return 0 if tools and tools.list_changed else _UNCHANGING_FRESH_SECS
