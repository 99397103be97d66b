"""Fetches a web page or a document, for the starter's `read_web_page` tool."""

import asyncio
import base64

import httpx2
from mcp import types

from roost.security.guard import Guard, Refused
from roost.security.transport import GuardedTransport, TooLarge, Unreachable
from roost.tools.failure import Failure

MAX_BYTES = 8 * 1024 * 1024
TIMEOUT_SECS = 30


async def read(url: str, guard: Guard) -> list[types.ContentBlock]:
    """It is returned as an embedded resource, which Roost reads as it does any server's."""
    url = url.strip() if "://" in url else f"https://{url.strip()}"
    try:
        guard.check_url(url)
        async with asyncio.timeout(TIMEOUT_SECS):
            response, body, whole = await _fetch(url, guard)
    except (Refused, Unreachable, TooLarge) as error:
        raise Failure(str(error)) from None
    except TimeoutError:
        raise Failure(f"The page did not load within {TIMEOUT_SECS} seconds.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise Failure(f"The page could not be loaded ({type(error).__name__}).") from None
    resource = types.BlobResourceContents(
        uri=str(response.url),
        mime_type=response.headers.get("content-type", "text/html"),
        blob=base64.b64encode(body).decode(),
    )
    rest = [] if whole else [types.TextContent(text="[The page goes on. The rest is left out.]")]
    return [types.EmbeddedResource(resource=resource), *rest]


async def _fetch(url: str, guard: Guard) -> tuple[httpx2.Response, bytes, bool]:
    async with (
        httpx2.AsyncClient(
            transport=GuardedTransport(guard, MAX_BYTES),
            headers={"user-agent": "roost", "accept": "text/html, text/*;q=0.9, */*;q=0.1"},
            follow_redirects=True,
            max_redirects=5,
            timeout=None,
            trust_env=False,
        ) as http,
        http.stream("GET", url) as response,
    ):
        if not response.is_success:
            raise Failure(f"The site answered with HTTP {response.status_code}.")
        if (kind := _media_type(response)).startswith(("audio/", "video/")):
            raise Failure(f"The address leads to {kind[:100]}, which cannot be read.")
        body = bytearray()
        try:
            async for chunk in response.aiter_bytes():
                body += chunk
        except TooLarge:
            if not kind.startswith("text/") and not kind.endswith(("json", "xml")):
                raise
            end = max(map(body.rfind, (b" ", b"\n", b",", b"<")))  # not inside a character
            return response, bytes(body[:end]), False
        return response, bytes(body), True


def _media_type(response: httpx2.Response) -> str:
    return str(response.headers.get("content-type", "text/html")).partition(";")[0].strip().lower()
