"""The HTTP proxies that the server's environment names, and which hosts are reached without them."""

import base64
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import ip_network
from urllib.parse import unquote_to_bytes, urlsplit

from roost.security import addresses, tls
from roost.security.addresses import Address, Network

_IF_INTERNAL = "If that is an internal host, add it to the server's NO_PROXY."
_HOST = re.compile(r"[a-z0-9_.:-]+")
_ENTRY = re.compile(r"(?:\[(?P<ipv6>.+)]|(?P<host>[^:]+))(?::(?P<port>[0-9]{1,5}))?")


@dataclass(frozen=True, slots=True)
class Proxy:
    """Its sentences quote nothing that the proxy sent, since an error page can repeat the credentials."""

    variable: str
    host: str
    port: int
    secure: bool
    authorization: str | None = field(repr=False)

    @property
    def url(self) -> str:
        """Without the credentials."""
        return f"{'https' if self.secure else 'http'}://{addresses.host_and_port(self.host, self.port)}"

    @property
    def headers(self) -> dict[str, str]:
        return {"Proxy-Authorization": self.authorization} if self.authorization else {}

    @property
    def title(self) -> str:
        return f"The proxy {self.url} ({self.variable})"

    def unreachable(self, error: BaseException) -> str:
        if problem := tls.certificate_problem(error):
            return f"{self.title} has a bad TLS certificate {problem}"
        return f"{self.title} could not be reached."

    def no_answer(self, target: str) -> str:
        return f"{self.title} gave no usable answer when asked to connect to {target}."

    def refusal(self, status: int, target: str) -> str:
        if status == 407 and self.authorization:
            return f"{self.title} did not accept the user name and password (HTTP 407)."
        if status == 407:
            return f"{self.title} needs a user name and password in its URL (HTTP 407)."
        verb = "could not" if status >= 500 else "refused to"
        return f"{self.title} {verb} connect to {target} (HTTP {status}). {_IF_INTERNAL}"


def is_from_proxy(status: int, headers: Mapping[str, str]) -> bool:
    """Whether the answer to a plain HTTP request is known to be the proxy's own error."""
    return status == 407 or (status >= 400 and "x-squid-error" in headers)


@dataclass(frozen=True, slots=True)
class _Exemption:
    """An entry of NO_PROXY."""

    host: str | Network
    port: int | None = None

    def covers(self, host: str | Address, port: int) -> bool:
        if self.port not in (None, port):
            return False
        if isinstance(self.host, str):
            return self.host == "*" or (isinstance(host, str) and f".{host}".endswith(f".{self.host}"))
        return not isinstance(host, str) and host in self.host


@dataclass(frozen=True, slots=True)
class Proxies:
    https: Proxy | None = None
    http: Proxy | None = None
    exemptions: tuple[_Exemption, ...] = ()
    trusted: bool = False  # the operator says that they refuse private addresses themselves

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ, *, trusted: bool) -> "Proxies":
        """Raises ValueError, with a message that does not repeat the variable's value."""
        entries = _variable(environment, "no_proxy")[1].lower().replace(",", " ").split()
        if "*" in entries:
            return cls()
        https, http = (_proxy(environment, name) for name in ("https_proxy", "http_proxy"))
        return cls(https, http, tuple(map(_exemption, entries)), trusted)

    def choose(self, host: str, port: int, *, secure: bool) -> Proxy | None:
        """The proxy for a host in its canonical spelling. Looks nothing up."""
        proxy = self.https if secure else self.http
        if proxy is None or any(each.covers(host, port) for each in self.exemptions):
            return None
        return None if any(self.exempts(each, port) for each in addresses.literal_addresses(host)) else proxy

    def exempts(self, address: Address, port: int) -> bool:
        address = addresses.destination(address)
        is_local = address.is_loopback or address.is_unspecified  # to a proxy, that is another machine
        return is_local or any(each.covers(address, port) for each in self.exemptions)

    def summary(self) -> str:
        if not (self.https or self.http):
            return "None is used."
        ways = [
            f"{scheme} goes through {proxy.url} ({proxy.variable})." if proxy else f"{scheme} goes direct."
            for scheme, proxy in (("HTTPS", self.https), ("HTTP", self.http))
        ]
        exempt = [f"{each.host}:{each.port}" if each.port else str(each.host) for each in self.exemptions]
        return f"{' '.join(ways)} Not proxied: {', '.join(['loopback', *exempt])}."


def _variable(environment: Mapping[str, str], name: str) -> tuple[str, str]:
    """The lower-case spelling wins even if it is empty, as in Python's own library."""
    name = name if name in environment else name.upper()
    return name, environment.get(name, "").strip()


def _proxy(environment: Mapping[str, str], name: str) -> Proxy | None:
    variable, text = _variable(environment, name)
    if not text:
        variable, text = _variable(environment, "all_proxy")
    if not text:
        return None
    if re.match(r"socks\w*://", text, re.IGNORECASE):
        raise ValueError(
            f"{variable} names a SOCKS proxy, which Roost cannot use. "
            "Unset it, or name an HTTP proxy in HTTPS_PROXY and HTTP_PROXY."
        )
    wrong = ValueError(
        f"{variable} must look like http://HOST:PORT or http://USER:PASSWORD@HOST:PORT. "
        "Percent-encode any / ? # [ or ] in the password."
    )
    try:
        url = urlsplit(text if "://" in text else f"http://{text}")
        host, port = url.hostname or "", url.port
    except ValueError:
        raise wrong from None
    # After an unencoded /, ? or #, a part of the password would be taken for the host or the port.
    if url.scheme not in ("http", "https") or url.path.strip("/") or url.query or url.fragment:
        raise wrong
    if port == 0 or not _HOST.fullmatch(host):
        raise wrong
    authorization = None
    if url.username or url.password:
        pair = unquote_to_bytes(os.fsencode(f"{url.username}:{url.password or ''}"))
        authorization = f"Basic {base64.b64encode(pair).decode()}"
    secure = url.scheme == "https"
    return Proxy(variable, host, port or (443 if secure else 80), secure, authorization)


def _exemption(entry: str) -> _Exemption:
    """NO_PROXY is shared with other programs, so an entry in another syntax is a name that never matches."""
    host, port = entry, None
    if found := _ENTRY.fullmatch(entry):
        host, port = found["ipv6"] or found["host"], int(found["port"]) if found["port"] else None
    try:
        return _Exemption(ip_network(host, strict=False), port)
    except ValueError:
        return _Exemption(host.removeprefix("*.").strip("."), port)
