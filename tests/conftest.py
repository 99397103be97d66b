"""Fixtures for every test.

A test marked `both_databases` runs once on SQLite and once on PostgreSQL, and one marked `on_cluster`
also against a cluster. Any other runs on SQLite. With `--cluster`, all but those marked `one_server` run
against a cluster instead.
"""

import gc
import os
from functools import partial

import pytest

pytest.register_assert_rewrite("support")

from roost.testing import ScriptedModel  # noqa: E402
from support.server import Server, check_output  # noqa: E402

pytest_plugins = [
    "support.browser",
    "support.cluster",
    "support.model_client",
    "support.everything",
    "support.hub",
    "support.mcp_server",
    "support.oauth_server",
    "support.postgres",
    "support.real_model",
    "support.receiver",
    "support.shop",
]

for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_", "ROOST_"))]:
    del os.environ[name]


def pytest_addoption(parser):
    parser.addoption("--cluster", action="store_true", help="make each server two API nodes and two workers")


def pytest_generate_tests(metafunc):
    marks = {"both_databases": "postgresql", "on_cluster": "cluster"}
    others = [backend for mark, backend in marks.items() if metafunc.definition.get_closest_marker(mark)]
    if others and "backend" in metafunc.fixturenames and not metafunc.config.getoption("cluster"):
        metafunc.parametrize("backend", ["sqlite", *others])


def pytest_collection_modifyitems(config, items):
    if config.getoption("cluster"):
        left_out = [item for item in items if item.get_closest_marker("one_server")]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in left_out]


def pytest_collection_finish():
    gc.freeze()  # each full collection would walk all that the tests have imported


@pytest.fixture
def backend(request):
    return "cluster" if request.config.getoption("cluster") else "sqlite"


@pytest.fixture
def database_url(request, backend):
    """For an empty database; None stands for SQLite in the data directory."""
    return request.getfixturevalue("postgres").new_database() if backend != "sqlite" else None


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture(scope="session")
def _shared_servers():
    servers = {}
    yield servers
    for server in servers.values():
        server.stop()


@pytest.fixture
def roost(request, backend, _shared_servers, tmp_path_factory):
    """A server that other tests use before and after this one, so it already holds agents and sessions."""
    if backend == "cluster":
        yield request.getfixturevalue("cluster")
        return
    if backend not in _shared_servers:
        url = request.getfixturevalue("database_url")
        _shared_servers[backend] = Server(tmp_path_factory.mktemp("roost"), database_url=url)
    server = _shared_servers[backend]
    before = len(server.output)
    yield server
    check_output(server.output[before:])


@pytest.fixture
def own_roost(request, backend, tmp_path_factory):
    """Starts an empty server for this test alone: `own_roost(*flags, bootstrap=True, **settings)`."""
    if backend == "cluster":
        # Many of these tests kill the server, and a dead worker's runs wait until its lease has lapsed.
        yield partial(request.getfixturevalue("own_cluster"), node_lease_secs=None)
        return
    servers = []
    postgres = request.getfixturevalue("postgres") if backend == "postgresql" else None

    def start(*arguments, **settings):
        settings.setdefault("database_url", postgres and postgres.new_database())
        servers.append(
            Server(settings.pop("data", None) or tmp_path_factory.mktemp("roost"), *arguments, **settings)
        )
        return servers[-1]

    yield start
    for server in servers:
        server.stop()
    for server in servers:
        check_output(server.output)
