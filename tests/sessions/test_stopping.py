import pytest

from roost.testing import Call, Gate, Text, Usage
from support.client import FORMATS, error, grant, ok, text_of
from support.stored import rows_of
from support.usage import counted
from support.volume import eventually

pytestmark = pytest.mark.both_databases


@pytest.mark.parametrize("format", FORMATS)
def test_stop_closes_the_connection_to_the_model(roost, model, format):
    session = roost.chat(model, format)
    gate = Gate()
    model.reply(Text("Once upon", gate, " a time"))
    model.reply("Very well.")

    run = session.send("Tell a story")
    gate.wait_reached()
    assert session.cancel() == {"run_id": run["run_id"]}

    assert session.types()[-1] == "run_cancelled"
    assert session.get()["status"] == "idle"
    gate.wait_abandoned()
    assert session.ask("Never mind") == "Very well."
    assert "Tell a story" in str(model.requests[1].transcript)


def test_stopping_an_idle_session_does_nothing(roost, model):
    session = roost.chat(model)

    assert session.cancel() == {"run_id": None}
    assert session.types() == ["session_created"]


@pytest.mark.parametrize("format", FORMATS)
def test_stop_leaves_no_call_without_a_result(roost, model, mcp, format):
    session = roost.chat(model, format, mcp=[grant(mcp, deploy="require_approval")])
    model.reply(Call("mcp__crm__slow", {"key": "a"}), Call("mcp__crm__deploy", {"target": "prod"}))
    model.reply("Understood.")

    session.send("Go")
    mcp.wait_started("a")
    session.cancel()

    running, waiting, end = session.events()[-3:]
    assert (running["is_error"], waiting["is_error"], end["type"]) == (True, True, "run_cancelled")
    assert text_of(running).startswith("Outcome unknown")
    assert "was not run" in text_of(waiting)
    mcp.wait_cancelled("a")
    assert session.ask("Leave it") == "Understood."


def test_stop_voids_an_approval_and_a_late_allow_runs_nothing(roost, model, mcp):
    session = roost.chat(model, mcp=[grant(mcp, deploy="require_approval")])
    model.reply(Call("mcp__crm__deploy", {"target": "prod"}))
    model.reply("Not deployed.")

    session.send("Deploy")
    asked = session.wait("approval_requested")
    session.cancel()

    assert session.get()["waiting_for"] is None
    assert error(session.decide(asked["call_id"], "allow"), 409)["code"] == "conflict"
    assert session.ask("Status?") == "Not deployed."
    assert mcp.calls == []
    assert "approval_resolved" not in session.types()


def test_stop_does_not_wait_for_a_provider_that_asked_for_a_pause(roost, model):
    session = roost.chat(model)
    model.fail(429, retry_after=100)
    model.reply("Here.")

    session.send("Hi")
    assert "Trying again in 100 seconds" in session.wait("error")["message"]
    session.cancel()

    assert session.ask("Again") == "Here."


def test_tokens_of_a_stopped_reply_are_still_recorded(roost, model):
    session = roost.chat(model)
    gate = Gate()
    model.reply(Text("Once", gate), Usage(input=120, output=9))
    model.reply("Fine.", Usage(input=130, output=2))

    with session.stream(deltas=True) as stream:
        session.send("Go")
        stream.until("delta")
    session.cancel()
    session.ask("Again")

    assert sorted(call["input_tokens"] for call in counted(roost, session)) == [120, 130]


def test_deleting_stops_the_run_closes_the_streams_and_keeps_only_usage(roost, model, mcp):
    agent = roost.agent(model, mcp=[grant(mcp)])
    session = roost.session(agent, metadata={"customer": "a"})
    model.reply(Call("mcp__crm__slow", {"key": "a"}), Usage(input=11, output=5))

    with session.stream() as stream:
        session.send("Go")
        mcp.wait_started("a")
        ok(roost.delete(session.path), 204)
        assert [frame.event for frame in stream][-1] == "run_cancelled"

    mcp.wait_cancelled("a")
    for gone in (roost.get(session.path), roost.get(f"{session.path}/events"), roost.delete(session.path)):
        error(gone, 404)
    eventually(lambda: not rows_of(roost, session, "events"))
    for table in ("session_labels", "session_tokens", "receipts"):
        assert rows_of(roost, session, table) == []
    assert [(call["input_tokens"], call["output_tokens"]) for call in counted(roost, session)] == [(11, 5)]


def test_deleting_an_agent_stops_and_deletes_its_sessions(roost, model):
    agent = roost.agent(model)
    busy, idle = roost.session(agent), roost.session(agent)
    gate = Gate()
    model.reply(Text(gate))
    busy.send("Go")
    gate.wait_reached()

    ok(roost.delete(f"/v1/agents/{agent['id']}"), 204)

    gate.wait_abandoned()
    error(roost.get(busy.path), 404)
    error(roost.get(idle.path), 404)
