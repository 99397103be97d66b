import pytest

from roost.db import slices
from roost.testing import Call, Gate, Text, Usage
from support.client import Session, error, grant, ok, text_of
from support.forks import fork, republish
from support.full_workspace import QUESTION
from support.routes import APP, DECLINED
from support.stored import rows_of
from support.tenants import key_client, other_workspace

KYOTO, OSAKA = (Call("mcp__crm__get_weather", {"city": city}) for city in ("Kyoto", "Osaka"))
DEPLOY = Call("mcp__crm__deploy", {"target": "prod"})
ASK = Call("builtin__ask_user__ask", {"questions": [QUESTION]})


def script(model, *replies):
    for parts in replies:
        model.reply(*parts, Usage(input=10, output=1))


def replayed(session, **fields):
    """Once it has ended."""
    replay = Session(session.client, ok(session.client.post(f"{session.path}/replays", json=fields), 201))
    while (comparison := ok(session.client.get(f"{replay.path}/comparison")))["status"] == "running":
        replay.wait_for_end()
    return replay, comparison


@pytest.mark.on_cluster
def test_a_replay_gets_the_recorded_results_and_runs_nothing(roost, model, mcp, receiver):
    team = other_workspace(roost)
    config = {
        "mcp": [grant(mcp, deploy="require_approval")],
        "builtin": {"ask_user": {"widgets": [{"type": "confirm"}]}},
    }
    session, gate = team.chat(model, system_prompt="Old", **config), Gate()
    ok(team.post(f"{session.path}/clients", json=APP))
    replies = [[KYOTO, DEPLOY, ASK], ["Sunny."], [Call("mcp__crm__picture")], ["Teal."]]
    script(model, [Text("Hm", gate), *replies[0]], *replies[1:])
    session.send("Go")
    gate.wait_reached()
    session.send("And be brief")
    gate.open()
    session.deny(session.wait("approval_requested"), "Not today")
    ok(team.post(f"{session.path}/inputs/{session.wait('input_requested')['call_id']}", json=DECLINED))
    session.wait("run_completed")
    session.ask("Look")
    sent = list(model.requests)
    version = republish(team, session, system_prompt="New")
    webhook = ok(team.post("/v1/webhooks", json={"url": receiver.url, "events": ["run.completed"]}))
    asked = len(mcp.requests)
    script(model, ["Hm", *replies[0]], *replies[1:])

    replay, comparison = replayed(session)

    assert [(r.system, r.tools, r.transcript) for r in model.requests[4:]] == [
        (f"New\n\n{r.system.splitlines()[-1]}", r.tools, r.transcript) for r in sent
    ]
    assert len(mcp.requests) == asked
    assert not {"approval_requested", "input_requested"} & set(replay.types())
    assert (comparison["status"], comparison["parts_at"], comparison["calls_part_at"]) == (
        "completed",
        None,
        None,
    )
    assert [step["said"] for step in comparison["steps"]] == [["Go"], ["And be brief"], ["Look"], []]
    spent = {"tokens": 44, "cost": 0, "model_calls": 4}
    assert comparison["original"] == {"session_id": session.id, "agent_version": 1, "spent": spent}
    assert comparison["replayed"] == {"session_id": replay.id, "agent_version": version, "spent": spent}
    assert ok(team.get(f"/v1/webhooks/{webhook['id']}/deliveries"))["items"] == []
    ok(team.delete(session.path))
    assert ok(team.get(f"{replay.path}/comparison")) == comparison


def test_the_comparison_shows_where_the_words_and_then_the_calls_part(roost, model, mcp):
    session = roost.chat(model, mcp=[grant(mcp)])
    script(model, ["Hello."], [KYOTO, OSAKA], ["Sunny."], ["Bye."])
    for text in ("Hi", "Weather?", "Thanks"):
        session.ask(text)
    script(model, ["Good day."], [OSAKA, KYOTO], [DEPLOY], ["Sunny."], ["Bye."])

    replay, comparison = replayed(session)

    assert [step["differs"] for step in comparison["steps"]] == ["text", None, "calls", "text", None]
    assert (comparison["parts_at"], comparison["calls_part_at"]) == (0, 2)
    assert comparison["steps"][3]["original"] is None
    assert "made no such call" in text_of(replay.events("tool_result")[-1])
    assert len(mcp.calls) == 2
    reader = key_client(roost, ["session.read"])
    assert ok(reader.get(f"{replay.path}/comparison"))["replayed"]["spent"] is None
    assert "session.create" in error(reader.post(f"{session.path}/replays", json={}), 403)["message"]


def test_repeated_calls_get_their_results_in_order(roost, model, mcp):
    session = roost.chat(model, mcp=[grant(mcp, deploy="require_approval")])
    script(model, [DEPLOY, DEPLOY], ["Once."], [DEPLOY, DEPLOY], [DEPLOY], ["Done."])
    session.send("Go")
    session.deny(session.wait("approval_requested"))
    session.allow(session.wait("approval_requested"))
    session.wait("run_completed")

    replay, _ = replayed(session)

    assert ["denied" in text_of(result) for result in replay.events("tool_result")] == [True, False, False]


def test_a_replay_that_fails_can_be_retried_and_takes_no_message_until_it_is_forked(roost, model):
    session = roost.chat(model)
    error(roost.post(f"{session.path}/replays", json={}), 409)
    error(roost.get(f"{session.path}/comparison"), 404)
    script(model, ["One."], ["Two."], ["One."], ["Two."], ["Three."])
    for text in "12":
        session.ask(text)

    replay, comparison = replayed(session, budget={"model_calls": 1})

    assert (comparison["status"], comparison["parts_at"]) == ("failed", None)
    assert "budget" in comparison["error"]
    error(roost.post(f"{replay.path}/events", json={"type": "input", "text": "Hi"}), 409)
    ok(roost.put(f"{replay.path}/budget", json={}))
    retried = ok(roost.post(f"{replay.path}/runs/{replay.events('run_failed')[0]['run_id']}/retry"))
    while replay.wait_for_end()["run_id"] != retried["run_id"]:
        pass
    assert ok(roost.get(f"{replay.path}/comparison"))["status"] == "completed"
    assert fork(replay, replay.events("message_assistant")[-1]).ask("3") == "Three."


def test_a_replay_is_told_of_changed_arguments_and_ends_where_the_original_waits(roost, model, mcp):
    session = roost.chat(model, mcp=[grant(mcp, deploy="require_approval")])
    script(model, *[[DEPLOY]] * 4)
    session.send("Go")
    ok(session.decide(session.wait("approval_requested")["call_id"], "allow", arguments={"target": "test"}))
    session.wait("approval_requested")

    _, comparison = replayed(session)

    assert (comparison["status"], comparison["parts_at"], len(model.requests)) == ("completed", None, 4)
    assert model.requests[3].transcript == model.requests[1].transcript


@pytest.mark.both_databases
def test_a_long_plan_is_logged_in_parts_and_played_as_one(roost, model, mcp):
    session = roost.chat(model, model={"context_window": 2_000_000}, mcp=[grant(mcp)])
    long = "word " * (slices.BYTES // 8)
    replies = [[long, KYOTO], [long], ["Short."]]
    script(model, *replies)
    session.ask(long)
    session.ask(long)
    script(model, *replies)

    replay, comparison = replayed(session)

    assert rows_of(roost, replay, "events", "type").count(("replay_planned",)) == 4
    assert (comparison["status"], comparison["parts_at"], len(comparison["steps"])) == ("completed", None, 3)
    assert [each.transcript for each in model.requests[3:]] == [
        each.transcript for each in model.requests[:3]
    ]
