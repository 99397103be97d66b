"""`roost backup` and `roost restore`."""

import json
import os
import signal
import sqlite3
import stat
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import count

import pytest

from roost.models.embedded.saved_choice import CHOICE_FILE
from roost.storage.backup_scratch import remove_abandoned
from roost.testing import Call, ScriptedModel
from support.attachments import ENABLED, blobs_of, download
from support.box import EXEC, Box
from support.client import PATIENCE, Session, grant, ok, text_of
from support.commands import doctor, refused, roost_command
from support.forked import Forked
from support.server import clean_environment
from support.tenants import all_tables
from support.usage import free
from support.vaults import bearer, vault_with
from support.volume import Area, eventually, platform_grant

WEATHER = "mcp__crm__get_weather"


@contextmanager
def busy_sessions(server, agent):
    """Each turn stores an attachment and a long result. Gives the sessions, which have `turns` so far."""
    sessions, stop = [server.session(agent) for _ in range(2)], threading.Event()
    warm = threading.Barrier(len(sessions) + 1, timeout=PATIENCE)

    def work(session):
        for turn in count(1):
            session.ask(f"Turn {turn}", session.upload("turn.txt", f"Turn {turn}".encode()))
            session.turns = turn
            if turn == 1:
                warm.wait()
            if stop.is_set():
                return

    with ThreadPoolExecutor() as threads:
        working = [threads.submit(work, session) for session in sessions]
        try:
            warm.wait()
            yield sessions
        finally:
            stop.set()
            for each in working:
                each.result()


def forecast(request):
    return ["Sunny."] if request.transcript[-1][0] == "result" else [Call(WEATHER, {"city": "x" * 2000})]


@pytest.mark.both_databases
def test_a_busy_server_is_restored_as_of_one_moment_and_no_call_runs_again(
    own_roost, database_url, release, model, mcp, tmp_path
):
    """It starts with one of everything, and is restored to SQLite."""
    live, restored, backup = tmp_path / "live", tmp_path / "restored", tmp_path / "backup.zip"
    roost_command("restore", release.backup, "--resume-runs", data=live, database_url=database_url)
    server = own_roost(data=live, database_url=database_url, bootstrap=False, max_tool_result_chars=1000)
    server.http.headers["Authorization"] = f"Bearer {release.api_key}"
    admin = json.loads(server.command("admin", "bootstrap", "--email", "admin@example.com").stdout)
    rates = server.as_token(admin["user_token"])  # the workspace has a cost budget, so the model needs one
    rate = ok(rates.put("/v1/organization/rates", json=free(model)))
    mcp.tokens = {"a token"}
    vault = vault_with(server, mcp, bearer("a token"))
    box = Box(server, model)
    box.run("echo unsaved > note")
    running = server.session(server.agent(model, mcp=[grant(mcp)]), vault_ids=[vault.id])
    model.reply(Call("mcp__crm__slow", {"key": "once"}))
    running.send("Go")
    mcp.wait_started("once")
    mcp.tokens = None

    with ScriptedModel(respond=forecast) as other:
        agent = server.agent(other, attachments=ENABLED, mcp=[grant(mcp)])
        with busy_sessions(server, agent) as busy:
            acknowledged = [session.turns for session in busy]
            server.command("backup", backup)
            assert doctor(data=live, database_url=database_url).failed == {}
    logs = [session.events() for session in busy]
    server.stop()
    said = roost_command("restore", backup, data=restored).stdout

    assert "Open runs that were ended" in said
    assert [stat.S_IMODE(path.stat().st_mode) for path in (backup, restored)] == [0o600, 0o700]
    assert doctor(data=restored).failed == {}
    copy = own_roost(data=restored, database_url=None, bootstrap=False)
    client = copy.as_token(release.api_key)
    for session, log, turns in zip(busy, logs, acknowledged, strict=True):
        check_is_a_start_of(Session(client, session.created), log, turns)

    parked = [release.sessions[name] for name in ("approval", "form", "tool's form", "app")]
    settled = [path for path in release.answers if path.count("/") > 2 and path.split("/")[3] not in parked]
    ok(copy.as_token(admin["user_token"]).delete(f"/v1/organization/rates/{rate['id']}"))
    release.check_answers(copy, settled)
    ok(copy.as_token(admin["user_token"]).put("/v1/organization/rates", json=free(model)))
    for session in (Session(client, {"id": each}) for each in (running.id, *parked)):
        *_, result, end = session.events()
        assert (end["type"], end["code"], session.get()["status"]) == ("run_failed", "restored", "idle")
        assert "unknown" in text_of(result)

    mcp.tokens = {"a token"}
    for session, call, expected in [
        (box.session, Call(EXEC, {"command": "cat note"}), "unsaved"),
        (running, Call(WEATHER, {"city": "Oslo"}), "sunny in Oslo"),
    ]:
        model.reply(call)
        model.reply("Done.")
        Session(client, session.created).ask("Go on")
        assert expected in model.requests[-1].transcript[-1][1]
    assert mcp.calls.count(("slow", {"key": "once"})) == 1


def check_is_a_start_of(session, log, turns):
    """All that was acknowledged before the backup is there, with its files."""
    events = session.events()
    own = [event for event in events if event in log]
    assert own == log[: len(own)]
    assert sum(event["type"] == "run_completed" for event in own) >= turns
    assert [event["type"] for event in events[len(own) :]] in (
        [],
        ["run_failed"],
        ["tool_result", "run_failed"],
    )
    for event in own:
        if event["type"] == "message_user":
            assert download(session, event["attachments"][0]).text == text_of(event)
        if event["type"] == "tool_result":
            whole = session.client.get(f"{session.path}/results/{event['call_id']}")
            assert whole.text == f"It is sunny in {'x' * 2000}."


def test_a_session_deleted_during_a_backup_is_whole_in_it_and_purged_after_it(own_roost, model, tmp_path):
    server = own_roost(approval_timeout_secs=0.01)
    session = server.chat(model, attachments=ENABLED, functions=[platform_grant("files")])
    session.upload("note.txt", b"Needed")
    ok(Area(server, session, "tmp").put("draft.txt", b"Needed too"))
    witness = server.chat(model, functions=[platform_grant("files") | {"default_policy": "require_approval"}])
    os.mkfifo(gate := server.data / CHOICE_FILE)  # the first file that is read after the database

    with ThreadPoolExecutor() as threads:
        backing_up = threads.submit(server.command, "backup", tmp_path / "backup.zip")
        with gate.open("wb"):
            ok(server.delete(session.path))
            for _ in range(2):  # only a sweep ends an approval, so a whole one has passed
                model.reply(Call("fn__files__list"))
                model.reply("Not allowed.")
                witness.ask("Go")
        assert backing_up.result().stderr == ""

    eventually(lambda: blobs_of(server, session) == [])
    roost_command("restore", tmp_path / "backup.zip", data=tmp_path / "data")
    kept = [path.read_bytes() for path in tmp_path.glob(f"data/**/{session.id}/*/*")]
    assert sorted(kept) == [b"Needed", b"Needed too"]


def test_a_backup_that_is_stopped_leaves_no_file(data, tmp_path):
    os.mkfifo(gate := data / CHOICE_FILE)
    process = Forked(["backup", str(tmp_path / "backup.zip")], clean_environment(ROOST_DATA=data))

    with process.stdout, gate.open("wb"):
        process.send_signal(signal.SIGTERM)
        assert process.wait(PATIENCE) != 0
        assert "Traceback" not in process.stdout.read()

    assert list(tmp_path.iterdir()) == [data]


@pytest.mark.one_server("a cluster is stopped for a backup")
@pytest.mark.parametrize("folder", [".", "backups"])
def test_the_server_removes_what_a_killed_backup_left_in_the_data_directory(own_roost, folder):
    server = own_roost()
    (place := server.data / folder).mkdir(exist_ok=True)
    os.mkfifo(gate := server.data / CHOICE_FILE)
    process = Forked(["backup", str(place / "backup.zip")], server.environment)

    with process.stdout, gate.open("wb"):
        remove_abandoned(server.data)
        assert list(server.data.glob("**/.roost-backup-*/roost.db"))
        process.kill()
        process.wait(PATIENCE)

    eventually(lambda: not any(".roost-backup-" in at for at, _, _ in os.walk(server.data)))
    gate.unlink()
    server.command("backup", place / "backup.zip")
    assert zipfile.is_zipfile(place / "backup.zip")


def test_a_backup_overwrites_nothing_and_says_what_was_already_lost(data, tmp_path):
    taken = tmp_path / "taken.zip"
    taken.write_text("Mine")
    assert "already exists" in refused("backup", taken, data=data)
    assert "no directory" in refused("backup", tmp_path / "absent" / "new.zip", data=data)
    assert "no Roost database" in refused("backup", tmp_path / "new.zip", data=tmp_path)
    assert (taken.read_text(), sorted(tmp_path.iterdir())) == ("Mine", [data, taken])

    next(data.glob("blobs/sessions/*/results/*")).unlink()
    warned = roost_command("backup", tmp_path / "new.zip", data=data).stderr
    assert "already missing from the data directory: 1." in warned


def rewritten(source, target, change):
    """A well-formed ZIP file, whose members `change` has had its way with."""
    with zipfile.ZipFile(source) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members.pop("roost-backup.json"))
    change(members, manifest)
    with zipfile.ZipFile(target, "w") as archive:
        for name, content in (members | {"roost-backup.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)
    return target.read_bytes()


def test_a_damaged_backup_is_refused_and_leaves_nothing(release, tmp_path):
    file, whole = tmp_path / "backup.zip", release.backup.read_bytes()
    with zipfile.ZipFile(release.backup) as archive:
        blob = next(name for name in archive.namelist() if name.startswith("blobs/"))
        inside = archive.getinfo("roost.db").header_offset + 1000

    def changed(change):
        return rewritten(release.backup, file, change)

    for content, expected in [
        (b"", "is not a Roost backup"),
        (whole[: len(whole) // 2], "cut short"),
        # One bit is not enough: it may only point to an equal run of bytes, and unpack to the same.
        (whole[:inside] + bytes(64) + whole[inside + 64 :], "is damaged: roost.db"),
        (changed(lambda members, _: members.update({blob: b"other"})), f"{blob} does not match"),
        (changed(lambda members, _: members.pop(blob)), f"{blob} is missing"),
        (changed(lambda _, manifest: manifest["sha256"].update({"blobs/../../x": ""})), "does not list"),
        (changed(lambda _, manifest: manifest.update(revision="9999", roost="9.0")), "newer Roost (9.0)"),
    ]:
        file.write_bytes(content)
        assert expected in refused("restore", file, data=tmp_path / "new" / "data")
        assert list(tmp_path.iterdir()) == [file]


def test_a_place_that_is_in_use_is_refused_and_left_alone(release, roost, tmp_path):
    (tmp_path / "mine.txt").write_text("Mine")
    assert "is not empty" in refused("restore", release.backup, data=tmp_path)
    assert list(tmp_path.iterdir()) == [tmp_path / "mine.txt"]
    assert "Another Roost server" in refused("restore", release.backup, data=roost.data)


@pytest.mark.slow
def test_every_row_comes_back_from_postgresql_as_it_went_in(release, data, postgres, tmp_path):
    place = {"data": tmp_path / "on-postgresql", "database_url": postgres.new_database()}
    roost_command("restore", release.backup, "--resume-runs", **place)
    again = place | {"data": tmp_path / "again"}
    assert "PostgreSQL database is not empty" in refused("restore", release.backup, **again)
    roost_command("backup", tmp_path / "backup.zip", **place)

    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        assert rows_in(archive.extract("roost.db", tmp_path)) == rows_in(data / "roost.db")


def rows_in(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("UPDATE volumes SET measure_at = NULL")  # the time of the restore
        # By name, since a migration adds a column at the end.
        selects = {each.name: str(each.select()) for each in all_tables()}
        return {name: set(database.execute(select)) for name, select in selects.items()}


@pytest.mark.slow
def test_a_restore_that_was_killed_keeps_servers_off_until_it_is_run_again(release, tmp_path):
    (tmp_path / ".restoring" / "blobs").mkdir(parents=True)

    assert "Run roost restore again" in refused("serve", "--port", 0, data=tmp_path)
    roost_command("restore", release.backup, data=tmp_path)

    assert doctor(data=tmp_path).failed == {}


def test_the_master_key_is_written_beside_the_backup_and_found_there(data, tmp_path):
    backup, key, new = tmp_path / "backup.zip", tmp_path / "backup.zip.key", tmp_path / "new"
    secret = (data / "secret.key").read_text()

    assert f"{key}. Store the two apart" in roost_command("backup", backup, data=data).stdout

    with zipfile.ZipFile(backup) as archive:
        assert not any(secret.strip().encode() in archive.read(name) for name in archive.namelist())
    assert (key.read_text(), key.stat().st_mode & 0o777) == (secret, 0o600)
    roost_command("restore", backup, data=new)
    assert (new / "secret.key").read_text() == secret


def test_a_name_can_be_used_again_unless_another_key_is_beside_it(data, tmp_path):
    backup, key = tmp_path / "backup.zip", tmp_path / "backup.zip.key"
    for _ in range(2):
        roost_command("backup", backup, data=data)
        backup.unlink()
    key.write_text("Another key")

    assert f"{key} already exists" in refused("backup", backup, data=data)

    assert (key.read_text(), backup.exists()) == ("Another key", False)


@pytest.mark.slow
def test_a_backup_without_the_key_needs_the_right_one(data, tmp_path):
    backup, key, new = tmp_path / "backup.zip", tmp_path / "saved.key", tmp_path / "new"
    secret = (data / "secret.key").read_text().strip()
    assert (
        "does not hold the master key" in roost_command("backup", backup, "--without-key", data=data).stdout
    )
    with zipfile.ZipFile(backup) as archive:
        assert not any(secret.encode() in archive.read(name) for name in archive.namelist())

    assert not (tmp_path / "backup.zip.key").exists()
    assert "--key-file" in refused("restore", backup, data=new)
    assert "ROOST_SECRET_KEY is not the one" in refused("restore", backup, data=new, secret_key="k" * 32)
    key.write_text("k" * 32)
    assert f"{key} is not the one" in refused("restore", backup, "--key-file", key, data=new)
    assert not new.exists()

    key.write_bytes(f"\ufeff{secret}\r\n".encode())  # as Notepad saves it
    roost_command("restore", backup, "--key-file", key, data=new)
    assert doctor(data=new)["master_key"]["status"] == "ok"
