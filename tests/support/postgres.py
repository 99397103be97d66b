"""A real PostgreSQL server on loopback, thrown away after the tests."""

import itertools
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
import pytest


class Postgres:
    def __init__(self, home, durable):
        self.port, password = free_port(), secrets.token_hex(16)
        self._home, self._durable = home, durable
        self._server = f"postgresql://roost:{password}@127.0.0.1:{self.port}"
        self._numbers = itertools.count(1)
        self._account = {}
        (home / "password").write_text(password)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (home, home / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        login = ["--username=roost", "--pwfile=password", "--auth=scram-sha-256"]
        self._run("initdb", *login, "--encoding=UTF8", "--locale=" + _locale(), "--no-sync")

    def new_database(self, copy_of=None):
        """The URL of an empty database, or of a copy of the one at the URL `copy_of`."""
        name = f"test_{next(self._numbers)}"
        template = copy_of.rpartition("/")[2] if copy_of else "template1"
        with psycopg.connect(f"{self._server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return f"{self._server}/{name}"

    @property
    def pid(self):
        """None while it is stopped."""
        file = self._home / "data" / "postmaster.pid"
        return int(file.read_text().split()[0]) if file.exists() else None

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c max_connections=300"
        options += "" if self._durable else " -c fsync=off -c full_page_writes=off"
        self._run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=fast")

    def kill(self):
        """As in a crash: the next start replays the write-ahead log."""
        if self.pid:
            self.thaw()
            self._run("pg_ctl", "stop", "--mode=immediate")

    def restart(self):
        self.stop()
        self.start()

    def freeze(self):
        self._signal(signal.SIGSTOP)

    def thaw(self):
        self._signal(signal.SIGCONT)

    def _signal(self, number):
        main = psutil.Process(self.pid)
        main.send_signal(number)
        for child in main.children():
            with suppress(psutil.NoSuchProcess):
                child.send_signal(number)

    def _run(self, program, *arguments):
        command = [_programs() / program, "--pgdata=data", *arguments]
        done = subprocess.run(command, cwd=self._home, capture_output=True, text=True, **self._account)
        log = "".join(path.read_text() for path in self._home.glob("log"))
        assert done.returncode == 0, done.stdout + done.stderr + log


def _programs():
    # Debian keeps the server's programs off the PATH.
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = shutil.which("initdb") or (debian and debian[-1])
    if not initdb:
        pytest.fail("PostgreSQL's initdb was not found. Install PostgreSQL, or run scripts/test.")
    return Path(initdb).resolve().parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@contextmanager
def running_postgres(durable=False):
    """Commits wait for the disk only if it is `durable`."""
    # Not under pytest's own directory, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="roost-postgres-") as directory:
        server = Postgres(Path(directory), durable)
        server.start()
        try:
            yield server
        finally:
            server.kill()


def _locale():
    """One that knows the case of letters beyond ASCII, as a production database does."""
    return "en_US.UTF-8" if os.uname().sysname == "Darwin" else "C.UTF-8"
