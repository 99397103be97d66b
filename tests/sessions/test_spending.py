"""Whatever is spent counts against a budget, whether or not the provider says what it was."""

from uuid import UUID

import pytest

from roost.testing import Call, Cut, Gate, StreamError, Text, Usage
from roost.usage.record import (
    Account,
    record_function_runtime,
    record_sandbox_runtime,
    record_storage,
    record_volume_write,
)
from support.client import FORMATS, Client, ok
from support.tenants import new_workspace
from support.usage import DOLLAR, rates_set, recording, report, tariff, usage_rows
from support.volume import eventually

CENT = DOLLAR // 100
A_DOLLAR_A_MILLION = {"per_million_tokens": {"input": DOLLAR, "output": DOLLAR}}


@pytest.fixture
def team(roost):
    workspace_id = new_workspace(roost)
    client = Client(roost.url, roost.user_token, workspace_id)
    client.workspace_id = workspace_id
    return client


def spent(session):
    return ok(session.client.get(f"{session.path}/budget"))["spent"]


def limit(session, **limits):
    return ok(session.client.put(f"{session.path}/budget", json=limits))


def rate_for(provider, model):
    return {
        "kind": "llm_tokens",
        "model": model.name,
        "model_provider_id": provider["id"],
    } | A_DOLLAR_A_MILLION


def stop_at(session, gate):
    calls = spent(session)["model_calls"]
    session.send("word " * 600)
    gate.wait_reached()
    session.cancel()
    eventually(lambda: spent(session)["model_calls"] > calls)


@pytest.mark.on_cluster
@pytest.mark.parametrize("whose", ["session", "workspace"])
def test_under_a_cost_budget_a_model_with_no_price_is_not_called(roost, team, model, whose):
    provider = team.provider(model)
    session = team.chat(model, provider=provider)
    path = session.path if whose == "session" else f"/v1/workspaces/{team.workspace_id}"
    ok(team.put(f"{path}/budget", json={"cost": CENT}))

    failed = session.ask_and_fail("Hi")

    assert (failed["code"], model.requests) == ("rate_missing", [])
    assert failed["error"].startswith(f'The model "{model.name}" needs a rate')
    with rates_set(roost, rate_for(provider, model)):
        model.reply("Hello.", Usage(input=9000, output=1000))
        ok(team.post(f"{session.path}/runs/{failed['run_id']}/retry"))
        session.wait("run_completed")
        assert session.ask_and_fail("Again")["code"] == "budget_reached"


@pytest.mark.on_cluster
@pytest.mark.parametrize("format", FORMATS)
def test_the_cost_that_a_provider_reports_trips_a_budget(team, model, format):
    provider = team.provider(model, format)
    agent = team.agent(model, format, provider=provider)
    model.respond = lambda _: ["Hello.", Usage(input=10, output=5, cost=0.006)]
    ok(team.post(f"/v1/model-providers/{provider['id']}/greetings", json={"model": model.name}))
    session = team.session(agent, budget={"cost": CENT})

    session.ask("One")
    session.ask("Two")

    assert session.ask_and_fail("Three")["code"] == "budget_reached"
    rows = usage_rows(team, "llm_tokens")
    assert [(row["billing"], row["cost"], "estimated" in row) for row in rows] == [
        ("rated", 600_000, False)
    ] * 2


def test_a_provider_at_a_new_address_is_no_longer_known_to_report_costs(team, model):
    provider = team.provider(model)
    session = team.chat(model, provider=provider)
    model.respond = lambda _: ["Hello.", Usage(input=10, output=5, cost=0.001)]
    session.ask("One")
    limit(session, cost=DOLLAR)
    session.ask("Two")

    moved = {"base_url": f"{provider['base_url']}/elsewhere", "api_key": model.api_key}
    ok(team.patch(f"/v1/model-providers/{provider['id']}", json=moved))

    assert session.ask_and_fail("Three")["code"] == "rate_missing"


def test_openrouter_is_known_to_report_costs_before_its_first_call(roost, model):
    hosts = {"openrouter.ai": True, "openrouter.ai.example.com": False}
    for host, has_price in hosts.items():
        provider = roost.provider(model, "openai_chat", base_url=f"https://{host}/api/v1")

        assert tariff(roost, provider, "acme/unlisted").has_price is has_price


def test_an_administrators_rate_comes_before_the_reported_cost(roost, team, model):
    provider = team.provider(model)
    session = team.chat(model, provider=provider)
    model.reply("Hello.", Usage(input=900, output=100, cost=5))

    with rates_set(roost, rate_for(provider, model)):
        session.ask("Hi")

    assert spent(session)["cost"] == DOLLAR // 1000


@pytest.mark.parametrize("style", ["openai", "openrouter_byok", "perplexity", "xai"])
def test_a_cost_is_found_wherever_a_provider_puts_it(team, model, style):
    session = team.chat(model, "openai_chat")
    model.reply("Hello.", Usage(input=10, output=5, cost=0.02, style=style))

    session.ask("Hi")

    assert spent(session) == {"tokens": 15, "cost": 2 * CENT, "model_calls": 1}


@pytest.mark.parametrize("cost", [-1, 1e30, "0.5", True])
def test_a_cost_that_cannot_be_one_is_unknown(team, model, cost):
    session = team.chat(model, "openai_chat")
    model.reply("Hello.", Usage(input=10, output=5, cost=cost))

    session.ask("Hi")

    assert [row["cost"] for row in usage_rows(team, "llm_tokens")] == [None]


@pytest.mark.parametrize("style", ["openai", "deepseek", "gemini", "groq", "llama.cpp", "moonshot", "xai"])
def test_counts_are_found_wherever_a_provider_puts_them(roost, model, style):
    session = roost.chat(model, "openai_chat")
    model.reply("Hello.", Usage(input=70, cache_read=10, output=20, thinking=5, style=style))

    session.ask("Hi")

    used = session.events("message_assistant")[0]["usage"]
    assert (used["input_tokens"], used["cache_read_tokens"], used["output_tokens"]) == (70, 10, 20)
    assert "estimated" not in used


@pytest.mark.on_cluster
@pytest.mark.parametrize(
    ("format", "nothing"), [("openai_chat", Usage(style="none")), *((format, Usage()) for format in FORMATS)]
)
def test_counts_that_never_come_are_estimated_and_marked(team, model, format, nothing):
    session = team.session(team.agent(model, format), budget={"tokens": 1500})
    model.reply("word " * 600, nothing)

    session.ask("word " * 600)

    [reply] = session.events("message_assistant")
    used = reply["usage"]
    assert (used["estimated"], used["output_tokens"]) == (True, 1000)
    assert 1000 <= used["input_tokens"] < 1100
    assert session.ask_and_fail("Again")["code"] == "budget_reached"
    assert [row["estimated"] for row in usage_rows(team, "llm_tokens")] == [True]
    assert ok(team.get(f"{session.path}/runs/{reply['run_id']}/usage"))["tokens"] == used
    [day] = report(team)
    assert day["usage"]["llm_tokens"]["unrated"]["estimated_tokens"] == spent(session)["tokens"]


@pytest.mark.parametrize("format", FORMATS)
def test_a_reply_that_is_stopped_counts_what_it_had_written(team, model, format):
    session = team.chat(model, format)
    model.reply(Text("word " * 600, gate := Gate()))
    with session.stream(deltas=True) as stream:
        session.send("word " * 600)
        stream.until("delta")
    session.cancel()

    eventually(lambda: spent(session)["model_calls"])

    gate.wait_abandoned()
    [row] = usage_rows(team, "llm_tokens")
    counts = row["resource"]["usage"]["usage"]
    assert (row["estimated"], counts["output_tokens"], counts["input_tokens"] >= 750) == (True, 1000, True)


@pytest.mark.both_databases
def test_a_stopped_call_costs_what_its_provider_charged_for_earlier_tokens(team, model):
    session = team.chat(model, "openai_chat")
    model.reply("Hello.", Usage(input=90, output=10, cost=0.01))
    session.ask("Hi")
    model.fail(500, gate=(gate := Gate()))

    stop_at(session, gate)

    total = spent(session)
    assert total["tokens"] > 1000
    assert total["cost"] == total["tokens"] * CENT // 100
    assert usage_rows(team, "llm_tokens")[-1]["estimated"]


def test_a_broken_reply_counts_and_a_refused_request_does_not(team, model):
    session = team.session(team.agent(model, "openai_chat"), budget={"tokens": 1000})
    model.fail(500)
    model.reply(StreamError())
    model.reply(Call("write", '{"text": "' + "word " * 600, Cut(clean=True)))

    assert session.ask_and_fail("Hi")["code"] == "budget_reached"

    assert (len(model.requests), spent(session)["model_calls"]) == (3, 1)


def test_each_try_of_a_summary_is_counted_and_checked(team, model):
    session = team.chat(model, "openai_chat", model={"context_window": 4000, "max_tokens": 800})
    model.reply("word " * 2000, Usage(input=1000, output=2500))
    session.ask("Go on")
    limit(session, model_calls=2)
    model.reply(Text("They talked", Cut(clean=True)))

    assert session.ask_and_fail("Go on")["code"] == "budget_reached"

    assert (len(model.requests), len(session.events("compaction_started"))) == (2, 1)
    assert spent(session)["tokens"] > 3500 + 1000


@pytest.mark.both_databases
@pytest.mark.parametrize("is_set", ["before", "after"])
def test_a_cost_budget_counts_every_kind_of_usage_that_has_a_rate(roost, team, model, is_set):
    agent = team.agent(model)
    session = team.session(agent)
    model.reply("Hello.")
    session.ask("Hi")
    run_id = session.events("run_queued")[0]["run_id"]
    paths = [f"{session.path}/budget", f"/v1/workspaces/{team.workspace_id}/budget"]
    who = Account(UUID(team.workspace_id), UUID(agent["id"]), UUID(session.id), {})
    hour = 3_600_000
    rates = [
        {"kind": "sandbox_runtime", "per_hour": CENT},
        {"kind": "function_runtime", "per_hour": CENT},
        {"kind": "storage", "per_gib_month": CENT},
        {"kind": "volume_write", "per_gib": CENT},
    ]

    def set_limits():
        for path in paths:
            ok(team.put(path, json={"cost": 4 * CENT}))

    if is_set == "before":
        set_limits()
    with rates_set(roost, *rates), recording(roost) as tx:
        record_sandbox_runtime(tx, who, sandbox_class="small", duration_ms=hour)
        record_function_runtime(tx, who, run_id=run_id, grant="g", tool="t", elapsed_ms=hour)
        record_storage(tx, who, subject="volume", size=2**30, duration_ms=30 * 24 * hour)
        record_volume_write(tx, who, size=2**30)
    set_limits()

    totals = [ok(team.get(path))["spent"] for path in paths]
    assert [(total["cost"], total["model_calls"]) for total in totals] == [(4 * CENT, 1)] * 2
    assert session.ask_and_fail("Again")["code"] == "budget_reached"
