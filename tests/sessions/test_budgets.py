import pytest
import sqlalchemy as sa

from roost.testing import Call, Usage
from support.client import Client, error, grant, ok
from support.tenants import key_client, new_workspace, transaction

WEATHER = Call("mcp__crm__get_weather", {"city": "Kyoto"})
USED = Usage(input=70, cache_read=10, output=20)
RATE = {"per_million_tokens": {"input": 100_000_000, "output": 100_000_000}}
NONE = {"tokens": None, "cost": None, "model_calls": None}


def team_of(roost):
    workspace_id = new_workspace(roost)
    return Client(roost.url, roost.user_token, workspace_id), f"/v1/workspaces/{workspace_id}/budget"


@pytest.mark.on_cluster
def test_a_run_stops_before_the_call_past_its_budget_and_goes_on_once_it_is_raised(roost, model, mcp):
    session = roost.session(roost.agent(model, mcp=[grant(mcp)]), budget={"model_calls": 2})
    for parts in ([WEATHER], [WEATHER], ["Sunny."]):
        model.reply(*parts, USED)

    failed = session.ask_and_fail("Weather?")

    assert failed["code"] == "budget_reached"
    assert failed["error"].startswith("The session's budget for model calls is used up")
    assert (len(model.requests), len(mcp.calls), session.types()[-2]) == (2, 2, "tool_result")
    assert ok(roost.get(f"{session.path}/budget")) == {
        "limits": NONE | {"model_calls": 2},
        "spent": {"tokens": 200, "cost": 0, "model_calls": 2},
        "resets_at": None,
    }
    ok(roost.put(f"{session.path}/budget", json={"model_calls": 3}))
    ok(roost.post(f"{session.path}/runs/{failed['run_id']}/retry"))
    session.wait("run_completed")
    assert len(mcp.calls) == 2


@pytest.mark.both_databases
def test_a_new_limit_counts_what_was_spent_before_it(roost, model):
    provider = roost.provider(model)
    rate = {"kind": "llm_tokens", "model": model.name, "model_provider_id": provider["id"]}
    ok(roost.as_user().put("/v1/organization/rates", json=rate | RATE))
    session = roost.chat(model, provider=provider)
    model.reply("Hello.", Usage(input=1000, output=1000))
    session.ask("Hi")
    spent = ok(roost.get(f"{session.path}/budget"))["spent"]
    assert spent["cost"] > 0

    for limit in ("tokens", "cost", "model_calls"):
        assert ok(roost.put(f"{session.path}/budget", json={limit: spent[limit]}))["spent"] == spent
        assert session.ask_and_fail(f"Past {limit}")["code"] == "budget_reached"

    lifted = ok(key_client(roost, ["session.manage"]).put(f"{session.path}/budget", json={}))
    assert (lifted["limits"], lifted["spent"]) == (NONE, None)
    model.reply("Three messages.")
    session.ask("Go on")
    assert [text for _, text in model.requests[-1].transcript[2:5]] == [
        "Past tokens",
        "Past cost",
        "Past model_calls",
    ]
    for bad in ({"tokens": -1}, {"tokens": "5"}, {"token": 5}, {"cost": 2**63}):
        error(roost.put(f"{session.path}/budget", json=bad), 400)


@pytest.mark.on_cluster
def test_a_workspaces_budget_is_shared_by_its_sessions_and_starts_anew_each_month(roost, model):
    team, path = team_of(roost)
    first, second = team.chat(model), team.chat(model)
    model.respond = lambda _: ["Hello.", USED]
    first.ask("Hi")

    assert ok(team.put(path, json={"tokens": 200}))["spent"]["tokens"] == 100
    second.ask("Hi")

    assert "The workspace's monthly budget for tokens" in first.ask_and_fail("Again")["error"]
    assert roost.chat(model).ask("Hi") == "Hello."
    with transaction(roost) as tx:
        tx.execute(sa.text("UPDATE budgets SET month = month - 1 WHERE workspace_id IS NOT NULL"))
    assert ok(team.get(path))["spent"]["tokens"] == 0
    first.ask("A new month")
    assert ok(team.get(path))["spent"] == {"tokens": 100, "cost": 0, "model_calls": 1}


def test_no_summary_is_begun_past_the_budget(roost, model):
    session = roost.chat(model, model={"context_window": 4000, "max_tokens": 800})
    model.reply("word " * 2000, Usage(input=1000, output=2500))
    session.ask("Go on")
    ok(roost.put(f"{session.path}/budget", json={"model_calls": 1}))

    assert session.ask_and_fail("Go on")["code"] == "budget_reached"
    assert len(model.requests) == 1
