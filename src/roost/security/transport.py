"""An httpx2 transport that connects only where the guard permits, and reads only so much."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Any

import httpcore2  # noqa: F401  # httpx2 would import it on first use, on the event loop
import httpx2

from roost.security import descriptors, tls
from roost.security.guard import Guard, Refused, Route
from roost.security.proxies import Proxy, is_from_proxy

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
        route = await self._route(request.url)
        if route.proxy:
            return await self._send_through(route.proxy, route.host, request)
        *others, last = route.addresses
        for address in others:
            try:
                return await self._send_to(address, request, _CONNECT_SECS_WITH_MORE_TO_TRY)
            except Unreachable:
                continue
        return await self._send_to(last, request, _CONNECT_SECS)

    async def _route(self, url: httpx2.URL) -> Route:
        if url.scheme not in ("http", "https"):
            raise Unreachable("A URL must begin with https:// or http://.")
        secure = url.scheme == "https"
        port = url.port or (443 if secure else 80)
        if port > 65535:
            raise Unreachable("The URL's port is not valid.")
        try:
            return await self._guard.route(url.raw_host.decode(), port, secure=secure)
        except Refused as refusal:
            raise Barred(str(refusal)) from None
        except OSError:
            raise Unreachable(f"The name {url.host} could not be resolved.") from None

    async def _send_to(self, address: str, request: httpx2.Request, connect_secs: float) -> httpx2.Response:
        name = request.url.raw_host.decode()
        if name not in self._pools:
            self._pools[name] = httpx2.AsyncHTTPTransport(verify=tls.CONTEXT, trust_env=False)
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
            raise _not_connected(request.url, error) from error

    async def _send_through(self, proxy: Proxy, host: str, request: httpx2.Request) -> httpx2.Response:
        key, target = f"{proxy.variable} {proxy.url}", request.url.netloc.decode()
        if key not in self._pools:
            through = httpx2.Proxy(
                proxy.url, headers=proxy.headers, ssl_context=tls.CONTEXT if proxy.secure else None
            )
            self._pools[key] = httpx2.AsyncHTTPTransport(verify=tls.CONTEXT, trust_env=False, proxy=through)
        progress = _Progress()
        checked = httpx2.Request(
            request.method,
            request.url.copy_with(host=host),
            headers=request.headers,
            stream=request.stream,
            extensions={**request.extensions, "trace": progress.record},
        )
        try:
            async with progress.deadline:
                response = await self._pools[key].handle_async_request(checked)
        except httpx2.ProxyError as error:
            status = str(error).partition(" ")[0]
            reason = proxy.refusal(int(status), target) if status.isdigit() else proxy.no_answer(target)
            raise Unreachable(reason) from None
        except (httpx2.TransportError, TimeoutError) as error:
            if progress.was_sent:
                raise
            if progress.has_tunnel:
                raise _not_connected(request.url, error, f" through the proxy {proxy.url}") from error
            raise Unreachable(
                proxy.no_answer(target) if progress.was_asked else proxy.unreachable(error)
            ) from None
        if request.url.scheme == "https" or not is_from_proxy(response.status_code, response.headers):
            return response
        await response.aclose()
        reason = proxy.refusal(response.status_code, target)
        if response.status_code < 500:
            raise Unreachable(reason)
        return httpx2.Response(response.status_code, text=reason)  # the server may have had the request

    def _count(self, size: int) -> None:
        self._bytes_read += size
        if self._bytes_read > self._max_bytes:
            raise TooLarge(f"The answer is larger than the limit of {self._max_bytes:,} bytes.")


class _Progress:
    """How far a proxied request came, which tells whose fault an error is and whether it may have run."""

    def __init__(self) -> None:
        self.was_asked = self.has_tunnel = self.was_sent = False
        self.deadline = asyncio.timeout(_CONNECT_SECS)

    async def record(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith("start_tls.started"):
            self.has_tunnel = self.was_asked  # before that, it is TLS with the proxy itself
        elif event.endswith("send_request_headers.started"):
            self.was_asked = True
            if details["request"].method != b"CONNECT":
                self.was_sent = True
                if not self.deadline.expired():
                    self.deadline.reschedule(None)


def _not_connected(url: httpx2.URL, error: Exception, way: str = "") -> Unreachable:
    target = f"{url.netloc.decode()}{way}"
    if problem := tls.certificate_problem(error):
        return Unreachable(f"The TLS certificate of {target} could not be verified {problem}")
    return Unreachable(f"Could not connect to {target}.")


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
