import os
import pty
import re
import select
import subprocess
import sys
import termios

import pytest

from support import forked
from support.client import PATIENCE
from support.server import clean_environment


@pytest.fixture
def command(tmp_path):
    """Runs a `roost` command to its end, in an empty directory."""

    def run(*arguments, **variables):
        environment = clean_environment(**{"ROOST_PORT": 0} | variables)
        return forked.run(list(map(str, arguments)), environment, PATIENCE, cwd=tmp_path)

    return run


@pytest.fixture
def refusal(command):
    """Runs a command that must fail with one line, and gives that line."""

    def run(code, *arguments, **variables):
        done = command(*arguments, **variables)
        assert done.returncode == code, done.stdout + done.stderr
        assert re.fullmatch(r"Error: .+\n", done.stderr), done.stderr
        return done.stderr

    return run


@pytest.fixture
def restart(own_roost):
    """Stops a server, and starts it on the same data with other flags and variables."""

    def again(server, *arguments, **more):
        server.stop()
        database_url = server.environment.get("ROOST_DATABASE_URL")
        new = own_roost(*arguments, data=server.data, database_url=database_url, bootstrap=False, **more)
        new.http.headers["Authorization"] = server.http.headers["Authorization"]
        return new

    return again


class Terminal:
    """`roost serve` on a pseudo-terminal."""

    def __init__(self, **variables):
        self._keyboard, screen = pty.openpty()
        termios.tcsetwinsize(screen, (24, 120))
        self.shown = ""
        self.process = subprocess.Popen(
            [sys.executable, "-m", "roost", "serve", "--port", "0"],
            env=clean_environment(**variables),
            stdin=screen,
            stdout=screen,
            stderr=screen,
        )
        os.close(screen)

    def expect(self, pattern):
        while not (found := re.search(pattern, self.shown)):
            assert select.select([self._keyboard], [], [], PATIENCE)[0], self.shown
            try:
                chunk = os.read(self._keyboard, 4096)
            except OSError:  # how Linux says that the other end has closed
                chunk = b""
            assert chunk, self.shown
            self.shown += chunk.decode(errors="replace")
        return found

    def type(self, line):
        os.write(self._keyboard, line.encode() + b"\n")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._keyboard)


@pytest.fixture
def terminal():
    return Terminal
