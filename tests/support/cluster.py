"""A whole cluster as local processes. `scripts/cluster` runs the same one."""

import secrets
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

from support.balancer import Balancer
from support.client import Client
from support.cluster_parts import S3, Valkey
from support.postgres import Postgres, running_postgres
from support.server import Server, check_output, environment_for
from support.stored import query

# No worker is taken for dead on a busy machine, and no poll of the database hides a message that is lost.
LONG_LEASE_SECS = 120


class Parts(NamedTuple):
    """Any number of clusters can share these. Each has its own database, topics and prefix."""

    postgres: Postgres
    valkey: Valkey
    s3: S3


@contextmanager
def running_parts(durable=False):
    with running_postgres(durable) as postgres, Valkey() as valkey, S3() as s3:
        yield Parts(postgres, valkey, s3)


class Node(Server):
    """One `roost serve` of a cluster, and a client that talks to it alone."""

    def __init__(self, name, role, echo, data, *arguments, **settings):
        self.name, self.role = name, role
        self.running = self.frozen = False
        self._echo = echo
        super().__init__(data, *arguments, role=role, bootstrap=False, **settings)

    @property
    def pid(self):
        return self.process.pid

    def start(self):
        super().start()
        self.running = True

    def stop(self, by=signal.SIGTERM):
        self.running = False
        if self.frozen and by != signal.SIGKILL:
            self.thaw()
        super().stop(by)
        self.frozen = False

    def restart(self):
        self.stop()
        self.start()

    def freeze(self):
        self.frozen = True
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)
        self.frozen = False

    def _record(self, line):
        if line:
            self._echo(self, line)
        super()._record(line)


class Cluster(Server):
    """Stands in for a `Server`. Its URL is a balancer's, and its output that of all its nodes.

    `start`, `stop` and `kill` act on every node. `data` and `command` are those of the first.
    """

    def __init__(
        self, parts, home, *arguments, api=2, workers=2, bootstrap=True, port=0, env=None, **settings
    ):
        self.postgres, self.valkey, self.s3 = parts
        self.home = Path(home)
        self.nodes, self.output = [], []
        self.workspace_id = self.user_token = self.api_key = None
        self._arguments = arguments
        self._printed = threading.Condition()
        self._balancer = Balancer(self._in_service, port)
        self.url, self.port = self._balancer.url, self._balancer.port
        (self.home / "volumes").mkdir(parents=True, exist_ok=True)
        self.settings = {
            "database_url": settings.pop("database_url", None) or self.postgres.new_database(),
            "valkey_url": self.valkey.url,
            "blob_url": f"s3://{self.s3.bucket}/{secrets.token_hex(4)}",
            "volume_dir": self.home / "volumes",
            "secret_key": secrets.token_urlsafe(32),
            "public_url": self.url,
            "node_lease_secs": LONG_LEASE_SECS,
            "env": self.s3.environment | (env or {}),
        } | settings
        names = [f"api-{n + 1}" for n in range(api)] + [f"worker-{n + 1}" for n in range(workers)]
        try:
            if bootstrap:  # before the start, as for a single server
                self.environment = environment_for(self.home / names[0], **self.settings | {"fresh": None})
                self._bootstrap()
            _together(self._add, names)
            self.nodes.sort(key=lambda node: node.name)
            self.data, self.environment = self.nodes[0].data, self.nodes[0].environment
        except BaseException:
            self.close()
            raise
        for client in (self, *self.nodes):
            self._sign_in(client)

    @property
    def apis(self):
        return [node for node in self.nodes if node.role != "worker"]

    @property
    def workers(self):
        return [node for node in self.nodes if node.role != "api"]

    def add(self, role, *arguments, **settings):
        """One more node, whose `settings` amend the cluster's."""
        number = sum(node.role == role for node in self.nodes) + 1
        return self._sign_in(self._add(f"{role}-{number}", *arguments, **settings))

    def worker_of(self, session):
        """The worker that has taken the session's run."""
        holder = "SELECT name FROM nodes JOIN tickets ON node_id = nodes.id WHERE taken AND session_id = "
        [(name,)] = query(self, f"{holder}'{session.id}'")
        return next(node for node in self.workers if name.endswith(f":{node.pid}"))

    def start(self):
        _together(Node.start, [node for node in self.nodes if not node.running])

    def stop(self, by=signal.SIGTERM):
        _together(lambda node: node.stop(by), [node for node in self.nodes if node.running])

    def close(self):
        try:
            self.stop()
        finally:
            self._balancer.close()

    def _add(self, name, *arguments, **settings):
        role = name.partition("-")[0]
        arguments, settings = (*self._arguments, *arguments), self.settings | settings
        self.nodes.append(node := Node(name, role, self._echo, self.home / name, *arguments, **settings))
        return node

    def _sign_in(self, client):
        client.workspace_id, client.user_token = self.workspace_id, self.user_token
        client.api_key = self.api_key
        Client.__init__(client, client.url, self.api_key)
        return client

    def _echo(self, node, line):
        self._record(line)

    def _in_service(self):
        return [node.port for node in self.apis if node.running and not node.frozen]


def _together(action, each):
    with ThreadPoolExecutor(len(each) or 1) as threads:
        list(threads.map(action, each))


_SHARED = pytest.StashKey()


def _shares_cluster(item):
    if item is None:
        return False
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    if "own_roost" in item.fixturenames and "roost" not in item.fixturenames:
        return False
    if "roost" in item.fixturenames and item.config.getoption("cluster"):
        return True
    return "cluster" in item.fixturenames or any(
        isinstance(value, str) and value == "cluster" for value in parameters.values()
    )


def pytest_collection_modifyitems(items):
    items.sort(key=_shares_cluster, reverse=True)


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown(item, nextitem):
    """Idle nodes poll the database, which would slow all the other tests."""
    if _SHARED in item.config.stash and _shares_cluster(item) and not _shares_cluster(nextitem):
        item.config.stash[_SHARED].stop()


@pytest.fixture(scope="session")
def s3():
    with S3() as server:
        yield server


@pytest.fixture(scope="session")
def cluster_parts(postgres, s3):
    with Valkey() as valkey:
        yield Parts(postgres, valkey, s3)


@pytest.fixture(scope="session")
def _shared_cluster(pytestconfig, cluster_parts, tmp_path_factory):
    shared = pytestconfig.stash[_SHARED] = Cluster(cluster_parts, tmp_path_factory.mktemp("cluster"))
    yield shared
    shared.close()


@pytest.fixture
def cluster(_shared_cluster):
    """Two API nodes and two workers that other tests use too. Nodes left down are started again."""
    _shared_cluster.start()
    before = len(_shared_cluster.output)
    yield _shared_cluster
    for node in _shared_cluster.nodes:
        if node.frozen:
            node.thaw()
    check_output(_shared_cluster.output[before:])


@pytest.fixture
def own_cluster(cluster_parts, tmp_path_factory):
    """Starts an empty cluster for this test alone. To stop a part, name it: `private=["valkey"]`."""
    clusters = []
    with ExitStack() as stack:

        def start(*arguments, private=(), data=None, **settings):
            makers = {"postgres": running_postgres, "valkey": Valkey, "s3": S3}
            parts = cluster_parts._replace(**{name: stack.enter_context(makers[name]()) for name in private})
            clusters.append(
                Cluster(parts, data or tmp_path_factory.mktemp("cluster"), *arguments, **settings)
            )
            stack.callback(clusters[-1].close)
            return clusters[-1]

        yield start
    for each in clusters:
        check_output(each.output)
