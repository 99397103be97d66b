"""An httpx2 transport that connects only where the guard permits, and reads only so much."""

import ssl
from collections.abc import AsyncIterator, Callable

import httpcore2  # noqa: F401  # httpx2 would import it on first use, on the event loop
import httpx2

from roost.security import descriptors
from roost.security.guard import Guard, Refused

_TLS = ssl.create_default_context()  # reads the system's certificates, which must not block the event loop
_UNBOUNDED = ("br", "zstd")
_CONNECT_SECS = 10
_CONNECT_SECS_WITH_MORE_TO_TRY = 2


class Unreachable(httpx2.ConnectError):
    """Nothing was sent. The message is for people."""


class Barred(Unreachable):
    """The guard refused the address."""


class TooLarge(httpx2.ReadError):
    pass


class GuardedTransport(httpx2.AsyncBaseTransport):
    """Make one for each job: `max_bytes` bounds the sum of all its responses, after decompression.

    A client hands each redirect to its transport as a new request, so each is checked.
    """

    def __init__(self, guard: Guard, max_bytes: int) -> None:
        self._guard = guard
        self._max_bytes = max_bytes
        self._bytes_read = 0
        # Connections are pooled by address, and one verified for a name must not serve another.
        self._pools: dict[str, httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        self._count(0)
        if "accept-encoding" in request.headers:
            request.headers["accept-encoding"] = "gzip"
        try:
            response = await self._send(request)
        except Unreachable:
            if descriptors.are_used_up():
                raise Unreachable(
                    "Roost has reached its limit on open files, so it cannot connect."
                ) from None
            raise
        headers = response.headers.copy()
        if encoding := headers.pop("content-encoding", None):
            headers.pop("content-length", None)
            # Stacked or stronger encodings can unpack one read into gigabytes, on the event loop.
            if encoding.lower() in _UNBOUNDED or "," in encoding:
                await response.aclose()
                raise httpx2.DecodingError("The answer is compressed in a way that was not asked for.")
        return httpx2.Response(response.status_code, headers=headers, stream=_Counted(response, self._count))

    async def aclose(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        *others, last = await self._addresses(request.url)
        for address in others:
            try:
                return await self._send_to(address, request, _CONNECT_SECS_WITH_MORE_TO_TRY)
            except Unreachable:
                continue
        return await self._send_to(last, request, _CONNECT_SECS)

    async def _addresses(self, url: httpx2.URL) -> list[str]:
        if url.scheme not in ("http", "https"):
            raise Unreachable("A URL must begin with https:// or http://.")
        secure = url.scheme == "https"
        port = url.port or (443 if secure else 80)
        if port > 65535:
            raise Unreachable("The URL's port is not valid.")
        try:
            return await self._guard.resolve(url.raw_host.decode(), port, secure=secure)
        except Refused as refusal:
            raise Barred(str(refusal)) from None
        except OSError:
            raise Unreachable(f"The name {url.host} could not be resolved.") from None

    async def _send_to(self, address: str, request: httpx2.Request, connect_secs: float) -> httpx2.Response:
        name = request.url.raw_host.decode()
        if name not in self._pools:
            self._pools[name] = httpx2.AsyncHTTPTransport(verify=_TLS, trust_env=False)
        timeout = {**request.extensions.get("timeout", {}), "connect": connect_secs}
        pinned = httpx2.Request(
            request.method,
            request.url if address == name else request.url.copy_with(host=address),
            headers=request.headers,
            stream=request.stream,
            extensions={**request.extensions, "sni_hostname": name, "timeout": timeout},
        )
        try:
            return await self._pools[name].handle_async_request(pinned)
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            target = request.url.netloc.decode()
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise Unreachable(f"The TLS certificate of {target} could not be verified.") from error
            raise Unreachable(f"Could not connect to {target}.") from error

    def _count(self, size: int) -> None:
        self._bytes_read += size
        if self._bytes_read > self._max_bytes:
            raise TooLarge(f"The answer is larger than the limit of {self._max_bytes:,} bytes.")


class _Counted(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, count: Callable[[int], None]) -> None:
        self._response = response
        self._count = count

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._response.aiter_bytes():
            self._count(len(chunk))
            yield chunk

    async def aclose(self) -> None:
        await self._response.aclose()
