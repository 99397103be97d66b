"""Namespaces with loopback as their only network, so that a generated URL leads nowhere."""

from pathlib import Path

_NSSWITCH = "passwd: files\ngroup: files\nhosts: files\n"
# Covering /run hides nscd and systemd-resolved, which would look names up from outside the namespace.
_SET_UP = f"""
PATH="$PATH:/usr/sbin:/sbin" ip link set lo up
mount -t tmpfs none /run
printf '{_NSSWITCH}' > /run/nsswitch.conf
mount --bind /run/nsswitch.conf /etc/nsswitch.conf
exec unshare --map-user=65534 --map-group=65534 "$@"
"""


def offline(command):
    """It runs as `nobody`, since PostgreSQL refuses root and sandboxes would change to an unmapped user."""
    return ["unshare", "--map-root-user", "--net", "--mount", "sh", "-ec", _SET_UP, "sh", *command]


def is_offline():
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    return not routes and Path("/etc/nsswitch.conf").read_text() == _NSSWITCH
