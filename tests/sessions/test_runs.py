import pytest

from roost.testing import Call, Gate, Text, Thinking, Usage
from support.client import FORMATS, grant, ok, text_of

pytestmark = pytest.mark.both_databases


def test_a_message_starts_a_run_that_replies_and_completes(roost, model):
    session = roost.chat(model, system_prompt="Be brief.")
    model.reply(Thinking("A greeting."), "Hello!", Usage(input=7, cache_read=100, output=3))

    accepted = session.send("Hi")
    session.wait("run_completed")

    created, queued, said, started, reply, completed = session.events()
    assert accepted == {"outcome": "new_run", "run_id": queued["run_id"]}
    assert (created["seq"], created["type"]) == (1, "session_created")
    assert (queued["type"], started["type"]) == ("run_queued", "run_started")
    assert {event["run_id"] for event in (said, started, reply, completed)} == {queued["run_id"]}
    assert (said["source"], said["attachments"], text_of(said)) == ("client", [], "Hi")
    assert reply["message"]["content"] == [
        {"type": "thinking", "data": {"thinking": "A greeting.", "redacted": False}},
        {"type": "text", "data": {"text": "Hello!"}},
    ]
    assert (reply["usage"]["input_tokens"], reply["usage"]["cache_read_tokens"]) == (7, 100)
    assert (reply["stop_reason"], reply["seen_seq"]) == ("end_turn", started["seq"])
    assert model.requests[0].system.startswith("Be brief.\n\nToday is")


def test_an_idle_session_goes_on_with_the_same_conversation(roost, model):
    session = roost.chat(model)
    gate = Gate()
    model.reply(Text(gate, "One."))
    model.reply("Two.")

    session.send("First")
    gate.wait_reached()
    assert session.get()["status"] == "active"
    gate.open()
    session.wait("run_completed")
    assert session.get()["status"] == "idle"

    assert session.ask("Second") == "Two."
    assert model.requests[1].transcript == [("user", "First"), ("assistant", "One."), ("user", "Second")]


def test_a_session_keeps_the_version_that_it_began_with(roost, model):
    agent = roost.agent(model, system_prompt="Old")
    before = roost.session(agent)
    (version,) = ok(roost.get(f"/v1/agents/{agent['id']}/versions"))["items"]
    newer = version["config"] | {"system_prompt": "New", "model_provider_id": version["model_provider_id"]}
    ok(roost.post(f"/v1/agents/{agent['id']}/versions", json=newer))
    after = roost.session(agent)

    for session in (before, after):
        model.reply("Yes.")
        session.ask("Hi")

    assert [request.system.splitlines()[0] for request in model.requests] == ["Old", "New"]
    assert [session.get()["agent_version"] for session in (before, after)] == [1, 2]


def test_any_character_survives_the_log(roost, model):
    session = roost.chat(model)
    odd = "nul \0, line\u2028break\r\n\ndata: x, 見積書 🦉"
    model.reply(odd)

    assert session.ask(odd) == odd
    assert text_of(session.events("message_user")[0]) == odd


def test_free_calls_run_side_by_side_and_answer_in_the_order_of_the_calls(roost, model, mcp):
    session = roost.chat(model, mcp=[grant(mcp)])
    model.reply(Call("mcp__crm__slow", {"key": "a"}), Call("mcp__crm__slow", {"key": "b"}))
    model.reply("Both done.")

    session.send("Go")
    mcp.wait_started("a")
    mcp.wait_started("b")
    mcp.release("b")
    assert text_of(session.wait("tool_result")) == "Released b."
    mcp.release("a")
    session.wait("run_completed")

    assert model.requests[1].transcript[-2:] == [("result", "Released a."), ("result", "Released b.")]


@pytest.mark.parametrize("format", FORMATS)
def test_a_made_up_tool_is_an_error_that_the_model_can_correct(roost, model, mcp, format):
    session = roost.chat(model, format, mcp=[grant(mcp)])
    model.reply(Call("天気を調べる!", {"city": "Tokyo"}))
    model.reply("Sorry.")

    assert session.ask("Weather?") == "Sorry."

    (result,) = session.events("tool_result")
    assert result["is_error"]
    assert "mcp__crm__get_weather" in text_of(result)
    assert mcp.calls == []


def test_a_run_that_never_ends_is_stopped_at_the_limit_and_can_go_on(own_roost, model, mcp):
    session = own_roost(max_model_calls_per_run=2).chat(model, mcp=[grant(mcp)])
    for _ in range(2):
        model.reply(Call("mcp__crm__get_weather", {"city": "Oslo"}))

    failed = session.ask_and_fail("Loop")
    model.reply("Done.")

    assert failed["code"] == "model_call_limit"
    assert "ROOST_MAX_MODEL_CALLS_PER_RUN" in failed["error"]
    assert session.ask("Go on") == "Done."


def test_a_deleted_provider_fails_the_run_with_the_cause(roost, model):
    provider = roost.provider(model)
    session = roost.chat(model, provider=provider)
    ok(roost.delete(f"/v1/model-providers/{provider['id']}"))

    assert session.ask_and_fail("Hi")["code"] == "provider_missing"


@pytest.mark.one_server("each worker has its own limit")
def test_runs_past_the_limit_wait_their_turn(own_roost, model):
    roost = own_roost(max_concurrent_runs=1)
    agent = roost.agent(model)
    first, second = roost.session(agent), roost.session(agent)
    gate = Gate()
    model.reply(Text(gate, "First."))
    model.reply("Second.")

    first.send("Hi")
    gate.wait_reached()
    second.send("Hi")
    ok(roost.patch(first.path, json={"display_name": "a write that queues behind any claim"}))
    assert second.types()[-1] == "message_user"
    gate.open()

    assert text_of(second.wait("message_assistant")) == "Second."
