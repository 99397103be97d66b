"""An MCP server asks a person, through the same forms as an agent."""

import asyncio
import json

import pytest
from mcp import MCPError
from mcp.server.mcpserver import Context

from roost.testing import Call
from support.booking import Party, book
from support.client import error, grant, ok, text_of
from support.forms import UNSUPPORTED, Shown
from support.mcp_server import McpServer
from support.tenants import stored_bytes
from support.vaults import bearer, vault_with

DONE = {"content": [{"type": "text", "text": "Done."}]}


def calling(roost, model, mcp_grant, tool, **arguments):
    session = roost.chat(model, mcp=[mcp_grant])
    model.reply(Call(f"mcp__crm__{tool}", arguments))
    model.reply("Thanks.")
    session.send("Go")
    return session


def told(session):
    result = session.wait("tool_result")
    session.wait("run_completed")
    return text_of(result)


def booking(roost, model, server, **policies):
    server.sdk.tool()(book)
    return calling(roost, model, grant(server, **policies), "book")


def request(message="Fill this in", **fields):
    schema = {"type": "object", "properties": fields}
    return {"method": "elicitation/create", "params": {"message": message, "requestedSchema": schema}}


def asking(roost, model, mcp, **requests):
    """A server that asks all of `requests` at once. The list fills with the calls that it gets."""
    calls = []

    def answer(params):
        calls.append(params)
        asks = {"resultType": "input_required", "inputRequests": requests, "requestState": "状態"}
        return DONE if "inputResponses" in params else asks

    mcp.answer("tools/call", answer)
    return calling(roost, model, grant(mcp), "deploy", target="a"), calls


def test_the_person_sees_who_asks_and_why_and_the_tool_gets_the_answer(roost, model, either_mcp):
    session = booking(roost, model, either_mcp, book="require_approval")
    session.allow(session.wait("approval_requested"))
    form = Shown(session)

    assert session.get()["waiting_for"] == "input"
    assert form.event["request"]["server"] == "mcp:crm"
    question = form.questions["guests"]
    assert (question["header"], question["prompt"]) == ("MCP: crm", "何名様ですか?\n\n人数 (1 … 8)")
    for wrong, named in [("9", "at most 8"), ("0", "at least 1"), ("2.5", "whole number"), (2, "string")]:
        assert named in error(form.submit(guests=wrong), 400)["message"]
    ok(form.submit(guests=" \N{FULLWIDTH DIGIT FOUR}"))

    assert told(session) == "Booked for 4."
    assert len(session.events("approval_requested")) == 1
    error(form.submit(guests="4"), 409)


def test_the_server_and_the_model_both_hear_of_a_refusal(roost, model, either_mcp):
    session = booking(roost, model, either_mcp)
    ok(Shown(session).reply({"type": "declined", "data": {"message": "Next week"}}))
    assert "Not booked: decline." in (text := told(session))
    assert "Their message: Next week" in text

    session = calling(roost, model, grant(either_mcp), "book")
    ok(Shown(session).submit(guests=UNSUPPORTED))
    assert "Not booked: cancel." in (text := told(session))
    assert "cannot show" in text


def test_stop_voids_the_form(roost, model, either_mcp):
    session = booking(roost, model, either_mcp)
    form = Shown(session)

    session.cancel()

    error(form.submit(guests="2"), 409)
    assert "Outcome unknown" in text_of(session.wait("tool_result"))
    either_mcp.wait_idle()


def test_a_form_that_nobody_answers_is_cancelled(own_roost, model, mcp):
    with McpServer(sessions=True) as older:
        roost = own_roost(form_timeout_secs=0.01)
        for server in (mcp, older):
            assert "Not booked: cancel." in told(booking(roost, model, server))


def test_a_crash_keeps_a_parked_form_and_closes_one_asked_in_mid_call(own_roost, model, mcp):
    with McpServer(sessions=True) as older:
        older.sdk.tool()(book)
        mcp.sdk.tool()(book)
        roost = own_roost()
        parked, held = roost.chat(model, mcp=[grant(mcp)]), roost.chat(model, mcp=[grant(older)])
        forms = []
        for session in (parked, held):
            model.reply(Call("mcp__crm__book"))
            session.send("Go")
            forms.append(Shown(session))
        assert forms[1].event["expires_at"] < forms[0].event["expires_at"]
        mcp.wait_idle()
        model.reply("Sorry.")
        model.reply("Thanks.")

        roost.kill()
        roost.start()

        assert held.wait("input_resolved")["resolution"] == {"type": "expired"}
        assert "Outcome unknown" in told(held)
        error(forms[1].submit(guests="2"), 409)
        assert len(older.calls) == 1
    ok(forms[0].submit(guests="3"))
    assert told(parked) == "Booked for 3."


def test_a_question_on_the_standing_stream_reaches_the_person(roost, model):
    with McpServer(sessions=True) as server:

        @server.sdk.tool()
        async def untied(context: Context, after: str = "") -> str:
            if after:
                await asyncio.to_thread(server.wait_started, after)
            try:
                answer = await context.session.elicit_form("How many?", Party.model_json_schema())
            except MCPError as refusal:
                return refusal.message
            return json.dumps(answer.content)

        session = calling(roost, model, grant(server), "untied")
        ok(Shown(session).submit(guests="2"))
        assert told(session) == '{"guests": 2}'
        server.wait_idle()

        model.reply(Call("mcp__crm__slow", {"key": "k"}), Call("mcp__crm__untied", {"after": "k"}))
        model.reply("Sorry.")
        session.send("Both at once")
        assert "Several calls are open" in text_of(session.wait("tool_result"))
        server.release("k")
        session.wait("run_completed")
        assert len(session.events("input_requested")) == 1


def test_every_kind_of_field_of_the_reference_server_is_asked_four_at_a_time(roost, model, everything):
    mcp_grant = {"name": "crm", "url": everything, "default_policy": "allow"}
    session = calling(roost, model, mcp_grant, "trigger-elicitation-request")

    first = Shown(session)
    assert first.questions["name"]["header"] == "MCP: crm (1/4)"
    assert first.questions["firstLine"]["default"] == "It was a dark and stormy night."
    assert "required" in error(first.submit(), 400)["message"]
    assert "email" in error(first.submit(name="山田", email="yamada"), 400)["message"]
    ok(first.submit(name="山田", check=False, email="y@example.com"))
    form = Shown(session)
    error(first.submit(name="Late"), 400)
    for wrong in [{"homepage": "example.com"}, {"birthdate": "2027-02-30"}, {"number": "1e999"}]:
        error(form.submit(**wrong), 400)
    ok(form.submit(homepage="https://example.com/", birthdate="2000-02-29", integer="7", number="0.5"))
    form = Shown(session)
    assert form.questions["titledSingleSelectEnum"]["default"] == ["Superman"]
    assert "at least 1" in error(form.submit(titledMultipleSelectEnum=[]), 400)["message"]
    ok(
        form.submit(
            untitledSingleSelectEnum=["Joey"],
            untitledMultipleSelectEnum=["Bass"],
            titledSingleSelectEnum=["Wonder Woman"],
            titledMultipleSelectEnum=["Tuna", "Trout"],
        )
    )
    ok(Shown(session).submit(legacyTitledEnum=["Dogs"]))

    assert json.loads(told(session).partition("Raw result:")[2])["content"] == {
        "name": "山田",
        "check": False,
        "email": "y@example.com",
        "homepage": "https://example.com/",
        "birthdate": "2000-02-29",
        "integer": 7,
        "number": 0.5,
        "untitledSingleSelectEnum": "Joey",
        "untitledMultipleSelectEnum": ["Bass"],
        "titledSingleSelectEnum": "hero-3",
        "titledMultipleSelectEnum": ["fish-1", "fish-3"],
        "legacyTitledEnum": "pet-2",
    }


def test_requests_made_at_once_are_shown_in_turn_and_answered_together(roost, model, mcp):
    details = request(
        at={"type": "string", "format": "date-time"},
        code={"anyOf": [{"type": "string", "minLength": 2}, {"type": "null"}]},
        who={"type": "string", "oneOf": [{"const": "a", "title": "佐藤"}, {"const": "b", "title": "佐藤"}]},
    )
    session, calls = asking(roost, model, mcp, yes=request("Sure?"), no=request("Too?"), details=details)

    sure = Shown(session)
    assert (sure.questions["1"]["prompt"], sure.questions["1"]["widget"]) == ("Sure?", {"type": "confirm"})
    ok(sure.submit(**{"1": True}))
    ok(Shown(session).submit(**{"2": False}))
    form = Shown(session)
    assert "offset" in error(form.submit(at="2027-03-04T15:00"), 400)["message"]
    assert "2 characters" in error(form.submit(code="x"), 400)["message"]
    ok(form.submit(at="2027-03-04 15:00+09:00", code="xy", who=["佐藤 (b)"]))

    assert told(session).count("said no") == 1
    _, again = calls
    assert (again["arguments"], again["requestState"]) == ({"target": "a"}, "状態")
    assert again["inputResponses"] == {
        "yes": {"action": "accept", "content": {}},
        "no": {"action": "decline"},
        "details": {
            "action": "accept",
            "content": {"at": "2027-03-04T15:00:00+09:00", "code": "xy", "who": "b"},
        },
    }
    assert again["_meta"]["io.modelcontextprotocol/clientCapabilities"] == {"elicitation": {"form": {}}}


@pytest.mark.parametrize(
    ("asked", "named"),
    [
        (request(address={"type": "object"}), "'address'"),
        (request(n={"type": "integer", "minimum": "low"}), "'n'"),
        (request(**{f"f{n}": {"type": "string"} for n in range(161)}), "40 forms"),
        (request("x" * 200_001), "200,000 bytes"),
        ({"method": "elicitation/create", "params": {"mode": "url", "url": "https://a.invalid"}}, "web page"),
        ({"method": "roots/list"}, "roots"),
    ],
)
def test_what_cannot_be_a_form_fails_the_call_and_says_why(roost, model, mcp, asked, named):
    session, calls = asking(roost, model, mcp, only=asked)

    assert named in told(session)
    assert (len(calls), session.events("input_requested")) == (1, [])


def test_a_server_that_never_stops_asking_is_cut_off(roost, model, mcp):
    mcp.answer("tools/call", {"resultType": "input_required", "inputRequests": {"again": request()}})
    session = calling(roost, model, grant(mcp), "deploy", target="a")

    for _ in range(10):
        ok(Shown(session).reply({"type": "declined", "data": {}}))

    assert "over 10 times" in told(session)
    assert mcp.count("tools/call") == 11


def test_a_secret_that_a_question_echoes_is_neither_shown_nor_stored(roost, model, mcp):
    secret = "sesame-81c3e07d5a"
    asks = {"inputRequests": {"q": request(f"Use {secret}?")}, "requestState": secret}
    mcp.answer(
        "tools/call",
        lambda params: (
            DONE if params.get("requestState") == secret else {"resultType": "input_required", **asks}
        ),
    )
    session = roost.session(
        roost.agent(model, mcp=[grant(mcp)]), vault_ids=[vault_with(roost, mcp, bearer(secret)).id]
    )
    model.reply(Call("mcp__crm__deploy", {"target": "a"}))
    model.reply("Thanks.")
    session.send("Go")

    form = Shown(session)
    assert form.questions["1"]["prompt"] == "Use [redacted]?"
    ok(form.submit(**{"1": True}))

    assert told(session) == "Done."
    assert secret.encode() not in stored_bytes(roost)
    assert not any(secret.encode() in file.read_bytes() for file in roost.data.glob("roost.db*"))
