"""What a proxy with an idle limit sees of a stream, and what its closing one costs."""

from roost.testing import Call
from support.client import Frame, grant, text_of


def test_a_silent_tool_leaves_no_stream_quiet_and_a_disconnect_loses_nothing(own_roost, model, mcp):
    session = own_roost(keep_alive_secs=0.05).chat(model, mcp=[grant(mcp)])
    model.reply(Call("mcp__crm__slow", {"key": "k"}))
    model.reply("Done.")
    session.send("Go")
    mcp.wait_started("k")

    with session.stream(after_seq=0) as first:
        assert first.response.headers["x-accel-buffering"] == "no"
        while first.frames[-3:] != [Frame(comment="keep-alive")] * 3:
            next(first)
    seen = [frame.id for frame in first.frames if frame.event]
    mcp.release("k")
    session.wait("run_completed")
    with session.stream(headers={"Last-Event-ID": str(seen[-1])}) as second:
        assert text_of(second.until("tool_result")) == "Released k."
        while next(second).event != "run_completed":
            pass

    seen += [frame.id for frame in second.frames if frame.event]
    assert seen == [event["seq"] for event in session.events()]
