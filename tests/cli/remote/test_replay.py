from uuid import uuid4

import pytest

from roost.testing import Call
from support.client import grant, ok

KYOTO, OSAKA = (Call("mcp__crm__get_weather", {"city": city}) for city in ("Kyoto", "Osaka"))


@pytest.fixture
def past(roost, model, mcp):
    """Two sessions of one agent, in each of which the model made one call."""
    agent = roost.agent(model, mcp=[grant(mcp)])
    sessions = [roost.session(agent) for _ in range(2)]
    for session in sessions:
        answer(model, KYOTO, "Sunny.")
        session.ask("Weather?")
    return [session.id for session in sessions], {"agent_id": agent["id"]}


def answer(model, *replies):
    for reply in replies:
        model.reply(reply)


def test_other_calls_fail_the_check_and_their_replay_is_kept(run, roost, model, past):
    (same, other), of_agent = past
    answer(model, KYOTO, "Fine.", OSAKA, "Sunny.")

    done = run("sessions", "replay", same, other, "--jobs", 1, code=9)

    [kept] = [each for each in ok(roost.get("/v1/sessions", params=of_agent))["items"] if "replay_of" in each]
    lines = done.out.splitlines()
    assert lines[0].startswith(f"{same}  same  v1 (")
    assert lines[1].startswith(f"{other}  parts at reply 1  ")
    assert lines[2:] == [
        '  was: mcp__crm__get_weather {"city": "Kyoto"}',
        '  now: mcp__crm__get_weather {"city": "Osaka"}',
        f"  The replay is the session {kept['id']}",
    ]
    assert "1 of 2 replays" in done.err
    assert lines[0].endswith(" tokens, free or unpriced)")
    listed = run("sessions", "list", "--agent", of_agent["agent_id"]).out.splitlines()
    assert [line.split("\t")[1] for line in listed] == ["(replay)", "", ""]
    assert f"Replay   of {other}" in run("sessions", "show", kept["id"]).out


def test_other_words_fail_it_only_if_asked_and_an_unfinished_replay_always_does(run, model, past):
    (first, _), _ = past
    answer(model, KYOTO, "Fine.", KYOTO, "Fine.")
    model.fail(401)

    assert run("sessions", "replay", first, "--json").json[0]["parts_at"] == 1
    run("sessions", "replay", first, "--text", code=9)
    assert f"{first}  failed. " in run("sessions", "replay", first, code=7).out
    run("sessions", "replay", first, uuid4(), code=4)
    run("sessions", "replay", first, "--version", 2, code=4)
