"""Unread messages are bounded, and each one that was accepted reaches the model."""

import re
from uuid import UUID

import pytest
import sqlalchemy as sa

from roost.engine.context import backlog, window
from roost.engine.fold import fold
from roost.engine.state import State
from roost.log import tables as session_tables
from roost.protocol import events
from roost.protocol.base import new_id
from roost.protocol.messages import Message, TextBlock, TextData, Timing, TokenUsage
from roost.testing import Call, Gate, ScriptedModel, Usage
from support.client import error, grant, ok, text_of
from support.forks import fork
from support.tenants import transaction

MIB = 1024 * 1024
HUGE_WINDOW = {"context_window": 2_000_000_000}
DEPLOY = Call("mcp__crm__deploy", {"target": "prod"})


def post(session, text):
    return session.client.post(f"{session.path}/events", json={"type": "input", "text": text})


def heard(model):
    """The texts that were sent to the model as a person's."""
    return {entry[1] for request in model.requests for entry in request.transcript if entry[0] == "user"}


def waiting(roost, model, mcp, /, **config):
    session = roost.chat(model, mcp=[grant(mcp, deploy="require_approval")], **config)
    model.reply(DEPLOY)
    model.respond = lambda _: ["Read."]
    session.send("Deploy")
    return session, session.wait("approval_requested")


def message(role, text):
    return Message(role=role, content=[TextBlock(data=TextData(text=text))])


def said(seq, text, run_id="run"):
    return events.MessageUser(seq=seq, run_id=run_id, message=message("user", text), source="steer")


@pytest.mark.on_cluster
@pytest.mark.slow
def test_unread_bytes_are_counted_as_stored_and_refused_past_the_limit(roost, model, mcp):
    session, asked = waiting(roost, model, mcp, model=HUGE_WINDOW)
    accepted = ["\x01" * MIB, "a" * MIB]
    for text in accepted:
        session.send(text)

    refused = post(session, "\x02" * (MIB // 4))

    assert error(refused, 429)["code"] == "too_many_requests"
    assert int(refused.headers["Retry-After"]) == backlog.RETRY_AFTER_SECS
    session.send("A short one still fits")
    session.allow(asked)
    session.wait("run_completed")
    assert heard(model) == {"Deploy", *accepted, "A short one still fits"}
    assert session.ask("\x02" * (MIB // 4)) == "Read."


@pytest.mark.on_cluster
@pytest.mark.slow
def test_a_refused_message_starts_a_run_for_those_that_stop_left_unread(roost, model, mcp):
    session, _ = waiting(roost, model, mcp)
    notes = [f"Note {n}" for n in range(backlog.MAX_MESSAGES)]
    for note in notes:
        session.send(note)
    error(post(session, "One too many"), 429)
    session.cancel()

    error(post(session, "One too many"), 429)

    session.wait("run_completed")
    assert heard(model) == {"Deploy", *notes}
    assert session.ask("One too many") == "Read."


def test_runs_that_keep_failing_do_not_let_unread_messages_pile_up(roost, model):
    session = roost.session(roost.agent(model, model=HUGE_WINDOW), budget={"model_calls": 0})
    session.ask_and_fail("\x01" * MIB)

    error(post(session, "\x02" * MIB), 429)

    assert session.wait("run_failed")["code"] == "budget_reached"
    ok(roost.put(f"{session.path}/budget", json={}))
    model.respond = lambda _: ["Read."]
    error(post(session, "\x02" * MIB), 429)
    session.wait("run_completed")
    assert heard(model) == {"\x01" * MIB}


@pytest.mark.parametrize("configured", [1000, 4000], ids=["the right window", "too large a window"])
def test_more_messages_than_the_window_holds_are_read_whole_by_several_replies(roost, configured):
    with ScriptedModel(context_window=1000, respond=lambda _: ["Read."]) as small:
        session = roost.chat(small, model={"context_window": configured, "max_tokens": 99})
        small.reply(gate := Gate(), "First.")
        session.send("Begin")
        gate.wait_reached()
        notes = [f"Note {n}: " + "word " * 38 for n in range(30)]
        for note in notes:
            session.send(note)
        gate.open()

        session.wait("run_completed")

    messages, unread = session.events("message_user")[1:], list(notes)
    for reply in session.events("message_assistant")[1:]:
        body = ok(roost.get(f"{session.path}/events/{reply['seq']}/request"))["body"]
        [request, *_] = (each for each in small.requests if each.body == body)
        sent = [entry[1] for entry in request.transcript if entry[1] in unread]
        assert sent == [text_of(each) for each in messages if each["seq"] <= reply["seen_seq"]][-len(sent) :]
        unread = unread[len(sent) :]
    assert unread == []


@pytest.mark.parametrize("then", ["stop", "crash", "fork"])
def test_deferred_messages_are_each_read_once_and_in_order_after_an_interruption(own_roost, model, then):
    roost = own_roost()
    session = roost.chat(model, model={"context_window": 1000, "max_tokens": 99})
    model.reply(first := Gate(), "First.")
    model.reply(second := Gate(), "Dropped.")
    model.respond = lambda _: ["Read."]
    session.send("Begin")
    first.wait_reached()
    notes = [f"Note {n}: " + "word " * 38 for n in range(20)]
    for note in notes:
        session.send(note)
    first.open()
    second.wait_reached()
    assert notes[-1] not in heard(model)

    if then == "crash":
        roost.kill()
        roost.start()
    else:
        session.cancel()
        if then == "fork":
            session = fork(session, session.events("message_assistant")[0])
        session.send("Go on")
    session.wait("run_completed")

    messages, read_to = session.events("message_user")[1:], 0
    for reply in session.events("message_assistant")[1:]:
        body = ok(roost.get(f"{session.path}/events/{reply['seq']}/request"))["body"]
        [request, *_] = (each for each in model.requests if each.body == body)
        new = [text_of(each) for each in messages if read_to < each["seq"] <= reply["seen_seq"]]
        assert [entry[1] for entry in request.transcript[-len(new) :]] == new
        read_to = reply["seen_seq"]
    assert read_to >= messages[-1]["seq"]
    assert [text_of(each) for each in messages[: len(notes)]] == notes


def test_a_preview_does_not_claim_to_have_read_deferred_messages(roost, model, mcp):
    session, asked = waiting(roost, model, mcp, model={"context_window": 8000, "max_tokens": 99})
    for letter in "ab":
        session.send(letter * 9000)
    with session.stream(deltas=True) as stream:
        model.reply("Reading", gate := Gate())
        session.allow(asked)

        delta = stream.until("delta")

        gate.open()
        first, second = session.events("message_user")[1:]
        assert first["seq"] <= delta["seen_seq"] < second["seq"]
        stream.until("run_completed")


def test_the_model_can_read_the_middle_of_a_message_that_is_larger_than_its_window(roost, mcp):
    def respond(request):
        kind, text = request.transcript[-1]
        if kind == "result":
            return re.search(r"The code is \d+", text)[0]
        call_id = re.search(r'call_id "(\w+)"', text)[1]
        return Call("builtin__results__read", {"call_id": call_id, "find": "The code is"})

    with ScriptedModel(respond=respond, context_window=8000) as model:
        session = roost.chat(model, model={"context_window": 8000, "max_tokens": 99}, mcp=[grant(mcp)])

        assert session.ask("x " * 100_000 + "The code is 4711. " + "y " * 100_000) == "The code is 4711"

        assert "4711" not in str(model.requests[0].transcript)
        model.reply(Call("builtin__results__read", {"call_id": "message_1"}))
        model.reply("None.")
        session.ask("And the first event?")
        assert text_of(session.events("tool_result")[-1]).startswith("No message has that id")


@pytest.mark.parametrize("max_tokens", [4096, 99], ids=["summarized", "trimmed"])
@pytest.mark.slow
def test_a_request_is_bounded_in_bytes_whatever_the_window_and_the_providers_count(roost, model, max_tokens):
    session = roost.chat(model, model=HUGE_WINDOW | {"max_tokens": max_tokens})
    model.respond = lambda _: ["Read.", Usage(input=1, output=1)]

    for n in range(1, 4):
        session.send(text := chr(n) * MIB)
        session.wait("run_completed")
        assert model.requests[-1].transcript[-1] == ("user", text)

    assert max(int(request.headers["content-length"]) for request in model.requests) < window.MAX_BYTES


@pytest.mark.both_databases
@pytest.mark.slow
def test_messages_that_an_earlier_version_let_pile_up_all_reach_the_model_whole(roost, model, mcp):
    session, asked = waiting(roost, model, mcp, model=HUGE_WINDOW)
    texts = [f"{n}" + "\x01" * (MIB // 2) for n in range(4)]
    with transaction(roost) as tx:
        sessions, session_id = session_tables.sessions, UUID(session.id)
        for seq, text in enumerate(texts, asked["seq"] + 1):
            body = said(seq, text, asked["run_id"]).model_dump_json().encode()
            row = {
                "session_id": session_id,
                "seq": seq,
                "type": "message_user",
                "on_wire": True,
                "body": body,
            }
            tx.execute(session_tables.events.insert(), row)
        tx.execute(sa.update(sessions).filter_by(id=session_id).values(last_seq=seq))
    error(post(session, "More"), 429)

    session.allow(asked)

    session.wait("run_completed")
    assert heard(model) >= set(texts)
    assert session.ask("More") == "Read."


def test_the_state_of_a_log_with_300_unread_mib_is_small():
    text = "a" * MIB

    state = fold(State(), (said(seq, text) for seq in range(1, 301)))

    assert len(state.backlog) == 300
    assert len(repr(state)) < 2 * backlog.MAX_BYTES


def test_the_state_of_a_log_that_was_never_compacted_is_bounded():
    text, state = "a" * MIB, State()
    for seq in range(1, 400, 2):
        reply = events.MessageAssistant(
            seq=seq + 1,
            run_id=str(new_id()),
            message=message("assistant", "Read."),
            seen_seq=seq,
            usage=TokenUsage(),
            stop_reason="end_turn",
            timing=Timing(first_token_ms=0, total_ms=0),
        )
        state = fold(state, [said(seq, text), reply])

        assert state.history_bytes == sum(turn.size for turn in state.history) < 5 * window.MAX_BYTES
        assert state.history[-2].parts[0].text == text
