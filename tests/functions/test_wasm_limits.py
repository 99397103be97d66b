import time

import pytest

from roost.protocol.volume import ENTRY_BYTES, MAX_DEPTH
from roost.testing import Call
from support.client import PATIENCE, ok, text_of
from support.functions import Guest, call
from support.stored import volumes
from support.usage import usage_rows

MIB = 1024 * 1024
MISBEHAVIOUR = {
    "loop": "did not finish within its limit of 1 s",
    "sleep": "did not finish within its limit of 1 s",
    "hog": "run out of memory",
    "flood": "more than 1,048,576 bytes to stdout",
    "shout": "more than 1,048,576 bytes to stderr",
    "fill": "write more than 3,145,728 bytes",
    "seek": "write more than 3,145,728 bytes",
    "pwrite": "write more than 3,145,728 bytes",
    "truncate": "write more than 3,145,728 bytes",
    "allocate": "write more than 3,145,728 bytes",
    "litter": "more than 200 files",
    "open_many": "No file descriptors available",
    "crash": "crashed: wasm `unreachable`",
    "exit": "exited with status 3",
    "chatter": "not a JSON-RPC message: 'Hello!'",
}


def files_of(session):
    return list((volumes(session.client) / session.id / "tmp").iterdir())


@pytest.mark.parametrize("tool", MISBEHAVIOUR)
def test_a_misbehaving_function_gives_a_failed_call_and_the_session_goes_on(guest, model, tool):
    timeout_secs = 1 if tool in ("loop", "sleep") else None
    session = guest.client.chat(model, functions=[guest.grant(timeout_secs=timeout_secs)])
    failed, text = call(session, model, tool)

    assert failed
    assert MISBEHAVIOUR[tool] in text
    assert len(files_of(session)) <= 201
    assert sum(path.stat().st_size for path in files_of(session)) <= 3 * MIB
    assert call(session, model, "read", path="/package/note.txt") == (False, "A note.")


def test_a_function_can_leave_no_link_in_the_volume(guest, model, tmp_path):
    (outside := tmp_path / "outside.txt").write_text("private")
    session = guest.client.chat(model, functions=[guest.grant()])
    for target in (str(outside), "../" * 20 + str(outside)):
        failed, text = call(session, model, "symlink", path="/volume/tmp/out", text=target)
        assert failed
        assert "leads out of the volume" in text
    assert call(session, model, "symlink", path="/volume/tmp/in", text="near") == (True, "Not supported")
    assert call(session, model, "link", path="/volume/tmp/in", text="/package/note.txt")[0]
    assert files_of(session) == []


def test_a_function_writes_up_to_the_volumes_quota(guest, model):
    session = guest.client.chat(model, functions=[guest.grant()])
    ok(guest.client.put(f"{session.path}/volume/tmp/mine", content=bytes(4 * MIB)))
    failed, text = call(session, model, "fill")

    assert failed
    assert "quota" in text
    written = MIB - 65536  # in whole blocks of the guest's, beside the two entries
    assert sum(path.stat().st_size for path in files_of(session)) == 4 * MIB + written
    assert usage_rows(guest.client, "volume_write")[-1]["resource"]["bytes"] == written


def test_a_functions_empty_files_and_folders_count_against_the_quota(guest, model):
    session = guest.client.chat(model, functions=[guest.grant()])
    ok(guest.client.put(f"{session.path}/volume/tmp/mine", content=bytes(5 * MIB - 10 * ENTRY_BYTES)))

    for _ in range(2):
        assert "quota" in call(session, model, "litter")[1]
        assert len(files_of(session)) == 10


@pytest.mark.parametrize("tool", ["dig", "stack"])
def test_a_function_cannot_nest_folders_too_deeply_by_descriptors_or_by_renaming(guest, model, tool):
    session = guest.client.chat(model, functions=[guest.grant()])

    assert "more than 64 deep" in call(session, model, tool)[1]
    entries = ok(guest.client.get(f"{session.path}/volume/tmp"))["entries"]
    assert max(entry["path"].count("/") + 1 for entry in entries) == MAX_DEPTH


@pytest.mark.parametrize("tool", ["loop", "sleep", "http"])
def test_hung_calls_hold_up_no_other_session_and_end_at_stop(guest, model, sites, tool):
    grant = guest.grant(timeout_secs=300, network={"type": "unrestricted"})
    hung, other = (guest.client.chat(model, functions=[grant]) for _ in range(2))
    model.reply(*[Call(f"fn__guest__{tool}", {"url": f"{sites[0].origin}/stall"})] * 3)
    hung.send("Go.")
    deadline = time.monotonic() + PATIENCE
    while not (sites[0].requests or ok(guest.client.get(f"{hung.path}/volume/tmp"))["entries"]):
        assert time.monotonic() < deadline

    assert call(other, model, "nap") == (False, "rested")

    hung.cancel()
    assert hung.wait_for_end()["type"] == "run_cancelled"
    assert all("unknown" in text_of(result) for result in hung.events("tool_result"))
    # The session has one thread to itself, so this runs only if the hung call has let go of it.
    assert call(hung, model, "nap") == (False, "rested")


def test_a_crash_during_a_call_leaves_its_arguments_in_no_temporary_file(own_roost, model, tmp_path_factory):
    temporary = tmp_path_factory.mktemp("temporary")
    roost = own_roost(env={"TMPDIR": temporary})
    session = roost.chat(model, functions=[Guest(roost).grant()])
    model.reply(Call("fn__guest__sleep", {"text": "private"}))
    session.send("Go.")
    deadline = time.monotonic() + PATIENCE
    while not ok(roost.get(f"{session.path}/volume/tmp"))["entries"]:
        assert time.monotonic() < deadline

    roost.kill()
    assert list(temporary.iterdir()) == []
