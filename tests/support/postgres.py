"""A real PostgreSQL server on loopback, thrown away after the tests."""

import itertools
import os
import pwd
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest


class Postgres:
    def __init__(self, port, password):
        self._server = f"postgresql://roost:{password}@127.0.0.1:{port}"
        self._numbers = itertools.count(1)

    def new_database(self):
        """The URL of an empty database."""
        name = f"test_{next(self._numbers)}"
        with psycopg.connect(f"{self._server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self._server}/{name}"


def _programs():
    # Debian keeps the server's programs off the PATH.
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = shutil.which("initdb") or (debian and debian[-1])
    if not initdb:
        pytest.fail("PostgreSQL's initdb was not found. Install PostgreSQL, or run scripts/test.")
    return Path(initdb).resolve().parent


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@contextmanager
def running_postgres():
    programs, port, password = _programs(), _free_port(), secrets.token_hex(16)
    # Not under pytest's own directory, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="roost-postgres-") as directory:
        home = Path(directory)
        (home / "password").write_text(password)
        account = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (home, home / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)

        def run(program, *arguments):
            command = [programs / program, "--pgdata=data", *arguments]
            done = subprocess.run(command, cwd=home, capture_output=True, text=True, **account)
            log = "".join(path.read_text() for path in home.glob("log"))
            assert done.returncode == 0, done.stdout + done.stderr + log

        login = ["--username=roost", "--pwfile=password", "--auth=scram-sha-256"]
        run("initdb", *login, "--encoding=UTF8", "--locale=" + _locale(), "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -c unix_socket_directories= -c fsync=off"
        run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")
        try:
            yield Postgres(port, password)
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


def _locale():
    """One that knows the case of letters beyond ASCII, as a production database does."""
    return "en_US.UTF-8" if os.uname().sysname == "Darwin" else "C.UTF-8"
