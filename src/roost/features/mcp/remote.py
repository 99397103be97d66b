"""One session's dealings with one MCP server over HTTP. Between them, nothing is open."""

import asyncio
import json
from contextlib import aclosing, suppress
from functools import partial
from typing import Any

import httpx2
from mcp import types
from mcp.shared.inbound import mcp_param_headers, x_mcp_header_map

from roost.engine.tools import Tool
from roost.features.mcp.elicitation import Elicit, NotSent
from roost.features.mcp.exchange import Caller, Exchange, Expired, Handshake, Mismatched
from roost.features.mcp.requests import Declined, call_request, checked, list_tools
from roost.features.mcp.transport import Signature, Wire
from roost.protocol.base import JsonObject
from roost.security.guard import Guard
from roost.tools.keyring import Badge, Keyring
from roost.tools.source import UNKNOWN, Catalog, Failure


class Remote:
    __slots__ = ("_greeting", "_guard", "_handshake", "_max_bytes", "_open_calls", "_url")

    def __init__(self, url: str, guard: Guard, max_bytes: int) -> None:
        self._url = url
        self._guard = guard
        self._max_bytes = max_bytes
        self._handshake: Handshake | None = None
        self._greeting = asyncio.Lock()
        self._open_calls = 0

    @property
    def has_session(self) -> bool:
        return bool(self._handshake and self._handshake.session_id)

    async def list(self, keyring: Keyring, badge: Badge | None) -> tuple[Catalog, float]:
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

    async def call(
        self, tool: Tool, arguments: JsonObject, badge: Badge | None, more: JsonObject, elicit: Elicit
    ) -> JsonObject:
        request = call_request(tool, arguments, more)
        headers = _mirrored(tool.original_schema or tool.parameters, arguments)
        async with await self._exchange(badge) as exchange:
            send = partial(self._call, exchange, request, elicit)
            handshake = await self._greeted_for_call(exchange)
            try:
                return await send(handshake, headers)
            except Expired as refusal:
                handshake = await self._greeted_for_call(exchange, handshake)
                if more and not handshake.stateless:  # it would take the answers for a new call
                    raise NotSent(refusal) from None
            except Mismatched as refusal:
                refused, headers = headers, _mirrored(await _schema(exchange, handshake, tool), arguments)
                if headers == refused:
                    raise NotSent(refusal) from None
            try:
                return await send(handshake, headers)
            except (Expired, Mismatched) as refusal:
                raise NotSent(refusal) from None

    async def end(self) -> None:
        if self._handshake and self.has_session:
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
            raise NotSent(failure) from None

    async def _call(
        self,
        exchange: Exchange,
        request: types.CallToolRequest,
        elicit: Elicit,
        handshake: Handshake,
        headers: dict[str, str],
    ) -> JsonObject:
        self._open_calls += 1
        try:
            caller = Caller(elicit, lambda: self._open_calls == 1)
            result = await exchange.ask(handshake, request, headers if handshake.stateless else {}, caller)
            return checked(result, handshake.result)
        except (Expired, Declined):
            raise
        except Failure as failure:
            raise (
                Failure(f"{failure} {UNKNOWN}") if exchange.wire.may_have_run else NotSent(failure)
            ) from None
        finally:
            self._open_calls -= 1


def _mirrored(schema: Any, arguments: JsonObject) -> dict[str, str]:
    return mcp_param_headers(x_mcp_header_map(schema), arguments)


async def _schema(exchange: Exchange, handshake: Handshake, tool: Tool) -> Any:
    """As the server lists it now, or else as it was."""
    with suppress(Failure, ValueError):
        catalog, _ = await _list(exchange, handshake, Keyring())
        for offer in catalog.offers:
            if offer.name == tool.tool:
                return json.loads(offer.schema)
    return tool.original_schema or tool.parameters


async def _list(exchange: Exchange, handshake: Handshake, keyring: Keyring) -> tuple[Catalog, float]:
    return await list_tools(partial(exchange.ask, handshake), handshake.result, keyring)
