"""Sends MCP requests over HTTP with the official SDK. A client lasts for one listing or one call."""

import uuid
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from http.cookiejar import CookieJar
from typing import Any

import anyio
import httpx2
from anyio.abc import ObjectReceiveStream
from mcp import Client, ClientSession, ConnectionClosedError, MCPError, SessionNotFoundError, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.dispatcher import CallOptions
from mcp.shared.jsonrpc_dispatcher import JSONRPCDispatcher
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from roost.features.mcp.elicitation import Elicit, NotSent
from roost.features.mcp.requests import (
    HandshakeResult,
    ServerError,
    client_options,
    describe_error,
    is_ignored,
)
from roost.features.mcp.standalone_stream import with_standalone_stream
from roost.features.mcp.transport import SESSION_HEADER, Transport
from roost.protocol.base import JsonObject
from roost.security.transport import TooLarge, Unreachable
from roost.tools.failure import Failure
from roost.tools.source import MAX_SHARED_BYTES

_FLUSH_SECS = 2
# A handshake is kept for each session. This is not redacted yet, so it is cut far beyond what the model sees:
# further than the longest secret reaches.
_MAX_KEPT_INSTRUCTIONS_CHARS = 64_000


class SessionExpired(Failure):
    """The server no longer knows the MCP session or its version, so it did not run the request."""


class NotStreamable(NotSent):
    """The handshake was refused in the way of a server on the older HTTP+SSE transport."""


class HeaderMismatch(ServerError):
    """The server wants other arguments as headers than it listed, so it did not run the request."""


@dataclass(frozen=True, slots=True)
class Handshake:
    """All that is needed to continue an MCP session on a new connection."""

    result: HandshakeResult
    session_id: str | None
    cookies: CookieJar | None  # lets a load balancer find the node that has the session

    @property
    def stateless(self) -> bool:
        return isinstance(self.result, types.DiscoverResult)


@dataclass(frozen=True, slots=True)
class OpenCall:
    """The tool call that answers the questions that a server asks while it runs."""

    elicit: Elicit
    is_alone: Callable[[], bool]  # no other call is open in this MCP session


class HttpClient:
    def __init__(self, url: str, transport: Transport) -> None:
        self._url = url
        self.transport = transport
        self._http = httpx2.AsyncClient(
            transport=transport, timeout=None, trust_env=False, headers={"user-agent": "roost"}
        )

    async def aclose(self) -> None:
        await self._http.aclose()

    async def handshake(self) -> Handshake:
        self.transport.reset()
        self._http.headers.pop(SESSION_HEADER, None)
        try:
            async with Client(self._streams(), cache=None, **client_options()) as client:
                result = client.session.discover_result or client.session.initialize_result
        except Exception as error:
            failure = self._failure(error)
            may_be_sse = self.transport.status in (400, 404, 405) and not isinstance(failure, SessionExpired)
            raise NotStreamable(failure) if may_be_sse else failure from None
        assert result is not None
        result.instructions = result.instructions and result.instructions[:_MAX_KEPT_INSTRUCTIONS_CHARS]
        json = result.model_dump_json(by_alias=True)
        read = _shared if len(json) <= MAX_SHARED_BYTES else _shared.__wrapped__
        return Handshake(read(type(result), json), self.transport.session_id, self._http.cookies.jar or None)

    async def send(
        self,
        handshake: Handshake,
        request: types.ClientRequest,
        headers: Mapping[str, str] | None = None,
        call: OpenCall | None = None,
    ) -> JsonObject:
        """Sends the request once, and returns the raw result."""
        self._resume(handshake)
        try:
            async with self._streams() as streams, AsyncExitStack() as stack:
                if call and handshake.session_id and isinstance(handshake.result, types.InitializeResult):
                    self.transport.allow_standalone_stream, version = True, handshake.result.protocol_version
                    both = with_standalone_stream(self._http, self._url, version, streams, call.is_alone)
                    streams = await stack.enter_async_context(both)
                options = client_options(call.elicit) if call else client_options()
                dispatcher = _OneRequest(streams, headers or {}, self.transport)
                async with ClientSession(dispatcher=dispatcher, **options) as session:
                    session.adopt(handshake.result)
                    # The SDK rejects a whole result for one bad item, so `content.py` reads the raw one.
                    with suppress(ValidationError):
                        await session.send_request(request, types.Result)
        except Exception as error:
            raise self._failure(error) from None
        assert dispatcher.result is not None
        return dispatcher.result

    async def end_session(self, handshake: Handshake) -> None:
        assert isinstance(handshake.result, types.InitializeResult)
        self._resume(handshake)
        with suppress(httpx2.HTTPError):
            await self._http.delete(
                self._url, headers={"mcp-protocol-version": handshake.result.protocol_version}
            )

    def _resume(self, handshake: Handshake) -> None:
        self.transport.reset()
        self._http.headers.pop(SESSION_HEADER, None)
        if handshake.session_id:
            self._http.headers[SESSION_HEADER] = handshake.session_id
        if handshake.cookies:
            self._http.cookies = httpx2.Cookies(handshake.cookies)

    @asynccontextmanager
    async def _streams(self) -> AsyncIterator[Any]:
        streams: Any
        async with streamable_http_client(
            self._url,
            http_client=self._http,
            terminate_on_close=False,
            max_sse_event_size=None,  # the transport has the limit
            keep_open_on_network_error=True,
        ) as streams:
            incoming, outgoing = streams
            async with incoming.clone() as remainder:
                try:
                    yield streams
                finally:
                    # Closing at once would drop a last "initialized" or "cancelled". The SDK ends the
                    # incoming stream when it has sent all outgoing messages, so wait for that.
                    with anyio.move_on_after(_FLUSH_SECS, shield=True):
                        await outgoing.aclose()
                        async for _ in remainder:
                            pass

    def _failure(self, error: BaseException) -> Failure:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        status = self.transport.status or 0
        match error:
            case MCPError(code=types.CONNECTION_CLOSED) if self.transport.cut_reason:
                return Failure(self.transport.cut_reason)
            case ConnectionClosedError(__cause__=Unreachable() | TooLarge() as cause):
                return Failure(str(cause))
            case ConnectionClosedError():
                return Failure("The connection to the MCP server was lost.")
            case MCPError() if self._expired(error):
                return SessionExpired("The MCP server has ended the session.")
            case MCPError(code=types.UNSUPPORTED_PROTOCOL_VERSION) if not self.transport.may_have_run:
                return SessionExpired(describe_error(error, status))
            case MCPError(code=types.HEADER_MISMATCH) if not self.transport.may_have_run:
                return HeaderMismatch(describe_error(error, status))
            case MCPError() if status in (401, 403):
                return Failure(
                    f"The MCP server refused access (HTTP {status}). {self.transport.refusal_reason()}"
                )
            case MCPError(code=types.PARSE_ERROR) if status < 300:
                return Failure("The MCP server's answer could not be read.")
            case MCPError(code=types.INTERNAL_ERROR | types.INVALID_REQUEST | types.CONNECTION_CLOSED):
                # The SDK also raises these itself, for a response that is not MCP.
                return Failure(describe_error(error, status))
            case MCPError():
                return ServerError(describe_error(error, status))
            case _:
                return Failure("The server's answer is not in a version of MCP that Roost knows.")

    def _expired(self, error: MCPError) -> bool:
        if self.transport.may_have_run or SESSION_HEADER not in self._http.headers:
            return False
        # The specification says 404, but servers modelled on the TypeScript SDK's example answer 400.
        return isinstance(error, SessionNotFoundError) or (
            self.transport.status == 400 and "session" in error.message.lower()
        )


@lru_cache(maxsize=64)
def _shared(kind: type[HandshakeResult], json: str) -> HandshakeResult:
    return kind.model_validate_json(json)


class _Incoming(ObjectReceiveStream[Any]):
    """Turns a response with the wrong id into an error. The SDK would wait for ever for the right one."""

    def __init__(self, stream: Any, request_id: str) -> None:
        self._stream = stream
        self._request_id = request_id

    async def receive(self) -> Any:
        item = await self._stream.receive()
        while isinstance(item, SessionMessage) and is_ignored(item.message):
            item = await self._stream.receive()
        match item:
            case SessionMessage(message=types.JSONRPCResponse(id=answered)) if answered != self._request_id:
                error = types.ErrorData(code=types.PARSE_ERROR, message="The answer is to another request.")
                return SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=self._request_id, error=error))
        return item

    async def aclose(self) -> None:
        await self._stream.aclose()


class _OneRequest(JSONRPCDispatcher[Any]):
    """Sends one request with a unique id and extra headers, and keeps its raw result."""

    def __init__(self, streams: Any, headers: Mapping[str, str], transport: Transport) -> None:
        # Each client counts from 1, but ids must be unique in the MCP session that they all share.
        self._id = uuid.uuid4().hex
        incoming, outgoing = streams
        super().__init__(_Incoming(incoming, self._id), outgoing)
        self._extra_headers = headers
        self._transport = transport
        self.result: JsonObject | None = None

    async def send_raw_request(
        self, method: str, params: Mapping[str, Any] | None, opts: CallOptions | None = None, **more: Any
    ) -> JsonObject:
        opts = {
            **(opts or {}),
            "headers": {**(opts or {}).get("headers", {}), **self._extra_headers},
            "request_id": self._id,
            "cancel_on_abandon": method in ("tools/call", "resources/read"),
        }
        try:
            self.result = await super().send_raw_request(method, params, opts, **more)
        except MCPError:
            if (
                self._transport.cut_reason
            ):  # an older server does not treat a closed connection as a cancellation
                await self.notify("notifications/cancelled", {"requestId": self._id})
            raise
        return self.result
