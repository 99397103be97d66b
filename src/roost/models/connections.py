"""Pooled HTTP connections to providers, made only to addresses that the guard allows."""

import asyncio
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Any

import aiohttp
from aiohttp.abc import ResolveResult
from aiohttp.http import HttpProcessingError
from yarl import URL

from roost.models.failures import Fault, TlsFault, ended_early, out_of_files, stalled
from roost.security import descriptors
from roost.security.guard import Guard, Refused

CONNECT_TIMEOUT_SECS = 10
KEEP_ALIVE_SECS = 50  # under the 60 after which most load balancers close a quiet connection

# Whether the current task's request had a connection made for it, rather than one from the pool.
_dialed: ContextVar[bool] = ContextVar("dialed")


class _GuardedConnector(aiohttp.TCPConnector):
    def __init__(self, guard: Guard, *, secure: bool) -> None:
        super().__init__(limit=0, keepalive_timeout=KEEP_ALIVE_SECS)
        self._guard = guard
        self._secure = secure

    # aiohttp's public hook, a resolver, is never asked about a host that is already an IP address.
    async def _resolve_host(
        self, host: str, port: int, traces: Sequence[Any] | None = None
    ) -> list[ResolveResult]:
        _dialed.set(True)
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
        resends = 2
        while True:
            _dialed.set(False)
            try:
                async with asyncio.timeout(self._idle_secs):
                    return await self._pool(url.scheme).request(
                        "POST" if body else "GET", url, headers=headers, data=body, allow_redirects=False
                    )
            except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, ConnectionError):
                # A pooled connection may have been closed by the other end while it lay idle.
                if _dialed.get() or not resends:
                    raise
                resends -= 1

    def _pool(self, scheme: str) -> aiohttp.ClientSession:
        if scheme not in self._pools:
            self._pools[scheme] = aiohttp.ClientSession(
                connector=_GuardedConnector(self._guard, secure=scheme == "https"),
                cookie_jar=aiohttp.DummyCookieJar(),
                trust_env=False,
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
            case aiohttp.ClientConnectorDNSError():
                return Fault("provider_unreachable", f"{unreachable}: no such host. {advice}", "retry")
            case aiohttp.ClientConnectorError() | aiohttp.ConnectionTimeoutError():
                return Fault("provider_unreachable", f"{unreachable}. {advice}", "retry")
            case aiohttp.ClientResponseError():
                return Fault("bad_reply", f"did not answer in HTTP. {advice}", "retry")
            case TimeoutError():
                return stalled(self._idle_secs)
        return ended_early()
