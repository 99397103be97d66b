"""What is asked of one node reaches the worker that has the run, and the readers on other nodes."""

from contextlib import closing

import pytest

from roost.testing import Call, Gate, Text
from support.client import Session, error, grant, ok, text_of
from support.cluster import Cluster
from support.cluster_parts import Valkey
from support.keys import held, new_key
from support.server import check_output


@pytest.fixture(scope="module")
def fragile(cluster_parts, tmp_path_factory):
    """A cluster whose Valkey may be stopped."""
    with Valkey() as valkey:
        parts = cluster_parts._replace(valkey=valkey)
        with closing(Cluster(parts, tmp_path_factory.mktemp("cluster"), workers=1)) as cluster:
            yield cluster
    check_output(cluster.output)


@pytest.fixture(params=["cluster", "fragile"], ids=["with_valkey", "without_valkey"])
def either(request):
    cluster = request.getfixturevalue(request.param)
    if request.param == "fragile":
        cluster.valkey.stop()
    return cluster


def on_each_node(cluster, session):
    return [Session(node, session.created) for node in cluster.apis]


def test_a_late_joiner_on_another_node_gets_the_reply_so_far(cluster, model):
    here, there = on_each_node(cluster, cluster.chat(model))
    model.reply(Text("Once ", "upon ", middle := Gate(), "a time", end := Gate()))

    with here.stream(deltas=True) as early:
        here.send("A story")
        assert read_deltas(early, "Once upon ")
        with there.stream(deltas=True) as late:
            assert read_deltas(late, "Once upon ")
            middle.open()
            assert read_deltas(late, "a time")
            end.open()
            assert text_of(late.until("message_assistant")) == "Once upon a time"


def read_deltas(stream, wanted):
    text = ""
    while len(text) < len(wanted):
        text += "".join(part["data"]["text"] for part in stream.until("delta")["delta"]["data"]["parts"])
    return text == wanted


def test_a_message_sent_to_another_node_steers_the_run(either, model):
    here, there = on_each_node(either, either.chat(model))
    model.reply(Text(writing := Gate(), "Paris."))
    model.reply("Rome, then.")
    with here.stream() as stream:
        here.send("Pick a city")
        writing.wait_reached()

        assert there.send("In Italy")["outcome"] == "steered"
        writing.open()
        stream.until("run_completed")

    assert ("user", "In Italy") in model.requests[1].transcript
    assert [frame.id for frame in stream.frames if frame.event] == [e["seq"] for e in here.events()][1:]


def test_stop_ends_the_workers_model_call_and_its_tool_call(either, model, mcp):
    here, there = on_each_node(either, either.chat(model, mcp=[grant(mcp)]))
    model.reply(Text("Half", never := Gate()))
    model.reply(Call("mcp__crm__slow", {"key": "pay"}))

    here.send("Write")
    never.wait_reached()
    there.cancel()
    never.wait_abandoned()

    there.send("Pay")
    mcp.wait_started("pay")
    here.cancel()
    mcp.wait_cancelled("pay")


def test_an_approval_reaches_a_worker_that_is_busy_with_another_call(either, model, mcp):
    here, there = on_each_node(either, either.chat(model, mcp=[grant(mcp, deploy="require_approval")]))
    model.reply(Call("mcp__crm__slow", {"key": "pay"}), Call("mcp__crm__deploy", {"target": "prod"}))
    model.reply("Done.")
    here.send("Go")
    mcp.wait_started("pay")

    there.allow(here.wait("approval_requested"))

    assert text_of(here.wait("tool_result")) == "Deployed to prod."
    mcp.release("pay")
    here.wait("run_completed")


def test_a_revocation_ends_the_keys_streams_on_another_node(either, model):
    first, second = either.apis
    session, key = first.chat(model), new_key(first.as_user())

    with held(second, session, key["secret"]).stream() as stream:
        next(stream)
        ok(first.as_user().delete(f"/v1/api-keys/{key['id']}"))

        assert list(stream) == []
    error(second.as_token(key["secret"]).get(session.path), 401)


def test_deleting_a_session_ends_its_run_and_its_streams_on_other_nodes(either, model):
    here, there = on_each_node(either, either.chat(model))
    model.reply(Text(never := Gate()))
    here.send("Go")
    never.wait_reached()

    with there.stream() as stream:
        ok(here.client.delete(here.path))
        assert not any(frame.comment for frame in stream)
    never.wait_abandoned()


def test_deltas_come_back_with_valkey_on_a_stream_that_stayed_open(fragile, model):
    fragile.valkey.stop()
    session = fragile.chat(model)
    model.reply(Text("Once ", "upon ", middle := Gate(), "a time", end := Gate()))

    with session.stream(deltas=True) as stream:
        session.send("A story")
        middle.wait_reached()
        stream.until("run_started")
        fragile.valkey.start()
        middle.open()

        assert read_deltas(stream, "Once upon a time")
        end.open()
        stream.until("run_completed")


def test_a_valkey_that_hangs_is_given_up_on(fragile, model):
    fragile.valkey.restart()
    here, there = on_each_node(fragile, fragile.chat(model))
    model.reply(Text("Hel", middle := Gate(), "lo."))

    with there.stream(deltas=True) as stream:
        here.send("Hi")
        assert read_deltas(stream, "Hel")
        fragile.valkey.freeze()
        middle.open()

        assert text_of(stream.until("message_assistant")) == "Hello."
