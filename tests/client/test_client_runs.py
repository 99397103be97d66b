"""`session.run` and `session.wait`."""

import asyncio
import threading
from uuid import UUID

import pytest

from roost.client import (
    UNSUPPORTED,
    Decline,
    Delta,
    Deny,
    Discard,
    InvalidRequest,
    NotFound,
    Reply,
    Roost,
    RunCancelled,
    RunFailed,
    Waiting,
    events,
    text_of,
    tool,
)
from roost.testing import Call, Gate, Text, Thinking
from support.client import PATIENCE, grant

WIDGETS = {"ask_user": {"widgets": [{"type": "confirm"}, {"type": "text"}]}}
GATED = [grant("roost://starter", "clock", "require_approval")]
FORM = Call(
    "builtin__ask_user__ask",
    {
        "questions": [
            {"id": "sure", "prompt": "Sure?", "widget": "confirm"},
            {"id": "note", "prompt": "A note?", "widget": "text", "required": False},
        ]
    },
)


def clock(zone="UTC"):
    return Call("mcp__clock__current_time", {"timezone": zone})


def results(model):
    return [entry[1] for entry in model.requests[-1].transcript if entry[0] == "result"]


@pytest.fixture
def agent_id(roost, model):
    return roost.agent(model, mcp=GATED, builtin=WIDGETS)["id"]


@pytest.fixture
def session(client, agent_id):
    return client.sessions.create(agent_id)


@pytest.fixture
def other(client, session):
    """Someone else in the same session."""
    return client.sessions.open(session.id)


def test_run_gives_the_last_reply_of_its_own_run(session, model):
    model.reply("First.")
    model.reply("Let me look.", clock())
    model.reply(Thinking("hm"), "It is ", "noon. 正午\u2028です")

    first = session.run("Hello")
    second = session.run("The time?", on_approval=lambda call: call.tool == "current_time")

    assert (first.text, str(second)) == ("First.", "It is noon. 正午\u2028です")
    assert results(model)[0].startswith("It is ")
    assert session.wait() == second
    assert session.wait(first.run_id) == first


def test_a_run_gives_all_that_it_waits_for_and_goes_on_when_that_is_answered(session, other, model):
    model.reply(clock("Asia/Tokyo"), clock("UTC"), FORM)
    model.reply("Done.")

    waiting = session.run("Go")
    assert [call.arguments["timezone"] for call in waiting.approvals] == ["Asia/Tokyo", "UTC"]
    assert str(waiting) == "Waiting for approval of current_time, approval of current_time, a form's answer."

    other.allow(waiting.approvals[0].call_id)
    other.deny(waiting.approvals[1].call_id, "Not that one.")
    assert session.wait() == Waiting(waiting.run_id, [], waiting.forms)

    other.answer(waiting.forms[0].call_id, {"sure": False, "note": None})
    assert session.wait().text == "Done."
    allowed, denied, answered = results(model)
    assert "Asia/Tokyo" in allowed
    assert "Not that one." in denied
    assert "sure: false\n- note: skipped" in answered


def test_callbacks_answer_on_the_callers_thread_and_none_leaves_it_to_someone_else(session, model):
    model.reply(clock("Asia/Tokyo"), clock("UTC"), clock("Asia/Seoul"), FORM, FORM)
    decisions = {"Asia/Tokyo": False, "UTC": Deny("Too far."), "Asia/Seoul": None}
    replies, threads = [{"sure": True, "note": UNSUPPORTED}, Decline("Later.")], set()

    def decide(call):
        threads.add(threading.current_thread())
        return decisions.pop(call.arguments["timezone"])

    waiting = session.run("Go", on_approval=decide, on_form=lambda form: replies.pop(0))

    assert [call.arguments["timezone"] for call in waiting.approvals] == ["Asia/Seoul"]
    assert threads == {threading.current_thread()}
    told = [text_of(event) for event in session.events() if isinstance(event, events.ToolResult)]
    for text, part in zip(told, ["denied", "Too far.", "note: unsupported", "Later."], strict=True):
        assert part in text


def test_a_callbacks_mistake_is_raised_and_leaves_the_run_waiting(session, model):
    model.reply(clock(), FORM)

    with pytest.raises(TypeError, match="not with str"):
        session.run("Go", on_approval=lambda call: "no")
    with pytest.raises(StopIteration):
        session.wait(on_approval=lambda call: next(iter([])))
    with pytest.raises(InvalidRequest, match="must be true or false"):
        session.wait(on_form=lambda form: {"sure": "yes", "note": None})

    waiting = session.wait()
    assert (len(waiting.approvals), len(waiting.forms)) == (1, 1)


def test_whoever_answers_first_wins_and_what_they_settled_is_not_asked(session, other, model):
    model.reply(clock(), clock(), FORM)
    model.reply("Done.")
    asked = []

    def too_late(call):
        asked.append(call)
        for each in other.wait().approvals:
            other.deny(each.call_id)
        return True

    def also_too_late(form):
        other.decline(form.call_id)
        return {"sure": True, "note": None}

    assert session.run("Go", on_approval=too_late, on_form=also_too_late).text == "Done."
    assert len(asked) == 1
    assert ["denied" in text for text in results(model)] == [True, True, False]
    assert results(model)[2] == "The person chose not to answer."


def test_an_approval_that_was_settled_while_the_stream_was_down_is_not_reported(
    relayed, relay, session, model, background
):
    model.reply(thinking := Gate(), clock())
    model.reply("Done.")
    held = relay.hold("/stream")

    running = background(relayed.sessions.open(session.id).run, "Go")
    relay.wait_for("/stream")
    thinking.open()
    session.wait(on_approval=lambda call: True)
    held.set()

    assert running.result(PATIENCE).text == "Done."


def test_a_message_that_steers_gets_the_reply_that_read_it(session, other, model, background):
    model.reply(Text("To Osaka", writing := Gate()))
    model.reply("To Kyoto.")
    first = background(other.run, "Go to Osaka")
    writing.wait_reached()

    def let_it_finish(event):
        writing.open()

    steered = session.run("No, Kyoto", on_event=let_it_finish)

    assert steered.text == "To Kyoto."
    assert first.result(PATIENCE) == steered


def test_a_message_that_steers_a_waiting_run_meets_what_it_waits_for(session, other, model):
    model.reply(clock())
    model.reply("Done.")
    waiting = other.run("Go")
    for n in range(12):  # more than the first page of the log
        other.send(f"And {n}")

    assert session.run("And hurry") == waiting
    assert session.run("Now", on_approval=lambda call: True).text == "Done."


def test_a_later_run_is_not_taken_for_this_one(relayed, relay, session, model, background):
    model.reply("Mine.")
    model.reply("Theirs.")
    held = relay.hold(r"GET .*/events\?")

    mine = background(relayed.sessions.open(session.id).run, "One")
    relay.wait_for(r"GET .*/events\?")
    session.wait()
    session.run("Two")
    held.set()

    assert mine.result(PATIENCE).text == "Mine."


def test_wait_for_people_outlasts_an_approval(session, other, model):
    model.reply(clock())
    model.reply("Done.")
    [call] = session.run("Go").approvals

    with pytest.raises(TimeoutError, match="was not stopped"):
        session.wait(wait_for_people=True, timeout_secs=0.2)
    other.allow(call.call_id)
    assert session.wait(wait_for_people=True).text == "Done."


def test_a_failed_run_raises_and_can_be_retried(session, model):
    model.fail(401)
    model.reply("Back.")

    with pytest.raises(RunFailed) as failed:
        session.run("Go")

    assert failed.value.code == "provider_auth"
    assert str(failed.value) == session.events(order="desc").first().error
    assert session.wait(session.retry(failed.value.run_id).run_id).text == "Back."


def test_a_stopped_run_raises_and_takes_its_preview_back(session, other, model):
    model.reply(Text("Once upon", Gate()))
    seen = []

    def stop(event):
        seen.append(type(event))
        if isinstance(event, Delta):
            other.cancel()

    with pytest.raises(RunCancelled, match="stopped by"):
        session.run("Go", on_event=stop)
    assert seen[-3:] == [Delta, Discard, events.RunCancelled]


def test_a_deleted_session_and_one_with_no_run_raise(session, other, model):
    with pytest.raises(NotFound, match="no run yet"):
        session.wait()

    model.reply(Text("Once upon", Gate()))
    with pytest.raises((NotFound, RunCancelled)):
        session.run("Go", on_event=lambda event: isinstance(event, Delta) and other.delete())


def test_on_event_gets_each_event_once_across_run_and_wait(session, model):
    model.reply(clock())
    model.reply("Done.")
    seen = []

    session.allow(session.run("Go", on_event=seen.append).approvals[0].call_id)
    session.wait(on_event=seen.append)

    assert [each for each in seen if not isinstance(each, Delta)] == session.events(after_seq=1).all()


@pytest.mark.parametrize("key", ["注文 17", "月次売上" * 10, UUID(int=17)], ids=["short", "long", "uuid"])
def test_a_repeated_key_gives_the_same_session_and_reply(client, roost, model, tmp_path, key):
    agent = roost.agent(model, attachments={"type": "enabled"})
    (report := tmp_path / "売上.csv").write_text("a,b")
    model.reply("Read.")

    def job():
        session = client.sessions.create(agent["id"], idempotency_key=key)
        return session, session.run("Read this", files=[report], idempotency_key=key)

    (first, reply), (second, again) = job(), job()

    assert (second.id, again) == (first.id, reply)
    assert (first.token[:7], second.token) == ("sbk_st_", None)
    assert "売上.csv" in str(model.requests[0].transcript)


async def test_the_async_client_runs_sessions_side_by_side(async_client, roost, model, agent_id):
    model.reply(slow := Gate(), "Slow.")
    model.reply(clock())
    model.reply("Quick.")
    one, two = [await async_client.sessions.create(agent_id) for _ in range(2)]

    async def allow(call):
        return (await two.info()).waiting_for == "approval"

    waiting = asyncio.create_task(one.run("Go"))
    await asyncio.to_thread(slow.wait_reached)
    assert (await two.run("Go", on_approval=allow)).text == "Quick."

    waiting.cancel()
    slow.open()
    assert (await one.wait()).text == "Slow."


def test_a_run_and_its_app_outlast_restarts_of_the_server(own_roost, model):
    server, ran, shown = own_roost(), [], []
    model.reply(Text("Half", Gate()))
    model.reply(Call("client__app__charge", {}))
    model.reply("Charged.")

    @tool
    def charge() -> str:
        ran.append("charge")
        server.kill()
        threading.Thread(target=server.start).start()
        return "Paid."

    def crash_in_the_reply(event):
        shown.append(event)
        if isinstance(event, Delta) and event.text == "Half":
            server.kill()
            threading.Thread(target=server.start).start()

    with Roost(server.url, server.api_key) as client:
        session = client.sessions.create(server.agent(model)["id"])
        with session.serve(charge):
            reply = session.run("Go", on_event=crash_in_the_reply)
            logged = session.events(after_seq=2).all()

    assert isinstance(reply, Reply)
    assert (reply.text, ran, results(model)) == ("Charged.", ["charge"], ["Paid."])
    assert [each for each in shown if isinstance(each, events.Logged)] == logged
    [half] = [each for each in shown if isinstance(each, Delta) and each.text == "Half"]
    assert Discard(model_call_id=half.model_call_id) in shown


def test_a_late_answer_does_not_land_on_the_tools_next_form(client, roost, model, mcp):
    def question(message):
        schema = {"type": "object", "properties": {}}
        return {"method": "elicitation/create", "params": {"message": message, "requestedSchema": schema}}

    asks = {"resultType": "input_required", "inputRequests": {"a": question("One?"), "b": question("Two?")}}
    mcp.answer("tools/call", asks)
    model.reply(Call("mcp__crm__deploy", {"target": "a"}))
    session = client.sessions.open(roost.chat(model, mcp=[grant(mcp)]).id)

    def decline_too_late(form):
        [asked] = form.request.questions
        if asked.prompt != "One?":
            return None
        session.answer(form.call_id, {asked.id: True})
        session.wait()
        return Decline()

    [form] = session.run("Go", on_form=decline_too_late).forms

    assert form.request.questions[0].prompt == "Two?"
    assert session.events(order="desc").first() == form
