"""Stop, deletion and the server's end, in the middle of a boot, a restore or an archive."""

import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import pytest

from roost.storage.staging import StagingArea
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
    return any(any((each.data / "drafts").iterdir()) for each in getattr(server, "workers", [server]))


@pytest.mark.one_server("a pipe stands in for the archive's file")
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


@pytest.mark.one_server("a pipe stands in for the archive's file")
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


@pytest.mark.one_server("a pipe stands in for the archive's file")
def test_deletion_during_a_restore_leaves_nothing_and_holds_up_no_other_deletion(roost, model):
    box, other = retired_box(roost, model), Box(roost, model)
    other.leave_process()

    with restoring(roost, model, box):
        ok(roost.delete(box.session.path), 204)
        ok(roost.delete(other.session.path), 204)
        eventually(lambda: not other.has_process() and not other.on_disk())

    eventually(lambda: not box.on_disk() and not has_drafts(roost))


@pytest.mark.parametrize("order", ["suspend", "retire"])
def test_stop_does_not_wait_for_an_archive_and_deletion_during_one_leaves_nothing(roost, model, order):
    box = Box(roost, model)
    box.leave_process()
    box.run(SLOW_TO_PACK)

    with ThreadPoolExecutor() as pool:
        answer = pool.submit(getattr(box, order))
        eventually(lambda: has_drafts(roost))
        model.reply(Call(EXEC, {"command": "touch ran"}))
        box.session.send("Go")
        box.session.wait("message_assistant")
        box.session.cancel()
        assert box.get()["status"] == "draining"
        assert not (box.workspace / "ran").exists()

        ok(roost.delete(box.session.path), 204)
        error(answer.result(), 409)

    eventually(lambda: not box.on_disk())
    assert not box.has_process()
    assert not has_drafts(roost)


@pytest.mark.parametrize("end", ["kill", "stop"])
@pytest.mark.one_server("a worker takes up no earlier directory")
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


@pytest.mark.one_server("a worker takes up no earlier directory")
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


def test_a_half_restored_workspace_with_read_only_folders_is_cleared(tmp_path):
    """Only an ordinary user can fail this."""
    closed = tmp_path / "left" / "go" / "mod"
    closed.mkdir(parents=True)
    (closed / "file").touch()
    closed.chmod(0o555)

    StagingArea(tmp_path).clear_leftovers()

    assert not any(tmp_path.iterdir())


class SlowBubblewrap:
    def __init__(self, folder):
        self.folder, self._gate, self._waiting = folder, folder / "gate", folder / "waiting"
        wait = f"echo $$ > {self._waiting}; while [ -e {self._gate} ]; do /bin/sleep 0.01; done"
        (folder / "bwrap").write_text(f'#!/bin/sh\n{wait}\nexec {shutil.which("bwrap")} "$@"\n')
        (folder / "bwrap").chmod(0o755)
        folder.chmod(0o777)

    @contextmanager
    def held(self, begin):
        """Holds the boot that `begin` causes to the end of the block, and gives its process in /proc."""
        self._waiting.write_text("")
        self._waiting.chmod(0o666)
        self._gate.touch()
        try:
            begin()
            yield Path("/proc", eventually(self._waiting.read_text).strip())
        finally:
            self._gate.unlink()


@pytest.fixture
def bubblewrap():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:  # root's sandboxes start with another /tmp
        yield SlowBubblewrap(Path(folder))


@pytest.mark.one_server("an API node starts no trial sandbox")
def test_a_slow_boot_holds_up_no_write_no_stop_and_no_deletion(own_roost, model, bubblewrap):
    roost, published = own_roost(env={"PATH": bubblewrap.folder}), []
    with ThreadPoolExecutor() as pool:
        publish = partial(pool.submit, roost.agent, model, sandboxes=[box_grant()])
        with bubblewrap.held(lambda: published.append(publish())):  # the trial sandbox
            roost.agent(model)
            assert not published[0].done()
        published[0].result()

    stopped, deleted = Box(roost, model), Box(roost, model)
    model.reply(Call(EXEC, {"command": "touch ran"}))
    with bubblewrap.held(partial(stopped.session.send, "Go")):
        stopped.session.cancel()
        assert stopped.get()["status"] == "provisioning"
    assert stopped.run("echo files: $(ls)") == "files:\n[Exit code 0.]"

    model.reply(Call(EXEC, {"command": "touch ran"}))
    with bubblewrap.held(partial(deleted.session.send, "Go")) as process:
        ok(roost.delete(deleted.session.path), 204)
        assert process.exists()
    eventually(lambda: not deleted.on_disk())
    assert not process.exists()
