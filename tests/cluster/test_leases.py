"""Sandboxes and local MCP servers stay with one worker, until it lets them go, leaves, dies or freezes."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from roost.features.sandboxes.tables import sandboxes
from roost.testing import Call
from support.box import EXEC, Box, box_grant
from support.client import error, ok, text_of
from support.stored import rows_of
from support.tenants import transaction
from support.volume import eventually

ANEW = "earlier processes are gone"
PLAIN = Path(__file__).parents[1] / "support" / "plain_stdio_server.py"


def holder_of(cluster, session):
    """The worker that has the session's lease, or None."""
    for (name,) in rows_of(cluster, session, "leases JOIN nodes ON nodes.id = node_id", "name"):
        return next(worker for worker in cluster.workers if name.endswith(f":{worker.pid}"))
    return None


def audited(cluster, box):
    logged = ok(cluster.as_user().get("/v1/organization/audit-logs", params={"subject": box.session.id}))
    return [(each["action"], each["actor"]) for each in reversed(logged["items"])]


def wait_for_archive(box, name):
    eventually(lambda: "archived_at" in box.get() and name in box.archived())


def plain_server(folder):
    listed = {"plain": {"command": sys.executable, "args": ["-S", str(PLAIN)]}}
    (folder / "mcp.json").write_text(json.dumps({"mcpServers": listed}))
    return folder / "mcp.json"


def with_plain_server(cluster, model):
    return cluster.chat(model, mcp=[{"name": "own", "url": "stdio://plain", "default_policy": "allow"}])


def process_of(session, model):
    model.reply(Call("mcp__own__pid", {}))
    model.reply("Done.")
    session.ask("Go")
    return Path("/proc", str(int(text_of(session.events("tool_result")[-1]))))


def test_runs_and_orders_reach_the_worker_that_has_the_sandbox(cluster, model):
    box, key = Box(cluster, model), {"Idempotency-Key": "once"}
    error(box.retire(), 409)
    box.leave_process()
    assert [ANEW in box.run("echo kept > note") for _ in range(3)] == [False] * 3

    ok(box.suspend(), 204)
    assert (box.get()["status"], box.archived()) == ("suspended", {"note": b"kept\n"})
    error(box.delete_archive(), 409)
    box.begin_endless_call()
    assert "A call is using" in error(box.retire(headers=key), 409)["message"]
    box.session.cancel()
    eventually(lambda: box.retire(headers=key).status_code == 204)
    assert not box.has_process()
    assert not box.on_disk()

    assert "kept" in box.run("cat note")
    assert box.retire(headers=key).headers["Idempotency-Replayed"] == "true"
    assert box.get()["status"] == "running"

    ok(box.retire(), 204)
    eventually(lambda: not holder_of(cluster, box.session))
    ok(box.delete_archive(), 204)
    error(box.delete_archive(), 404)
    [(_, creator), *later] = audited(cluster, box)
    assert [each for each in later if each[0].startswith("sandbox_")] == [
        (f"sandbox_{action}", creator) for action in ("suspended", "retired", "retired", "archive_deleted")
    ]


def test_a_dead_workers_sandboxes_come_back_from_their_archives(own_cluster, model):
    cluster = own_cluster(api=1, workers=1, node_lease_secs=3)
    [first] = cluster.workers
    behind, bare, saved = (Box(cluster, model) for _ in range(3))
    for box in (behind, saved):
        box.run("echo archived > note")
        ok(box.suspend(), 204)
    behind.run("touch awake")
    wait_for_archive(behind, "awake")
    (behind.workspace / "note").write_text("later")  # as a background process would, after the run
    bare.leave_process()
    eventually(lambda: rows_of(cluster, bare.session, "sandboxes", "alive_at > metered_at") == [(True,)])

    first.kill()
    [(ran,)] = rows_of(cluster, bare.session, "sandboxes", "alive_at - metered_at")
    with transaction(cluster) as tx:  # the hourly metering must not take it for running either
        tx.execute(sandboxes.update().values(meter_at=sandboxes.c.metered_at))
    first.start()  # on the same directory, which still has the later note

    restored = behind.run("cat note")
    assert "archived" in restored
    assert "Later changes to it were lost" in restored
    assert "had no archive yet" in bare.reach("failed")["problem"]
    assert [each["duration_ms"] for each in bare.used("sandbox_runtime")] == [ran]
    assert "/workspace is empty: its files were lost" in bare.run("true")
    assert "problem" not in saved.reach("archived")
    assert not saved.on_disk()
    assert "/workspace has its files" in saved.run("true")


def test_a_changed_workspace_is_archived_when_its_run_ends_or_waits(own_cluster, model):
    cluster = own_cluster(api=1, workers=1, node_lease_secs=3)
    box, reader = Box(cluster, model), Box(cluster, model)
    reader.run("ls")
    box.leave_process()
    box.run("echo first > note")
    wait_for_archive(box, "note")
    first = box.get()["archived_at"]
    box.run("cat note")

    waiting = Box(cluster, model, box_grant("gated") | {"default_policy": "require_approval"})
    model.reply(Call(EXEC, {"command": "echo before the wait > draft"}))
    model.reply(Call("sandbox__gated__exec", {"command": "true"}))
    waiting.session.send("Go")
    wait_for_archive(waiting, "draft")

    assert "archived_at" not in reader.get()
    assert (box.get()["archived_at"], box.get()["status"], box.has_process()) == (first, "running", True)
    cluster.workers[0].kill()
    cluster.workers[0].start()
    assert box.run("cat note").endswith("first\n[Exit code 0.]")


def test_a_call_cancels_the_packing_of_a_running_sandbox(cluster, model):
    box = Box(cluster, model)
    box.run("truncate -s 2G hole")  # which takes many seconds to pack
    eventually(lambda: any((holder_of(cluster, box.session).data / "drafts").iterdir()))

    box.run("test -e hole")
    assert "archived_at" not in box.get()
    box.run("rm hole; touch small")
    wait_for_archive(box, "small")
    assert box.archived() == {"small": b""}


def test_a_long_run_has_its_workspace_archived_between_two_calls(own_cluster, model):
    box = Box(own_cluster(api=1, workers=1, sandbox_idle_secs=3), model)
    model.reply(Call(EXEC, {"command": "echo early > note; sleep 3"}))

    box.begin_endless_call()

    wait_for_archive(box, "note")
    assert (box.archived(), box.get()["status"]) == ({"note": b"early\n"}, "running")
    box.session.cancel()


def test_a_worker_that_thaws_ends_what_it_had_and_writes_nothing(own_cluster, model, tmp_path):
    cluster = own_cluster(api=1, workers=1, node_lease_secs=3, mcp_servers=plain_server(tmp_path))
    [first] = cluster.workers
    box, packing, chat = Box(cluster, model), Box(cluster, model), with_plain_server(cluster, model)
    process = process_of(chat, model)
    box.leave_process()
    for each in (box, packing):
        each.run("echo stale > note")
        wait_for_archive(each, "note")
    with (packing.workspace / "hole").open("wb") as hole:
        hole.truncate(300 * 2**20)
    second = cluster.add("worker")

    with ThreadPoolExecutor() as pool:
        answer = pool.submit(packing.suspend)
        eventually(lambda: any((first.data / "drafts").iterdir()))
        first.freeze()
        assert "did not finish" in error(answer.result(), 503)["message"]
    for each in (box, packing):
        assert "Later changes to it were lost" in each.run("echo fresh > note")
    ok(packing.suspend(), 204)
    first.thaw()

    eventually(
        lambda: not box.has_process() and not process.exists() and not any(first.data.glob("leased/*/*"))
    )
    assert (box.get()["status"], packing.get()["status"]) == ("running", "suspended")
    assert packing.archived() == {"note": b"fresh\n"}
    second.stop()
    assert box.run("cat note").endswith("fresh\n[Exit code 0.]")


def test_a_worker_that_leaves_loses_no_file_and_deletion_needs_no_valkey(own_cluster, model, tmp_path):
    settings = {
        "max_sandbox_archive_bytes": 10_000,
        "mcp_servers": plain_server(tmp_path),
        "shutdown_grace_secs": 60,
    }
    cluster = own_cluster(api=1, workers=0, private=["valkey"], env={"PATH": tmp_path}, **settings)
    with_bubblewrap = {"env": cluster.s3.environment}
    busy, idle, large = (Box(cluster, model) for _ in range(3))  # published where there is no bwrap
    assert ok(cluster.as_user().get("/v1/grant-options"))["sandbox_releases"] == ["2026"]
    first, chat = cluster.add("worker", **with_bubblewrap), with_plain_server(cluster, model)
    process = process_of(chat, model)
    idle.run("echo kept > note")
    large.run("head -c 20000 /dev/urandom > large")
    ok(large.retire(), 204)
    assert large.get()["archive_refused_bytes"]
    model.reply(Call(EXEC, {"command": "touch begun; until [ -e go ]; do sleep .02; done"}))
    busy.session.send("Go")
    eventually(lambda: (busy.workspace / "begun").exists())
    second, workspace = cluster.add("worker", **with_bubblewrap), busy.workspace
    assert {holder_of(cluster, each) for each in (chat, idle.session, large.session)} == {first}

    with ThreadPoolExecutor() as pool:
        stopped = pool.submit(first.stop)
        first.wait_for_output("Waiting up to")
        # None of these waits for the call that keeps the worker from leaving.
        assert "/workspace has its files.]\nkept" in idle.run("cat note")
        assert "20000 large" in large.run("wc -c large")
        process = process_of(chat, model)
        assert "A call is using" in error(busy.retire(), 409)["message"]
        model.reply("Done.")
        (workspace / "go").touch()
        stopped.result()
    busy.session.wait("run_completed")
    assert busy.archived() == {"begun": b"", "go": b""}
    assert holder_of(cluster, chat) is second
    assert process_of(chat, model) == process

    idle.leave_process()
    cluster.valkey.kill()
    for session in (idle.session, chat):
        ok(cluster.delete(session.path), 204)
    eventually(lambda: not idle.has_process() and not idle.on_disk() and not process.exists())
