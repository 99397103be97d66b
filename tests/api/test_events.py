from uuid import uuid4

import pytest

from roost.testing import Call
from support.client import error, grant, ok

pytestmark = pytest.mark.both_databases


def test_the_log_pages_in_both_directions(roost, model):
    session = roost.chat(model)
    for n in range(5):
        ok(roost.patch(session.path, json={"display_name": str(n)}))

    def page(**query):
        got = ok(roost.get(f"{session.path}/events", params=query))
        return [event["seq"] for event in got["items"]], got["next_cursor"]

    assert page() == ([6, 5, 4, 3, 2, 1], None)
    assert page(limit=3) == ([6, 5, 4], 4)
    assert page(limit=3, before_seq=4) == ([3, 2, 1], None)
    assert page(limit=2, order="asc", after_seq=2) == ([3, 4], 4)
    assert page(limit=2, after_seq=2) == ([6, 5], 5)
    assert page(after_seq=2, before_seq=5) == ([4, 3], None)
    assert page(before_seq=0) == page(after_seq=2**63 - 1) == ([], None)
    for bad in ({"limit": 0}, {"limit": 201}, {"order": "up"}, {"after_seq": "x"}, {"before_seq": 2**63}):
        error(roost.get(f"{session.path}/events", params=bad), 400)


def test_rows_with_no_wire_form_are_counted_but_never_sent(roost, model, mcp):
    session = roost.chat(model, mcp=[grant(mcp)])
    model.reply(Call("mcp__crm__get_weather", {"city": "Oslo"}))
    model.reply("Sunny.")
    session.ask("Weather?")

    listed = session.events()
    with session.stream(after_seq=0) as stream:
        stream.until("run_completed")

    assert [event["type"] for event in listed] == [
        *("session_created", "run_queued", "message_user", "run_started", "message_assistant"),
        *("tool_call", "tool_result", "message_assistant", "run_completed"),
    ]
    assert listed[-1]["seq"] > len(listed)
    assert [(frame.id, frame.event, frame.data) for frame in stream.frames[1:]] == [
        (event["seq"], event["type"], event) for event in listed
    ]


def test_a_message_that_is_refused_leaves_no_trace(roost, model):
    session, upload = roost.chat(model), str(uuid4())
    cases = [
        ({"text": ""}, 400),
        ({"text": " \n\u3000"}, 400),
        ({"text": "あ" * 350_000}, 400),
        ({"text": None}, 400),
        ({"type": "other"}, 400),
        ({"upload_ids": [upload, upload]}, 400),
        ({"upload_ids": [upload]}, 404),
    ]
    for fields, status in cases:
        error(roost.post(f"{session.path}/events", json={"type": "input", "text": "Hi"} | fields), status)

    assert session.types() == ["session_created"]
