"""SIGTERM with runs open, and then the next server."""

import signal

import pytest

from roost.testing import Call, Gate, Text
from support.client import PATIENCE, grant, text_of

WAITING = "Waiting up to 600 s for running tool calls"


@pytest.mark.one_server("in a cluster, another worker goes on at once")
def test_running_calls_finish_and_all_other_work_is_left_to_the_next_server(own_roost, model, mcp):
    roost = own_roost(shutdown_grace_secs=600)
    paying, writing = roost.chat(model, mcp=[grant(mcp, deploy="require_approval")]), roost.chat(model)
    late = roost.chat(model)
    model.reply(Call("mcp__crm__slow", {"key": "pay"}), Call("mcp__crm__deploy", {"target": "prod"}))
    model.reply(Text("Half", never := Gate()))
    paying.send("Pay")
    mcp.wait_started("pay")
    writing.send("Write")
    never.wait_reached()

    roost.process.send_signal(signal.SIGTERM)
    roost.wait_for_output(WAITING)
    paying.allow(paying.wait("approval_requested"))
    late.send("Hello")
    mcp.release("pay")

    assert roost.process.wait(PATIENCE) == 0
    assert (len(mcp.calls), len(model.requests)) == (1, 2)

    model.respond = lambda _: "Done."
    roost.stop()
    roost.start()
    for session in (paying, writing, late):
        assert session.wait_for_end()["type"] == "run_completed"
    results = [text_of(result) for result in paying.events("tool_result")]
    assert results == ["Released pay.", "Deployed to prod."]


def test_a_second_signal_ends_the_grace_period(own_roost, model, mcp):
    roost = own_roost(shutdown_grace_secs=600)
    model.reply(Call("mcp__crm__slow", {"key": "pay"}))
    model.respond = lambda _: "Another worker goes on."
    session = roost.chat(model, mcp=[grant(mcp)])
    session.send("Pay")
    mcp.wait_started("pay")
    worker = roost.worker_of(session)

    worker.process.send_signal(signal.SIGTERM)
    worker.wait_for_output(WAITING)
    worker.stop()

    assert worker.process.returncode == 0
    mcp.wait_cancelled("pay")
