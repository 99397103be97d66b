"""What a reader of the manual has: a server with Starter, a key, and a folder to work in."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from starlette.responses import PlainTextResponse

from roost.testing import Call, ScriptedModel
from support.client import PATIENCE, ok
from support.manual import ROOT, blocks
from support.mcp_server import Loopback
from support.server import Server, check_output, clean_environment


@pytest.fixture
def sample(request):
    texts = [blocks()[name] for name in request.param]
    return texts if len(texts) > 1 else texts[0]


@pytest.fixture(scope="session")
def _first_start(tmp_path_factory):
    with ScriptedModel() as model:
        server = Server(
            tmp_path_factory.mktemp("manual"),
            *("--model-url", model.base_url("openai_chat")),
            model_api_key=model.api_key,
            allow_private_for_tools="127.0.0.1",
            log_format="json",
            log_activity="true",
        )
        server.starter = ok(server.get("/v1/agents"))["items"][0]
        yield server, model
        server.stop()


@pytest.fixture
def roost(_first_start):
    server, _ = _first_start
    before = len(server.output)
    yield server
    check_output(server.output[before:])


@pytest.fixture
def model(_first_start):
    """Starter's."""
    return _first_start[1]


@pytest.fixture(autouse=True)
def _a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def read_web_page():
    """A call that needs approval. Whatever page a sample names, the model asks for this local one."""
    with Loopback(PlainTextResponse("Birds roost at dusk."), lifespan="off") as site:
        yield Call("mcp__starter__read_web_page", {"url": f"http://127.0.0.1:{site.port}/"})


class Terminal:
    """Bash, in a folder that looks like a clone. A command that fails ends it."""

    def __init__(self, roost):
        Path(".venv").symlink_to(sys.prefix)
        Path("examples").symlink_to(ROOT / "examples")
        self._url = roost.url
        self._environment = clean_environment(
            PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            ROOST_URL=roost.url,
            ROOST_API_KEY=roost.api_key,
            ROOST_DATA=roost.data,
            no_proxy="127.0.0.1",
        )

    def run(self, script, typed="", code=0, **variables):
        """What it prints, errors included."""
        with self.start(script, **variables) as process:
            printed, _ = process.communicate(typed, timeout=PATIENCE)
        assert process.returncode == code, printed
        return printed

    @contextmanager
    def start(self, script, **variables):
        with subprocess.Popen(
            ["bash", "-eo", "pipefail", "-c", script.replace("http://127.0.0.1:8700", self._url)],
            env=self._environment | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                yield process
            finally:
                if process.returncode is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def terminal(roost):
    return Terminal(roost)
