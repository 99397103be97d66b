"""One listing or one call: the official client, opened for it and closed after it."""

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

from roost.features.mcp.elicitation import Elicit
from roost.features.mcp.listener import listening
from roost.features.mcp.requests import Declined, Greeting, client_options, is_ignored, quoted
from roost.features.mcp.transport import SESSION_HEADER, Wire
from roost.protocol.base import JsonObject
from roost.security.transport import TooLarge, Unreachable
from roost.tools.source import MAX_SHARED_BYTES, Failure

_FLUSH_SECS = 2


class Expired(Failure):
    """The server no longer knows the MCP session or its version, and so refused the request unrun."""


class Mismatched(Declined):
    """The server wants other arguments as headers than it listed, and so refused the request unrun."""


@dataclass(frozen=True, slots=True)
class Handshake:
    """Enough to carry on, over a new connection, where an earlier one left off."""

    result: Greeting
    session_id: str | None
    cookies: CookieJar | None  # a load balancer's way back to the node that holds the session

    @property
    def stateless(self) -> bool:
        return isinstance(self.result, types.DiscoverResult)


@dataclass(frozen=True, slots=True)
class Caller:
    """Who answers the questions that a server asks in mid-call."""

    elicit: Elicit
    alone: Callable[[], bool]  # no other call is open in this MCP session


class Exchange:
    def __init__(self, url: str, wire: Wire) -> None:
        self._url = url
        self.wire = wire
        self._http = httpx2.AsyncClient(
            transport=wire, timeout=None, trust_env=False, headers={"user-agent": "roost"}
        )

    async def aclose(self) -> None:
        await self._http.aclose()

    async def greet(self) -> Handshake:
        self.wire.reset()
        self._http.headers.pop(SESSION_HEADER, None)
        try:
            async with Client(self._streams(), cache=None, **client_options()) as client:
                result = client.session.discover_result or client.session.initialize_result
        except Exception as error:
            raise self._failure(error) from None
        assert result is not None
        # The instructions are unused and often long, and a handshake is kept for each session.
        json = result.model_dump_json(by_alias=True, exclude={"instructions"})
        read = _shared if len(json) <= MAX_SHARED_BYTES else _shared.__wrapped__
        return Handshake(read(type(result), json), self.wire.session_id, self._http.cookies.jar or None)

    async def ask(
        self,
        handshake: Handshake,
        request: types.ClientRequest,
        headers: Mapping[str, str] | None = None,
        caller: Caller | None = None,
    ) -> JsonObject:
        """Sends the request once, and returns the result as the server wrote it."""
        self._resume(handshake)
        try:
            async with self._streams() as streams, AsyncExitStack() as stack:
                if caller and handshake.session_id and isinstance(handshake.result, types.InitializeResult):
                    self.wire.listens, version = True, handshake.result.protocol_version
                    both = listening(self._http, self._url, version, streams, caller.alone)
                    streams = await stack.enter_async_context(both)
                options = client_options(caller.elicit) if caller else client_options()
                dispatcher = _OneRequest(streams, headers or {}, self.wire)
                async with ClientSession(dispatcher=dispatcher, **options) as session:
                    session.adopt(handshake.result)
                    # The SDK rejects a whole result for one bad item. Ours are read one by one.
                    with suppress(ValidationError):
                        await session.send_request(request, types.Result)
        except Exception as error:
            raise self._failure(error) from None
        assert dispatcher.result is not None
        return dispatcher.result

    async def end(self, handshake: Handshake) -> None:
        assert isinstance(handshake.result, types.InitializeResult)
        self._resume(handshake)
        with suppress(httpx2.HTTPError):
            await self._http.delete(
                self._url, headers={"mcp-protocol-version": handshake.result.protocol_version}
            )

    def _resume(self, handshake: Handshake) -> None:
        self.wire.reset()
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
            max_sse_event_size=None,  # the wire bounds it
            keep_open_on_network_error=True,
        ) as streams:
            incoming, outgoing = streams
            async with incoming.clone() as remainder:
                try:
                    yield streams
                finally:
                    # Leaving at once would drop a last "initialized" or "cancelled". The transport
                    # ends the incoming stream when it has posted everything outgoing.
                    with anyio.move_on_after(_FLUSH_SECS, shield=True):
                        await outgoing.aclose()
                        async for _ in remainder:
                            pass

    def _failure(self, error: BaseException) -> Failure:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        status = self.wire.status or 0
        match error:
            case MCPError(code=types.CONNECTION_CLOSED) if self.wire.cut:
                return Failure(self.wire.cut)
            case ConnectionClosedError(__cause__=Unreachable() | TooLarge() as cause):
                return Failure(str(cause))
            case ConnectionClosedError():
                return Failure("The connection to the MCP server was lost.")
            case MCPError() if self._expired(error):
                return Expired("The MCP server has ended the session.")
            case MCPError(code=types.UNSUPPORTED_PROTOCOL_VERSION) if not self.wire.may_have_run:
                return Expired(quoted(error, status))
            case MCPError(code=types.HEADER_MISMATCH) if not self.wire.may_have_run:
                return Mismatched(quoted(error, status))
            case MCPError() if status in (401, 403):
                return Failure(f"The MCP server refused access (HTTP {status}). {self.wire.why_refused()}")
            case MCPError(code=types.PARSE_ERROR) if status < 300:
                return Failure("The MCP server's answer could not be read.")
            case MCPError(code=types.INTERNAL_ERROR | types.INVALID_REQUEST | types.CONNECTION_CLOSED):
                # The SDK also makes these up, for an answer that is not MCP at all.
                return Failure(quoted(error, status))
            case MCPError():
                return Declined(quoted(error, status))
            case _:
                return Failure("The server's answer is not in a version of MCP that Roost knows.")

    def _expired(self, error: MCPError) -> bool:
        if self.wire.may_have_run or SESSION_HEADER not in self._http.headers:
            return False
        # The specification says 404, but servers modelled on the TypeScript SDK's example answer 400.
        return isinstance(error, SessionNotFoundError) or (
            self.wire.status == 400 and "session" in error.message.lower()
        )


@lru_cache(maxsize=64)
def _shared(kind: type[Greeting], json: str) -> Greeting:
    return kind.model_validate_json(json)


class _Incoming(ObjectReceiveStream[Any]):
    """The SDK would wait for ever after a JSON answer with the wrong id, though only one request is open."""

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
    def __init__(self, streams: Any, headers: Mapping[str, str], wire: Wire) -> None:
        # Each client counts from 1, but ids must be unique in the MCP session that they all share.
        self._id = uuid.uuid4().hex
        incoming, outgoing = streams
        super().__init__(_Incoming(incoming, self._id), outgoing)
        self._extra_headers = headers
        self._wire = wire
        self.result: JsonObject | None = None

    async def send_raw_request(
        self, method: str, params: Mapping[str, Any] | None, opts: CallOptions | None = None, **more: Any
    ) -> JsonObject:
        opts = {
            **(opts or {}),
            "headers": {**(opts or {}).get("headers", {}), **self._extra_headers},
            "request_id": self._id,
            "cancel_on_abandon": method == "tools/call",
        }
        try:
            self.result = await super().send_raw_request(method, params, opts, **more)
        except MCPError:
            if self._wire.cut:  # an older server does not take a closed connection for a cancellation
                await self.notify("notifications/cancelled", {"requestId": self._id})
            raise
        return self.result
