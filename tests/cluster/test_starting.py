"""What a node does and prints when it starts, and what it refuses."""

import hashlib
import re
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from procrastinate.schema import SchemaManager

from roost.testing import ScriptedModel
from support import forked
from support.client import PATIENCE, Client, error, ok
from support.cluster import Cluster
from support.server import EMAIL, Server, check_output
from support.stored import query
from support.tenants import token_of


@pytest.fixture(scope="module")
def new(cluster_parts, tmp_path_factory):
    """Its nodes started together on an empty database, all with the same starter flags."""
    with ScriptedModel(api_key="", respond=lambda _: "Hello.") as model:
        flags = ["--model-url", model.base_url("openai_chat")]
        home = tmp_path_factory.mktemp("cluster")
        with closing(Cluster(cluster_parts, home, *flags, workers=1, bootstrap=False)) as cluster:
            yield cluster
    check_output(cluster.output)


def refusal(cluster, data, *flags, **environment):
    node = forked.run(
        ["serve", "--port", "0", "--data", str(data), *flags], cluster.environment | environment, PATIENCE
    )
    assert node.returncode != 0
    assert "Traceback" not in node.stderr
    return " ".join(node.stderr.split())


def test_nodes_that_start_together_make_everything_once(new):
    for table in ("alembic_version", "organizations", "workspaces", "model_providers", "agent_versions"):
        assert (table, query(new, f"SELECT count(*) FROM {table}")) == (table, [(1,)])


def test_a_worker_prints_one_line_and_serves_only_its_probes(new):
    [worker] = new.workers

    assert worker.output == [f"Roost worker is ready at {worker.url}\n"]
    ok(worker.get("/readyz"))
    assert worker.get("/v1/me").status_code == worker.get("/").status_code == 404


def test_the_set_up_link_that_was_printed_first_still_works_and_spends_the_others(new):
    for node in new.apis:
        assert node.setup_link.startswith(f"{new.url}/setup#")
    account = {"email": EMAIL, "password": "a long password"}
    earlier = [node.setup_link for node in new.apis]
    printed = len(new.output)
    new.apis[1].restart()
    latest = new.wait_for_output(r"http://\S+/setup#token=\S+\n", printed)[0]

    login = ok(new.post("/v1/auth/setup", json=account | {"token": token_of(earlier[0])}))

    for link in (*earlier, latest):
        error(new.post("/v1/auth/setup", json=account | {"token": token_of(link)}), 401)
    [(workspace_id, agent_id)] = query(new, "SELECT workspace_id::text, id::text FROM agents")
    admin = Client(new.url, login["access_token"], workspace_id)
    assert admin.session({"id": agent_id}).ask("Hi") == "Hello."


@pytest.mark.parametrize(
    ("flags", "environment", "cause"),
    [
        (["--local-model", "default"], {}, "--local-model: A cluster does not run the embedded model"),
        ([], {"ROOST_SECRET_KEY": "", "ROOST_BLOB_URL": ""}, "also needs ROOST_BLOB_URL, ROOST_SECRET_KEY"),
        ([], {"ROOST_VALKEY_URL": "127.0.0.1:1"}, "ROOST_VALKEY_URL must look like"),
        ([], {"ROOST_VALKEY_URL": "redis://127.0.0.1:1?colour=red"}, "ROOST_VALKEY_URL must look like"),
        ([], {"ROOST_SECRET_KEY": "another key, which is long enough to be one"}, "right key"),
    ],
)
def test_a_node_with_a_wrong_setting_says_which(new, tmp_path, flags, environment, cause):
    assert cause in refusal(new, tmp_path, *flags, **environment)


def test_a_node_is_kept_off_a_single_servers_database(new, tmp_path):
    url, key = new.postgres.new_database(), new.settings["secret_key"]
    single = Server(tmp_path / "single", database_url=url, secret_key=key, bootstrap=False)
    try:
        assert "Another Roost server is using" in refusal(new, tmp_path, ROOST_DATABASE_URL=url)
    finally:
        single.stop()


def test_the_embedded_model_cannot_be_downloaded(cluster):
    admin = cluster.as_user()
    offered = ok(admin.get("/v1/local-model"))

    answer = admin.post("/v1/local-model/download", json={"reference": offered["reference"]})

    assert offered["state"] == "unsupported"
    assert error(answer, 400)["message"].startswith("A cluster does not run the embedded model")


@pytest.mark.parametrize("setting", ["valkey_url", "database_url"])
def test_allowing_a_host_does_not_open_the_clusters_own_ports_on_it(cluster, setting):
    place = f"127.0.0.1:{urlsplit(cluster.settings[setting]).port}"
    provider = {"format": "anthropic", "display_name": "P", "base_url": f"http://{place}", "api_key": "k"}

    refused = error(cluster.post("/v1/model-providers", json=provider), 400)

    assert f"--allow-private {place}" in refused["message"]


def test_procrastinates_schema_is_the_one_that_existing_clusters_have():
    """Roost installs it once. A release that changes it needs a step in `jobs.install` for those clusters."""
    schema = re.sub(r"\s+", " ", SchemaManager.get_schema())

    assert hashlib.sha256(schema.encode()).hexdigest()[:16] == "a19432b1ab09cb0b"
