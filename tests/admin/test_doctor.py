"""`roost doctor`."""

import sqlite3
from contextlib import closing
from uuid import UUID

import pytest

from roost.db.database import begin, opened
from roost.settings import Settings
from roost.startup import database_url as url_of
from support.commands import doctor, roost_command

# For the session with that name in the released data: what goes wrong, and what the doctor says of it.
DISAGREEMENTS = [
    ("approval", "UPDATE sessions SET status = 'idle' WHERE id = {id}", "status is 'idle'"),
    ("approval", "UPDATE sessions SET waiting_for = NULL WHERE id = {id}", "waiting_for is None"),
    ("approval", "DELETE FROM waits WHERE session_id = {id}", "is missing"),
    ("app", "UPDATE waits SET expires_at = NULL WHERE session_id = {id}", "wrong deadline"),
    ("stopped", "UPDATE waits SET expires_at = {deadline} WHERE session_id = {id}", "wrong deadline"),
    ("summary", "UPDATE sessions SET runnable = TRUE WHERE id = {id}", "runnable is True"),
    ("summary", "UPDATE sessions SET last_seq = 2 WHERE id = {id}", "last_seq is 2"),
    ("anthropic", "UPDATE sessions SET display_name = 'Old' WHERE id = {id}", "display_name is 'Old'"),
    ("anthropic", "UPDATE sessions SET display_name_author = 'agent' WHERE id = {id}", "author is 'agent'"),
    ("files", "UPDATE sessions SET folded_name = '' WHERE id = {id}", "folded_name is ''"),
    ("files", "UPDATE events SET on_wire = FALSE WHERE session_id = {id} AND seq = 1", "row 1 is misfiled"),
    ("files", "UPDATE events SET type = 'error' WHERE session_id = {id} AND seq = 2", "row 2 is misfiled"),
    ("trimmed", "DELETE FROM session_labels WHERE session_id = {id}", "label 'story' is missing"),
    ("filtered", "UPDATE session_labels SET value = 'x' WHERE session_id = {id}", "not in its metadata"),
]


def change(data, *statements):
    with closing(sqlite3.connect(data / "roost.db", isolation_level=None)) as database:
        for statement in statements:
            database.execute(statement)


def quoted_id(release, name):
    return f"'{UUID(release.sessions[name]).hex}'"


def says(check, subject, words):
    return any(subject in line and words in line for line in check["details"])


def test_healthy_data_passes_and_is_not_changed(data):
    before = (data / "roost.db").read_bytes()

    lines = roost_command("doctor", "--repair", data=data).stdout.splitlines()

    passed = {line[9:22].strip() for line in lines if line.startswith("ok ")}
    assert passed >= {"directory", "permissions", "database", "migrations", "master key", "blobs", "logs"}
    assert (data / "roost.db").read_bytes() == before


@pytest.mark.both_databases
@pytest.mark.slow
def test_each_disagreement_with_the_log_is_named_and_repaired(release, database_url, tmp_path):
    place = {"data": tmp_path, "database_url": database_url}
    roost_command("restore", release.backup, "--resume-runs", **place)
    deadline = "(SELECT max(expires_at) FROM waits)"
    with opened(url_of(Settings(**place))) as engine, engine.begin() as tx:
        begin(tx)
        for name, statement, _ in DISAGREEMENTS:
            tx.exec_driver_sql(statement.format(id=quoted_id(release, name), deadline=deadline))

    [(failed, check)] = doctor(**place).failed.items()

    assert (failed, "--repair" in check["message"]) == ("logs", True)
    assert [each for each in DISAGREEMENTS if not says(check, release.sessions[each[0]], each[2])] == []
    assert doctor("--repair", **place)["logs"]["status"] == "repaired"
    assert doctor(**place)["logs"]["status"] == "ok"


def test_damage_that_no_repair_mends_is_named(data, release):
    log = "WHERE session_id = {} AND seq = {}".format
    last = "(SELECT last_seq FROM sessions WHERE id = session_id)"
    change(
        data,
        f"DELETE FROM events {log(quoted_id(release, 'summary'), 3)}",
        f"DELETE FROM events {log(quoted_id(release, 'trimmed'), last)}",
        f"UPDATE events SET body = x'7b' {log(quoted_id(release, 'form'), 2)}",
        "UPDATE credentials SET encrypted_secret = x'00' WHERE auth_scheme = 'header'",
    )
    kinds = ("sessions/*/images/*", "sessions/*/archives/*", "workspaces/**/*.tgz")
    lost = [path for kind in kinds for path in data.glob(f"blobs/{kind}")]
    cut = [next(data.glob(f"blobs/sessions/*/{kind}/*")) for kind in ("attachments", "results")]
    for path in lost:
        path.unlink()
    for path in cut:
        path.write_bytes(b"x")

    failed = doctor("--repair", data=data).failed

    assert failed.keys() == {"logs", "blobs", "master_key"}
    assert says(failed["logs"], release.sessions["summary"], "row 3 of its log is missing")
    assert says(failed["logs"], release.sessions["trimmed"], "its log ends at row")
    assert says(failed["logs"], release.sessions["form"], "row 2 of its log is unreadable")
    assert len(failed["master_key"]["details"]) == 1
    assert len(failed["blobs"]["details"]) == len(lost + cut) == 8
    for path in lost + cut:
        assert says(
            failed["blobs"], str(path.relative_to(data)), "has 1 bytes" if path in cut else "is missing"
        )


def test_faults_of_the_set_up_are_named(data, tmp_path):
    assert doctor(data=tmp_path / "absent").failed.keys() == {"directory"}
    assert not (tmp_path / "absent").exists()

    (data / "secret.key").chmod(0o644)
    report = doctor(data=data, secret_key="k" * 32)
    assert (report.failed.keys(), report["permissions"]["status"]) == ({"master_key"}, "warning")

    change(data, "UPDATE alembic_version SET version_num = '9999'")
    report = doctor(data=data)
    assert "newer" in report.failed["migrations"]["message"]
    assert report["logs"]["status"] == "skipped"

    with (data / "roost.db").open("r+b") as file:
        file.truncate(file.seek(0, 2) // 2)
    assert doctor(data=data).failed.keys() == {"database"}
