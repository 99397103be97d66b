"""The HTTP transport under the MCP SDK.

It adds the credential, records the status that the SDK hides, and repairs bytes that the SDK would reject.
"""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

import httpx2

from roost.features.mcp.raw_responses import LimitExceeded, ResponseCounter, repair
from roost.security.guard import Guard
from roost.security.transport import GuardedTransport, TooLarge, Unreachable
from roost.tools.session_credentials import Credential, Unavailable

SESSION_HEADER = "mcp-session-id"


@dataclass(slots=True, repr=False)
class AuthHeaders:
    """A credential's headers, and the only origin that they are sent to."""

    credential: Credential
    url: httpx2.URL
    headers: dict[str, str]
    renewable: bool = True
    problem: str | None = None  # why it could not be renewed, or which scope it lacks

    def covers(self, url: httpx2.URL) -> bool:
        return (url.scheme, url.host, url.port) == (self.url.scheme, self.url.host, self.url.port)

    async def renew(self) -> bool:
        if not self.renewable:
            return False
        self.renewable = False
        try:
            headers = await self.credential.renewed()
        except Unavailable as error:
            self.problem, headers = str(error), None
        self.headers = headers or self.headers
        return headers is not None


class Transport(GuardedTransport):
    session_id: str | None = None
    status: int | None = None  # of the latest POST
    may_have_run = False  # a POST was sent, and was not refused
    allow_standalone_stream = False  # true while a call reads that stream
    is_probing = False  # the latest request is a listing's look for resources, which nobody asked for
    cut_reason: str | None = None  # why a response was not read to its end

    def __init__(self, guard: Guard, max_bytes: int, auth: AuthHeaders | None = None) -> None:
        super().__init__(guard, max_bytes)
        self._auth = auth

    def refusal_reason(self) -> str:
        if self._auth is None:
            return "None of this session's vaults has a credential whose target is exactly this server's URL."
        fault = "was rejected" if self.status == 401 else "may lack a permission"
        return self._auth.problem or f"{self._auth.credential.title} {fault}."

    def reset(self) -> None:
        self.session_id, self.status, self.may_have_run = None, None, False
        self.allow_standalone_stream, self.cut_reason = False, None

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if (
            request.method == "GET"
            and "last-event-id" not in request.headers
            and not self.allow_standalone_stream
        ):
            return httpx2.Response(405)  # the standalone stream, which nothing would read
        response = await (self._post if request.method == "POST" else self._send_with_auth)(request)
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        events = response.headers.get("content-type", "").lower().startswith("text/event-stream")
        response.stream = _RepairedStream(response.stream, ResponseCounter(is_stream=events), self._cut_off)
        return response

    def _cut_off(self, why: str) -> httpx2.SSEError:
        """Returns an SSEError, since after any other error the SDK would try to resume the stream."""
        self.cut_reason, self._bytes_read = why, 0  # reset, or the cancellation would be over the limit too
        return httpx2.SSEError(why)

    async def _post(self, request: httpx2.Request) -> httpx2.Response:
        self.status = None
        try:
            response = await self._send_with_auth(request)
        except httpx2.RequestError as error:
            self.may_have_run |= not isinstance(error, Unreachable)
            raise
        self.status = response.status_code
        self.may_have_run |= not 300 <= self.status < 500
        if response.is_success:
            self.session_id = response.headers.get(SESSION_HEADER, self.session_id)
        return response

    async def _send_with_auth(self, request: httpx2.Request) -> httpx2.Response:
        auth = self._auth
        if auth is None or not auth.covers(request.url):
            return await super().handle_async_request(request)
        response = await super().handle_async_request(with_headers(auth.headers, request))
        # A 401 says that the request did not run, so even a call may be repeated.
        if response.status_code == 401 and await auth.renew():
            await response.aclose()
            response = await super().handle_async_request(with_headers(auth.headers, request))
        if response.status_code == 403 and not self.is_probing:
            auth.problem = await auth.credential.forbidden(response)
        return response


def with_headers(more: dict[str, str], request: httpx2.Request) -> httpx2.Request:
    """Returns a copy. The client builds redirects from the original, which must not have the credential."""
    headers = request.headers.copy()
    headers.update(more)
    return httpx2.Request(
        request.method, request.url, headers=headers, stream=request.stream, extensions=request.extensions
    )


class _RepairedStream(httpx2.AsyncByteStream):
    """Yields whole lines, so that no character or JSON escape is split when it is repaired."""

    def __init__(
        self, stream: httpx2.AsyncByteStream, counter: ResponseCounter, cut_off: Callable[[str], Exception]
    ) -> None:
        self._stream = stream
        self._counter = counter
        self._cut_off = cut_off

    async def __aiter__(self) -> AsyncIterator[bytes]:
        pending = bytearray()
        try:
            async for chunk in self._stream:
                end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
                pending += chunk[:end]
                if end:
                    self._counter.add(pending)
                    yield repair(pending)
                    pending.clear()
                pending += chunk[end:]
            self._counter.add(pending)
        except TooLarge as error:
            raise self._cut_off(str(error)) from None
        except LimitExceeded as limit:
            raise self._cut_off(f"The answer is larger than the limit of {limit}.") from None
        yield repair(pending)

    async def aclose(self) -> None:
        await self._stream.aclose()
