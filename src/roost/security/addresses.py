"""What an IP address is, however it is spelled."""

import socket
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

# NAT64, IPv4-mapped, IPv4-translated and IPv4-compatible: the last 32 bits are an IPv4 address.
_ENDS_IN_IPV4 = [ip_network(each) for each in ("64:ff9b::/96", "::ffff:0:0/96", "::ffff:0:0:0/96", "::/96")]
# The instance metadata of AWS, Google Cloud, Alibaba Cloud and Azure, where it is not link-local.
_METADATA = {
    ip_address(each) for each in ("fd00:ec2::254", "fd20:ce::254", "100.100.100.200", "168.63.129.16")
}
_GLOBAL_UNICAST = ip_network("2000::/3")
_PROTOCOL_ASSIGNMENTS = ip_network("192.0.0.0/24")  # `is_global` misses most of it before Python 3.11.10


def literal_addresses(host: str) -> list[Address]:
    """The addresses that a host stands for without a DNS look-up. Empty for an ordinary name."""
    if ":" in host:
        return [IPv6Address(host)]
    if host == "localhost" or host.endswith(".localhost"):
        return [IPv4Address("127.0.0.1"), IPv6Address("::1")]
    try:
        return [IPv4Address(socket.inet_aton(host))]  # also reads 2130706433, 0x7f.1 and 0177.0.0.1
    except OSError:
        return []


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def destination(address: Address) -> Address:
    """Where packets end up: the IPv4 address that an IPv6 one carries, if it carries one."""
    if isinstance(address, IPv4Address) or address.is_loopback or address.is_unspecified:
        return getattr(address, "ipv4_mapped", None) or address
    if any(address in network for network in _ENDS_IN_IPV4):
        return IPv4Address(address.packed[-4:])
    if address.teredo:
        return address.teredo[1]
    return address.sixtofour or IPv6Address(address.packed)  # without its zone, which equality counts


def is_barred(address: Address) -> bool:
    return address.is_link_local or address.is_multicast or address in _METADATA


def is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        return address.is_global and address in _GLOBAL_UNICAST
    return address.is_global and address not in _PROTOCOL_ASSIGNMENTS


def is_this_machine(address: Address) -> bool:
    if address.is_loopback or address.is_unspecified:
        return True
    family = socket.AF_INET6 if isinstance(address, IPv6Address) else socket.AF_INET
    try:
        # Only an address of one of this machine's interfaces can be bound. Nothing is sent.
        with socket.socket(family, socket.SOCK_DGRAM) as probe:
            probe.bind((str(address), 0))
    except OSError:
        return False
    return True
