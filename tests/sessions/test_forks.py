from uuid import uuid4

import pytest

from roost.db import slices
from roost.testing import Call, Thinking
from support.attachments import ENABLED
from support.client import error, grant, ok, text_of
from support.forks import fork, republish
from support.mcp_server import PICTURE
from support.purges import wait_for_purge
from support.routes import APP
from support.stored import query, rows_of, volumes
from support.volume import eventually, platform_grant

WEATHER = Call("mcp__crm__get_weather", {"city": "Kyoto"})
DEPLOY = Call("mcp__crm__deploy", {"target": "prod"})


@pytest.mark.on_cluster
def test_a_fork_from_an_edited_message_answers_it_and_leaves_the_original_alone(roost, model, mcp):
    vault = ok(roost.post("/v1/vaults", json={"display_name": "A"}))
    agent = roost.agent(model, mcp=[grant(mcp)])
    session = roost.session(agent, display_name="旅", metadata={"job": "7"}, vault_ids=[vault["id"]])
    for parts in ([Thinking("Hm"), WEATHER], ["Sunny."], ["Rain."], ["Snow."]):
        model.reply(*parts)
    session.ask("Kyoto?")
    session.ask("Osaka?")
    before = session.events()

    forked = fork(session, session.events("message_user")[1], text="Sapporo?")

    assert text_of(forked.wait("message_assistant")) == "Snow."
    assert model.requests[-1].transcript == [*model.requests[-2].transcript[:-1], ("user", "Sapporo?")]
    assert (session.events(), len(mcp.calls)) == (before, 1)
    assert forked.events("tool_result") == session.events("tool_result")
    assert "run_cancelled" not in forked.types()
    info = forked.get()
    assert (info["forked_from"], info["display_name"], info["metadata"]) == (session.id, "旅", {"job": "7"})
    assert rows_of(roost, forked, "session_vaults") == []


def test_no_approval_allowance_or_app_carries_over(roost, model, mcp):
    session = roost.chat(model, mcp=[grant(mcp, default_policy="require_approval")])
    ok(roost.post(f"{session.path}/clients", json=APP))
    model.reply(WEATHER, DEPLOY)
    session.send("Go")
    weather, deploy = session.wait("approval_requested"), session.wait("approval_requested")
    ok(session.decide(weather["call_id"], "allow", scope="session"))
    session.wait("tool_result")
    model.reply(WEATHER)

    forked = fork(session, session.events("message_assistant")[0])

    assert (forked.get()["status"], session.get()["waiting_for"]) == ("idle", "approval")
    error(forked.decide(deploy["call_id"], "allow"), 404)
    forked.send("Again")
    assert forked.wait("approval_requested")["tool"] == "get_weather"
    results = [entry[1] for entry in model.requests[-1].transcript if entry[0] == "result"]
    assert results == ["It is sunny in Kyoto.", "The run ended before this call started. It was not run."]
    assert (len(mcp.calls), "client__page__zoom" in model.requests[-1].tools) == (1, False)


def test_an_earlier_allowance_is_revoked_in_the_fork_alone(roost, model, mcp):
    session = roost.chat(model, mcp=[grant(mcp, deploy="require_approval")])
    for parts in ([DEPLOY], ["Done."], [DEPLOY]):
        model.reply(*parts)
    session.send("Go")
    ok(session.decide(session.wait("approval_requested")["call_id"], "allow", scope="session"))
    reply = session.wait("message_assistant")

    (forked := fork(session, reply)).send("Again")

    assert forked.wait("approval_requested")["tool"] == "deploy"
    assert len(ok(roost.get(f"{session.path}/allowances"))["items"]) == 1


@pytest.mark.on_cluster
@pytest.mark.parametrize("deleted", ["original", "fork"])
def test_either_session_keeps_its_files_when_the_other_is_deleted(roost, model, mcp, deleted):
    session = roost.chat(model, mcp=[grant(mcp)], attachments=ENABLED, functions=[platform_grant("files")])
    for parts in ([Call("mcp__crm__picture")], ["Teal."], ["Still teal."]):
        model.reply(*parts)
    session.ask("Look", attached := session.upload("a.txt", b"A"))
    ok(roost.put(f"{session.path}/volume/tmp/in/後.txt", content=b"written after that reply"))
    (volumes(roost) / session.id / "tmp" / "a-link").symlink_to("/etc/passwd")
    forked = fork(session, session.events("message_assistant")[-1])
    gone, left = (session, forked) if deleted == "original" else (forked, session)

    ok(roost.delete(gone.path))
    eventually(lambda: not (volumes(roost) / gone.id).exists())

    [image] = [
        block["data"] for block in left.events("tool_result")[0]["content"] if block["type"] == "image"
    ]
    assert roost.get(f"{left.path}/images/{image['sha256']}").content == PICTURE
    assert roost.get(f"{left.path}/attachments/{attached['id']}").content == b"A"
    assert roost.get(f"{left.path}/volume/tmp/in/後.txt").content == b"written after that reply"
    assert str((volumes(roost) / left.id / "tmp" / "a-link").readlink()) == "/etc/passwd"
    left.ask("And now?")
    assert ("image", "image/png") in model.requests[-1].transcript


def test_a_fork_onto_another_version_shows_each_request_as_it_was_sent(roost, model):
    session = roost.chat(model, "openai_responses", system_prompt="Old")
    model.reply(Thinking("Hm"), "Hello.")
    model.reply("Hello again.")
    session.ask("Hi")
    version = republish(roost, session, system_prompt="New")

    forked = fork(session, session.events("message_assistant")[0], agent_version=version)
    forked.ask("Hi")

    assert (forked.get()["agent_version"], model.requests[-1].system.splitlines()[0]) == (2, "New")
    paths = [f"{forked.path}/events/{reply['seq']}/request" for reply in forked.events("message_assistant")]
    assert [ok(roost.get(path))["body"] for path in paths] == [request.body for request in model.requests]


def test_a_fork_that_cannot_be_made_or_is_asked_for_twice_makes_no_session_more(roost, model):
    session = roost.chat(model)
    model.reply("Hello.")
    session.ask("Hi")
    [said, reply] = [each["seq"] for each in session.events("message_user", "message_assistant")]
    path, key = f"{session.path}/forks", {"Idempotency-Key": "k"}

    for body, status in (
        ({"seq": 1}, 404),
        ({"seq": 99}, 404),
        ({"seq": reply, "agent_version": 2}, 404),
        ({"seq": reply, "vault_ids": [session.id]}, 404),
        ({"seq": reply, "text": "Mine"}, 400),
        ({"seq": said, "text": " "}, 400),
        ({"seq": said, "txet": "Mine"}, 400),
    ):
        error(roost.post(path, json=body), status)
    first, again = (ok(roost.post(path, json={"seq": reply}, headers=key)) for _ in range(2))

    assert first["id"] == again["id"]
    assert len(ok(roost.get("/v1/sessions", params={"agent_id": session.created["agent_id"]}))["items"]) == 2


def test_a_fork_of_a_forks_copy_sends_no_thinking_of_another_format_and_never_goes_back(roost, model):
    session = roost.chat(model, "openai_responses")
    model.reply(Thinking("Hm"), "Hello.")
    model.reply("Hello again.")
    session.ask("Hi")
    other = {"format": "anthropic", "model": model.name, "max_tokens": 4096, "context_window": 200_000}
    version = republish(roost, session, model=other, model_provider_id=roost.provider(model)["id"])
    [reply] = session.events("message_assistant")
    first = fork(session, reply, agent_version=version)

    second = fork(first, reply)

    assert second.ask("Hi") == "Hello again."
    assert ok(roost.get(f"{second.path}/events/{reply['seq']}/request"))["body"] == model.requests[0].body
    back = roost.post(f"{first.path}/forks", json={"seq": reply["seq"], "agent_version": 1})
    assert "version 2 or later" in error(back, 400)["message"]


@pytest.mark.both_databases
@pytest.mark.on_cluster
def test_a_log_of_several_slices_is_copied_whole_or_leaves_nothing(roost, model):
    session = roost.chat(model, model={"context_window": 2_000_000})
    for letter in "abc":
        model.reply("Noted.")
        session.ask(letter * (slices.BYTES * 2 // 3))
    last = session.events("message_assistant")[-1]

    refused = roost.post(f"{session.path}/forks", json={"seq": last["seq"], "vault_ids": [str(uuid4())]})
    forked = fork(session, last)

    assert refused.is_client_error
    said = ("message_user", "message_assistant")
    assert forked.events(*said) == session.events(*said)
    wait_for_purge(roost)
    assert query(roost, "SELECT seq FROM events WHERE session_id NOT IN (SELECT id FROM sessions)") == []
