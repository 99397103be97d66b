"""Exports, and the request behind a reply."""

import json

import pytest

from roost.testing import Call, Gate, Text, Thinking
from support.client import FORMATS, error, grant, ok
from support.tenants import key_client


def rebuilt(session):
    replies = session.events("message_assistant")
    return [ok(session.client.get(f"{session.path}/events/{reply['seq']}/request")) for reply in replies]


@pytest.mark.on_cluster
@pytest.mark.parametrize("format", FORMATS)
def test_each_replys_request_is_rebuilt_as_it_was_sent(roost, model, mcp, format):
    session = roost.chat(model, format, mcp=[grant(mcp)], system_prompt="簡潔に")
    for number in range(3):
        model.reply(Thinking("Hm"), Call("mcp__crm__get_weather", {"city": f"City {number}"}))
        model.reply("Sunny.")
        session.ask("Weather?")
    model.reply(Text("Looking", gate := Gate()), Call("mcp__crm__picture"))
    model.reply("It is teal.")
    session.send("Look")
    gate.wait_reached()
    session.send("A message that this reply did not see")
    gate.open()
    session.wait("run_completed")

    assert rebuilt(session) == [{"format": format, "body": request.body} for request in model.requests]


def test_a_request_that_had_to_be_changed_is_rebuilt_as_it_was_accepted(roost, model):
    session = roost.chat(model, "openai_chat")
    model.fail(400, message="Unrecognized request argument supplied: stream_options")
    model.fail(
        400, message="This model's maximum context length is 2000 tokens.", code="context_length_exceeded"
    )
    model.fail(400, message="Unrecognized request argument supplied: stream_options")
    model.reply("Hello.")
    session.ask("Hi")

    [request] = rebuilt(session)

    assert request["body"] == model.requests[-1].body
    assert (request["body"]["max_tokens"], "stream_options" in request["body"]) == (1024, False)


def test_a_request_from_before_a_summary_still_has_the_turns_that_it_had(roost, model):
    model.respond = lambda request: ["A summary." if "summarize" in (request.system or "") else "word " * 300]
    session = roost.chat(model, model={"context_window": 4000, "max_tokens": 800})
    while not session.events("context_compacted"):
        session.ask("Go on")

    sent = [request.body for request in model.requests if "summarize" not in (request.system or "")]

    assert [request["body"] for request in rebuilt(session)] == sent


def test_only_a_reply_has_a_request_and_only_readers_of_the_agent_get_it(roost, model):
    session = roost.chat(model)
    model.reply("Hello.")
    session.ask("Hi")
    [seq] = [reply["seq"] for reply in session.events("message_assistant")]

    for other in (1, seq - 1, seq + 1, seq + 9):
        error(roost.get(f"{session.path}/events/{other}/request"), 404)
    path = f"{session.path}/events/{seq}/request"
    assert "agent.read" in error(key_client(roost, ["session.read"]).get(path), 403)["message"]
    ok(key_client(roost, ["session.read", "agent.read"]).get(path))


@pytest.mark.on_cluster
def test_a_session_is_exported_whole_as_lines_and_as_a_harmless_document(roost, model, mcp):
    agent = roost.agent(model, mcp=[grant(mcp, deploy="require_approval")])
    session = roost.session(agent, display_name="<b>請求</b>")
    model.reply(*(Call("mcp__crm__get_weather", {"city": str(n)}) for n in range(20)))
    model.reply(Call("mcp__crm__deploy", {"target": "a"}))
    model.reply("![](https://example.com/pixel)")
    session.send("Line one\n```\nline two")
    ok(session.decide(session.wait("approval_requested")["call_id"], "allow", arguments={"target": "b"}))
    session.wait("run_completed")

    lines, document = (
        roost.get(f"{session.path}/export", params=query) for query in ({}, {"format": "markdown"})
    )

    assert [json.loads(line) for line in lines.content.splitlines()] == session.events()
    assert f'filename="{session.id}.jsonl"' in lines.headers["content-disposition"]
    assert document.headers["content-security-policy"] == "sandbox"
    assert document.text.startswith("# \\<b\\>請求\\</b\\>\n")
    assert "````text\nLine one\n```\nline two\n````" in document.text
    assert document.text.index("with other arguments") < document.text.index('"target": "b"')
    assert document.text.endswith("```markdown\n![](https://example.com/pixel)\n```\n")
