"""Usage rows, and what they cost."""

import dataclasses

import pytest

from roost.protocol.base import new_id
from roost.testing import Call, Usage
from roost.usage.record import (
    record_function_runtime,
    record_sandbox_runtime,
    record_storage,
    record_volume_write,
)
from support.client import FORMATS, error, grant, ok
from support.tenants import audited, key_client, new_workspace, other_workspace
from support.usage import (
    DOLLAR,
    MARCH,
    account,
    around_now,
    in_march,
    rates_set,
    record_call,
    recording,
    report,
    tariff,
    usage_rows,
)

RATES = "/v1/organization/rates"
HOUR_MS = 3_600_000
GIB = 2**30
ANTHROPIC, OPENAI = "https://api.anthropic.com", "https://api.openai.com/v1"
GOOGLE = "https://generativelanguage.googleapis.com/v1beta/openai"


def token_rate(model, provider=None, **dollars):
    return {
        "kind": "llm_tokens",
        "model": model,
        "model_provider_id": provider and provider["id"],
        "per_million_tokens": {name: round(price * DOLLAR) for name, price in dollars.items()},
    }


def costs(client):
    return [row["cost"] for row in usage_rows(client, "llm_tokens")]


@pytest.mark.both_databases
def test_a_reply_is_recorded_with_its_tokens_and_the_time_that_the_run_worked(roost, model):
    team = other_workspace(roost)
    provider = team.provider(model)
    agent = team.agent(model, provider=provider)
    session = team.session(agent, metadata={"customer": "a"})
    model.reply("Hello.", Usage(input=7, cache_read=100, cache_write=20, output=3))
    session.ask("Hi")

    call, worked = usage_rows(team)
    [reply] = session.events("message_assistant")
    assert call["resource"] == {
        "kind": "llm_tokens",
        "session_id": session.id,
        "run_id": reply["run_id"],
        "model_call_id": reply["message"]["model_call_id"],
        "model": model.name,
        "model_provider_id": provider["id"],
        "provider_owner": "workspace",
        "usage": {
            "format": "anthropic",
            "usage": {
                "input_tokens": 7,
                "output_tokens": 3,
                "cache_creation_input_tokens": 20,
                "cache_read_input_tokens": 100,
            },
        },
    }
    assert (call["billing"], call["cost"], call["adjusts"]) == ("unrated", None, None)
    assert (call["agent_id"], call["metadata"]) == (agent["id"], {"customer": "a"})
    assert call["occurred_at"] == call["accounted_at"]
    assert (worked["resource"]["kind"], worked["resource"]["run_id"]) == ("harness_runtime", reply["run_id"])
    assert worked["resource"]["duration_ms"] >= reply["timing"]["total_ms"]


def test_both_openai_formats_are_reported_as_one_with_cached_tokens_inside_the_input(roost, model):
    team = other_workspace(roost)
    for format in FORMATS:
        model.reply("Hello.", Usage(input=7, cache_read=100, output=30, thinking=10))
        team.chat(model, format).ask("Hi")

    [row] = report(team)
    tokens = row["usage"]["llm_tokens"]["unrated"]["tokens"]
    assert (tokens.keys(), tokens["anthropic"]["input_tokens"]) == ({"anthropic", "openai_responses"}, 7)
    assert tokens["openai_responses"] == {
        "input_tokens": 214,
        "output_tokens": 60,
        "cached_input_tokens": 200,
        "cache_write_input_tokens": 0,
        "reasoning_output_tokens": 20,
    }


@pytest.mark.both_databases
def test_the_narrowest_rate_prices_a_call_and_changing_it_leaves_history_alone(roost, model):
    team, admin = other_workspace(roost), roost.as_user()
    provider = team.provider(model)
    session = team.session(team.agent(model, provider=provider))

    def ask():
        model.reply("Hello.", Usage(input=1000, cache_read=10_000, cache_write=2000, output=500))
        session.ask("Hi")

    ask()
    with rates_set(roost, token_rate(model.name.upper(), input=1, output=4)):
        ask()
        own = ok(admin.put(RATES, json=token_rate(model.name, provider, input=0, output=0)))
        ask()
        changed = token_rate(model.name, provider, input=2, output=8, cache_read=0.075, cache_write=0)
        assert ok(admin.put(RATES, json=changed))["id"] == own["id"]
        assert ok(admin.get(RATES))["items"][0]["terms"] == changed
        ask()
        ok(admin.delete(f"{RATES}/{own['id']}"), 204)
        ask()

    assert costs(team) == [None, 1_500_000, 0, 675_000, 1_500_000]
    assert [row["billing"] for row in usage_rows(team, "llm_tokens")] == ["unrated"] + ["rated"] * 4
    [row] = report(team)
    assert row["usage"]["cost"] == row["usage"]["llm_tokens"]["rated"]["cost"] == 3_675_000
    assert row["usage"]["llm_tokens"]["unrated"]["tokens"]["anthropic"]["output_tokens"] == 500
    entries = audited(roost, subject=own["id"])
    assert [entry["action"] for entry in entries] == ["rate_set", "rate_set", "rate_deleted"]
    assert entries[1]["details"] == changed
    error(admin.delete(f"{RATES}/{own['id']}"), 404)


def test_a_hosted_model_costs_its_list_price_and_nothing_else_is_taken_for_it(roost, model):
    team = other_workspace(roost)
    tokens = {"input_tokens": 1000, "cache_read_tokens": 10_000, "output_tokens": 500}
    # In dollars a million: Sonnet 4 is 3 in, 0.30 read, 3.75 written, 15 out; GPT-4o is 2.50, 1.25 and 10.
    cases = [
        (ANTHROPIC, "claude-sonnet-4-20250514", {"cache_write_tokens": 2000}, 2_100_000),
        (OPENAI, "gpt-4o", {"reasoning_tokens": 400}, 2_000_000),
        (OPENAI, "GPT-4o-2024-08-06", {}, 2_000_000),
        # Past 200,000 tokens, cached ones included, Sonnet 4.5 is 6 in, 0.60 read and 22.50 out.
        (ANTHROPIC, "claude-sonnet-4-5-20250929", {"cache_read_tokens": 200_000}, 13_725_000),
        (ANTHROPIC, "claude-sonnet-4-5-distilled", {}, None),
        (OPENAI, "unheard-of", {}, None),
        ("https://llm.example/v1", "gpt-4o", {}, None),
        ("https://api.openai.com.llm.example/v1", "gpt-4o", {}, None),
        ("https://api.openai.community/v1", "gpt-4o", {}, None),
        # Gemini 2.0 Flash is 0.10 in, 0.025 read and 0.40 out. Google lists its models under "models/".
        (GOOGLE, "models/gemini-2.0-flash", {}, 55_000),
        (GOOGLE, "gemini-2.5-pro-distilled", {}, None),
        (model.base_url("openai_chat"), "gpt-4o", {}, None),
    ]
    for url, name, more, _ in cases:
        provider = team.provider(model, "anthropic" if url == ANTHROPIC else "openai_chat", base_url=url)
        priced_by = tariff(roost, provider, name)
        with recording(roost) as tx:
            record_call(tx, account(team), priced_by, **tokens | more)

    assert costs(team) == [cost for *_, cost in cases]


def test_a_rate_wins_over_the_list_price_and_a_price_that_fails_loses_nothing(roost, model):
    team = other_workspace(roost)
    provider = team.provider(model, "openai_chat", base_url=OPENAI)
    with rates_set(roost, token_rate("gpt-4o", provider, input=1, output=1)):
        discounted = tariff(roost, provider, "gpt-4o")

    with recording(roost) as tx:
        for priced_by in (discounted, dataclasses.replace(discounted, tokens=lambda _: 1 // 0)):
            record_call(tx, account(team), priced_by, input_tokens=1_000_000)

    assert costs(team) == [DOLLAR, None]


@pytest.mark.both_databases
def test_runtime_storage_and_writes_are_priced_by_their_rates(roost):
    team, run_id = other_workspace(roost), str(new_id())
    who, call = account(team), {"run_id": run_id, "grant": "files", "tool": "save"}
    with (
        rates_set(
            roost,
            {"kind": "function_runtime", "per_hour": 36 * DOLLAR},
            {"kind": "sandbox_runtime", "per_hour": DOLLAR},
            {"kind": "sandbox_runtime", "class": "large", "per_hour": 4 * DOLLAR},
            {"kind": "storage", "subject": "archive", "per_gib_month": 3 * DOLLAR},
            {"kind": "volume_write", "per_gib": 2 * DOLLAR},
        ),
        recording(roost, in_march(1)) as tx,
    ):
        record_function_runtime(tx, who, elapsed_ms=1000, **call)
        record_sandbox_runtime(tx, who, sandbox_class="small", duration_ms=HOUR_MS // 2)
        record_sandbox_runtime(tx, who, sandbox_class="large", duration_ms=HOUR_MS // 2)
        record_storage(tx, who, subject="archive", size=1000 * GIB, duration_ms=24 * HOUR_MS)
        for _ in range(3):
            record_storage(tx, who, subject="volume", size=1, duration_ms=HOUR_MS // 2)
        record_volume_write(tx, who, size=GIB // 4, **call)
        record_volume_write(tx, who, size=GIB // 4)

    assert report(team, **MARCH)[0]["usage"] == {
        "cost": 10_351_000_000,
        "function_runtime": {"rated": {"duration_ms": 1000, "cost": DOLLAR // 100}},
        "sandbox_runtime": {"rated": {"duration_ms": HOUR_MS, "cost": 250_000_000}},
        "storage": {
            "rated": {"byte_hours": 24_000 * GIB, "cost": 100 * DOLLAR},
            "unrated": {"byte_hours": 1},
        },
        "volume_write": {"rated": {"bytes": GIB // 2, "cost": DOLLAR}},
    }
    resources = [row["resource"] for row in usage_rows(team)]
    assert {resource.pop("session_id") for resource in resources} == {str(who.session_id)}
    assert [resources[index] for index in (0, 2, 3, 7, 8)] == [
        {"kind": "function_runtime", "elapsed_ms": 1000, **call},
        {"kind": "sandbox_runtime", "class": "large", "duration_ms": HOUR_MS // 2},
        {"kind": "storage", "subject": "archive", "bytes": 1000 * GIB, "duration_ms": 24 * HOUR_MS},
        {"kind": "volume_write", "bytes": GIB // 4, **call},
        {"kind": "volume_write", "bytes": GIB // 4, "run_id": None, "grant": None, "tool": None},
    ]


def test_a_run_is_priced_for_the_time_that_it_works(roost, model, mcp):
    team = other_workspace(roost)
    model.reply(Call("mcp__crm__get_weather", {"city": "Kyoto"}))
    model.reply("Sunny.")
    with rates_set(roost, {"kind": "harness_runtime", "per_hour": 2 * HOUR_MS}):
        team.chat(model, mcp=[grant(mcp)]).ask("Weather?")

    first, second = usage_rows(team, "harness_runtime")
    for row in (first, second):
        assert row["cost"] == 2 * row["resource"]["duration_ms"] > 0


@pytest.mark.both_databases
def test_usage_outlives_its_session_agent_and_workspace(roost, model):
    team, admin = key_client(roost, workspace_id=new_workspace(roost)), roost.as_user()
    agent = team.agent(model, name="Draft")
    session = team.session(agent, metadata={"team": team.workspace_id})
    model.reply("Hello.")
    session.ask("Hi")
    rows = usage_rows(team)

    ok(team.patch(f"/v1/agents/{agent['id']}", json={"name": "Support"}))
    assert report(team, group_by="agent_id")[0]["agent"] == {"name": "Support", "deleted": False}
    ok(team.delete(session.path), 204)
    ok(team.delete(f"/v1/agents/{agent['id']}"), 204)
    [before] = report(team, group_by=["workspace_id", "agent_id"])
    assert (before["agent_id"], before["agent"]) == (agent["id"], {"name": "Draft", "deleted": True})

    ok(admin.delete(f"/v1/workspaces/{team.workspace_id}"))
    theirs = {"metadata[team]": team.workspace_id}
    assert ok(admin.get("/v1/organization/usage", params=theirs | {"order": "asc"}))["items"] == rows
    query = theirs | around_now() | {"group_by": ["workspace_id", "agent_id"]}
    [after] = ok(admin.get("/v1/organization/usage-report", params=query))["items"]
    assert (after["workspace_id"], after["agent"]) == (team.workspace_id, before["agent"])
    assert after["usage"] == before["usage"]


def test_a_wrong_rate_is_refused_with_its_cause(roost):
    for terms, cause in [
        ({"kind": "coffee", "per_hour": 1}, "kind"),
        ({"kind": "function_runtime", "per_hour": -1}, "per_hour"),
        ({"kind": "function_runtime", "per_hour": 0.5}, "per_hour"),
        ({"kind": "function_runtime", "per_hour": 10**30}, "per_hour"),
        ({"kind": "storage", "per_gib_month": 1, "per_hour": 1}, "per_hour"),
        (token_rate(" ", input=1, output=1), "model"),
        (token_rate("a\0", input=1, output=1), "model"),
        (token_rate("m", input=1), "output"),
        (token_rate("m", {"id": str(new_id())}, input=1, output=1), "model_provider_id"),
    ]:
        assert cause in error(roost.as_user().put(RATES, json=terms), 400)["message"]
