"""More than yes or no: other arguments, an allowance for the session, and conditions."""

import hashlib

import pytest

from roost.testing import Call, Thinking
from support.client import FORMATS, error, ok
from support.keys import new_token
from support.shop import refunds
from support.tenants import audited


def refund(yen, **more):
    return Call("mcp__shop__refund", {"yen": yen, **more})


def asking(roost, model, shop, *calls, when=None, format="anthropic"):
    session = roost.chat(model, format, mcp=[refunds(shop, when)])
    model.reply(Thinking("A refund."), *calls)
    session.send("Refund")
    return session, session.wait("approval_requested")


@pytest.mark.on_cluster
def test_changed_arguments_are_what_runs_and_the_log_keeps_both(roost, model, shop):
    session, asked = asking(roost, model, shop, refund(50_000, to=["太郎"]))
    model.reply("Done.")

    resolved = ok(session.decide(asked["call_id"], "allow", arguments={"yen": 500}))
    session.wait("run_completed")

    assert shop.calls == [("refund", {"yen": 500})]
    assert session.events("approval_requested")[0]["arguments"] == {"yen": 50_000, "to": ["太郎"]}
    assert session.events("approval_resolved") == [resolved]
    assert resolved["arguments"] == {"yen": 500}
    assert resolved["args_hash"] == hashlib.sha256(b'{"yen":500}').hexdigest()


@pytest.mark.parametrize("format", FORMATS)
def test_the_model_is_told_what_really_ran(roost, model, shop, format):
    session, asked = asking(roost, model, shop, refund(50_000), format=format)
    model.reply("Done.")

    ok(session.decide(asked["call_id"], "allow", arguments={"yen": 500}))
    session.wait("run_completed")

    transcript = model.requests[1].transcript
    told = "".join(entry[1] for entry in transcript if entry[0] == "result")
    assert ("call", "mcp__shop__refund", {"yen": 50_000}) in transcript
    assert 'changed the arguments of this call before allowing it. They became: {"yen": 500}' in told
    assert told.endswith("Refunded 500.")


def test_arguments_that_will_not_do_leave_the_approval_open(roost, model, shop):
    session, asked = asking(roost, model, shop, refund(1))
    model.reply("Done.")
    bad = {"yen": {"yen": "many"}, "required": {}, "64 bits": {"yen": 2**70}, "arguments": [1]}
    bad["262144 bytes"] = {"yen": 1, "to": ["あ" * 100_000]}

    for named, arguments in bad.items():
        refusal = session.decide(asked["call_id"], "allow", arguments=arguments, scope="session")
        assert named in error(refusal, 400)["message"]

    assert (session.types()[-1], shop.calls) == ("approval_requested", [])
    assert "arguments" not in ok(session.decide(asked["call_id"], "allow", arguments={"yen": 1}))
    session.wait("run_completed")
    assert model.requests[1].transcript[-1] == ("result", "Refunded 1.")


@pytest.mark.on_cluster
def test_an_allowance_spares_later_calls_until_it_is_revoked(roost, model, shop):
    session, first = asking(roost, model, shop, refund(1), refund(2))
    second = session.wait("approval_requested")
    model.reply(refund(3))
    model.reply("Done.")

    ok(session.decide(first["call_id"], "allow", scope="session"))
    session.wait("tool_result")
    assert session.get()["waiting_for"] == "approval"
    ok(session.decide(second["call_id"], "allow", scope="session"))
    session.wait("run_completed")

    assert [call.get("waived_by") for call in session.events("tool_call")] == [None, None, "allowance"]
    assert len(shop.calls) == 3
    [allowance] = ok(roost.get(f"{session.path}/allowances"))["items"]
    assert (allowance["server"], allowance["tool"]) == ("mcp:shop", "refund")

    ok(roost.delete(f"{session.path}/allowances/{allowance['id']}"))
    error(roost.delete(f"{session.path}/allowances/{allowance['id']}"), 404)
    model.reply(refund(4))
    session.send("Again")

    assert session.wait("approval_requested")["arguments"] == {"yen": 4}
    assert ok(roost.get(f"{session.path}/allowances"))["items"] == []
    logged = [kind for kind in session.types() if kind.startswith("allowance")]
    assert logged == ["allowance_granted", "allowance_revoked"]
    actions = [entry["action"] for entry in audited(roost, subject=session.id)]
    assert [each for each in actions if "allowance" in each] == [f"session_{kind}" for kind in logged]


def test_an_allowance_is_of_one_tool_in_one_session(roost, model, shop):
    agent = roost.agent(model, mcp=[refunds(shop) | {"default_policy": "require_approval"}])
    session, other = roost.session(agent), roost.session(agent)
    model.reply(refund(1))
    model.reply(Call("mcp__shop__deploy", {"target": "a"}))
    model.reply(refund(2))
    session.send("Refund")

    ok(session.decide(session.wait("approval_requested")["call_id"], "allow", scope="session"))

    assert session.wait("approval_requested")["tool"] == "deploy"
    other.send("Refund")
    assert other.wait("approval_requested")["tool"] == "refund"


@pytest.mark.on_cluster
def test_a_condition_decides_which_calls_ask(roost, model, shop):
    session, asked = asking(roost, model, shop, refund(10_000), refund(10_001), when="args.yen > 10000")
    session.wait("tool_result")

    assert shop.calls == [("refund", {"yen": 10_000})]
    assert [call.get("waived_by") for call in session.events("tool_call")] == ["condition", None]
    assert (asked["arguments"], asked["condition"]) == ({"yen": 10_001}, "args.yen > 10000")
    assert "condition_error" not in asked


@pytest.mark.parametrize(
    ("when", "why"),
    [
        ("args.amount > 10000", "amount"),
        ("args.to > 10000", "different types: list and number"),
        ('args.yen == "0"', "different types: number and string"),
        ('args.yen in ["0", "1"]', "different types"),
        ("has(args.yenn)", 'no argument args.yenn. Did you mean "yen"?'),
        ("args.yen", "neither true nor false"),
        ("args.to.exists(a, args.to.exists(b, a != b))", "budget"),
    ],
)
def test_a_condition_that_cannot_be_evaluated_asks_a_person(roost, model, shop, when, why):
    _, asked = asking(roost, model, shop, refund(0, to=["a"] * 200), when=when)

    assert why in asked["condition_error"]
    assert shop.calls == []


@pytest.mark.parametrize(
    ("rule", "why"),
    [
        ({"when": "args.yen >"}, "Syntax error"),
        ({"when": "yen > 10000"}, "undeclared reference to 'yen'"),
        ({"when": "args.yen ＞ １００００"}, "Syntax error"),
        ({"when": "1 + 1"}, "true or false"),
        ({"when": "(" * 500 + "true" + ")" * 500}, "recursion"),
        ({"when": " "}, "Syntax error"),
        ({"when": "true || " * 300 + "true"}, "2000"),
        ({"when": "true", "policy": "allow"}, "require_approval"),
    ],
)
def test_a_bad_condition_is_refused_at_publish(roost, model, shop, rule, why):
    agent, granted = roost.agent(model), refunds(shop)
    granted["tools"][0] |= rule
    first = ok(roost.get(f"/v1/agents/{agent['id']}/versions/1"))
    version = {"model_provider_id": first["model_provider_id"], "model": first["config"]["model"]}

    refusal = roost.post(f"/v1/agents/{agent['id']}/versions", json=version | {"mcp": [granted]})

    assert why in error(refusal, 400)["message"]


def test_nothing_hides_from_a_condition_behind_a_nul(roost, model, shop):
    inside = '!args.to.all(a, a.endsWith("@example.com"))'

    _, asked = asking(roost, model, shop, refund(1, to=["a@example.com\0@example.org"]), when=inside)

    assert "U+0000" in asked["condition_error"]


def test_a_session_token_can_only_say_yes_or_no(roost, model, shop):
    session, asked = asking(roost, model, shop, refund(1))
    holder, path = (
        roost.as_token(new_token(roost, session, scopes=["approve"])["session_token"]),
        f"{session.path}/approvals/{asked['call_id']}",
    )

    for more in ({"arguments": {"yen": 2}}, {"scope": "session"}, {"on_behalf_of": "The manager"}):
        assert (
            "scope approve" not in error(holder.post(path, json={"decision": "allow"} | more), 403)["message"]
        )

    assert session.get()["waiting_for"] == "approval"


def test_a_backend_names_the_person_for_whom_it_decides(roost, model, shop):
    session, asked = asking(roost, model, shop, refund(1))
    model.reply("Done.")
    for wrong in ("", " ", "a" * 201, "a\0"):
        assert (
            "on_behalf_of"
            in error(session.decide(asked["call_id"], "allow", on_behalf_of=wrong), 400)["message"]
        )

    resolved = ok(session.decide(asked["call_id"], "allow", scope="session", on_behalf_of="佐藤"))
    session.wait("run_completed")

    [allowance] = ok(roost.get(f"{session.path}/allowances"))["items"]
    entries = [row["details"] for row in audited(roost, subject=session.id)[-2:]]
    assert [each["on_behalf_of"] for each in (resolved, allowance, *entries)] == ["佐藤"] * 4
    assert "on behalf of 佐藤" in roost.get(f"{session.path}/export?format=markdown").text
    assert "佐藤" not in str(model.requests[-1].transcript)
