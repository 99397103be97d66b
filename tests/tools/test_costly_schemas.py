"""No schema, pattern or condition from outside costs the server itself more than a little."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psutil
import pytest

from roost.engine import apps
from roost.engine.fold import fold
from roost.engine.state import State
from roost.features.app_tools.source import with_apps
from roost.protocol import events
from roost.protocol.base import new_id
from roost.protocol.clients import ClientTool, NewClient
from roost.protocol.errors import Conflict, Unavailable
from roost.testing import Call
from roost.tools.checks import arguments, schema_checks
from roost.tools.checks.checker import MAX_PROCESSES, Checker, NotChecked, RequestChecker
from roost.tools.failure import Failure
from roost.tools.source import Listing
from support.client import error, grant, ok, text_of
from support.shop import refunds
from support.stored import nodes_of

NEVER, TEXT = {"type": "never"}, {"type": "string"}
MIB = 1024 * 1024


def having(**properties):
    return {"type": "object", "properties": properties}


def patterns(count, pattern=r"^%d\p{L}{1,200}$"):
    return having(**{f"p{n}": TEXT | {"pattern": pattern % n} for n in range(count)})


def nested(depth, leaf):
    return leaf if depth == 0 else {"of": [nested(depth - 1, leaf)]}


NODE = {"$ref": "#/$defs/node"}
GROUPS = [having(of={"type": "array", "items": NODE}, op={"const": op}) for op in ("and", "or", "not")]
FILTER = having(filter=NODE) | {
    "$defs": {"node": {"anyOf": [*(each | {"required": ["of"]} for each in GROUPS), TEXT]}}
}
# Matching takes time that grows with the square of the text's length.
SLOW, SLOW_TEXT = TEXT | {"pattern": "(?=.*x)b"}, "a" * 60_000
# The estimate of its cost is too low, since it cannot tell that only the second # begins a comment.
SLOW_TO_COMPILE = patterns(100, "^%d#(?x)\\p{L}#\n{1,200}$")


def tool(parameters, name="find"):
    return {"name": name, "description": "Finds.", "parameters": parameters}


def register(session, *tools):
    body = {"name": "page", "lifetime": NEVER, "tools": list(tools)}
    return session.client.post(f"{session.path}/clients", json=body)


def result_of(session, model, call):
    model.reply(call)
    model.reply("Done.")
    session.ask("Go")
    return text_of(session.events("tool_result")[-1])


@contextmanager
def staying_small(roost):
    nodes = [psutil.Process(node.process.pid) for node in nodes_of(roost)]
    before = sum(node.memory_info().rss for node in nodes)
    yield
    assert sum(node.memory_info().rss for node in nodes) - before < 150 * MIB


@pytest.mark.parametrize(
    ("tools", "why"),
    [
        ([tool(patterns(1000))], "Unicode classes"),
        ([tool(patterns(3, rf"^{n}%d\p{{L}}{{200}}$"), f"t{n}") for n in range(3)], "Unicode classes"),
        ([tool(SLOW_TO_COMPILE)], "takes more than"),
        ([tool({"description": "x" * 90_000}, f"t{n}") for n in range(6)], "at most 524,288 bytes"),
    ],
    ids=["one tool", "tools together", "another spelling", "size"],
)
def test_costly_tools_are_refused_and_the_session_goes_on(roost, model, tools, why):
    session = roost.chat(model)
    with staying_small(roost):
        assert why in error(register(session, *tools), 400)["message"]

    model.reply("Hello.")
    assert session.ask("Hi") == "Hello."


@pytest.mark.parametrize(
    "schema",
    [
        patterns(100, r"^%d(\p{L}){1,200}$"),
        patterns(100, r"^%d\pL{200,}$"),
        patterns(100, r"(?x)^%d\p{L} {1,200}$"),
        patterns(100, "(?x)^%d\\p{L}  # letters\n{1,200}$"),
        patterns(100, r"^%d(?:(?:x|[\p{L}\]]){20}){10}$"),
        patterns(1000, r"^%d[^\x00-\x7f]{1,200}$"),
        patterns(100, r"^%d.{1,2000}$"),
        patterns(100, r"(?i)%d[\x00-\x{10FFFF}]"),
        patterns(100, r"^%d[a-z]{1,20000}$"),
        patterns(1, "%d" + "(" * 1000 + "a" + "){999999999999}" * 1000),
        {"patternProperties": {rf"^{n}\p{{L}}{{1,200}}$": TEXT for n in range(100)}},
    ],
)
async def test_counted_repeats_are_refused_without_being_compiled(schema):
    with pytest.raises(Failure, match="too costly"):
        await schema_checks.adapted(Checker(new_id(), secs_left=0), json.dumps(schema).encode())


async def test_the_patterns_that_schemas_commonly_have_fit_the_budget_together():
    hex4 = "[0-9a-fA-F]{1,4}"
    fitting = {
        r"^(?!\.)(?!.*\.\.)[\w'+.-]{1,64}@([A-Za-z0-9][A-Za-z0-9-]{0,62}\.){1,127}[A-Za-z]{2,}$": "a@b.jp",
        r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$": str(new_id()),
        r"^\d{4}-\d{2}-\d{2}T\d{2}:\d{2}(:\d{2}(\.\d{1,9})?)?(Z|[+-]\d{2}:\d{2})$": "2026-01-02T03:04Z",
        f"^(({hex4}:){{7}}{hex4}|({hex4}:){{1,7}}:|:(:{hex4}){{1,7}})$": "::1",
        r"^[\p{L}\p{Z}\p{N}_.:/=+\-@]{0,2048}$": "営業 1",
        r"^[\s\S]{0,100000}$": "Any text",
        r"^https://\S{1,2048}$": "https://example.com",
        r"^#\p{L}{1,255}$": "#語",
    }
    schema = having(**{f"p{n}": TEXT | {"pattern": pattern} for n, pattern in enumerate(fitting)})
    checker = Checker(new_id())

    await schema_checks.adapted(checker, json.dumps(schema).encode())

    values = {f"p{n}": value for n, value in enumerate(fitting.values())}
    assert await arguments.refusal(checker, schema, values) is None


def test_ordinary_patterns_are_taken_and_enforced(roost, model):
    session = roost.chat(model)
    ok(register(session, tool(patterns(3, r"^%d\p{L}{1,100}$")), tool(patterns(100, r"^%d[a-z]+$"), "b")))

    assert "p1: " in result_of(session, model, Call("client__page__find", {"p0": "0語", "p1": "1!"}))


@pytest.mark.on_cluster
def test_a_deep_call_with_one_wrong_leaf_is_told_that_it_does_not_fit(roost, model):
    session = roost.chat(model)
    ok(register(session, tool(FILTER)))

    with staying_small(roost):
        for depth in (1, 10, 25):
            assert "do not fit" in result_of(
                session, model, Call("client__page__find", {"filter": nested(depth, 1)})
            )
    assert "anyOf" in text_of(session.events("tool_result")[0])

    model.reply(Call("client__page__find", {"filter": nested(25, "right")}))
    session.send("Again")
    session.wait("client_tool_dispatched")


@pytest.mark.slow
def test_a_servers_costly_schema_costs_only_that_tool_or_call(roost, model, mcp):
    schemas = {"bad": SLOW_TO_COMPILE, "slow": having(text=SLOW)}
    mcp.answer(
        "tools/list", {"tools": [{"name": name, "inputSchema": each} for name, each in schemas.items()]}
    )
    session = roost.chat(model, mcp=[grant(mcp)])

    told = result_of(session, model, Call("mcp__crm__slow", {"text": SLOW_TEXT * 4}))

    assert "could not be checked, so the tool did not run" in told
    assert "'bad' was left out. Checking it takes more than" in session.events("error")[0]["message"]
    assert mcp.count("tools/call") == 0


@pytest.mark.both_databases
@pytest.mark.on_cluster
def test_costly_edited_arguments_are_refused_and_the_approval_stays_open(roost, model, mcp):
    mcp.answer("tools/list", {"tools": [{"name": "find", "inputSchema": FILTER}]})
    session = roost.chat(model, mcp=[grant(mcp, find="require_approval")])
    model.reply(Call("mcp__crm__find", {"filter": "a"}))
    session.send("Go")
    asked = session.wait("approval_requested")

    with staying_small(roost):
        refusal = session.decide(asked["call_id"], "allow", arguments={"filter": nested(25, 1)})

    assert "do not fit" in error(refusal, 400)["message"]
    assert session.get()["waiting_for"] == "approval"


def test_a_costly_answer_to_a_widget_is_refused_and_the_form_stays_open(roost, model):
    widget = {"type": "custom", "id": "tree", "description": "A filter.", "props": {}, "answer": FILTER}
    with pytest.raises(AssertionError, match=r"unusable `answer`.*Unicode classes"):
        roost.agent(model, builtin={"ask_user": {"widgets": [widget | {"answer": patterns(100)}]}})
    session = roost.chat(model, builtin={"ask_user": {"widgets": [widget]}})
    model.reply(
        Call("builtin__ask_user__ask", {"questions": [{"id": "q", "prompt": "?", "widget": "custom:tree"}]})
    )
    session.send("Go")
    asked = session.wait("input_requested")
    answer = {
        "question_id": "q",
        "outcome": {"type": "answered", "data": {"value": {"filter": nested(25, 1)}}},
    }

    refusal = roost.post(
        f"{session.path}/inputs/{asked['call_id']}", json={"type": "submitted", "data": {"answers": [answer]}}
    )

    assert "does not fit" in error(refusal, 400)["message"]
    assert session.get()["waiting_for"] == "input"


def test_a_condition_that_runs_away_asks_a_person(roost, model, shop):
    doubling = "args.to" + ".map(a, a + a + a + a)" * 16 + "[0].contains('b')"
    session = roost.chat(model, mcp=[refunds(shop, doubling)])
    model.reply(Call("mcp__shop__refund", {"yen": 1, "to": ["aaaa"]}))

    with staying_small(roost):
        session.send("Refund")
        assert session.wait("approval_requested")["condition_error"]
    assert shop.calls == []


async def test_costly_tools_that_a_log_already_holds_are_left_out():
    declared = {"old": [tool(patterns(100)), tool(having(), "good")], "huge": [tool({"title": "x" * MIB})]}
    rows = [
        events.ClientRegistered(client_id=name, name=name, lifetime=NEVER, tools=each)
        for name, each in declared.items()
    ]

    listing = await with_apps(new_id(), Listing((), ()), fold(State(), rows).apps)

    assert [each.tool for each in listing.tools] == ["good"]
    assert ["left out" in problem for problem in listing.problems] == [True, True]


async def test_one_sessions_slow_checks_do_not_hold_up_anothers():
    checker = Checker(new_id(), secs_left=0.5)
    slow = [
        asyncio.create_task(arguments.faults(checker, SLOW, SLOW_TEXT * 4, "a"))
        for _ in range(2 * MAX_PROCESSES)
    ]
    await asyncio.sleep(0)

    assert await arguments.faults(Checker(new_id()), TEXT, 1, "a") == ['a: 1 is not of type "string"']

    assert sum(task.done() for task in slow) < MAX_PROCESSES
    await slow[0]
    for task in slow:
        task.cancel()
    with pytest.raises(NotChecked, match="used up the time"):
        await checker.run("check_condition", "true")


async def test_a_small_call_that_fits_needs_no_child_process():
    spent = Checker(new_id(), secs_left=0)
    schema = having(a={"anyOf": [TEXT, {"type": "null"}]}, b={"type": "array", "items": {"enum": [1, 2]}})

    assert await arguments.refusal(spent, schema, {"a": "x", "b": [1]}) is None
    assert "could not be checked" in await arguments.refusal(spent, having(a=SLOW), {"a": "x"})


async def test_a_schema_may_not_multiply_in_size():
    deep = {"description": "x" * 5000}
    for _ in range(10):
        deep = having(a=deep)
    references = {f"r{n}": {"$ref": "#" + "/properties/a" * n} for n in range(1, 10)}

    with pytest.raises(Failure, match="grows"):
        await schema_checks.adapted(Checker(new_id()), json.dumps(having(a=deep, **references)).encode())


def test_checks_go_on_after_their_process_is_killed(roost, model):
    session = roost.chat(model)
    ok(register(session, tool(having(first={"const": session.id}))))
    children = [child for node in nodes_of(roost) for child in psutil.Process(node.process.pid).children()]
    checkers = [child for child in children if "checker_child" in " ".join(child.cmdline())]
    assert checkers
    for child in checkers:
        child.kill()

    ok(register(session, tool(having(second={"const": session.id}))))


async def test_a_request_is_not_blamed_when_no_checker_can_start(monkeypatch, tmp_path):
    schema = having(a={"const": str(new_id())})
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if "checker_child" in " ".join(child.cmdline()):
                child.kill()

    with monkeypatch.context() as broken:
        broken.setattr("sys.executable", str(tmp_path / "missing"))
        with pytest.raises(Unavailable, match="could not run the check"):
            await schema_checks.check(RequestChecker(new_id()), schema)
        assert "could not be checked" in await arguments.refusal(Checker(new_id()), schema, {"a": 1})

    assert await schema_checks.check(RequestChecker(new_id()), schema) is None


async def test_a_schema_is_not_blamed_when_its_check_is_killed_from_outside():
    def jobs():
        ours = [each for each in psutil.Process().children() if "checker_child" in " ".join(each.cmdline())]
        return [job for each in ours for job in each.children()]

    is_killed = False
    while not is_killed:
        schema = patterns(1, rf"^%d{new_id()}\p{{L}}{{200}}$")
        checking = asyncio.create_task(schema_checks.check(Checker(new_id()), schema))
        while not (is_killed or checking.done()):
            await asyncio.sleep(0.001)
            with suppress(psutil.Error):
                for job in jobs():
                    job.kill()
                    is_killed = True

        assert await checking is None


@pytest.mark.both_databases
def test_the_live_apps_of_a_session_share_one_size_even_when_they_join_at_once(roost, model):
    session, large = roost.chat(model), [tool({"description": "x" * 75_000}, name) for name in "ab"]

    with ThreadPoolExecutor(5) as threads:
        answers = list(threads.map(lambda _: register(session, *large), range(5)))

    assert sorted(answer.status_code for answer in answers) == [201, 201, 201, 409, 409]
    path = next(f"{session.path}/clients/{each.json()['id']}" for each in answers if each.is_success)
    ok(roost.put(f"{path}/tools", json={"tools": large}))
    error(roost.put(f"{path}/tools", json={"tools": [*large, tool(large[0]["parameters"])]}), 409)
    ok(roost.delete(path))
    ok(register(session, *large))


@pytest.mark.slow
def test_what_apps_add_to_a_log_is_bounded():
    large = [ClientTool(**tool({"description": "x" * 500_000}))]
    state = fold(State(), apps.register(State(), "a", NewClient(name="page", lifetime=NEVER)))

    def replace_until_refused(tools):
        latest = state
        for count in range(apps.MAX_CHANGES + 1):
            try:
                latest = fold(latest, apps.replace_tools(latest, "a", tools))
            except Conflict:
                return count
        return None

    assert replace_until_refused(large) == apps.MAX_LOGGED_BYTES // 500_100
    assert replace_until_refused([]) == apps.MAX_CHANGES - 1
    named = State(app_names=frozenset(map(str, range(apps.MAX_REGISTRATIONS))))
    with pytest.raises(Conflict, match="may join"):
        apps.register(named, "b", NewClient(name="page", lifetime=NEVER))
