"""Pooled HTTP connections to providers, made only to addresses that the guard allows."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.http import HttpProcessingError
from yarl import URL

from roost.models.failures import Fault, TlsFault, ended_early, out_of_files, stalled
from roost.security import addresses, descriptors, tls
from roost.security.guard import Guard, Refused
from roost.security.proxies import Proxy, is_from_proxy

CONNECT_TIMEOUT_SECS = 10
KEEP_ALIVE_SECS = 50  # under the 60 after which most load balancers close a quiet connection


@dataclass(slots=True)
class _Send:
    """One try at sending a request."""

    host: str  # as the URL spells it
    port: int
    is_connecting: bool = False  # False while it uses a connection from the pool
    was_sent: bool = False  # kept only with a proxy


# aiohttp gives its hooks no request, and may call them from a task of its own, which inherits this.
_current_send: ContextVar[_Send] = ContextVar("send")


class _NeedsNoProxy(Exception):
    """The name leads to loopback, or to an address in NO_PROXY."""


class _GuardHooks(AbstractResolver):
    """aiohttp's resolver and socket factory, both of which ask the guard.

    The resolver picks the allowed addresses of a name. It is not called for a host that is an IP address,
    so the socket factory checks each address itself: no socket is opened without the guard's consent.
    """

    def __init__(self, guard: Guard, *, secure: bool) -> None:
        self._guard = guard
        self._secure = secure

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        _current_send.get().is_connecting = True
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in await self._guard.resolve(host, port, secure=self._secure)
        ]

    def open_socket(self, info: aiohttp.AddrInfoType) -> socket.socket:
        send = _current_send.get()
        send.is_connecting = True
        family, kind, protocol, _, (address, port, *_) = info
        self._guard.check_address(send.host, port, address, secure=self._secure)
        return socket.socket(family, kind, protocol)

    async def before_proxy_connection(self, *_: object) -> None:
        """With a proxy, aiohttp resolves and connects to the proxy alone, so the target is checked here."""
        send = _current_send.get()
        send.is_connecting = True
        if (await self._guard.route(send.host, send.port, secure=self._secure)).proxy is None:
            raise _NeedsNoProxy

    async def close(self) -> None:
        """There is nothing to release."""


class Connections:
    def __init__(self, guard: Guard, idle_timeout_secs: float) -> None:
        self._guard = guard
        self._idle_secs = idle_timeout_secs
        self._pools: dict[tuple[str, bool], aiohttp.ClientSession] = {}

    @asynccontextmanager
    async def request(
        self, url: URL, headers: dict[str, str], body: bytes | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """A POST, or with no body a GET. Leaving before the response's end closes the connection.

        The wait for the headers has a time limit. The caller must give the body one.
        """
        try:
            async with await self._send(url, headers, body) as response:
                yield response
        except Refused as refusal:
            raise Fault("provider_unreachable", f"is at an address that is not allowed. {refusal}") from None
        except (aiohttp.ClientError, HttpProcessingError, OSError) as error:
            raise self._fault(error, url) from None

    async def close(self) -> None:
        while self._pools:
            await self._pools.popitem()[1].close()

    async def _send(self, url: URL, headers: dict[str, str], body: bytes | None) -> aiohttp.ClientResponse:
        host, port, resends = url.raw_host or "", url.port or 0, 2
        url = _with_dotted_address(url)
        proxy = self._guard.proxy_for(host, port, secure=url.scheme == "https")
        while True:
            _current_send.set(send := _Send(host, port))
            try:
                async with asyncio.timeout(self._idle_secs):
                    if proxy:
                        return await self._send_through(proxy, url, headers, body)
                    return await self._pool(url.scheme).request(
                        "POST" if body else "GET", url, headers=headers, data=body, allow_redirects=False
                    )
            except _NeedsNoProxy:
                proxy = None
            except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, ConnectionError):
                # The other end may have closed a pooled connection while it was idle.
                if send.is_connecting or not resends:
                    raise
                resends -= 1

    async def _send_through(
        self, proxy: Proxy, url: URL, headers: dict[str, str], body: bytes | None
    ) -> aiohttp.ClientResponse:
        is_tunnel = url.scheme == "https"
        try:
            response = await self._pool(url.scheme, proxied=True).request(
                "POST" if body else "GET",
                url,
                headers=headers if is_tunnel else headers | proxy.headers,
                data=body,
                allow_redirects=False,
                proxy=proxy.url,
                proxy_headers=proxy.headers if is_tunnel else None,
            )
        except aiohttp.ClientError as error:
            raise _proxy_fault(proxy, url, error) or error from None
        if not is_tunnel and is_from_proxy(response.status, response.headers):
            response.close()
            raise _refused_by(proxy, url, response.status)
        return response

    def _pool(self, scheme: str, *, proxied: bool = False) -> aiohttp.ClientSession:
        key = scheme, proxied
        if key not in self._pools:
            hooks = _GuardHooks(self._guard, secure=scheme == "https")
            tracing = aiohttp.TraceConfig()
            tracing.on_connection_create_start.append(hooks.before_proxy_connection)
            tracing.on_request_headers_sent.append(_note_request_sent)
            self._pools[key] = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(
                    # The proxy is the operator's choice, and may be at a private address.
                    resolver=None if proxied else hooks,
                    socket_factory=None if proxied else hooks.open_socket,
                    ssl=tls.CONTEXT,
                    use_dns_cache=False,  # each new connection looks its name up again
                    limit=0,
                    keepalive_timeout=KEEP_ALIVE_SECS,
                ),
                trace_configs=[tracing] if proxied else None,
                cookie_jar=aiohttp.DummyCookieJar(),
                trust_env=False,  # it would read .netrc, and use a proxy without the guard
                # A compressing proxy holds a stream back until its buffer fills.
                headers={"user-agent": "roost", "accept-encoding": "identity"},
                timeout=aiohttp.ClientTimeout(
                    sock_connect=CONNECT_TIMEOUT_SECS, connect=2 * CONNECT_TIMEOUT_SECS if proxied else None
                ),
            )
        return self._pools[key]

    def _fault(self, error: Exception, url: URL) -> Fault:
        unreachable = f"could not be reached at {url.host_port_subcomponent}"
        advice = "Check its base URL, and that it is running."
        match error:
            case OSError(errno=number) if number in descriptors.OUT_OF_FILES:
                return out_of_files()
            # A resolver that cannot open its files or a socket may say only that the name is unknown.
            case aiohttp.ClientConnectorDNSError() if descriptors.are_used_up():
                return out_of_files()
            case aiohttp.ClientConnectorCertificateError():
                problem = tls.certificate_problem(error.certificate_error) or "(not trusted)."
                return TlsFault("provider_unreachable", f"has a bad TLS certificate {problem}")
            case aiohttp.ClientSSLError():
                what = f"{unreachable}: TLS failed. Check whether its base URL should start with http://."
                return TlsFault("provider_unreachable", what, "retry")
            # The second is for a host of digits that is not an address, such as 1.2.3.999.
            case aiohttp.ClientConnectorDNSError() | aiohttp.InvalidUrlClientError():
                return Fault("provider_unreachable", f"{unreachable}: no such host. {advice}", "retry")
            case aiohttp.ClientConnectorError() | aiohttp.ConnectionTimeoutError():
                return Fault("provider_unreachable", f"{unreachable}. {advice}", "retry")
            case aiohttp.ClientResponseError():
                return Fault("bad_reply", f"did not answer in HTTP. {advice}", "retry")
            case TimeoutError():
                return stalled(self._idle_secs)
        return ended_early()


async def _note_request_sent(*_: object) -> None:
    _current_send.get().was_sent = True


def _proxy_fault(proxy: Proxy, url: URL, error: aiohttp.ClientError) -> Fault | None:
    """None if the error is not the proxy's."""
    send = _current_send.get()
    if send.was_sent or not send.is_connecting or getattr(error, "errno", None) in descriptors.OUT_OF_FILES:
        return None
    match error:
        case aiohttp.ClientHttpProxyError():
            return _refused_by(proxy, url, error.status)
        case aiohttp.ClientConnectorError() if (error.host, error.port) == (proxy.host, proxy.port):
            reason = proxy.unreachable(error)
        case aiohttp.ClientSSLError():
            return None
        case _:
            reason = proxy.no_answer(url.host_port_subcomponent or "")
    return Fault("provider_unreachable", f"could not be reached. {reason}", "retry")


def _refused_by(proxy: Proxy, url: URL, status: int) -> Fault:
    what = f"could not be reached. {proxy.refusal(status, url.host_port_subcomponent or '')}"
    return Fault("provider_unreachable", what, "retry" if status >= 500 or status in (408, 429) else "none")


def _with_dotted_address(url: URL) -> URL:
    """Rewrites an IPv4 address such as 127.1 or 2130706433, which the guard accepts and aiohttp does not."""
    host = url.raw_host or ""
    if host.replace(".", "").isdigit():
        for address in map(str, addresses.literal_addresses(host.removesuffix("."))):
            if address != host:
                return url.with_host(address)
    return url
