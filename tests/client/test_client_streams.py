"""The stream, and what a newer server may send."""

import json
import random
from itertools import islice
from uuid import uuid4

import pytest

from roost.client import (
    Delta,
    Discard,
    NotFound,
    Output,
    Roost,
    RunFailed,
    Unknown,
    UnknownEvent,
    Unreachable,
    as_json,
    events,
    streams,
    text_of,
)
from roost.testing import Call, Cut, Gate, Text, Thinking
from support.client import ok

AT = {"created_at": "2027-01-01T00:00:00Z", "run_id": "r"}


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(streams, "FIRST_PAUSE_SECS", 0.001)


@pytest.fixture
def session(relayed, roost, model):
    return relayed.sessions.create(roost.agent(model)["id"])


def serve_stream(relay, *frames):
    def encoded(name, data):
        own_id = f"id: {data['seq']}\n" if "seq" in data else ""
        return f"{own_id}event: {name}\ndata: {json.dumps(data)}\n\n"

    body = "id: 0\n\n" + "".join(encoded(*frame) for frame in frames)
    relay.answer("/stream", 200, body.encode(), content_type="text/event-stream")


def delta(n, *parts, call="m", target="model_call"):
    change = {"type": "append", "data": {"parts": [{"type": kind, "data": data} for kind, data in parts]}}
    return "delta", {
        "run_id": "r",
        "target": {"type": target, "data": {"model_call_id": call}},
        "n": n,
        "delta": change,
    }


def test_a_stream_that_is_cut_anywhere_has_no_gap_and_no_repeat(session, relay, model):
    for n in range(4):
        model.reply(f"返事 {n} " * 20)
        session.run(f"質問 {n}")
    log, cuts = session.events().all(), random.Random(8)
    relay.seen.clear()
    for _ in range(25):
        relay.cut("/stream", cuts.randrange(7, 900))

    assert list(islice(session.stream(), len(log))) == log
    assert len(relay.seen) > 10


def test_a_stream_from_now_skips_the_past_and_ends_with_its_session(session, model):
    model.reply("Before.")
    session.run("Go")
    stream = iter(session.stream(after_seq=session.last_seq()))
    session.update(display_name="After")

    assert next(stream).display_name == "After"
    session.delete()
    with pytest.raises(NotFound):
        next(stream)


def test_deltas_add_up_to_the_message_across_a_reconnection_and_a_retry(session, relay, model):
    model.reply(Text("Wrong", wrong := Gate(), Cut()))
    model.reply(
        Thinking("hm"), Text("Once", once := Gate(), " upon"), Call("absent", {"a": 1}), end := Gate()
    )
    model.reply("Done.")
    session.send("Go")
    wrong.wait_reached()
    texts, cut = {}, False

    for frame in session.stream(deltas=True):
        if isinstance(frame, Delta):
            texts[frame.kind] = texts.get(frame.kind, "") + frame.text
            if frame.text == "Wrong":
                wrong.open()
            elif texts.get("text") == "Once" and not cut:
                cut = True
                relay.drop_streams()
                once.open()
            elif texts.get("tool_call", "").endswith("}"):
                end.open()
        elif isinstance(frame, Discard):
            texts.clear()
        elif isinstance(frame, events.MessageAssistant):
            break

    assert json.loads(texts.pop("tool_call")) == {"a": 1}
    assert texts == {"thinking": "hm", "text": text_of(frame)} == {"thinking": "hm", "text": "Once upon"}
    assert len(relay.matching("/stream")) == 2
    session.wait()


def test_an_event_of_any_size_comes_through(session, model):
    model.reply("Long.")
    session.run(text := '"' * 600_000)

    assert text_of(next(each for each in session.stream() if each.type == "message_user")) == text


def test_leaving_the_loop_closes_the_stream(own_roost, model):
    server = own_roost(max_streams_per_credential=1)
    with Roost(server.url, server.api_key, retry_secs=10) as client:
        session = client.sessions.create(server.agent(model)["id"])

        assert [next(iter(session.stream())).seq for _ in range(2)] == [1, 1]


def test_a_stream_that_never_sends_anything_is_given_up(roost, relay):
    for _ in range(20):
        relay.answer("/stream", 200, b"", content_type="text/event-stream")

    with Roost(relay.url, roost.api_key, retry_secs=0.05) as hasty, pytest.raises(Unreachable, match="proxy"):
        next(iter(hasty.sessions.open(uuid4()).stream()))


def test_a_newer_servers_events_and_frames_are_tolerated(session, relay):
    blocks = [{"type": "audio", "data": {"secs": 3}}, {"type": "text", "data": {"text": "Hi", "lang": "en"}}]
    reply = {
        "message": {"role": "assistant", "content": blocks, "model_call_id": "m"},
        "seen_seq": 1,
        "usage": {},
        "stop_reason": "paused",
        "timing": {"first_token_ms": 1, "total_ms": 2},
    }
    sent = [
        {"seq": 1, "type": "mood_changed", "mood": "calm", **AT},
        {"seq": 2, "type": "message_assistant", "mood": "calm", **reply, **AT},
    ]
    serve_stream(
        relay,
        ("mood_changed", sent[0]),
        ("presence", {"who": "someone"}),
        delta(0, target="child_session"),
        delta(0, ("audio", {"index": 0}), ("text", {"index": 1, "text": "Hi"})),
        ("output", {"call_id": "c", "text": "ok", "replace": True, "truncated": False, "stream": "err"}),
        ("message_assistant", sent[1]),
    )

    new, piece, output, message = islice(session.stream(deltas=True, output=True), 4)

    assert (type(new), new.seq, new.mood) == (UnknownEvent, 1, "calm")
    assert (piece.text, type(output), output.text) == ("Hi", Output, "ok")
    assert (type(message), text_of(message), message.stop_reason) == (events.MessageAssistant, "Hi", "paused")
    assert (type(message.message.content[0]), message.timing.total_ms) == (Unknown, 2)
    assert as_json([new, message]) == sent


def test_a_new_failure_code_still_ends_the_run(session, relay):
    queued = {"seq": 2, "type": "run_queued", **AT}
    relay.answer(r"/events\?", 200, {"items": [queued], "next_cursor": None})
    serve_stream(
        relay, ("run_failed", {"seq": 3, "type": "run_failed", "code": "budget", "error": "Spent.", **AT})
    )

    with pytest.raises(RunFailed, match="Spent") as failed:
        session.wait()
    assert failed.value.code == "budget"


def test_a_newer_servers_config_is_published_again_whole(relayed, relay, roost, model):
    agent_id = roost.agent(model)["id"]
    version = ok(roost.get(f"/v1/agents/{agent_id}/versions/1"))
    config = version["config"]
    config["model"] |= {"effort": "extreme", "temperature": 1}
    config |= {"memory": {"days": 7}, "attachments": {"type": "enabled", "max": 3}}
    for _ in range(2):
        relay.answer("/versions", 200, version)

    read = relayed.agents.version(agent_id, 1)
    relayed.agents.publish(agent_id, read.config, model_provider_id=read.model_provider_id)

    assert read.config.model.max_tokens == 4096
    assert json.loads(relay.seen[-1].body) == config | {"model_provider_id": version["model_provider_id"]}
