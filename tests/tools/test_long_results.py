"""A result that is cut is kept whole, for the model to page through and for people to fetch."""

import re

import pytest

from roost.testing import Call, ScriptedModel
from support.client import Client, error, grant, ok, text_of
from support.volume import eventually

READ = "builtin__results__read"
LONG = "".join(f"{n}行目\n" for n in range(3000))


def cut_result(session, model, mcp):
    mcp.answer("tools/call", {"resultType": "complete", "content": [{"type": "text", "text": LONG}]})
    model.reply(Call("mcp__crm__picture"))
    model.reply("Long.")
    session.ask("Fetch it")
    return session.events("tool_result")[-1]


def read(session, model, **arguments):
    model.reply(Call(READ, arguments))
    model.reply("Read.")
    session.ask("Read on")
    return text_of(session.events("tool_result")[-1])


def test_the_model_pages_through_what_was_cut_and_people_get_the_whole(own_roost, model, mcp):
    roost = own_roost(max_tool_result_chars=8000)
    session = roost.chat(model, mcp=[grant(mcp)])

    result = cut_result(session, model, mcp)

    seen, mark = text_of(result).split("\n[The result was cut here")
    call_id = re.search(rf'call {READ} with call_id="(\w+)"', mark)[1]
    while more := re.search(r"offset=(\d+)", mark):
        page, mark = read(session, model, call_id=call_id, offset=int(more[1])).rsplit("\n[", 1)
        seen += page
    assert seen == LONG
    assert "2000行目" in read(session, model, call_id=call_id, find="2000行目")[:250]
    assert "not in the result" in read(session, model, call_id=call_id, find="absent")
    assert "past its end" in read(session, model, call_id=call_id, offset=10**6)
    assert "No result is kept" in read(session, model, call_id="../images")

    before, *since = (request.tools for request in model.requests)
    assert READ not in before
    assert all(tools == [*before, READ] for tools in since)

    assert result["kept"] == {"bytes": len(LONG.encode()), "whole": True}
    assert roost.get(f"{session.path}/results/{call_id}").content.decode() == LONG
    other = roost.chat(model)
    assert "No result is kept" in error(roost.get(f"{other.path}/results/{call_id}"), 404)["message"]


def test_past_its_quota_a_session_keeps_a_start_and_then_nothing(own_roost, model, mcp):
    roost = own_roost(max_tool_result_chars=1000, max_kept_result_bytes=len(LONG.encode()) + 2002)
    session = roost.chat(model, mcp=[grant(mcp)])

    first, second, third = (cut_result(session, model, mcp) for _ in range(3))

    start = roost.get(f"{session.path}/results/{second['call_id']}").content
    assert first["kept"]["whole"]
    assert second["kept"] == {"bytes": len(start), "whole": False}
    assert (LONG.startswith(start.decode()), 2000 <= len(start) <= 2002) == (True, True)
    assert "kept" not in third
    assert "no room left" in text_of(third)


@pytest.mark.one_server("it backs up a running server's data directory")
def test_a_kept_result_survives_a_backup_and_goes_with_its_session(own_roost, model, mcp, tmp_path):
    original = own_roost(max_tool_result_chars=1000)
    session = original.chat(model, mcp=[grant(mcp)])
    call_id = cut_result(session, model, mcp)["call_id"]
    original.command("backup", tmp_path / "backup.zip")

    [file] = original.data.rglob(call_id)
    ok(original.delete(session.path))
    eventually(lambda: not file.exists())

    original.command("restore", tmp_path / "backup.zip", "--data", tmp_path / "restored")
    restored = Client(own_roost(data=tmp_path / "restored", bootstrap=False).url, original.api_key)
    assert restored.get(f"{session.path}/results/{call_id}").content.decode() == LONG


def test_megabytes_of_result_leave_a_small_window_room_to_answer_and_to_summarize(roost, mcp):
    def respond(request):
        if (request.system or "").startswith("You summarize"):
            return "Several were fetched."
        return "Long." if request.transcript[-1][0] == "result" else Call("mcp__crm__picture")

    huge = "A line of a log.\n" * 300_000
    mcp.answer("tools/call", {"resultType": "complete", "content": [{"type": "text", "text": huge}]})
    with ScriptedModel(respond=respond, context_window=8000) as model:
        session = roost.chat(model, model={"context_window": 8000, "max_tokens": 2000}, mcp=[grant(mcp)])

        for _ in range(6):
            assert session.ask("Fetch it") == "Long."

    assert [result["kept"] for result in session.events("tool_result")] == 6 * [
        {"bytes": len(huge), "whole": True}
    ]
    assert session.events("context_compacted")
    assert not session.events("context_trimmed", "error")
