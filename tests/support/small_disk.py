"""A server whose data directory is a small file system of its own, which only that process has mounted."""

import errno
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.server import Server

# The shell stays in the directory that the mount covers, and so can copy the bootstrapped data up.
_MOUNT = 'cd "$ROOST_DATA" && mount -t tmpfs -o size=16m roost "$ROOST_DATA" && cp -a . "$ROOST_DATA"'


class ServerOnSmallDisk(Server):
    def __init__(self, data):
        super().__init__(data, fresh=True)

    @contextmanager
    def disk_full(self):
        filler = Path(f"/proc/{self.process.pid}/root{self.data}/filler")
        with pytest.raises(OSError, match=rf"Errno {errno.ENOSPC}\b"):
            filler.write_bytes(bytes(17 * 1024 * 1024))
        yield
        filler.unlink()

    def _command_line(self, arguments):
        inside = ["sh", "-c", f'{_MOUNT} && cd / && exec "$@"', "sh"]
        return ["unshare", "--map-root-user", "--mount", *inside, *super()._command_line(arguments)]
