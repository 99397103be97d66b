"""Stop, deletion and the server's end, in the middle of a restore or of an archive."""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from roost.testing import Call
from support.box import EXEC, Box, box_grant
from support.client import error, ok
from support.volume import eventually

SLOW_TO_PACK = "truncate -s 2G hole1 hole2 hole3 hole4"


def retired_box(server, model):
    box = Box(server, model)
    box.run("echo kept > note")
    ok(box.retire(), 204)
    return box


@contextmanager
def restoring(server, model, box):
    """A call waits for its archive to the end of the block, since a pipe stands in for that."""
    [blob] = (server.data / "blobs" / "sessions" / box.session.id / "archives").iterdir()
    packed = blob.read_bytes()
    blob.unlink()
    os.mkfifo(blob)
    model.reply(Call(EXEC, {"command": "touch ran"}))
    box.session.send("Go")
    with suppress(BrokenPipeError), blob.open("wb") as pipe:
        blob.unlink()
        blob.write_bytes(packed)
        yield
        pipe.write(packed)


def has_drafts(server):
    return any((server.data / "drafts").iterdir())


def test_stop_during_a_restore_runs_no_command_and_loses_no_file(roost, model):
    box = retired_box(roost, model)

    with restoring(roost, model, box):
        box.session.cancel()
        assert box.get()["status"] == "provisioning"
        error(box.delete_archive(), 409)

    box.reach("running")
    listed = box.run("echo files: *")
    assert "files: note\n" in listed
    assert "earlier processes are gone" in listed


def test_a_crash_during_a_restore_loses_no_file(own_roost, model):
    roost = own_roost()
    box = retired_box(roost, model)

    with restoring(roost, model, box):
        roost.kill()
    model.reply("Done.")
    roost.start()

    box.reach("archived")
    assert box.archived() == {"note": b"kept\n"}
    eventually(lambda: not has_drafts(roost))


def test_deletion_during_a_restore_leaves_nothing_and_holds_up_no_other_deletion(roost, model):
    box, other = retired_box(roost, model), Box(roost, model)
    other.leave_process()

    with restoring(roost, model, box):
        ok(roost.delete(box.session.path), 204)
        ok(roost.delete(other.session.path), 204)
        eventually(lambda: not other.has_process() and not other.on_disk())

    eventually(lambda: not box.on_disk() and not has_drafts(roost))


@pytest.mark.parametrize("order", ["suspend", "retire"])
def test_deletion_during_an_archive_leaves_nothing(roost, model, order):
    box = Box(roost, model)
    box.leave_process()
    box.run(SLOW_TO_PACK)

    with ThreadPoolExecutor() as pool:
        answer = pool.submit(getattr(box, order))
        eventually(lambda: has_drafts(roost))
        ok(roost.delete(box.session.path), 204)
        error(answer.result(), 409)

    eventually(lambda: not box.on_disk())
    assert not box.has_process()
    assert not has_drafts(roost)


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_the_servers_end_during_an_archive_loses_no_file(own_roost, model, end):
    roost = own_roost(sandbox_idle_secs=0.01)
    box = Box(roost, model)
    box.run(f"echo kept > note; {SLOW_TO_PACK}")
    eventually(lambda: has_drafts(roost))

    getattr(roost, end)()
    for hole in box.workspace.glob("hole*"):
        hole.unlink()
    roost.start()

    box.reach("archived")
    assert box.archived() == {"note": b"kept\n"}
    eventually(lambda: not has_drafts(roost))


def test_a_power_cut_does_not_spoil_the_archive_of_a_suspended_sandbox(own_roost, model):
    roost = own_roost(max_sandbox_archive_bytes=10_000)
    box, refused = Box(roost, model), Box(roost, model)
    for each in (box, refused):
        each.run("echo kept > note")
        ok(each.suspend(), 204)
    refused.run("head -c 20000 /dev/urandom > large")
    ok(refused.suspend(), 204)

    roost.kill()
    (box.workspace / "note").write_bytes(b"")  # what becomes of a file that was never synced
    roost.start()

    box.reach("archived")
    assert box.archived() == {"note": b"kept\n"}
    assert "20000 large" in refused.run("wc -c large")


def test_an_ordinary_user_clears_a_half_restored_workspace_with_read_only_folders():
    story = """
import os, pathlib, sys
from roost.store.drafts import Drafts

if os.geteuid() == 0:
    os.chown(sys.argv[1], 65532, 65532)
    os.setuid(65532)
closed = pathlib.Path(sys.argv[1], "left", "go", "mod")
closed.mkdir(parents=True)
(closed / "file").touch()
closed.chmod(0o555)
Drafts(pathlib.Path(sys.argv[1])).clear_leftovers()
assert not os.listdir(sys.argv[1])
"""
    with tempfile.TemporaryDirectory(dir="/tmp") as drafts:  # tmp_path is closed to other users
        subprocess.run([sys.executable, "-c", story, drafts], check=True)


def test_the_trial_sandbox_holds_up_no_other_write(own_roost, model):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, ThreadPoolExecutor() as pool:
        gate, slow = Path(folder, "gate"), Path(folder, "bwrap")
        os.mkfifo(gate)
        slow.write_text(f'#!/bin/sh\nread _ < {gate}\nexec {shutil.which("bwrap")} "$@"\n')
        for path in (slow.parent, slow, gate):
            path.chmod(0o755)
        roost = own_roost(env={"PATH": folder})
        published = pool.submit(roost.agent, model, sandboxes=[box_grant()])

        with gate.open("w"):
            roost.agent(model)
            assert not published.done()

        published.result()
