"""Which hosts a function or a sandbox may connect to, and with which credentials."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from roost.protocol.config import Allowlist, FunctionGrant, Network
from roost.protocol.vaults import normal_origin
from roost.security.guard import Guard, Refused
from roost.tools.failure import Failure
from roost.tools.session_credentials import Keyring

NO_NETWORK = Network(type="none")


@dataclass(frozen=True, slots=True)
class NetworkPolicy:
    guard: Guard
    network: Network | Allowlist = NO_NETWORK
    origins: Sequence[str] = ()  # those that are sent a credential
    keyring: Keyring = field(default_factory=Keyring)

    def allows(self, host: str) -> bool:
        if isinstance(self.network, Network):
            return self.network.type == "unrestricted"
        host = host.lower().removesuffix(".")
        if host in self.network.hosts:
            return True
        suffixes = tuple(entry[1:] for entry in self.network.hosts if entry.startswith("*."))
        is_address = host.rpartition(".")[2][:1].isdigit()
        return host.endswith(suffixes) and not is_address

    def has_credential(self, origin: str) -> bool:
        return origin in map(normal_origin, self.origins)


def check(guard: Guard, grant: FunctionGrant) -> None:
    seen = set()
    for entry in grant.http_credentials:
        try:
            origin = normal_origin(entry)
            guard.check_url(origin)
        except (ValueError, Refused) as error:
            raise Failure(f'http_credentials: "{entry}": {error}') from None
        if origin in seen:
            raise Failure(f"http_credentials: {origin} appears more than once.")
        if not NetworkPolicy(guard, grant.network).allows(urlsplit(origin).hostname or ""):
            raise Failure(f"http_credentials: the grant's network does not allow {origin}.")
        seen.add(origin)
