"""A rule or a condition that would have no effect is refused or reported."""

import json

import pytest

from roost.engine.state import State
from roost.engine.turns import ToolUse
from roost.testing import Call
from roost.tools.checks import conditions
from roost.tools.failure import Failure
from support.client import grant
from support.shop import refunds

ARGUMENTS = {"text": "0", "zero": 0.0, "none": None, "yes": True, "ids": ["7", 8], "order": {"n": 1}}
SCHEMA = {
    "properties": {
        "amount": {"type": "integer"},
        "lines": {"anyOf": [{"items": {"$ref": "#/$defs/line"}}, {"type": "null"}]},
        "labels": {"properties": {"a": {}}, "additionalProperties": {"type": "string"}},
        "anything": {"type": "object"},
    },
    "allOf": [{"properties": {"force": {}}}],
    "$defs": {"line": {"properties": {"price": {}}}},
}


def test_a_rule_named_as_the_model_sees_the_tool_is_refused_with_the_right_name(roost, model, mcp):
    with pytest.raises(AssertionError, match=r'mcp:crm: the rule for.*Name it \\"get_weather\\"'):
        roost.agent(model, mcp=[grant(mcp, mcp__crm__get_weather="deny")])
    files = {"name": "files", "source": {"type": "platform", "package": "files"}, "default_policy": "allow"}
    with pytest.raises(AssertionError, match=r'Name it \\"write\\"'):
        roost.agent(model, functions=[files | {"tools": [{"name": "fn__files__write", "policy": "deny"}]}])


async def test_a_stored_rule_under_the_models_name_holds_where_it_is_stricter(session_with, mcp):
    names = ["find", "pay", "read", "ファイル削除"]
    mcp.answer("tools/list", {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in names]})
    shortened = (await session_with(crm=grant(mcp)).list()).tools[-1].model_name
    stored = {"mcp__crm__find": "deny", "mcp__crm__pay": "require_approval", shortened: "deny"}
    stored |= {"find": "allow", "read": "deny", "mcp__crm__read": "allow"}

    listing = await session_with(crm=grant(mcp, **stored)).list()

    assert [tool.policy for tool in listing.tools] == ["deny", "require_approval", "deny", "deny"]
    [problem] = listing.problems
    assert 'The rule for "mcp__crm__read"' in problem


async def test_a_stored_rule_under_the_models_name_keeps_its_condition(session_with, shop):
    stored = refunds(shop, "args.yen > 10000")
    stored["tools"][0]["name"] = "mcp__shop__refund"
    session = session_with(shop=stored)
    state = State(tools=(await session.list()).tools)
    calls = [ToolUse("id", "mcp__shop__refund", {"yen": yen}) for yen in (1, 20_000)]

    verdicts = await session.broker.verdicts(session.scope.session_id, session.scope.config, state, calls)

    assert [verdict.asks for verdict in verdicts.values()] == [False, True]


def test_a_rule_that_matches_no_listed_tool_is_logged_once(roost, model, mcp):
    session = roost.chat(model, mcp=[grant(mcp, getWeather="deny", deploy="deny")])
    for _ in range(2):
        model.reply("Hello.")
        session.ask("Hi")

    assert [event["message"] for event in session.events("error")] == [
        'mcp:crm: The rule for "getWeather" matches no listed tool, so it has no effect.'
        ' Did you mean "get_weather"?'
    ]


async def test_the_rules_of_a_server_that_is_down_are_not_blamed(session_with, mcp):
    mcp.stop()
    [problem] = (await session_with(crm=grant(mcp, deploy="deny")).list()).problems
    assert "unavailable" in problem


def test_a_condition_on_a_misspelt_argument_is_logged_and_every_call_asks(roost, model, shop):
    session = roost.chat(model, mcp=[refunds(shop, "has(args.yne) && args.yne > 10000")])
    model.reply(Call("mcp__shop__refund", {"yen": 1}))
    session.send("Refund")

    assert "args.yne" in session.wait("approval_requested")["condition_error"]
    assert "so every call asks. The tool has no argument args.yne" in session.events("error")[0]["message"]


@pytest.mark.parametrize(
    "condition",
    [
        "args.text == 0",
        "!(args.text != 0)",
        "args.none == 0",
        "args.yes == 1",
        "args.text in [0, 1]",
        "7 in args.ids",
        "args.ids.exists(id, id == 7)",
        'args.order == {"n": "1"}',
    ],
)
def test_comparing_different_types_gives_no_answer(condition):
    with pytest.raises(Failure, match="different types"):
        conditions.evaluate(condition, ARGUMENTS)


@pytest.mark.parametrize(
    ("condition", "outcome"),
    [
        ("args.zero == 0", True),
        ("args.text == null", False),
        ("args.none != null && args.none == 0", False),
        ("type(args.text) == int && args.text == 0", False),
        ("8 in args.ids", True),
        ('"m" in args.order', False),
        ('args.order != {"n": 1}', False),
        ('args.text == "_==_"', False),
    ],
)
def test_numbers_null_and_types_compare_as_usual(condition, outcome):
    assert conditions.evaluate(condition, ARGUMENTS) is outcome


@pytest.mark.parametrize(
    ("condition", "named"),
    [
        ("has(args.amuont)", "args.amuont"),
        ('args["amuont"] > 1', "args.amuont"),
        ('"forse" in args', "args.forse"),
        ("args.lines.exists(line, has(line.prise))", "args.lines[].prise"),
        ("args.force && args.lines[0].price > args.amount", None),
        ("has(args.labels.b) || has(args.anything.c)", None),
        ('"args.amuont" == "" // args.forse', None),
    ],
)
def test_names_are_checked_against_the_schema(condition, named):
    problem = conditions.unknown_argument(json.dumps(SCHEMA).encode(), condition)
    assert problem.startswith(f"The tool has no argument {named}.") if named else problem is None
