"""Fixtures for every test.

A test marked `both_databases` runs once on SQLite and once on PostgreSQL, and one marked `on_cluster`
also against a cluster. Any other runs on SQLite. With `--cluster`, all but those marked `one_server` run
against a cluster instead.
"""

import gc
import os
import shutil
import signal
from functools import cache, partial

import pytest

pytest.register_assert_rewrite("support")

from roost.db.disk_reserve import RESERVE_FILE  # noqa: E402
from roost.testing import ScriptedModel  # noqa: E402
from support.server import Server, bootstrap_credentials, check_output, environment_for  # noqa: E402

pytest_plugins = [
    "support.browser",
    "support.cluster",
    "support.model_client",
    "support.everything",
    "support.hub",
    "support.mcp_server",
    "support.oauth_server",
    "support.postgres",
    "support.quick",
    "support.real_model",
    "support.receiver",
    "support.sdk_types",
    "support.shop",
]

for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_", "ROOST_"))]:
    del os.environ[name]

# A shell's background job ignores SIGINT, and so would the commands that tests interrupt.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--cluster", action="store_true", help="make each server two API nodes and two workers")


def pytest_generate_tests(metafunc):
    marks = {"both_databases": "postgresql", "on_cluster": "cluster"}
    others = [backend for mark, backend in marks.items() if metafunc.definition.get_closest_marker(mark)]
    if others and "backend" in metafunc.fixturenames and not metafunc.config.getoption("cluster"):
        metafunc.parametrize("backend", ["sqlite", *others])


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    # The longest tests have a timeout of their own. Started last, one would keep the other workers idle.
    items.sort(key=lambda item: not item.get_closest_marker("timeout"))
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
def _new_server(request, tmp_path_factory):
    """Starts a server on a new database.

    It copies a bootstrapped database where it can, since bootstrapping costs as much as the start itself.
    So two servers may have the same workspace id and credentials.
    """

    def new_database(backend, copy_of=None):
        return request.getfixturevalue("postgres").new_database(copy_of) if backend != "sqlite" else None

    @cache
    def template(backend):
        data, url = tmp_path_factory.mktemp("template"), new_database(backend)
        return data, url, bootstrap_credentials(environment_for(data, database_url=url))

    def start(backend, *arguments, data=None, **settings):
        directory = data or tmp_path_factory.mktemp("roost")
        if "database_url" in settings:
            return Server(directory, *arguments, **settings)
        if data or not settings.get("bootstrap", True):
            return Server(directory, *arguments, database_url=new_database(backend), **settings)
        files, template_url, credentials = template(backend)
        shutil.copytree(files, directory, dirs_exist_ok=True)
        url = new_database(backend, copy_of=template_url)
        return Server(directory, *arguments, database_url=url, credentials=credentials, **settings)

    return start


@pytest.fixture(scope="session")
def _shared_servers():
    servers = {}
    yield servers
    for server in servers.values():
        server.stop()


@pytest.fixture
def roost(request, backend, _shared_servers, _new_server):
    """A server that other tests use before and after this one, so it already holds agents and sessions."""
    if backend == "cluster":
        yield request.getfixturevalue("cluster")
        return
    if backend not in _shared_servers:
        _shared_servers[backend] = _new_server(backend)
    server = _shared_servers[backend]
    before = len(server.output)
    yield server
    check_output(server.output[before:])


@pytest.fixture
def own_roost(request, backend, _new_server):
    """Starts an empty server for this test alone: `own_roost(*flags, bootstrap=True, **settings)`."""
    if backend == "cluster":
        # Many of these tests kill the server, and a dead worker's runs wait until its lease has lapsed.
        yield partial(request.getfixturevalue("own_cluster"), node_lease_secs=None)
        return
    servers = []

    def start(*arguments, **settings):
        servers.append(_new_server(backend, *arguments, **settings))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()
        (server.data / RESERVE_FILE).unlink(missing_ok=True)  # 64 MiB each, and pytest keeps the directories
    for server in servers:
        check_output(server.output)
