import json
import logging
import sqlite3
import stat
from contextlib import closing

import pytest
from pydantic import TypeAdapter

from roost.telemetry import logs, tracebacks
from roost.testing import Call
from support.attachments import ENABLED
from support.client import error, grant, ok
from support.server import EMAIL

PRIVATE = "my diagnosis"


def lines_of(roost):
    return [json.loads(line) for line in roost.output if line]


def test_json_lines_name_the_request_the_session_and_the_run_and_nothing_private(own_roost, model, mcp):
    roost = own_roost(log_format="json", log_activity=True)
    session = roost.chat(model, mcp=[grant(mcp)], attachments=ENABLED)
    model.fail(500, message=f"Could not process: {PRIVATE}")
    model.reply(Call("mcp__crm__get_weather", {"city": PRIVATE}))
    model.reply(PRIVATE)
    upload = session.upload(f"{PRIVATE}.txt", PRIVATE.encode())
    message = {"type": "input", "text": PRIVATE, "upload_ids": [upload["id"]]}
    posted = roost.post(f"{session.path}/events", json=message, headers={"X-Request-Id": PRIVATE})
    [attachment] = session.wait("message_user")["attachments"]
    session.wait("run_completed")
    link = ok(roost.get(f"{session.path}/attachments/{attachment['id']}/link"))["url"]
    assert roost.get(link).text == PRIVATE
    error(roost.get(f"/v1/{PRIVATE}", params={"code": PRIVATE}), 404)
    ok(roost.get("/healthz"))
    roost.stop()

    lines, ids = lines_of(roost), {"session_id": session.id, "run_id": ok(posted)["run_id"]}
    [request] = [line for line in lines if line.get("request_id") == posted.headers["x-request-id"]]
    assert request | {"time": 0, "duration_ms": 0, "request_id": 0} == {
        "time": 0,
        "level": "info",
        "logger": "roost.activity",
        "message": "Request answered",
        "request_id": 0,
        "session_id": session.id,
        "method": "POST",
        "route": "/v1/sessions/{session_id}/events",
        "status": 200,
        "client": "127.0.0.1",
        "duration_ms": 0,
    }
    failure, end = [line for line in lines if ids.items() <= line.items()]
    assert (failure["level"], failure["message"][-10:]) == ("warning", "(HTTP 500)")
    assert (end["message"], end["outcome"]) == ("Run ended", "completed")
    assert [line["route"] for line in lines if "route" in line][-2:] == ["/v1/downloads/{ticket}", "other"]
    printed = "".join(roost.output)
    for private in ("diagnosis", link.rpartition("/")[2], roost.api_key, model.api_key, "token="):
        assert private not in printed


def test_with_json_the_set_up_link_is_in_a_file_and_a_fault_is_one_line(own_roost):
    roost = own_roost(log_format="json", bootstrap=False)
    file = roost.data / "setup-link"
    token = file.read_text().strip().partition("#token=")[2]
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    ok(roost.post("/v1/auth/setup", json={"token": token, "email": EMAIL, "password": "a long password"}))
    roost.stop()
    roost.start()
    assert not file.exists()

    with closing(sqlite3.connect(roost.data / "roost.db")) as database:
        database.execute("ALTER TABLE users RENAME TO gone")
    answer = roost.post("/v1/auth/sign-in", json={"email": EMAIL, "password": "a long password"})
    roost.stop()

    *notices, fault = lines_of(roost)
    assert token not in str(notices)
    assert any(str(file) in line["message"] for line in notices)
    assert (fault["level"], fault["request_id"]) == ("error", answer.headers["x-request-id"])
    assert fault["exception"].endswith("OperationalError: no such table: users")
    roost.output.clear()


def test_a_traceback_keeps_frames_and_types_but_no_message_that_quotes_data():
    def caught(work):
        try:
            work()
        except Exception as raised:
            return raised

    def read():
        try:
            return {}[PRIVATE]
        except KeyError as missing:
            raise ValueError(PRIVATE) from missing

    failures = [read, lambda: TypeAdapter(int).validate_python(PRIVATE), lambda: open(PRIVATE), lambda: {}.x]  # noqa: PTH123, SIM115

    described = tracebacks.describe(ExceptionGroup(PRIVATE, list(map(caught, failures))))

    assert PRIVATE not in described
    for kept in ("in read", "KeyError", "ValueError", "ValidationError", "No such file", "no attribute 'x'"):
        assert kept in described


@pytest.mark.parametrize(
    ("logger", "message", "logged"),
    [
        ("library", "Refused sbk_ak_Ab-c_1 twice", "Refused sbk_ak_[hidden] twice"),
        ("library", "Sent Bearer ey.J9.x=", "Sent Bearer [hidden]"),
        ("library", "GET /v1/downloads/AbC-d_", "GET /v1/downloads/[hidden]"),
        (
            "library",
            "At 'https://u:p@w@a.example/cb?code=1&s=2'",
            "At 'https://[hidden]@a.example/cb?[hidden]'",
        ),
        ("library", "Open /reset#token=abc", "Open /reset#[hidden]"),
        ("py.warnings", "Expected `int` [input_value='Hi']", "Expected `int` [input_value=[hidden]"),
        ("asyncio", "Never retrieved\nfuture: <Task exception=KeyError('Hi')>", "Never retrieved"),
        ("roost", "Provider \x1b[2J\r\nERROR forged", "Provider \\x1b[2J\\x0d\n  ERROR forged"),
    ],
)
def test_a_line_from_anywhere_is_made_safe(logger, message, logged):
    record = logging.makeLogRecord({"name": logger, "msg": message})

    assert logs.TextFormat().format(record).partition(f" {logger}: ")[2] == logged
