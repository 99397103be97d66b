"""One session's connection to one MCP server over HTTP. No socket stays open between requests."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from functools import partial
from typing import Any, TypeVar

import httpx2
from mcp import types
from mcp.shared.inbound import mcp_param_headers, x_mcp_header_map

from roost.engine.tools import Tool
from roost.features.mcp.elicitation import Elicit, NotSent
from roost.features.mcp.http_client import (
    Handshake,
    HeaderMismatch,
    HttpClient,
    NotStreamable,
    OpenCall,
    SessionExpired,
)
from roost.features.mcp.requests import (
    HandshakeResult,
    Send,
    ServerError,
    call_request,
    check_result_type,
    list_tools,
    read_catalog,
)
from roost.features.mcp.resources import Resources
from roost.features.mcp.sse import NoStream, SseClient
from roost.features.mcp.transport import AuthHeaders, Transport
from roost.protocol.base import JsonObject
from roost.security.guard import Guard
from roost.tools.failure import Failure
from roost.tools.session_credentials import Credential, Keyring
from roost.tools.source import UNKNOWN, Catalog

T = TypeVar("T")


class Remote:
    __slots__ = ("_guard", "_handshake", "_handshake_lock", "_is_sse", "_max_bytes", "_open_calls", "_url")

    def __init__(self, url: str, guard: Guard, max_bytes: int) -> None:
        self._url = url
        self._guard = guard
        self._max_bytes = max_bytes
        self._handshake: Handshake | None = None
        self._handshake_lock = asyncio.Lock()
        self._open_calls = 0
        self._is_sse = False  # the server speaks the older HTTP+SSE transport

    @property
    def has_session(self) -> bool:
        return bool(self._handshake and self._handshake.session_id and not self._handshake.stateless)

    async def list(
        self, keyring: Keyring, credential: Credential | None, resources: Resources
    ) -> tuple[Catalog, float]:
        async def read(send: Send, handshake: HandshakeResult) -> tuple[Catalog, float]:
            sending = partial(_send_for_listing, client.transport, send)
            return await read_catalog(keyring, resources, sending, handshake)

        async with await self._client(credential) as client:
            return await self._by_its_transport(
                partial(self._list_streamable, client, read),
                partial(self._list_sse, client.transport, resources, read),
            )

    async def call(
        self,
        tool: Tool,
        arguments: JsonObject,
        credential: Credential | None,
        extra_params: JsonObject,
        elicit: Elicit,
    ) -> JsonObject:
        async with await self._client(credential) as client:
            return await self._by_its_transport(
                partial(self._call_streamable, client, tool, arguments, extra_params, elicit),
                partial(self._call_sse, client.transport, tool, arguments, extra_params, elicit),
            )

    async def end(self) -> None:
        """Sends no credential, so a session that was opened with one is left for the server to expire."""
        if self._handshake and self.has_session:
            async with await self._client(None) as client:
                await client.end_session(self._handshake)

    async def _client(self, credential: Credential | None) -> aclosing[HttpClient]:
        auth = None
        if credential:
            auth = AuthHeaders(credential, httpx2.URL(self._url), await credential.headers())
        return aclosing(HttpClient(self._url, Transport(self._guard, self._max_bytes, auth)))

    async def _by_its_transport(
        self, streamable: Callable[[], Awaitable[T]], sse: Callable[[], Awaitable[T]]
    ) -> T:
        """The other transport is tried only after a refused handshake, so no call runs twice."""
        if self._is_sse:
            with suppress(NoStream):
                return await sse()
            self._is_sse = False
        try:
            return await streamable()
        except NotStreamable:
            with suppress(NoStream):
                result = await sse()
                self._is_sse = True
                return result
            raise

    async def _list_streamable(
        self, client: HttpClient, read: Callable[[Send, HandshakeResult], Awaitable[T]]
    ) -> T:
        remembered = self._handshake
        try:
            handshake = await self._ensure_handshake(client)
            return await read(partial(client.send, handshake), handshake.result)
        except Failure as failure:
            # Any other refusal may mean that the server now speaks another version of the protocol.
            outdated = isinstance(failure, SessionExpired) or client.transport.status in (400, 404, 405)
            if remembered is None or not outdated:
                raise
        handshake = await self._ensure_handshake(client, stale=remembered)
        return await read(partial(client.send, handshake), handshake.result)

    async def _list_sse(
        self,
        transport: Transport,
        resources: Resources,
        read: Callable[[Send, HandshakeResult], Awaitable[T]],
    ) -> T:
        try:
            return await SseClient(self._url, transport).run(read)
        except Failure:
            if not transport.is_probing:
                raise
        # Any failed request ends such a session. A failed look for resources must not cost the tools.
        transport.is_probing, resources.is_found = False, True
        return await SseClient(self._url, transport).run(read)

    async def _call_streamable(
        self, client: HttpClient, tool: Tool, arguments: JsonObject, extra_params: JsonObject, elicit: Elicit
    ) -> JsonObject:
        send = partial(self._call, client, call_request(tool, arguments, extra_params), elicit)
        headers = _argument_headers(tool.original_schema or tool.parameters, arguments)
        handshake = await self._handshake_for_call(client)
        try:
            return await send(handshake, headers)
        except SessionExpired as refusal:
            handshake = await self._handshake_for_call(client, handshake)
            # The server would treat the answers as a new call.
            if extra_params and not handshake.stateless:
                raise NotSent(refusal) from None
        except HeaderMismatch as refusal:
            refused = headers
            headers = _argument_headers(await _current_schema(client, handshake, tool), arguments)
            if headers == refused:
                raise NotSent(refusal) from None
        try:
            return await send(handshake, headers)
        except (SessionExpired, HeaderMismatch) as refusal:
            raise NotSent(refusal) from None

    async def _call_sse(
        self,
        transport: Transport,
        tool: Tool,
        arguments: JsonObject,
        extra_params: JsonObject,
        elicit: Elicit,
    ) -> JsonObject:
        if extra_params:  # the server would treat the answers as a new call
            raise NoStream("The MCP server has changed its transport.")

        async def call(send: Send, handshake: HandshakeResult) -> JsonObject:
            return check_result_type(await send(call_request(tool, arguments, {})), handshake)

        client = SseClient(self._url, transport)
        try:
            return await client.run(call, elicit)
        except Failure as failure:
            if not client.may_have_run:
                raise failure if isinstance(failure, NoStream) else NotSent(failure) from None
            raise failure if isinstance(failure, ServerError) else Failure(f"{failure} {UNKNOWN}") from None

    async def _ensure_handshake(self, client: HttpClient, stale: Handshake | None = None) -> Handshake:
        async with self._handshake_lock:  # calls that run side by side share one MCP session
            if self._handshake is None or self._handshake is stale:
                self._handshake = None
                self._handshake = await client.handshake()
            return self._handshake

    async def _handshake_for_call(self, client: HttpClient, stale: Handshake | None = None) -> Handshake:
        try:
            return await self._ensure_handshake(client, stale)
        except NotStreamable:
            raise
        except Failure as failure:
            raise NotSent(failure) from None

    async def _call(
        self,
        client: HttpClient,
        request: types.ClientRequest,
        elicit: Elicit,
        handshake: Handshake,
        headers: dict[str, str],
    ) -> JsonObject:
        self._open_calls += 1
        try:
            call = OpenCall(elicit, lambda: self._open_calls == 1)
            result = await client.send(handshake, request, headers if handshake.stateless else {}, call)
            return check_result_type(result, handshake.result)
        except (SessionExpired, ServerError):
            raise
        except Failure as failure:
            raise (
                Failure(f"{failure} {UNKNOWN}") if client.transport.may_have_run else NotSent(failure)
            ) from None
        finally:
            self._open_calls -= 1


async def _send_for_listing(transport: Transport, send: Send, request: types.ClientRequest) -> JsonObject:
    """A mere look for resources must not ask anyone to reconnect a credential with more scopes."""
    transport.is_probing = not isinstance(request, types.ListToolsRequest)
    return await send(request)


def _argument_headers(schema: Any, arguments: JsonObject) -> dict[str, str]:
    return mcp_param_headers(x_mcp_header_map(schema), arguments)


async def _current_schema(client: HttpClient, handshake: Handshake, tool: Tool) -> Any:
    """The tool's input schema as the server lists it now, or the known one if listing fails."""
    with suppress(Failure, ValueError):
        catalog, _ = await list_tools(partial(client.send, handshake), handshake.result, Keyring())
        for offer in catalog.offers:
            if offer.name == tool.tool:
                return json.loads(offer.schema)
    return tool.original_schema or tool.parameters
