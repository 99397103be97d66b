from concurrent.futures import ThreadPoolExecutor

import pytest

from roost.testing import Call, Gate, ScriptedModel, Text
from support.client import FORMATS, grant, text_of

pytestmark = pytest.mark.both_databases


@pytest.mark.parametrize("format", FORMATS)
def test_steering_never_lands_between_a_call_and_its_result(roost, model, mcp, format):
    session = roost.chat(model, format, mcp=[grant(mcp)])
    model.reply(Call("mcp__crm__slow", {"key": "a"}))
    model.reply("In French, then.")

    run = session.send("Go")
    mcp.wait_started("a")
    steered = session.send("In French, please")
    logged = session.events()[-1]
    mcp.release("a")
    session.wait("run_completed")

    assert steered == {"outcome": "steered", "run_id": run["run_id"]}
    assert (logged["type"], logged["source"]) == ("message_user", "steer")
    assert model.requests[1].transcript[-2:] == [("result", "Released a."), ("user", "In French, please")]
    assert session.types().count("run_queued") == 1


def test_steering_during_the_last_reply_is_read_before_the_run_ends(roost, model):
    session = roost.chat(model)
    gate = Gate()
    model.reply(Text("Almost", gate, " done."))
    model.reply("And that too.")
    model.reply("Later.")

    session.send("Go")
    gate.wait_reached()
    session.send("One more thing")
    gate.open()
    session.wait("run_completed")
    steer = session.events("message_user")[1]
    first, second = session.events("message_assistant")
    session.ask("Next")

    assert first["seen_seq"] < steer["seq"] <= second["seen_seq"]
    as_read = [("user", "Go"), ("assistant", "Almost done."), ("user", "One more thing")]
    assert model.requests[1].transcript == as_read
    assert model.requests[2].transcript[:3] == as_read


def test_steering_does_not_settle_an_approval(roost, model, mcp):
    session = roost.chat(model, mcp=[grant(mcp, deploy="require_approval")])
    model.reply(Call("mcp__crm__deploy", {"target": "prod"}))
    model.reply("Deployed, carefully.")

    session.send("Deploy")
    asked = session.wait("approval_requested")
    assert session.send("Be careful")["outcome"] == "steered"
    assert session.get()["waiting_for"] == "approval"
    session.allow(asked)
    session.wait("run_completed")

    assert model.requests[1].transcript[-2:] == [("result", "Deployed to prod."), ("user", "Be careful")]


def test_what_a_failed_run_left_unread_goes_to_the_next(roost, model):
    session = roost.chat(model)
    model.fail(400)
    model.reply("Got both.")

    session.ask_and_fail("First")
    session.ask("Second")

    assert model.requests[-1].transcript == [("user", "First"), ("user", "Second")]


@pytest.mark.on_cluster
def test_every_message_of_a_burst_reaches_the_model_once(roost):
    with ScriptedModel(respond=lambda _: ["Noted."]) as model, ThreadPoolExecutor(8) as pool:
        session = roost.chat(model)
        texts = [f"message {n}" for n in range(40)]

        list(pool.map(session.send, texts))
        session.ask("last")

        logged = [text_of(event) for event in session.events("message_user")]
        assert [text for role, text in model.requests[-1].transcript if role == "user"] == logged
        assert sorted(logged) == sorted([*texts, "last"])
        runs = [kind for kind in session.types() if kind.startswith("run_")]
        assert runs == ["run_queued", "run_started", "run_completed"] * (len(runs) // 3)
