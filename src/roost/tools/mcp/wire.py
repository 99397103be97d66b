"""The HTTP under the MCP client. It notes what the client hides, and mends what the client would reject."""

import re
from collections.abc import AsyncIterator
from dataclasses import dataclass

import httpx2

from roost.security.guard import Guard
from roost.security.transport import GuardedTransport, Unreachable
from roost.tools.keyring import Badge, Unavailable

SESSION_HEADER = "mcp-session-id"

_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_LONE_SURROGATE = re.compile(
    rb"\\ud[89ab][0-9a-f]{2}(?!\\ud[c-f])|\\ud[c-f][0-9a-f]{2}(?<!\\ud[89ab][0-9a-f]{2}.{6})", re.IGNORECASE
)


@dataclass(slots=True, repr=False)
class Signature:
    """A credential's headers, and the one origin that may see them."""

    badge: Badge
    url: httpx2.URL
    headers: dict[str, str]
    renewable: bool = True
    trouble: str | None = None  # why it could not be renewed

    def covers(self, url: httpx2.URL) -> bool:
        return (url.scheme, url.host, url.port) == (self.url.scheme, self.url.host, self.url.port)

    async def renew(self) -> bool:
        if not self.renewable:
            return False
        self.renewable = False
        try:
            headers = await self.badge.renewed()
        except Unavailable as error:
            self.trouble, headers = str(error), None
        self.headers = headers or self.headers
        return headers is not None


class Wire(GuardedTransport):
    session_id: str | None = None
    status: int | None = None  # of the latest POST
    may_have_run = False  # some POST was neither refused nor left unsent
    listens = False  # a call is there to read the standing stream

    def __init__(self, guard: Guard, max_bytes: int, signature: Signature | None = None) -> None:
        super().__init__(guard, max_bytes)
        self._signature = signature

    def why_refused(self) -> str:
        if self._signature is None:
            return "None of this session's vaults has a credential whose target is exactly this server's URL."
        fault = "was rejected" if self.status == 401 else "may lack a permission"
        return self._signature.trouble or f"{self._signature.badge.title} {fault}."

    def reset(self) -> None:
        self.session_id, self.status, self.may_have_run = None, None, False
        self.listens = False

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.method == "GET" and "last-event-id" not in request.headers and not self.listens:
            return httpx2.Response(405)  # the standing stream of notices, which nothing would stay to read
        response = await (self._post if request.method == "POST" else self._signed)(request)
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Mended(response.stream)
        return response

    async def _post(self, request: httpx2.Request) -> httpx2.Response:
        self.status = None
        try:
            response = await self._signed(request)
        except httpx2.RequestError as error:
            self.may_have_run |= not isinstance(error, Unreachable)
            raise
        self.status = response.status_code
        self.may_have_run |= not 300 <= self.status < 500
        if response.is_success:
            self.session_id = response.headers.get(SESSION_HEADER, self.session_id)
        return response

    async def _signed(self, request: httpx2.Request) -> httpx2.Response:
        signature = self._signature
        if signature is None or not signature.covers(request.url):
            return await super().handle_async_request(request)
        response = await super().handle_async_request(_with(signature.headers, request))
        # A 401 says that the request did not run, so even a call may be repeated.
        if response.status_code == 401 and await signature.renew():
            await response.aclose()
            return await super().handle_async_request(_with(signature.headers, request))
        return response


def _with(more: dict[str, str], request: httpx2.Request) -> httpx2.Request:
    """A copy, since the client builds a redirect from the original."""
    headers = request.headers.copy()
    headers.update(more)
    return httpx2.Request(
        request.method, request.url, headers=headers, stream=request.stream, extensions=request.extensions
    )


class _Mended(httpx2.AsyncByteStream):
    """Passes on whole lines, since neither a character nor a JSON escape spans two."""

    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        held = bytearray()
        async for chunk in self._stream:
            end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
            held += chunk[:end]
            if end:
                yield mend(held)
                held.clear()
            held += chunk[end:]
        yield mend(held)

    async def aclose(self) -> None:
        await self._stream.aclose()


def mend(lines: bytes | bytearray) -> bytes:
    """The SDK rejects a whole message for one broken character, such as half of a cut emoji."""
    data = lines.decode(errors="replace").encode()
    if not _SURROGATE.search(data):
        return data
    # Respelled first, so that the second half of an escaped backslash cannot pass for the start of an escape.
    return _LONE_SURROGATE.sub(rb"\\ufffd", data.replace(rb"\\", rb"\u005c"))
