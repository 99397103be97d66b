import hashlib
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import pytest

from roost.testing import Call
from support.client import FORMATS, error, grant, ok, text_of

pytestmark = pytest.mark.both_databases


def gated(roost, model, mcp, format="anthropic"):
    return roost.chat(model, format, mcp=[grant(mcp, deploy="require_approval")])


def test_allow_runs_the_call_and_the_agent_goes_on(roost, model, mcp):
    session = gated(roost, model, mcp)
    model.reply(Call("mcp__crm__deploy", {"target": "本番"}))
    model.reply("It is live.")

    session.send("Deploy")
    asked = session.wait("approval_requested")
    assert (session.get()["status"], session.get()["waiting_for"], mcp.calls) == ("active", "approval", [])
    me = ok(roost.as_user().get("/v1/me"))["user"]
    resolved = ok(
        roost.as_user().post(f"{session.path}/approvals/{asked['call_id']}", json={"decision": "allow"})
    )
    session.wait("run_completed")

    assert (asked["server"], asked["tool"], asked["arguments"]) == ("mcp:crm", "deploy", {"target": "本番"})
    assert asked["args_hash"] == hashlib.sha256('{"target":"本番"}'.encode()).hexdigest()
    assert session.events("approval_resolved") == [resolved]
    assert (resolved["decision"], resolved["resolved_by"]) == ("allow", me["id"])
    assert "deny_message" not in resolved
    block = session.events("message_assistant")[0]["message"]["content"][0]
    assert block["data"] == {
        "id": asked["call_id"],
        "name": "mcp__crm__deploy",
        "arguments": {"target": "本番"},
    }
    assert mcp.calls == [("deploy", {"target": "本番"})]
    assert model.requests[1].transcript[-1] == ("result", "Deployed to 本番.")
    assert session.types().count("run_started") == 1


@pytest.mark.parametrize("reason", ["Use staging first.", None])
def test_a_denial_is_told_to_the_model_and_is_not_a_failure(roost, model, mcp, reason):
    session = gated(roost, model, mcp)
    model.reply(Call("mcp__crm__deploy", {"target": "prod"}))
    model.reply("Understood.")

    session.send("Deploy")
    resolved = session.deny(session.wait("approval_requested"), reason)
    session.wait("run_completed")

    assert resolved.get("deny_message") == reason
    assert not session.events("tool_result")[0]["is_error"]
    told = model.requests[1].transcript[-1][1]
    assert "denied" in told
    assert told.endswith(reason or "It was not run.")
    assert mcp.calls == []


@pytest.mark.parametrize("headers", [{}, {"Idempotency-Key": "once"}], ids=["no key", "one key"])
def test_the_same_approval_sent_many_times_at_once_runs_its_tool_once(roost, model, mcp, headers):
    session = gated(roost, model, mcp)
    model.reply(Call("mcp__crm__deploy", {"target": "prod"}))
    model.reply("Done.")
    session.send("Deploy")
    path = f"{session.path}/approvals/{session.wait('approval_requested')['call_id']}"

    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda _: roost.post(path, json={"decision": "allow"}, headers=headers), range(8))
        statuses = sorted(answer.status_code for answer in answers)
    session.wait("run_completed")

    assert statuses == ([200] * 8 if headers else [200] + [409] * 7)
    assert len(mcp.calls) == len(session.events("approval_resolved")) == 1


def test_the_first_decision_wins(roost, model, mcp):
    session = gated(roost, model, mcp)
    model.reply(Call("mcp__crm__deploy", {"target": "a"}), Call("mcp__crm__deploy", {"target": "b"}))
    session.send("Deploy")
    asked = session.wait("approval_requested")

    session.deny(asked)

    error(session.decide(asked["call_id"], "allow"), 409)
    assert session.get()["waiting_for"] == "approval"
    assert mcp.calls == []


def test_only_a_call_that_asked_can_be_decided(roost, model, mcp):
    session, other = gated(roost, model, mcp), gated(roost, model, mcp)
    model.reply(Call("mcp__crm__slow", {"key": "a"}), Call("mcp__crm__deploy", {"target": "prod"}))
    session.send("Go")
    free, asked = session.wait("tool_call"), session.wait("approval_requested")

    for call_id in (free["call_id"], "unknown", "a%2Fb", "%00"):
        error(session.decide(call_id, "allow"), 404)
    error(other.decide(asked["call_id"], "allow"), 404)
    error(session.decide(asked["call_id"], "maybe"), 400)
    session.cancel()


@pytest.mark.parametrize("order", list(permutations(["allow", "deny", "release"])), ids="-".join)
def test_each_of_several_mixed_calls_gets_one_result_in_any_order(roost, model, mcp, order):
    session = gated(roost, model, mcp)
    model.reply(
        Call("mcp__crm__deploy", {"target": "a"}),
        Call("mcp__crm__slow", {"key": "free"}),
        Call("mcp__crm__deploy", {"target": "b"}),
    )
    model.reply("Done.")

    session.send("Go")
    mcp.wait_started("free")
    a, b = session.events("approval_requested")
    steps = {
        "allow": lambda: session.allow(a),
        "deny": lambda: session.deny(b),
        "release": lambda: mcp.release("free"),
    }
    for step in order:
        steps[step]()
        session.wait("tool_result")
    session.wait("run_completed")

    assert mcp.calls == [("slow", {"key": "free"}), ("deploy", {"target": "a"})]
    results = [text for _, text in model.requests[1].transcript[-3:]]
    assert results == ["Deployed to a.", "Released free.", "A person denied this call. It was not run."]


@pytest.mark.parametrize("format", FORMATS)
def test_a_provider_that_reuses_call_ids_gets_a_new_approval_for_each(roost, model, mcp, format):
    session = gated(roost, model, mcp, format)
    model.reply(Call("mcp__crm__deploy", {"target": "a"}, id="search_0"))
    model.reply(Call("mcp__crm__deploy", {"target": "b"}, id="search_0"))
    model.reply("Done.")

    session.send("Go")
    first = session.wait("approval_requested")
    session.allow(first)
    second = session.wait("approval_requested")
    error(session.decide(first["call_id"], "allow"), 409)
    assert mcp.calls == [("deploy", {"target": "a"})]
    session.allow(second)
    session.wait("run_completed")

    assert len({first["call_id"], second["call_id"], "search_0"}) == 3
    assert str(model.requests[2].body).count("'search_0'") == 2  # the first call, and its result


def test_nobody_is_asked_about_a_call_that_could_not_run(roost, model, mcp):
    session = gated(roost, model, mcp)
    model.reply(Call("mcp__crm__deploy", {"target": 5}))
    model.reply("Oops.")

    session.ask("Deploy")

    assert "approval_requested" not in session.types()
    assert "target" in text_of(session.events("tool_result")[0])


def test_an_approval_that_nobody_answers_counts_as_denied(own_roost, model, mcp):
    session = gated(own_roost(approval_timeout_secs=0.05), model, mcp)
    model.reply(Call("mcp__crm__deploy", {"target": "prod"}))
    model.reply("Nobody answered.")

    session.ask("Deploy")

    (resolved,) = session.events("approval_resolved")
    assert resolved["decision"] == "deny"
    assert "resolved_by" not in resolved
    error(session.decide(resolved["call_id"], "allow"), 409)
    assert mcp.calls == []
