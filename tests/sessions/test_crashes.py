"""`kill -9`, then a start, with no request to prompt the run."""

import pytest

from roost.log.rows import FOLDED_AT_ONCE
from roost.runner.recovery import TRIES
from roost.testing import Call, Gate, Text, Thinking
from support.client import grant, ok, text_of
from support.stored import nodes_of
from support.tenants import transaction


def count_tries(roost, tries):
    with transaction(roost) as tx:
        tx.connection.exec_driver_sql(f"INSERT INTO recoveries SELECT id, {tries} FROM sessions")


@pytest.mark.both_databases
def test_a_reply_cut_by_a_crash_is_asked_for_again(own_roost, model):
    roost = own_roost()
    session = roost.chat(model)
    cut, resumed = Gate(), Gate()
    model.reply(Text("Half", cut))
    model.reply(Text(resumed, "Whole."))
    key = {"Idempotency-Key": "first"}
    accepted = ok(roost.post(f"{session.path}/events", json={"type": "input", "text": "Go"}, headers=key))
    cut.wait_reached()
    session.send("And this")

    roost.kill()
    roost.start()
    resumed.wait_reached()
    resumed.open()

    assert session.wait_for_end()["type"] == "run_completed"
    assert model.requests[1].transcript == [("user", "Go"), ("user", "And this")]
    assert [text_of(reply) for reply in session.events("message_assistant")] == ["Whole."]
    again = roost.post(f"{session.path}/events", json={"type": "input", "text": "Go"}, headers=key)
    assert (ok(again), again.headers["Idempotency-Replayed"]) == (accepted, "true")
    assert len(session.events("message_user")) == 2


@pytest.mark.both_databases
def test_an_approval_outlives_a_crash_and_so_does_the_rest_of_its_reply(own_roost, model, mcp):
    roost = own_roost()
    session = roost.chat(model, mcp=[grant(mcp, deploy="require_approval")])
    model.reply(
        Thinking("Check first."),
        Call("mcp__crm__get_weather", {"city": "Oslo"}),
        Thinking("Then deploy."),
        Call("mcp__crm__deploy", {"target": "prod"}),
    )
    model.reply("Done.")
    session.send("Go")
    asked = session.wait("approval_requested")
    session.wait("tool_result")

    roost.kill()
    roost.start()

    assert session.get()["waiting_for"] == "approval"
    session.allow(asked)
    session.wait("run_completed")
    assert mcp.calls == [("get_weather", {"city": "Oslo"}), ("deploy", {"target": "prod"})]
    kinds = [entry[0] for entry in model.requests[1].transcript]
    assert kinds == ["user", "thinking", "call", "thinking", "call", "result", "result"]


@pytest.mark.both_databases
@pytest.mark.parametrize("end", ["kill", "stop"])
def test_a_call_cut_by_a_crash_is_never_run_again(own_roost, model, mcp, end):
    roost = own_roost(shutdown_grace_secs=0.05)
    session = roost.chat(model, mcp=[grant(mcp, slow="require_approval")])
    resumed = Gate()
    model.reply(Call("mcp__crm__slow", {"key": "pay"}))
    model.reply(Text(resumed, "I will check first."))
    session.send("Pay")
    session.allow(session.wait("approval_requested"))
    mcp.wait_started("pay")

    getattr(roost, end)()
    roost.start()
    resumed.wait_reached()
    resumed.open()
    session.wait("run_completed")

    (result,) = session.events("tool_result")
    assert result["is_error"]
    assert text_of(result).startswith("Outcome unknown")
    assert mcp.calls == [("slow", {"key": "pay"})]


def test_a_log_of_several_pages_is_read_to_its_end_after_a_crash(own_roost, model):
    roost = own_roost()
    session = roost.chat(model)
    model.reply(*(Call("missing", {"number": number}) for number in range(FOLDED_AT_ONCE // 2)))
    model.reply(Text(cut := Gate()))
    model.reply("Done.")
    session.send("Go")
    cut.wait_reached()
    assert session.events()[-1]["seq"] > FOLDED_AT_ONCE

    roost.kill()
    roost.start()

    assert session.wait_for_end()["type"] == "run_completed"
    assert model.requests[2].transcript == model.requests[1].transcript


@pytest.mark.one_server("it kills every process at once, while a run can crash only its own worker")
def test_a_run_that_crashes_every_server_is_given_up_and_takes_no_other_with_it(own_roost, model, mcp):
    roost = own_roost(crash_backoff_secs=0)
    deadly, bystander = roost.chat(model, mcp=[grant(mcp)]), roost.chat(model)
    calm = Gate()

    def respond(request):
        if request.transcript[-1] == ("user", "Stop that"):
            return "Stopped."
        if request.tools and request.transcript[0] == ("user", "Crash"):
            return Call("mcp__crm__slow", {"key": str(len(mcp.calls))})
        return Text(calm, "Fine.")

    model.respond = respond
    bystander.send("Go")
    deadly.send("Crash")
    for crash in range(8):
        mcp.wait_started(str(crash))
        roost.kill()
        roost.start()

    assert "The server crashed each time" in deadly.wait("run_failed")["error"]
    assert len(mcp.calls) == len(deadly.events("tool_result")) == 8
    calm.open()
    assert bystander.wait_for_end()["type"] == "run_completed"
    assert deadly.ask("Stop that") == "Stopped."


def test_a_server_that_keeps_dying_for_another_reason_does_not_use_up_a_runs_last_try(own_roost, model):
    roost = own_roost()
    session = roost.chat(model)
    model.reply(Text(cut := Gate()))
    model.reply("Done.")
    session.send("Go")
    cut.wait_reached()
    roost.kill()
    count_tries(roost, TRIES - 1)

    for _ in range(2):
        printed = len(roost.output)
        roost.start()
        roost.wait_for_output(f"Session {session.id} waits 64 s", printed)
        roost.kill()
    for node in nodes_of(roost):
        node.environment["ROOST_CRASH_BACKOFF_SECS"] = "0"
    roost.start()

    assert session.wait_for_end()["type"] == "run_completed"


def test_a_session_that_crashes_even_the_giving_up_is_set_aside_until_an_orderly_restart(own_roost, model):
    roost = own_roost()
    session = roost.chat(model)
    model.reply(Text(cut := Gate()))
    model.reply("Done.")
    session.send("Go")
    cut.wait_reached()
    roost.kill()
    count_tries(roost, TRIES + 1)

    roost.start()
    roost.wait_for_output(f"Session {session.id} is set aside")
    roost.stop()
    assert len(model.requests) == 1

    roost.start()
    assert session.wait_for_end()["type"] == "run_completed"


@pytest.mark.both_databases
def test_a_second_server_on_the_same_data_is_refused(own_roost):
    second = own_roost().command("serve", "--port", 0, check=False)

    assert second.returncode != 0
    assert "Another Roost server is using" in second.stderr
