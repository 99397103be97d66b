"""Greets an MCP server with one token, to learn what the server makes of it."""

import asyncio
from contextlib import aclosing, suppress
from typing import Literal

import httpx2

from roost.features.mcp.exchange import Exchange
from roost.features.mcp.transport import Wire
from roost.security.guard import Guard
from roost.settings import Settings
from roost.tools.source import Failure

_FAREWELL_SECS = 2


class _Presenting(Wire):
    def __init__(self, guard: Guard, max_bytes: int, url: str, token: str) -> None:
        super().__init__(guard, max_bytes)
        self._home = httpx2.URL(url)
        self._token = token

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if (request.url.scheme, request.url.netloc) == (self._home.scheme, self._home.netloc):
            request.headers["authorization"] = f"Bearer {self._token}"
        return await super().handle_async_request(request)


async def probe(settings: Settings, guard: Guard, url: str, token: str) -> Literal[200, 401, 403]:
    """Raises Failure on any other answer. Its words, which may echo the token, are left out."""
    wire = _Presenting(guard, settings.max_mcp_response_bytes, url, token)
    async with aclosing(Exchange(url, wire)) as exchange:
        try:
            async with asyncio.timeout(settings.mcp_list_timeout_secs):
                handshake = await exchange.greet()
        except TimeoutError:
            raise Failure("The MCP server did not answer in time.") from None
        except Failure:
            match wire.status:
                case 401 | 403 as refusal:
                    return refusal
                case None:
                    raise
                case status:
                    raise Failure(f"The server's answer (HTTP {status}) is not an MCP greeting.") from None
        if handshake.session_id and not handshake.stateless:
            with suppress(TimeoutError):
                async with asyncio.timeout(_FAREWELL_SECS):
                    await exchange.end(handshake)
    return 200
