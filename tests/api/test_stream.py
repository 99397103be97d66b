import socket

import pytest

from roost.testing import Call, Cut, Gate, Text, Thinking
from support.client import Frame, error, grant, ok
from support.stored import nodes_of

pytestmark = pytest.mark.both_databases


def pieces(frames, kind="text", key=None):
    deltas = [frame.data["delta"] for frame in frames if frame.event == "delta"]
    parts = [part for delta in deltas if delta["type"] == "append" for part in delta["data"]["parts"]]
    return "".join(part["data"][key or kind] for part in parts if part["type"] == kind)


def rename(session, times=1):
    for _ in range(times):
        ok(session.client.patch(session.path, json={"display_name": "x"}))


def test_a_stream_starts_after_last_event_id_or_after_seq_or_the_head(roost, model):
    session = roost.chat(model)
    rename(session, 3)

    for options, start in [({"headers": {"Last-Event-ID": "3"}, "after_seq": 1}, 3), ({"after_seq": 0}, 0)]:
        with session.stream(**options) as stream:
            assert (next(stream), next(stream).id) == (Frame(id=start), start + 1)
    with session.stream() as stream:
        assert stream.response.headers["content-type"].startswith("text/event-stream")
        assert stream.response.headers["x-accel-buffering"] == "no"
        rename(session)
        assert (next(stream), next(stream).id) == (Frame(id=4), 5)
    error(roost.get(f"{session.path}/events/stream", headers={"Last-Event-ID": "soon"}), 400)


@pytest.mark.slow
def test_a_long_backlog_joins_live_events_with_no_gap_and_no_repeat(roost, model):
    session = roost.chat(model)
    rename(session, 220)

    with session.stream(after_seq=0) as stream:
        rename(session, 40)
        assert [next(stream).id for _ in range(262)] == list(range(262))


@pytest.mark.on_cluster
def test_deltas_preview_the_message_that_follows_them(roost, model, mcp):
    session = roost.chat(model, mcp=[grant(mcp, default_policy="require_approval")])
    gate = Gate()
    model.reply(
        Thinking("Hm", gate, "m."), Text("On ", "it."), Call("mcp__crm__deploy", '{"target":', '"a"}')
    )

    with session.stream(deltas=True) as stream, session.stream() as plain:
        run = session.send("Go")
        first = stream.until("delta")
        gate.open()
        message = stream.until("message_assistant")["message"]
        plain.until("message_assistant")

    deltas = [frame for frame in stream.frames if frame.event == "delta"]
    assert first["run_id"] == run["run_id"]
    assert first["target"] == {"type": "model_call", "data": {"model_call_id": message["model_call_id"]}}
    assert [(frame.id, frame.data["n"]) for frame in deltas] == [(None, n) for n in range(len(deltas))]
    assert (pieces(deltas, "thinking"), pieces(deltas)) == ("Hmm.", "On it.")
    assert pieces(deltas, "tool_call", "arguments") == '{"target":"a"}'
    call = deltas[-1].data["delta"]["data"]["parts"][-1]["data"]
    assert (call["index"], call["id"], call["name"]) == (
        2,
        message["content"][2]["data"]["id"],
        "mcp__crm__deploy",
    )
    assert "delta" not in [frame.event for frame in plain.frames]


def test_a_reader_who_joins_mid_reply_gets_its_earlier_frames_after_the_backlog(roost, model):
    session = roost.chat(model)
    gate = Gate()
    model.reply(Text("Early ", gate, "late."))
    with session.stream(deltas=True) as first:
        session.send("Go")
        first.until("delta")

    with session.stream(deltas=True, after_seq=0) as late:
        late.until("delta")
        assert [frame.event for frame in late.frames[-2:]] == ["run_started", "delta"]
        gate.open()
        late.until("run_completed")
    with session.stream(deltas=True, after_seq=0) as after:
        after.until("run_completed")

    assert pieces(late.frames) == "Early late."
    assert pieces(after.frames) == ""


def test_a_failed_attempt_is_discarded_before_the_next_is_previewed(roost, model):
    session = roost.chat(model)
    gate = Gate()
    model.reply(Text("Wrong", gate, Cut()))
    model.reply("Right.")

    with session.stream(deltas=True) as stream:
        session.send("Go")
        wrong = stream.until("delta")
        gate.open()
        discard, right = stream.until("delta"), stream.until("delta")

    assert (discard["target"], discard["delta"]) == (wrong["target"], {"type": "discard"})
    assert (right["target"] != wrong["target"], right["n"]) == (True, 0)


def test_a_reader_who_never_reads_holds_up_neither_the_run_nor_another_reader(roost, model):
    session = roost.chat(model, model={"context_window": 2_000_000})
    with socket.socket() as stuck, session.stream() as lively:
        stuck.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stuck.connect(("127.0.0.1", roost.port))
        head = f"GET {session.path}/events/stream?deltas=true HTTP/1.1\r\nHost: localhost\r\n"
        stuck.sendall(f"{head}Authorization: Bearer {roost.api_key}\r\n\r\n".encode())
        assert stuck.recv(12) == b"HTTP/1.1 200"

        for _ in range(4):
            model.reply(Text(*["x" * 50_000] * 20))
            session.send("More")
            assert (
                len(lively.until("message_assistant")["message"]["content"][0]["data"]["text"]) == 1_000_000
            )


def test_streams_are_kept_alive_limited_and_ended_by_shutdown(own_roost, model):
    roost = nodes_of(own_roost(keep_alive_secs=0.05, max_streams_per_credential=1))[0]  # it is a node's limit
    session = roost.chat(model)

    with session.stream() as stream:
        assert (next(stream), next(stream)) == (Frame(id=1), Frame(comment="keep-alive"))
        refused = roost.get(f"{session.path}/events/stream")
        assert "ROOST_MAX_STREAMS_PER_CREDENTIAL" in error(refused, 429)["message"]
        roost.stop()
        assert all(frame.comment for frame in stream)
