"""A server whose data directory is a small file system of its own, in a mount namespace of its own."""

import errno
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.server import Server

# The shell stays in the directory that the mount covers, and so can copy the bootstrapped data up.
_MOUNT = 'cd "$0" && mount -t tmpfs -o size=16m roost "$0" && cp -a . "$0" && echo mounted && exec cat'


class ServerOnSmallDisk(Server):
    """The disk outlives a restart. Call `unmount` at the end."""

    _holder = None

    def __init__(self, data):
        super().__init__(data, fresh=True)

    @property
    def disk(self):
        return Path(f"/proc/{self._holder.pid}/root{self.data}")

    def fill_disk(self):
        with (
            pytest.raises(OSError, match=rf"Errno {errno.ENOSPC}\b"),
            (self.disk / "filler").open("ab") as filler,
        ):
            filler.write(bytes(17 * 1024 * 1024))

    @contextmanager
    def disk_full(self):
        self.fill_disk()
        yield
        (self.disk / "filler").unlink()

    def unmount(self):
        self._holder.communicate()

    def _command_line(self, arguments):
        if not self._holder:
            mounting = ["unshare", "--map-root-user", "--mount", "sh", "-c", _MOUNT, self.data]
            self._holder = subprocess.Popen(mounting, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            assert self._holder.stdout.readline() == b"mounted\n"
        inside = ["nsenter", f"--target={self._holder.pid}", "--user", "--mount", "--preserve-credentials"]
        return [*inside, *super()._command_line(arguments)]
