"""Fetches a web page and extracts its text, for the starter's `read_web_page` tool."""

import asyncio
from contextlib import suppress
from html.parser import HTMLParser

import httpx2
from charset_normalizer import from_bytes

from roost.security.guard import Guard, Refused
from roost.security.transport import GuardedTransport, TooLarge, Unreachable
from roost.tools.documents.text import Unreadable, decode
from roost.tools.failure import Failure

MAX_BYTES = 2 * 1024 * 1024
MAX_CHARS = 20_000
TIMEOUT_SECS = 30

_SKIPPED_TAGS = frozenset({"script", "style", "noscript", "template", "svg", "nav"})
_BLOCKS = frozenset(
    {"title", "p", "div", "br", "hr", "li", "dt", "dd", "tr", "pre", "blockquote", "section", "article"}
    | {"header", "footer", "main", "aside", "table", "figcaption", "h1", "h2", "h3", "h4", "h5", "h6"}
)


async def read(url: str, guard: Guard) -> str:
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
    text = await asyncio.to_thread(_text, response, body)
    if len(text) > MAX_CHARS or not whole:
        return f"{text[:MAX_CHARS]}\n[The page goes on. The rest is left out.]"
    return text or "[The page has no text. It may need JavaScript.]"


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
        kind = _media_type(response)
        if not kind.startswith("text/") and not kind.endswith(("json", "xml")):
            raise Failure(f"The address leads to {kind[:100]}, not to text.")
        body = bytearray()
        try:
            async for chunk in response.aiter_bytes():
                body += chunk
        except TooLarge:
            return response, bytes(body[: body.rfind(b" ")]), False  # not cut inside a character
        return response, bytes(body), True


def _media_type(response: httpx2.Response) -> str:
    return str(response.headers.get("content-type", "text/html")).partition(";")[0].strip().lower()


def _decoded(response: httpx2.Response, body: bytes) -> str:
    if response.charset_encoding or "html" not in _media_type(response):
        with suppress(Unreadable):
            return decode(body, response.charset_encoding, errors="replace").text
    return str(from_bytes(body).best() or "")  # also heeds a <meta charset>


def _text(response: httpx2.Response, body: bytes) -> str:
    text = _decoded(response, body)
    if "html" not in _media_type(response):
        return text
    reader = _TextExtractor()
    reader.feed(text)
    lines = (" ".join(line.split()) for line in "".join(reader.pieces).split("\n"))
    return "\n".join(line for line in lines if line)


class _TextExtractor(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._skipped_depth = 0
        self._preformatted = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._boundary(tag, opening=True)

    def handle_endtag(self, tag: str) -> None:
        self._boundary(tag, opening=False)

    def handle_data(self, data: str) -> None:
        if not self._skipped_depth:
            self.pieces.append(data if self._preformatted else data.replace("\n", " "))

    def _boundary(self, tag: str, *, opening: bool) -> None:
        if tag == "pre":
            self._preformatted = opening
        if tag in _SKIPPED_TAGS:
            self._skipped_depth = max(0, self._skipped_depth + (1 if opening else -1))
        elif tag in _BLOCKS:
            self.pieces.append("\n")
        elif tag in ("td", "th"):
            self.pieces.append(" ")
