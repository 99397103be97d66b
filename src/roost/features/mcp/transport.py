"""The HTTP under the MCP client. It notes what the client hides, and mends what the client would reject."""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

import httpx2

from roost.features.mcp.reading import Excess, Tally, mend
from roost.security.guard import Guard
from roost.security.transport import GuardedTransport, TooLarge, Unreachable
from roost.tools.keyring import Badge, Unavailable

SESSION_HEADER = "mcp-session-id"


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
    cut: str | None = None  # why an answer was not read to its end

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
        self.listens, self.cut = False, None

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.method == "GET" and "last-event-id" not in request.headers and not self.listens:
            return httpx2.Response(405)  # the standing stream of notices, which nothing would stay to read
        response = await (self._post if request.method == "POST" else self._signed)(request)
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        events = response.headers.get("content-type", "").lower().startswith("text/event-stream")
        response.stream = _Mended(response.stream, Tally(in_lines=events), self._cut_off)
        return response

    def _cut_off(self, why: str) -> httpx2.SSEError:
        """After any other kind of error, the SDK would try to resume the stream."""
        self.cut, self._bytes_read = why, 0  # or the notice of cancellation would be refused too
        return httpx2.SSEError(why)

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

    def __init__(
        self, stream: httpx2.AsyncByteStream, tally: Tally, cut_off: Callable[[str], Exception]
    ) -> None:
        self._stream = stream
        self._tally = tally
        self._cut_off = cut_off

    async def __aiter__(self) -> AsyncIterator[bytes]:
        held = bytearray()
        try:
            async for chunk in self._stream:
                end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
                held += chunk[:end]
                if end:
                    self._tally.add(held)
                    yield mend(held)
                    held.clear()
                held += chunk[end:]
            self._tally.add(held)
        except TooLarge as error:
            raise self._cut_off(str(error)) from None
        except Excess as limit:
            raise self._cut_off(f"The answer is larger than the limit of {limit}.") from None
        yield mend(held)

    async def aclose(self) -> None:
        await self._stream.aclose()
