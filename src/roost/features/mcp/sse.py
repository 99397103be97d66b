"""Speaks the HTTP+SSE transport of revision 2024-11-05, with the official SDK.

There, an MCP session lasts as long as its event stream. Roost opens one for each listing and each call.
"""

import json
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, nullcontext
from functools import partial
from typing import Any, TypeVar

import anyio
import httpx2
from anyio.abc import ObjectReceiveStream
from mcp import Client, ClientSession, ConnectionClosedError, MCPError, types
from mcp.client.sse import sse_client
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from roost.features.mcp.elicitation import Elicit, NotSent
from roost.features.mcp.requests import (
    HandshakeResult,
    Send,
    ServerError,
    client_options,
    describe_error,
    is_ignored,
    keep_result,
    refuse_outside_call,
    send_for_raw_result,
)
from roost.features.mcp.transport import Transport
from roost.protocol.base import JsonObject
from roost.security.transport import TooLarge, Unreachable
from roost.tools.failure import Failure

T = TypeVar("T")

ENDPOINT_SECS = 5
_FLUSH_SECS = 2
_LOST = "The connection to the MCP server was lost."


class NoStream(NotSent):
    """The URL has no event stream, so the server does not speak this transport."""


class SseClient(httpx2.AsyncBaseTransport):
    """It is also the SDK's HTTP transport, since the SDK only logs a failed POST, and then waits for ever."""

    def __init__(self, url: str, transport: Transport) -> None:
        self.may_have_run = False  # a request other than the handshake was sent, and was not refused
        self._url = url
        self._transport = transport
        self._scope = anyio.CancelScope()
        self._failure: Failure | None = None
        self._cancellation_sent = anyio.Event()

    async def run(
        self, work: Callable[[Send, HandshakeResult], Awaitable[T]], elicit: Elicit = refuse_outside_call
    ) -> T:
        """Connects, does the work, and closes. Nothing is sent twice. Raises Failure."""
        self._transport.reset()
        self._transport.allow_standalone_stream = True
        done: list[T] = []  # what fails while closing must not cost the result
        try:
            async with AsyncExitStack() as stack:
                incoming, outgoing = await self._open(stack)
                # Inside the SDK's tasks, so that they are stopped in order.
                stack.enter_context(self._scope)
                streams: Any = nullcontext((_Incoming(incoming, self._fail), outgoing))
                client = Client(streams, mode="legacy", middleware=[keep_result], **client_options(elicit))
                session = (await stack.enter_async_context(client)).session
                assert session.initialize_result
                done.append(await work(partial(self._send, session), session.initialize_result))
        except Exception as error:
            self._failure = self._failure or self._described(error)
        if done:
            return done[0]
        raise self._failure or Failure(
            "The server opened an event stream, but named no address on its own origin to send requests to."
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.method == "GET":
            return await self._get(request)
        message = json.loads(await request.aread())
        is_work = "id" in message and message.get("method") not in (None, "initialize")
        self.may_have_run |= is_work
        try:
            response = await self._transport.handle_async_request(request)
        except httpx2.RequestError as error:
            if is_work and isinstance(error, Unreachable):
                self.may_have_run = False
            self._fail(self._described(error))
            raise
        finally:
            if message.get("method") == "notifications/cancelled":
                self._cancellation_sent.set()
        if is_work and 300 <= response.status_code < 500:
            self.may_have_run = False
        if not response.is_success and not _is_followed(request, response):
            self._fail(self._refusal(response.status_code))
        return response

    async def _open(self, stack: AsyncExitStack) -> Any:
        """The SDK would wait for ever for an `endpoint` event, also after one that names another origin."""
        scope = stack.enter_context(anyio.move_on_after(ENDPOINT_SECS))
        streams = await stack.enter_async_context(
            sse_client(self._url, httpx_client_factory=self._http, max_sse_event_size=None)
        )
        scope.deadline = float("inf")
        return streams

    def _http(self, headers: Any = None, timeout: Any = None, auth: Any = None) -> httpx2.AsyncClient:
        """The listing or the call has the time limit, and the transport has the credential."""
        return httpx2.AsyncClient(
            transport=self, timeout=None, trust_env=False, headers={"user-agent": "roost"}
        )

    async def _get(self, request: httpx2.Request) -> httpx2.Response:
        response = await self._transport.handle_async_request(request)
        is_stream = response.headers.get("content-type", "").lower().startswith("text/event-stream")
        if response.status_code in (401, 403):
            self._transport.status = response.status_code
            failure = self._refusal(response.status_code)
        elif response.is_success and not is_stream:
            failure = NoStream("The server's answer is not an event stream.")
        else:
            return response
        await response.aclose()
        raise failure

    async def _send(self, session: ClientSession, request: types.ClientRequest) -> JsonObject:
        try:
            return await send_for_raw_result(session, request)
        except MCPError as error:
            raise self._described(error) from None
        except anyio.get_cancelled_exc_class():
            # Closing at once would drop the cancellation, and many servers go on when the stream closes.
            if self.may_have_run and not self._failure and not self._transport.cut_reason:
                with anyio.move_on_after(_FLUSH_SECS, shield=True):
                    await self._cancellation_sent.wait()
            raise

    def _fail(self, failure: Failure) -> None:
        self._failure = self._failure or failure
        self._scope.cancel()

    def _refusal(self, status: int) -> Failure:
        if status in (401, 403):
            return Failure(
                f"The MCP server refused access (HTTP {status}). {self._transport.refusal_reason()}"
            )
        return Failure(f"The MCP server answered with HTTP {status}.")

    def _described(self, error: BaseException) -> Failure:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if self._transport.cut_reason:
            return Failure(self._transport.cut_reason)
        match error:
            case Failure():
                return error
            case httpx2.HTTPStatusError(response=response):  # of the GET
                refusal = self._refusal(response.status_code)
                return (
                    refusal if response.is_server_error or response.status_code == 429 else NoStream(refusal)
                )
            case Unreachable() | TooLarge():
                return Failure(str(error))
            case ConnectionClosedError() | httpx2.HTTPError():
                return Failure(_LOST)
            case MCPError(code=types.INTERNAL_ERROR):
                return Failure(describe_error(error))
            case MCPError():
                return ServerError(describe_error(error))
            case _:
                return Failure("The server's answer is not in a version of MCP that Roost knows.")


def _is_followed(request: httpx2.Request, response: httpx2.Response) -> bool:
    """The SDK follows a redirect of a POST only if it keeps the method and the origin."""
    if response.status_code not in (307, 308) or "location" not in response.headers:
        return False
    to = request.url.join(response.headers["location"])
    return (to.scheme, to.netloc) == (request.url.scheme, request.url.netloc)


class _Incoming(ObjectReceiveStream[Any]):
    """Ends the session at an error in the stream. The SDK would go on waiting for the answer."""

    def __init__(self, stream: Any, fail: Callable[[Failure], None]) -> None:
        self._stream = stream
        self._fail = fail

    async def receive(self) -> Any:
        while True:
            match item := await self._stream.receive():
                case SessionMessage():
                    if not is_ignored(item.message):
                        return item
                case ValidationError():
                    if "jsonrpc" in str(item.errors()[0]["input"]):  # and not a keep-alive, sent as an event
                        self._fail(Failure("The MCP server's answer could not be read."))
                case _:
                    raise anyio.EndOfStream

    async def aclose(self) -> None:
        await self._stream.aclose()
