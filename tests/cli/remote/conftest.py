import io
import json
import os
import sys
from typing import NamedTuple
from uuid import uuid4

import pytest

from roost.cli import main
from support.terminal import Terminal


class Done(NamedTuple):
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def _a_home_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _the_shared_server(roost, monkeypatch):
    monkeypatch.setenv("ROOST_URL", roost.url)
    monkeypatch.setenv("ROOST_API_KEY", roost.api_key)


@pytest.fixture
def name():
    """One that no other test has used on the shared server."""
    return f"n{uuid4().hex[:10]}"


@pytest.fixture
def run(capsys, monkeypatch):
    """Runs a command as a script would, with no terminal. It must exit with `code`."""

    def command(*arguments, code=0, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["roost", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # Typer replaces it
        capsys.readouterr()
        with pytest.raises(SystemExit) as exited:
            main()
        done = Done(*capsys.readouterr())
        assert exited.value.code == code, done.out + done.err
        return done

    return command


@pytest.fixture
def terminal():
    """Starts a command in a terminal."""
    opened = []

    def start(*arguments, **size):
        opened.append(Terminal(arguments, os.environ, **size))
        return opened[-1]

    yield start
    for each in opened:
        print(each.text)
        each.close()
