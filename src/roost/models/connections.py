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
from roost.security import addresses, descriptors
from roost.security.guard import Guard, Refused

CONNECT_TIMEOUT_SECS = 10
KEEP_ALIVE_SECS = 50  # under the 60 after which most load balancers close a quiet connection


@dataclass(slots=True)
class _Send:
    """One try at sending a request."""

    host: str  # as the URL spells it
    is_connecting: bool = False  # False while it uses a connection from the pool


# aiohttp gives its hooks no request, and may call them from a task of its own, which inherits this.
_current_send: ContextVar[_Send] = ContextVar("send")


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

    async def close(self) -> None:
        """There is nothing to release."""


class Connections:
    def __init__(self, guard: Guard, idle_timeout_secs: float) -> None:
        self._guard = guard
        self._idle_secs = idle_timeout_secs
        self._pools: dict[str, aiohttp.ClientSession] = {}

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
        host, resends = url.raw_host or "", 2
        url = _with_dotted_address(url)
        while True:
            _current_send.set(send := _Send(host))
            try:
                async with asyncio.timeout(self._idle_secs):
                    return await self._pool(url.scheme).request(
                        "POST" if body else "GET", url, headers=headers, data=body, allow_redirects=False
                    )
            except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, ConnectionError):
                # The other end may have closed a pooled connection while it was idle.
                if send.is_connecting or not resends:
                    raise
                resends -= 1

    def _pool(self, scheme: str) -> aiohttp.ClientSession:
        if scheme not in self._pools:
            hooks = _GuardHooks(self._guard, secure=scheme == "https")
            self._pools[scheme] = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(
                    resolver=hooks,
                    socket_factory=hooks.open_socket,
                    use_dns_cache=False,  # each new connection looks its name up again
                    limit=0,
                    keepalive_timeout=KEEP_ALIVE_SECS,
                ),
                cookie_jar=aiohttp.DummyCookieJar(),
                trust_env=False,  # no proxy or .netrc is taken from the environment
                # A compressing proxy holds a stream back until its buffer fills.
                headers={"user-agent": "roost", "accept-encoding": "identity"},
                timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_TIMEOUT_SECS),
            )
        return self._pools[scheme]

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
                reason = getattr(error.certificate_error, "verify_message", "not trusted")
                advice = "For a private authority, set SSL_CERT_FILE."
                return TlsFault("provider_unreachable", f"has a bad TLS certificate ({reason}). {advice}")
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


def _with_dotted_address(url: URL) -> URL:
    """Rewrites an IPv4 address such as 127.1 or 2130706433, which the guard accepts and aiohttp does not."""
    host = url.raw_host or ""
    if host.replace(".", "").isdigit():
        for address in map(str, addresses.literal_addresses(host.removesuffix("."))):
            if address != host:
                return url.with_host(address)
    return url
