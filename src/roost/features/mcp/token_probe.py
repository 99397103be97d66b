"""Makes an MCP handshake with one credential, to learn whether the server accepts it."""

import asyncio
from contextlib import aclosing, suppress
from typing import Literal

import httpx2

from roost.features.mcp.http_client import Handshake, HttpClient, NotStreamable
from roost.features.mcp.requests import HandshakeResult, Send
from roost.features.mcp.sse import NoStream, SseClient
from roost.features.mcp.transport import Transport, with_headers
from roost.security.guard import Guard
from roost.settings import Settings
from roost.tools.failure import Failure

_END_SESSION_SECS = 2


class _ProbeTransport(Transport):
    def __init__(self, guard: Guard, max_bytes: int, url: str, headers: dict[str, str]) -> None:
        super().__init__(guard, max_bytes)
        self._url = httpx2.URL(url)
        self._headers = headers

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if (request.url.scheme, request.url.netloc) == (self._url.scheme, self._url.netloc):
            request = with_headers(self._headers, request)
        return await super().handle_async_request(request)


async def probe(
    settings: Settings, guard: Guard, url: str, headers: dict[str, str]
) -> Literal[200, 401, 403]:
    """Returns the HTTP status, or raises Failure for any other response.

    The message leaves out the server's text, which may echo the secret.
    """
    transport = _ProbeTransport(guard, settings.max_mcp_response_bytes, url, headers)
    async with aclosing(HttpClient(url, transport)) as client:
        try:
            async with asyncio.timeout(settings.mcp_list_timeout_secs):
                handshake = await _handshake(client, url)
        except TimeoutError:
            raise Failure("The MCP server did not answer in time.") from None
        except Failure:
            match transport.status:
                case 401 | 403 as refusal:
                    return refusal
                case None:
                    raise
                case status:
                    raise Failure(f"The server's answer (HTTP {status}) is not an MCP greeting.") from None
        if handshake and handshake.session_id and not handshake.stateless:
            with suppress(TimeoutError):
                async with asyncio.timeout(_END_SESSION_SECS):
                    await client.end_session(handshake)
    return 200


async def _handshake(client: HttpClient, url: str) -> Handshake | None:
    """None from a server on the HTTP+SSE transport, whose session has then already ended."""

    async def nothing(send: Send, handshake: HandshakeResult) -> None:
        return

    try:
        return await client.handshake()
    except NotStreamable:
        status = client.transport.status
        with suppress(NoStream):
            await SseClient(url, client.transport).run(nothing)
            return None
        client.transport.status = status
        raise
