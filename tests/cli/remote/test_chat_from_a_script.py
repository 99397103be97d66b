import signal
import subprocess
import sys

import pytest

from roost.testing import Call, Gate, Stop, Text
from support.client import PATIENCE, grant, ok


def test_standard_output_holds_the_reply_alone(roost, model, mcp, run, name):
    roost.agent(model, name=name, mcp=[grant(mcp)])
    model.reply("Let me look.", Call("mcp__crm__get_weather", {"city": "京都"}))
    model.reply("**Sunny** \x1b[2J")

    done = run("chat", name, stdin="京都の天気は？\r\n".encode("cp932"))

    assert done.out == "**Sunny** \\u001b[2J\n"
    assert "Standard input was read as cp932" in done.err
    assert model.requests[0].transcript == [("user", "京都の天気は？\n")]


def test_json_and_the_exit_code_say_how_the_run_ended(roost, model, mcp, run, name, tmp_path):
    roost.agent(
        model, name=name, mcp=[grant(mcp, deploy="require_approval")], attachments={"type": "enabled"}
    )
    (tmp_path / "notes.txt").write_text("A note")
    model.reply("Exact \x9b \u202e")
    model.fail(401)
    model.reply(Call("mcp__crm__deploy", {"target": "prod"}))

    completed = run("chat", name, "-m", "Hello", "--attach", "notes.txt", "--json")
    again = ("chat", "--session", completed.json["session_id"], "-m", "Deploy", "--json")
    failed, waiting = run(*again, code=7).json, run(*again, code=8).json

    assert (completed.json["status"], completed.json["text"]) == ("completed", "Exact \x9b \u202e")
    assert completed.out.isascii()
    assert "notes.txt" in str(model.requests[0].transcript)
    assert (failed["status"], failed["code"]) == ("failed", "provider_auth")
    assert (waiting["status"], waiting["approvals"][0]["arguments"]) == ("waiting", {"target": "prod"})
    assert mcp.calls == []


def test_a_reply_that_was_cut_short_says_so(roost, model, run):
    chat = ("chat", "--session", roost.chat(model).id, "-m", "Go")
    model.reply("The total is 1", Stop("max_tokens"))
    model.reply(Stop("refusal"))

    cut, refused = run(*chat), run(*chat, "--json", code=7)

    assert cut.out == "The total is 1\n"
    assert "output limit" in cut.err
    assert (refused.json["status"], refused.json["code"]) == ("failed", "content_refused")


@pytest.mark.slow
def test_an_interrupt_stops_the_run(roost, model):
    session, gate = roost.chat(model), Gate()
    model.reply(Text("Once", gate))
    with subprocess.Popen([sys.executable, "-m", "roost", "chat", "-s", session.id, "-m", "Go"]) as chat:
        session.wait("run_started")
        gate.wait_reached()
        chat.send_signal(signal.SIGINT)
        assert chat.wait(PATIENCE) == 130
    assert session.types()[-1] == "run_cancelled"


def test_no_session_is_made_for_a_chat_that_cannot_begin(roost, model, run, name):
    agent = roost.agent(model, name=name)
    ok(roost.post("/v1/agents", json={"name": f"{name} draft"}))

    assert "Give a message" in run("chat", name, stdin=b" \n", code=2).err
    assert "not utf-8 text" in run("chat", name, "-m", "caf\udce9", code=2).err
    assert "No agent is named" in run("chat", f"{name}?", "-m", "Hi", code=4).err
    assert "no published version" in run("chat", f"{name} draft", "-m", "Hi", code=5).err
    assert ok(roost.get("/v1/sessions", params={"agent_id": agent["id"]}))["items"] == []
