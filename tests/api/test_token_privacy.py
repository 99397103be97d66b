"""A session token never gets staff's names, ids or reasons, and `read_messages` gets only the chat."""

import json
from typing import get_args
from uuid import uuid4

import pytest
from starlette.responses import JSONResponse

from roost.protocol.sessions import Scope
from roost.testing import Call, Cut, Gate, Text, Thinking, Usage
from support.box import EXEC, box_grant
from support.client import Session, error, grant, ok, text_of
from support.forks import fork
from support.forms import Shown
from support.full_workspace import QUESTION, Tenant, filled
from support.keys import held, new_key, new_token
from support.routes import APP, ROUTES
from support.tenants import member_client
from support.volume import platform_grant

ASK = {"ask_user": {"widgets": [{"type": "confirm"}]}}
DENIED = "A person denied this call. It was not run."
DEPLOY = {"name": "deploy", "inputSchema": {"type": "object", "properties": {"target": {"type": "string"}}}}


def declined(message):
    return {"type": "declined", "data": {"message": message}}


def as_customer(roost, session, *scopes):
    return held(roost, session, new_token(session.client, session, scopes=scopes)["session_token"])


class Staff:
    """A member and a backend. `planted` is all that they are known by, and all the reasons that they give."""

    def __init__(self, roost, tenant):
        self.member = member_client(roost, [tenant.id])
        ok(self.member.patch("/v1/me", json={"display_name": "Planted-Member"}))
        key = new_key(self.member, label="Planted-Key")
        self.backend = roost.as_token(key["secret"])
        admin = ok(tenant.admin.get("/v1/me"))["user"]
        self.planted = [admin["id"], admin["primary_email"], self.member.id, key["id"]]
        self.planted += [f"Planted-{each}" for each in ("Member", "Key", "Clerk", "Denial", "Refusal")]

    def deny_one(self, session):
        asked = session.events("approval_requested")[-1]
        backend = Session(self.backend, session.created)
        ok(backend.decide(asked["call_id"], "deny", message="Planted-Denial", on_behalf_of="Planted-Clerk"))

    def finish(self, session, names):
        """Does all else that logs who did it, and gives a fork and a replay of the outcome."""
        member, backend = Session(self.member, session.created), Session(self.backend, session.created)
        self.deny_one(session)
        ok(self.member.post(f"{session.path}/inputs/{names['form']}", json=declined("Planted-Refusal")))
        ok(backend.decide(names["approval"], "allow", scope="session", on_behalf_of="Planted-Clerk"))
        ok(self.member.delete(f"{session.path}/allowances/{names['allowance_id']}"))
        member.cancel()
        ok(self.member.put(f"{session.path}/budget", json={"model_calls": 0}))
        failed = member.send("Anyone there?")["run_id"]
        session.wait("run_failed")
        ok(self.backend.post(f"{session.path}/runs/{failed}/retry"))
        session.wait("run_failed")
        last = {"seq": session.events("message_user")[-1]["seq"], "budget": {"model_calls": 0}}
        forked = Session(self.member, ok(self.member.post(f"{session.path}/forks", json=last)))
        unfunded = {"budget": {"model_calls": 0}}
        return forked, Session(self.backend, ok(self.backend.post(f"{session.path}/replays", json=unfunded)))


def fetched(client, route, names, last_seq):
    """The status and all the text of a route's answer, of its idempotent replay, and of a link in it."""
    names = names | {"call_id": names[route.call]}
    url, headers = filled(route.url, names), {"Idempotency-Key": str(uuid4())}
    body = {"content": route.body()} if callable(route.body) else {"json": filled(route.body, names)}
    if url.endswith("/stream"):
        query, text = {"after_seq": 0, "deltas": True, "output": True}, ""
        with client.http.stream("GET", url, params=query) as answer:
            for line in answer.iter_lines():
                text += line
                if f'"seq":{last_seq},' in line:
                    break
        return answer.status_code, text
    answers = [client.http.request(route.method, url, headers=headers, **body)]
    if route.method == "POST":
        answers.append(client.http.request(route.method, url, headers=headers, **body))
    if url.endswith("/export"):
        answers.append(client.get(url, params={"format": "markdown"}))
    if url.endswith("/events") and route.method == "GET":
        answers.append(client.get(url, params={"order": "asc", "limit": 200}))
    if answers[0].content.startswith(b'{"url":'):
        answers.append(client.get(answers[0].json()["url"]))
    return answers[0].status_code, "".join(f"{each.headers.raw}{each.text}" for each in answers)


@pytest.mark.both_databases
def test_nothing_that_a_token_can_fetch_holds_a_staff_name_id_or_reason(own_roost, model, mcp, crm):
    roost = own_roost(app_ack_timeout_secs=3600, max_token_requests_per_minute=100_000)
    tenant = Tenant(roost, model, mcp, crm)
    staff = Staff(roost, tenant)
    finished, of_finished = tenant.new_session()
    forked, replay = staff.finish(finished, of_finished)
    ok(staff.member.post(f"{finished.path}/sandboxes/box/retire"))
    staff.deny_one(waiting := tenant.session)
    ok(tenant.admin.put(f"{waiting.path}/budget", json={"model_calls": 0}))
    # Reading comes first, and then whatever uses the session up.
    routes = [route for route in ROUTES if route.method != "DELETE"]
    routes = sorted(routes, key=lambda route: route.method != "GET")
    routes += [route for route in reversed(ROUTES) if route.method == "DELETE"]
    routes = [route for route in routes if "{session_id}" in route.url]

    seen_by_staff, answered = "", set()
    for session in (finished, forked, replay, waiting):
        names = tenant.names | ({} if session is waiting else of_finished) | {"session_id": session.id}
        last_seq = session.events("message_user")[-1]["seq"]
        if session is not replay:
            last_seq = session.events("run_failed", "approval_resolved")[-1]["seq"]
        narrow, wide = (
            roost.as_token(tenant.token(session, scopes)) for scopes in (["read_messages"], get_args(Scope))
        )
        for route in routes:
            if route.method == "GET" and route.scope:
                seen_by_staff += fetched(tenant.admin, route, names, last_seq)[1]
            for token in (narrow, wide):
                status, text = fetched(token, route, names, last_seq)
                assert [word for word in staff.planted if word in text] == [], (route.line, text)
                if status < 300 or status == route.gives:
                    answered.add(route.line)

    assert [word for word in staff.planted if word not in seen_by_staff] == []
    assert [route.line for route in routes if route.scope and route.line not in answered] == []


@pytest.mark.on_cluster
def test_a_live_stream_says_that_staff_denied_a_call_but_not_who_or_why(roost, model, mcp):
    rule = {"name": "deploy", "policy": "require_approval", "when": "args.target != 'test'"}
    session = roost.chat(model, mcp=[grant(mcp) | {"tools": [rule]}])
    customer = held(roost, session, session.created["session_token"])
    model.reply(Call("mcp__crm__deploy", {"target": "prod"}))
    model.reply("Sorry.")

    with customer.stream() as stream:
        customer.send("Deploy")
        said, asked = stream.until("message_user"), stream.until("approval_requested")
        session.deny(asked, "Looks like fraud")
        resolved, result = stream.until("approval_resolved"), stream.until("tool_result")
        stream.until("run_completed")

    assert said["sent_by"] == session.created["session_token_id"]
    assert (asked["arguments"], "condition" in asked) == ({"target": "prod"}, False)
    assert resolved.keys() == {"seq", "created_at", "type", "run_id", "call_id", "decision", "resolved_by"}
    assert (resolved["resolved_by"], text_of(result)) == ("staff", DENIED)
    assert [frame.data for frame in stream.frames if frame.event] == customer.events()[1:]
    assert model.requests[-1].transcript[-1] == ("result", f"{DENIED} Their reason: Looks like fraud")


def test_a_reason_is_hidden_in_a_replay_and_in_a_fork(roost, model, mcp):
    session = roost.chat(model, mcp=[grant(mcp, deploy="require_approval")])
    for _ in ("the session", "its replay"):
        model.reply(Call("mcp__crm__deploy", {"target": "prod"}))
        model.reply("Sorry.")
    session.send("Deploy")
    session.deny(session.wait("approval_requested"), "Looks like fraud")
    session.wait("run_completed")
    replay = Session(roost, ok(roost.post(f"{session.path}/replays", json={})))
    replay.wait("run_completed")

    for copy in (replay, fork(session, session.events("message_assistant")[-1])):
        assert "fraud" in str(copy.events())
        assert [text_of(each) for each in as_customer(roost, copy, "read").events("tool_result")] == [DENIED]


@pytest.mark.parametrize("repeats", [1, 2000])
def test_staffs_reason_for_declining_a_tools_form_is_hidden_in_a_long_result(roost, model, mcp, repeats):
    schema = {"type": "object", "properties": {}}
    ask = {"method": "elicitation/create", "params": {"message": "Sure?", "requestedSchema": schema}}
    long = {"resultType": "complete", "content": [{"type": "text", "text": "word " * 30_000}]}
    asking = {"resultType": "input_required", "inputRequests": {"sure": ask}}
    mcp.answer("tools/call", lambda params: long if params.get("inputResponses") else asking)
    session = roost.chat(model, mcp=[grant(mcp)], functions=[platform_grant("files")])
    customer, reason = as_customer(roost, session, "read", "read_files"), "Looks like fraud" * repeats
    model.reply(Call("mcp__crm__deploy", {"target": "prod"}))
    model.reply("Sorry.")
    session.send("Deploy")
    form = Shown(session)
    ok(form.reply(declined(reason)))
    session.wait("run_completed")

    call_id = form.event["call_id"]
    kept = f"{session.path}/results/{call_id}"
    assert model.requests[-1].transcript[-1][1].endswith(f"Their message: {reason}]")
    assert customer.client.get(f"{session.path}/volume/tmp/results/{call_id}.txt").text == "word " * 30_000
    assert "showed a form" in error(customer.client.get(kept), 403)["message"]
    assert "fraud" not in str(customer.events())


def test_a_customer_still_reads_their_own_reason(roost, model):
    session = roost.chat(model, builtin=ASK)
    customer = held(roost, session, session.created["session_token"])
    model.reply(Call("builtin__ask_user__ask", {"questions": [QUESTION]}))
    model.reply("Fine.")
    customer.send("Hi")

    ok(Shown(customer).reply(declined("Not now")))

    assert customer.wait("input_resolved")["resolution"] == declined("Not now")
    customer.wait("run_completed")


def test_a_summary_is_not_shown(roost, model):
    session = roost.chat(model, model={"context_window": 4000, "max_tokens": 500})
    model.reply("First.")
    model.reply("Second.", Usage(input=3250, output=10))
    model.reply("Staff suspect fraud.")
    model.reply("Third.")
    for text in ("word " * 500, "word " * 500, "Go on"):
        session.ask(text)

    assert "fraud" in session.events("context_compacted")[0]["summary"]
    assert as_customer(roost, session, "read").events("context_compacted")[0]["summary"] == ""


@pytest.mark.on_cluster
@pytest.mark.slow
def test_read_messages_gives_no_thinking_arguments_results_or_output(roost, model):
    box = box_grant() | {"default_policy": "require_approval"}
    session = roost.chat(model, sandboxes=[box], builtin=ASK)
    customer, gates = as_customer(roost, session, "read_messages", "chat"), [Gate(), Gate()]
    command = Call(EXEC, {"command": "echo SECRET; sleep 0.3"})
    model.reply(Thinking("SECRET"), Text("One ", gates[0], "moment."), command)
    model.reply(Thinking("SECRET", gates[1], Cut()))
    model.reply(Call("builtin__ask_user__ask", {"questions": [QUESTION]}))
    model.fail(400, "SECRET")
    model.fail(400, "SECRET")

    with customer.stream(deltas=True, output=True) as stream, session.stream(deltas=True) as whole:
        customer.send("Go")
        first = stream.until("delta")
        gates[0].open()
        reply, asked = stream.until("message_assistant"), stream.until("approval_requested")
        ok(session.decide(asked["call_id"], "allow", arguments={"command": "echo SECRET 2; sleep 0.3"}))
        whole.until("tool_result"), whole.until("delta")
        gates[1].open()
        form = stream.until("input_requested")
        ok(customer.client.post(f"{session.path}/inputs/{form['call_id']}", json=declined("No")))
        failed = stream.until("run_failed")

    deltas = [frame.data for frame in stream.frames if frame.event == "delta"]
    assert [each["n"] for each in deltas] == list(range(len(deltas)))
    assert first["delta"]["data"]["parts"] == [{"type": "text", "data": {"index": 0, "text": "One "}}]
    assert reply["message"]["content"] == [{"type": "text", "data": {"text": "One moment."}}]
    assert (form["request"]["questions"][0]["prompt"], failed["code"]) == ("Sure?", "provider_refused")
    exports = [customer.client.get(f"{session.path}/export?format={f}").text for f in ("jsonl", "markdown")]
    assert list(map(json.loads, exports[0].splitlines())) == customer.events()
    for text in (str(stream.frames), *exports):
        assert ("moment" in text, "SECRET" in text, "exec" in text) == (True, False, False)
    for route in (f"results/{asked['call_id']}", "allowances", "sandboxes"):
        error(customer.client.get(f"{session.path}/{route}"), 403)


def test_an_app_that_reads_only_messages_still_gets_its_own_calls(roost, model):
    session = roost.chat(model)
    app = as_customer(roost, session, "read_messages", "app_tools")
    ok(app.client.post(f"{session.path}/clients", json=APP))
    model.reply(Call("client__page__zoom", {"level": 2}))
    session.send("Zoom")

    assert app.wait("client_tool_dispatched")["arguments"] == {"level": 2}
    assert "level" not in str(as_customer(roost, session, "read_messages").events())
    session.cancel()


def test_a_token_is_not_told_which_rules_have_no_effect(roost, model, mcp):
    lost = {"name": "wipe_all", "policy": "deny"}
    misspelt = {"name": "deploy", "policy": "require_approval", "when": "args.tarket != 'test'"}
    mcp.answer("tools/list", lambda _: {"resultType": "complete", "tools": [DEPLOY]})
    session = roost.chat(model, mcp=[grant(mcp) | {"tools": [lost, misspelt]}])
    model.reply("Hello.")
    session.ask("Hi")

    told_to_staff = [each["message"] for each in session.events("error")]
    assert ("wipe_all" in told_to_staff[0], "args.tarket" in told_to_staff[1]) == (True, True)
    told = [each["message"] for each in as_customer(roost, session, "read").events("error")]
    assert told == ["The agent's settings have a problem."] * 2


def test_staffs_reason_is_hidden_when_the_tool_then_fails_at_length(roost, model, mcp):
    schema = {"type": "object", "properties": {}}
    ask = {"method": "elicitation/create", "params": {"message": "Sure?", "requestedSchema": schema}}
    asking = {"resultType": "input_required", "inputRequests": {"sure": ask}}
    problem = {"code": -32603, "message": "Traceback " * 200}
    failing = JSONResponse({"jsonrpc": "2.0", "id": None, "error": problem}, 500)
    mcp.answer("tools/call", lambda params: failing if params.get("inputResponses") else asking)
    session = roost.chat(model, mcp=[grant(mcp)])
    model.reply(Call("mcp__crm__deploy", {"target": "prod"}))
    model.reply("Sorry.")
    session.send("Deploy")
    ok(Shown(session).reply(declined(reason := "Looks like fraud. " * 60)))
    session.wait("run_completed")

    assert "fraud" not in str(as_customer(roost, session, "read").events())
    assert reason in text_of(session.events("tool_result")[0])
