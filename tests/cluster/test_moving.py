"""Moving a single server to a cluster, and the commands that look after a cluster's data."""

import secrets
import socket
import socketserver
import threading
import time
from contextlib import closing, contextmanager, suppress

import httpx2
import psycopg
import pytest

from released import test_released as released
from released.peers import peers
from released.release import releases
from roost.models.embedded.saved_choice import CHOICE_FILE
from roost.testing import Call, Gate
from support import forked
from support.box import EXEC, box_grant
from support.client import PATIENCE, Session, grant, text_of
from support.cluster import LONG_LEASE_SECS, Cluster
from support.commands import doctor, refused, roost_command
from support.server import Server, check_output, clean_environment

MOVE = "migrate-to-cluster"
RELEASE = releases()[0]
FILES = RELEASE.sessions["files"]
UPLOAD = f"sessions/{FILES}/attachments/{RELEASE.ids['upload']}"
OTHER_KEY = "another key, which is long enough to be one"


class Target:
    """A new database, prefix and mount, for the server whose directory is `data`."""

    def __init__(self, parts, home):
        self.parts, self.home = parts, home
        self.data, self.mount = home / "data", home / "volumes"
        self.mount.mkdir(0o700)
        self.database_url = parts.postgres.new_database()
        self.prefix = f"{parts.s3.bucket}/{secrets.token_hex(4)}"
        self.places = {
            "database_url": self.database_url,
            "blob_url": f"s3://{self.prefix}",
            "volume_dir": self.mount,
        }

    @property
    def key(self):
        return (self.data / "secret.key").read_text()

    def settings(self, **changes):
        return {"data": self.data, "env": self.parts.s3.environment} | self.places | changes

    def of_a_node(self, **changes):
        """On the old server's machine, so that its data directory is still there."""
        return self.settings(valkey_url=self.parts.valkey.url, secret_key=self.key) | changes

    def sql(self, statement):
        with psycopg.connect(self.database_url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def put(self, key, content):
        url = f"{self.parts.s3.url}/{self.prefix}/{key}"
        signed = {"Authorization": "AWS testing:testing"}
        httpx2.put(url, content=content, headers=signed, trust_env=False).raise_for_status()

    @contextmanager
    def running(self, **settings):
        settings = {"api": 1, "workers": 1, "secret_key": self.key} | self.places | settings
        with closing(Cluster(self.parts, self.home, bootstrap=False, **settings)) as cluster:
            yield cluster
        check_output(cluster.output)


@pytest.fixture
def target(cluster_parts, tmp_path):
    return Target(cluster_parts, tmp_path)


def contents(folder):
    files = (
        path for path in folder.rglob("*") if path.is_file() and path.name not in ("server.lock", "reserve")
    )
    return {path.relative_to(folder): path.read_bytes() for path in files}


@contextmanager
def garbling(s3, sent, arrives):
    """The environment of a route to the store on which some bytes change."""

    def pour(source, sink):
        with suppress(OSError):
            while piece := source.recv(65536):
                sink.sendall(piece.replace(sent, arrives))
            sink.shutdown(socket.SHUT_WR)

    class Route(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", s3.port)) as store:
                threading.Thread(target=pour, args=[self.request, store], daemon=True).start()
                pour(store, self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Route) as route:
        threading.Thread(target=route.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield s3.environment | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{route.server_address[1]}"}
        finally:
            route.shutdown()


def kill_a_move_among_its_rows(target):
    named = {f"ROOST_{name.upper()}": value for name, value in target.places.items()}
    environment = clean_environment(
        ROOST_DATA=target.data, TMPDIR=target.home, **named, **target.parts.s3.environment
    )
    with psycopg.connect(target.database_url) as gate:
        gate.execute("LOCK TABLE events IN SHARE MODE")
        move, deadline = forked.Forked([MOVE], environment), time.monotonic() + PATIENCE
        with move.stdout:
            try:
                waiting = "SELECT 1 FROM pg_locks WHERE relation = 'events'::regclass AND NOT granted"
                while not gate.execute(waiting).fetchone():
                    assert move.returncode is None, move.stdout.read()
                    assert time.monotonic() < deadline
                    time.sleep(0.02)
            finally:
                move.kill()
                move.wait(PATIENCE)


def test_a_cluster_goes_on_with_a_released_directory_and_is_backed_up_when_stopped(target, tmp_path):
    before = contents(RELEASE.unpack(target.data))
    backup, node = tmp_path / "backup.zip", target.of_a_node()

    roost_command(MOVE, **target.settings())

    assert contents(target.data) == before
    with peers() as (model, mcp), target.running() as cluster:
        RELEASE.check_answers(cluster)
        assert model.requests == mcp.calls == []
        for go_on in (released.files, released.sandboxes, released.approval, released.forms, released.app):
            go_on(lambda name: RELEASE.session(cluster, name), model, mcp, RELEASE)
        released.call(RELEASE.session(cluster, "suspended sandbox"), model, EXEC, command="echo 7351 > link")

        report = doctor(**node, node_lease_secs=LONG_LEASE_SECS)
        assert report.failed == {}
        assert {report[name]["status"] for name in ("blob_store", "volume_mount", "valkey")} == {"ok"}
        assert report["workers"]["details"] == [f"{socket.gethostname()}:{cluster.workers[0].pid}"]
        assert "is in use" in refused(MOVE, **target.settings())
        for command in (["backup", backup], ["admin", "rotate-key"], ["admin", "end-open-runs"]):
            assert "A cluster is running" in refused(*command, **node, new_secret_key=OTHER_KEY)
        cluster.stop()

        assert "an earlier move may have finished" in refused(MOVE, **target.settings())
        roost_command("admin", "rotate-key", **node, new_secret_key=OTHER_KEY)
        roost_command("backup", backup, **target.of_a_node(secret_key=OTHER_KEY))
        roost_command("restore", backup, data=tmp_path / "restored", secret_key=OTHER_KEY)

        server = Server(tmp_path / "restored", secret_key=OTHER_KEY, bootstrap=False)
        try:
            files, boxed = (RELEASE.session(server, name) for name in ("files", "suspended sandbox"))
            RELEASE.check_answers(server, [path for path in RELEASE.answers if "/attachments/" in path])
            assert released.call(files, model, "fn__guest__read", path="/volume/tmp/draft.txt") == "A draft."
            assert "7351" in released.call(boxed, model, EXEC, command="cat link")
        finally:
            server.stop()


def test_a_killed_servers_run_and_workspace_are_moved_and_open_runs_can_be_ended(target, model, mcp):
    server = Server(target.data)
    try:
        model.reply(Call(EXEC, {"command": "echo 6120 > unsaved"}))
        model.reply(cut := Gate())
        cut_short = server.chat(model, sandboxes=[box_grant()], mcp=[grant(mcp)])
        cut_short.send("Go")
        cut.wait_reached()
        assert "Another Roost server is using the data directory" in refused(MOVE, **target.settings())
    finally:
        server.kill()
    (target.data / CHOICE_FILE).write_text('{"model": {"weights": "model.gguf"}}')

    said = roost_command(MOVE, **target.settings()).stdout

    assert "A cluster does not run the embedded model" in said
    model.reply(Call(EXEC, {"command": "cat unsaved"}))
    model.reply(held := Gate())
    with target.running(node_lease_secs=1) as cluster:
        session = Session(cluster.as_token(server.api_key), cut_short.created)
        held.wait_reached()
        assert "6120" in text_of(session.events("tool_result")[-1])
        cluster.kill()  # which leaves a ticket, a lease and a job, as a snapshot of the database would have

        assert "ended: 1" in cluster.command("admin", "end-open-runs").stdout

        cluster.start()
        assert session.events("run_failed")[-1]["code"] == "restored"
        model.reply("Still here.")
        assert session.ask("Are you there?") == "Still here."
        assert len(model.requests) == 5


def test_a_move_notices_bad_copies_and_can_be_run_again_after_any_failure(target, tmp_path):
    RELEASE.unpack(target.data)
    with garbling(target.parts.s3, b"Not sent yet.", b"Not sent yet!") as route:
        assert f"The copy of {UPLOAD} in s3://" in refused(MOVE, **target.settings(env=route))

    target.sql("""
        CREATE FUNCTION garble() RETURNS trigger AS $$ BEGIN NEW.body := NEW.body || ' '; RETURN NEW; END $$
        LANGUAGE plpgsql;
        CREATE TRIGGER garble BEFORE INSERT ON events FOR EACH ROW WHEN (NEW.seq = 1)
        EXECUTE FUNCTION garble()
    """)
    assert "differ from the originals: events." in refused(MOVE, **target.settings())
    target.sql("DROP FUNCTION garble CASCADE")

    kill_a_move_among_its_rows(target)
    assert target.sql("SELECT count(*) FROM sessions") == [(0,)]
    assert "has not finished" in refused("serve", "--port", 0, **target.of_a_node(data=tmp_path / "node"))

    (target.mount / FILES / "tmp" / "draft.txt").write_text("A dreft.")
    target.put(UPLOAD, b"Cut")
    roost_command(MOVE, **target.settings())

    assert contents(target.mount / FILES) == contents(target.data / "volumes" / FILES)
    assert doctor(**target.of_a_node()).failed == {}

    target.put(UPLOAD, b"Cut")
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        valkey = f"redis://:hunter2@127.0.0.1:{unheard.getsockname()[1]}"
        report = doctor(**target.of_a_node(valkey_url=valkey, volume_dir=tmp_path / "node"))
    assert report.failed.keys() == {"volume_mount", "blobs", "valkey"}
    assert report["blobs"]["details"] == [f"{UPLOAD} has 3 bytes, and should have 13"]
    assert report["workers"]["status"] == "warning"
    assert "hunter2" not in str(report)


def test_a_server_on_postgresql_is_moved_to_mounts(target, tmp_path):
    own, blobs = target.parts.postgres.new_database(), tmp_path / "blobs"
    blobs.mkdir(0o700)
    roost_command("restore", RELEASE.backup, data=target.data, database_url=own)

    roost_command(MOVE, **target.settings(from_database_url=own, blob_url=f"file://{blobs}"))

    assert contents(target.data / "blobs").items() <= contents(blobs).items()
    assert target.sql("SELECT count(*) FROM sessions") == [(RELEASE.rows["sessions"],)]
    assert doctor(**target.of_a_node(blob_url=f"file://{blobs}")).failed == {}


def test_a_move_that_is_refused_writes_nothing(target, tmp_path):
    def why(**changes):
        return refused(MOVE, **target.settings(**changes))

    assert "holds no Roost database" in why()
    RELEASE.unpack(target.data)
    assert "ROOST_BLOB_URL" in roost_command(MOVE, code=2, **target.settings(blob_url=None)).stderr
    assert "is not the key" in why(secret_key=OTHER_KEY)
    assert "is inside the data directory" in why(volume_dir=target.data / "volumes")
    assert "There is no directory" in why(volume_dir=tmp_path / "unmounted")
    assert "a directory of its own" in why(blob_url=f"file://{target.mount}")
    (target.mount / "theirs").write_text("Somebody's file.")
    assert "Give ROOST_VOLUME_DIR a new place" in why()
    target.put("theirs", b"Somebody's object.")
    assert "Give ROOST_BLOB_URL a new place" in why()
    target.sql("CREATE TABLE theirs AS SELECT 1")
    assert "ROOST_DATABASE_URL is not empty" in why()

    assert target.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == [("theirs",)]
    assert [path.name for path in contents(target.mount)] == ["theirs"]
