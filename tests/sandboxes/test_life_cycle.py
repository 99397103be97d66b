"""From dormant to retired and back: on request, by timers, and across crashes."""

from datetime import timedelta
from uuid import UUID

import pytest
import sqlalchemy as sa

from roost.features.sandboxes.tables import sandboxes
from support.box import Box, box_grant
from support.client import error, ok
from support.stored import rows_of
from support.tenants import transaction
from support.volume import eventually

RESTARTED = "earlier processes are gone"


def test_grants_are_listed_by_name_before_they_start(roost, model):
    session = roost.chat(model, sandboxes=[box_grant("web"), box_grant("build")])
    path = f"{session.path}/sandboxes"

    build, web = ok(roost.get(path))["items"]

    assert (build["name"], web["name"]) == ("build", "web")
    assert (web["status"], web["class"], web["network"]) == ("dormant", "standard", {"type": "none"})
    assert web.keys() == {"name", "status", "class", "environment", "network", "created_at"}
    error(roost.get(f"{path}/web/archive"), 404)
    error(roost.delete(f"{path}/web/archive"), 404)
    error(roost.post(f"{path}/web/suspend"), 409)
    error(roost.post(f"{path}/web/retire"), 409)
    error(roost.post(f"{path}/other/retire"), 404)
    error(roost.get(f"{path}/Not_A_Name/archive"), 400)


@pytest.mark.both_databases
def test_a_sandbox_is_suspended_woken_retired_restored_and_emptied(roost, model):
    box = Box(roost, model)
    assert RESTARTED not in box.run("echo first > note")
    box.leave_process()
    assert box.get()["status"] == "running"
    error(box.link(), 404)

    ok(box.suspend(), 204)
    assert box.get()["status"] == "suspended"
    early = ok(box.link())
    error(box.delete_archive(), 409)
    assert RESTARTED not in box.run("echo second > note")
    assert box.has_process()

    ok(box.retire(), 204)
    ok(box.retire(), 204)
    assert box.get()["status"] == "archived"
    assert not box.has_process()
    assert not box.workspace.exists()
    assert (box.archived(early), box.archived()) == ({"note": b"first\n"}, {"note": b"second\n"})

    restored = box.run("cat note")
    assert "second" in restored
    assert RESTARTED in restored
    assert RESTARTED not in box.run("true")

    ok(box.retire(), 204)
    last = ok(box.link())
    ok(box.delete_archive(), 204)
    error(box.delete_archive(), 404)
    eventually(lambda: roost.get(last["url"]).status_code == 404)
    emptied = box.run("echo files: $(ls | wc -l)")
    assert "files: 0" in emptied
    assert "its archive was deleted" in emptied

    assert {each["class"] for each in box.used("sandbox_runtime")} == {"standard"}
    assert (box.used("storage")[-1]["subject"], box.used("storage")[-1]["bytes"]) == (
        "archive",
        last["bytes"],
    )
    logged = ok(roost.as_user().get("/v1/organization/audit-logs", params={"subject": box.session.id}))[
        "items"
    ]
    assert [
        (each["action"], each["details"]) for each in reversed(logged) if "sandbox" in each["action"]
    ] == [
        ("sandbox_suspended", {"name": "box"}),
        ("sandbox_retired", {"name": "box"}),
        ("sandbox_retired", {"name": "box"}),
        ("sandbox_archive_deleted", {"bytes": last["bytes"]}),
    ]


def test_a_replayed_request_does_not_retire_the_next_instance(roost, model):
    box, key = Box(roost, model), {"Idempotency-Key": "once"}
    box.run("true")
    ok(box.retire(headers=key), 204)
    box.run("true")

    assert box.retire(headers=key).headers["Idempotency-Replayed"] == "true"
    assert box.get()["status"] == "running"


def test_calls_made_at_once_share_one_instance(roost, model):
    box = Box(roost, model)
    box.run("true")
    ok(box.retire(), 204)

    results = box.run(
        *(f"touch /tmp/{n}; until [ -e /tmp/{(n + 1) % 3} ]; do sleep .01; done" for n in range(3))
    )

    assert results.count(RESTARTED) == 1


def test_a_sandbox_in_a_call_is_not_retired_until_the_run_is_stopped(roost, model):
    box = Box(roost, model)
    box.begin_endless_call()

    assert "A call is using" in error(box.suspend(), 409)["message"]
    error(box.retire(), 409)
    box.session.cancel()

    eventually(lambda: box.retire().status_code == 204)
    assert box.archived() == {"begun": b""}


def test_a_sandbox_that_breaks_keeps_its_files_and_boots_again(roost, model):
    box = Box(roost, model)
    box.run("echo kept > note")
    box.leave_process()

    box.break_instance()

    assert box.reach("failed")["problem"]
    assert box.archived() == {"note": b"kept\n"}
    again = box.run("cat note")
    assert "kept" in again
    assert "The sandbox failed" in again


def test_an_idle_sandbox_is_suspended_and_then_retired(own_roost, model):
    box = Box(own_roost(sandbox_idle_secs=0.01, sandbox_retire_secs=0.5), model)
    box.run("echo kept > note")

    box.reach("archived")

    assert box.archived() == {"note": b"kept\n"}
    assert "after a long pause" in box.run("true")


def test_a_sandbox_past_its_age_finishes_its_call_first(own_roost, model):
    box = Box(own_roost(sandbox_max_age_secs=0.001), model)

    box.run("sleep 1.2; echo whole > note")

    box.reach("archived")
    assert box.archived() == {"note": b"whole\n"}
    assert "maximum age" in box.run("true")


@pytest.mark.one_server("each worker has its own limit")
def test_the_idlest_sandbox_makes_room_and_a_busy_one_does_not(own_roost, model):
    roost = own_roost(max_live_sandboxes=2)
    first, second, third = (Box(roost, model) for _ in range(3))
    first.run("true")
    second.run("echo kept > note")
    first.run("true")

    third.begin_endless_call()
    assert [box.get()["status"] for box in (first, second, third)] == ["running", "archived", "running"]

    first.begin_endless_call()
    assert "all 2 are busy" in second.run("true")

    third.session.cancel()
    woken = second.run("cat note")
    assert "kept" in woken
    assert "to make room" in woken


@pytest.mark.parametrize(("backend", "end"), [("sqlite", "kill"), ("sqlite", "stop"), ("postgresql", "kill")])
@pytest.mark.one_server("a worker takes up no earlier directory")
def test_files_and_runtime_outlive_the_server_and_processes_do_not(own_roost, model, end):
    roost = own_roost()
    box, frozen = Box(roost, model), Box(roost, model)
    frozen.leave_process()
    ok(frozen.suspend(), 204)
    box.leave_process()
    box.run("echo kept > note")
    eventually(lambda: rows_of(roost, box.session, "sandboxes", "alive_at > metered_at") == [(True,)])

    getattr(roost, end)()
    eventually(lambda: not box.has_process() and not frozen.has_process())
    roost.start()

    frozen.reach("archived")
    box.reach("archived")
    assert box.archived() == {"note": b"kept\n"}
    assert len(box.used("sandbox_runtime")) == 1
    restored = box.run("cat note")
    assert "kept" in restored
    assert "the server restarted" in restored


def let_an_hour_pass(server, box):
    its = sandboxes.c.session_id == UUID(box.session.id)
    times = sa.select(sandboxes.c.metered_at, sandboxes.c.meter_at).where(its)
    with transaction(server) as database:
        earlier = {
            name: at - timedelta(hours=1) for name, at in database.execute(times).one()._asdict().items()
        }
        database.execute(sandboxes.update().where(its).values(earlier))


def test_runtime_and_storage_are_metered_each_hour_though_nothing_changes(roost, model):
    running, retired = Box(roost, model), Box(roost, model)
    running.run("true")
    retired.run("echo kept > note")
    ok(retired.retire(), 204)

    def hours(box, kind):
        return [each["duration_ms"] // 3_600_000 for each in box.used(kind) if each["duration_ms"] > 600_000]

    for expected in ([1], [1, 1]):
        let_an_hour_pass(roost, running)
        let_an_hour_pass(roost, retired)
        eventually(lambda: hours(running, "sandbox_runtime") == hours(retired, "storage") == expected)  # noqa: B023
    assert hours(retired, "sandbox_runtime") == running.used("storage") == []


def test_deleting_a_session_leaves_no_process_directory_or_archive(roost, model, backend):
    box = Box(roost, model)
    box.leave_process()
    box.run("mkdir -p locked/in && touch locked/in/file && chmod 500 locked/in && chmod 0 locked")
    ok(box.suspend(), 204)
    box.begin_endless_call()
    assert len(box.on_disk()) == (1 if backend == "cluster" else 2)  # whose archives are in a bucket
    before = len(box.used("sandbox_runtime"))

    ok(roost.delete(box.session.path), 204)

    eventually(lambda: not box.on_disk())
    assert not box.has_process()
    assert len(box.used("sandbox_runtime")) == before + 1
