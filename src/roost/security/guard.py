"""Decides where a URL that came through the API may lead.

Callers connect to an address that `resolve` gave, never to the name again, so a name that changes
its answer between the check and the connection gains nothing. A proxy is given the name, and looks
it up again. There it is the check of the certificate that stops such a name: see `route`.
"""

import asyncio
import re
import socket
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

from roost.protocol.errors import InvalidRequest
from roost.protocol.text import check_host_length
from roost.security import addresses
from roost.security.addresses import Address, Network, host_and_port
from roost.security.proxies import Proxies, Proxy

Resolver = Callable[[str, int], Awaitable[Sequence[str]]]

_NAME = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")
_LOCAL_NAME = re.compile(r"[^.]+|.*\.(internal|local|localdomain|lan|corp|home|arpa|svc)")
_LOOK_UP_SECS = 2  # where only the proxy knows outside names, DNS may not answer at all


class Refused(Exception):
    """The message is for people, and names the flag that would allow the address, if one would."""

    def __init__(self, message: str, to_allow: str | None = None) -> None:
        super().__init__(message)
        self.to_allow = to_allow  # the value to give to that flag


@dataclass(frozen=True, slots=True)
class _Entry:
    host: str | Network
    port: int | None


@dataclass(frozen=True, slots=True)
class Route:
    """How to reach a host that the guard allows."""

    host: str  # in the spelling that was checked
    addresses: list[str]  # empty if only the proxy knows the name
    proxy: Proxy | None = None
    name_is_trusted: bool = False  # the operator accepts whichever address the proxy finds for it


class Guard:
    def __init__(
        self,
        allow_private: Sequence[str],
        *,
        flag: str = "--allow-private",
        resolver: Resolver | None = None,
        proxies: Proxies | None = None,
    ) -> None:
        self._proxies = proxies or Proxies()
        self._flag = flag
        self._resolver = resolver or _system_resolver
        self._own_ports: set[int] = set()
        self._reserved_ports: set[int] = set()
        self._entries: list[_Entry] = []
        for text in allow_private:
            try:
                self._entries += _parse_entry(text)
            except ValueError:
                raise ValueError(
                    f'{flag} takes HOST, HOST:PORT or a range such as 10.0.0.0/8, not "{text}".'
                ) from None

    def protect(self, port: int) -> None:
        """Refuses one of Roost's own ports on every address of this machine, even a listed one."""
        self._own_ports.add(port)

    def reserve(self, port: int) -> None:
        """For a port that a cluster uses on other machines too. Only an entry with that port allows it."""
        self._reserved_ports.add(port)

    def check_url(self, url: str) -> None:
        """For a URL that is being saved. Looks nothing up, so it refuses only what can never be allowed."""
        host, port, secure = _split_url(url)
        if known := addresses.literal_addresses(host):
            self._permitted(host, port, secure, known)
        elif not secure and not self._may_be_listed(host, port):
            raise self._needs_https(host, port)

    def check_field(self, field: str, url: str) -> None:
        """`check_url` for a field of an API request. Raises `InvalidRequest`, which names the field."""
        try:
            self.check_url(url)
        except Refused as refused:
            raise InvalidRequest(f"{field}: {refused}") from None

    async def resolve(self, host: str, port: int, *, secure: bool) -> list[str]:
        """The addresses that may be connected to. Raises OSError if the name is unknown."""
        host = _valid_host(host)
        return self._permitted(host, port, secure, await self._look_up(host, port))

    def proxy_for(self, host: str, port: int, *, secure: bool) -> Proxy | None:
        """Looks nothing up, so `route` may yet find that the host needs no proxy."""
        if not (self._proxies.https or self._proxies.http):
            return None
        return self._proxies.choose(_valid_host(host), port, secure=secure)

    async def route(self, host: str, port: int, *, secure: bool, allow_plain: bool = False) -> Route:
        """Like `resolve`, for a caller that can use a proxy.

        Unless `name_is_trusted`, the caller must verify the host's certificate, or give the proxy one of the
        addresses. One that passes `allow_plain` may use plain HTTP wherever HTTPS is allowed.
        """
        host = _valid_host(host)
        proxy = self.proxy_for(host, port, secure=secure)
        secure |= allow_plain
        if proxy is None:
            return Route(host, await self.resolve(host, port, secure=secure))
        is_listed = host in self._listed_at(port)
        is_trusted = is_listed or self._proxies.trusted
        try:
            async with asyncio.timeout(_LOOK_UP_SECS if is_trusted else None):
                found = await self._look_up(host, port)
        except OSError:
            if not is_listed:
                self._check_unknown_name(host, port, secure, proxy)
            return Route(host, [], proxy, name_is_trusted=True)
        if direct := [each for each in found if self._proxies.exempts(each, port)]:
            return Route(host, self._permitted(host, port, secure, direct))
        for address in found:  # the proxy may pick any of them
            self._permitted(host, port, secure, [address])
        if addresses.literal_addresses(host):
            return Route(str(found[0]), [str(found[0])], proxy, name_is_trusted=True)
        if not (secure or is_trusted):
            target = host_and_port(host, port)
            raise Refused(
                f"Plain HTTP to {host} would go through the proxy. "
                f"Add the host to NO_PROXY, or start Roost with {self._flag} {target}",
                target,
            )
        return Route(host, [str(each) for each in found], proxy, is_trusted)

    async def _look_up(self, host: str, port: int) -> list[Address]:
        found = addresses.literal_addresses(host) or [
            ip_address(each) for each in await self._resolver(host, port)
        ]
        if not found:
            raise OSError(f"{host} has no address")
        return found

    def _check_unknown_name(self, host: str, port: int, secure: bool, proxy: Proxy) -> None:
        """The proxy may know the name as a private address, so Roost cannot call it public by itself."""
        target = host_and_port(host, port)
        allow = f"start Roost with {self._flag} {target}"
        if _LOCAL_NAME.fullmatch(host) or port in self._reserved_ports:
            raise Refused(f"{target} could not be resolved, and may be private. To allow it, {allow}", target)
        if not self._proxies.trusted:
            raise Refused(
                f"The name {host} could not be resolved, so Roost cannot tell whether it is public. If only "
                f"the proxy ({proxy.variable}) knows outside names, set ROOST_TRUST_OUTBOUND_PROXY=true, "
                f"or {allow}",
                target,
            )
        if not secure:
            raise self._needs_https(host, port)

    def check_address(self, host: str, port: int, address: str, *, secure: bool) -> None:
        """Refuses unless a connection to `host` may be made at `address`. Looks nothing up."""
        self._permitted(_valid_host(host), port, secure, [ip_address(address)])

    def _permitted(self, host: str, port: int, secure: bool, found: Sequence[Address]) -> list[str]:
        refusals = {address: self._refusal(host, port, secure, address) for address in found}
        if permitted := [str(address) for address, refusal in refusals.items() if refusal is None]:
            return permitted
        raise next(refusal for refusal in refusals.values() if refusal)

    def _refusal(self, host: str, port: int, secure: bool, address: Address) -> Refused | None:
        address = addresses.destination(address)
        target = host_and_port(host, port)
        if addresses.is_barred(address):
            return Refused(
                f"{target} is a link-local, multicast or cloud metadata address, which Roost never reaches."
            )
        if port in self._own_ports and addresses.is_this_machine(address):
            return Refused(f"{target} is Roost's own address, which Roost never reaches.")
        for listed in self._listed_at(port):
            if (host == listed) if isinstance(listed, str) else (address in listed):
                return None
        if not addresses.is_public(address):
            return Refused(
                f"{target} is a private address. To allow it, start Roost with {self._flag} {target}", target
            )
        return None if secure else self._needs_https(host, port)

    def _listed_at(self, port: int) -> list[str | Network]:
        ports = (port,) if port in self._reserved_ports else (None, port)
        return [entry.host for entry in self._entries if entry.port in ports]

    def _may_be_listed(self, name: str, port: int) -> bool:
        return any(
            name == listed if isinstance(listed, str) else not listed.is_loopback
            for listed in self._listed_at(port)
        )

    def _needs_https(self, host: str, port: int) -> Refused:
        target = host_and_port(host, port)
        return Refused(
            f"Use https:// for {host}. To allow plain HTTP, start Roost with {self._flag} {target}", target
        )


async def _system_resolver(host: str, port: int) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


def _valid_host(host: str) -> str:
    try:
        return _canonical(host)
    except ValueError:
        raise Refused(f'"{host}" is not a valid host name.') from None


def _canonical(host: str) -> str:
    if ":" in host:
        return str(ip_address(host.strip("[]")))
    name = host.encode("idna").decode().lower().removesuffix(".")
    if not _NAME.fullmatch(name):
        raise ValueError(host)
    return name


def _split_url(url: str) -> tuple[str, int, bool]:
    if re.search(r"[\x00-\x20\x7f\\]", url):
        raise Refused("A URL must not contain spaces, control characters or backslashes.")
    try:
        check_host_length(url)
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https"):
            raise Refused("A URL must begin with https:// or http://.")
        if "@" in parts.netloc:
            raise Refused("A URL must not contain a user name or password.")
        if parts.port == 0:
            raise ValueError(url)
        secure = parts.scheme == "https"
        return _canonical(parts.hostname or ""), parts.port or (443 if secure else 80), secure
    except ValueError:
        raise Refused("The URL's host or port is not valid.") from None


def _parse_entry(text: str) -> list[_Entry]:
    if "/" in text or (text.count(":") > 1 and "[" not in text):
        return [_Entry(ip_network(text, strict=False), None)]
    parts = urlsplit(f"//{text}")
    if parts.netloc != text or "@" in text or parts.port == 0:
        raise ValueError(text)
    host = _canonical(parts.hostname or "")
    known = [ip_network(addresses.destination(each)) for each in addresses.literal_addresses(host)]
    return [_Entry(network, parts.port) for network in known] or [_Entry(host, parts.port)]
