"""Going on after a failed run, what each run used, and who did what."""

from uuid import uuid4

import pytest

from roost.testing import Call, Gate, Text, Usage
from support.client import error, grant, ok
from support.tenants import audited, in_parallel
from support.usage import DOLLAR, rates_set, usage_rows

pytestmark = pytest.mark.both_databases


def retry(session, run_id):
    return session.client.post(f"{session.path}/runs/{run_id}/retry")


def used(session, run_id):
    return ok(session.client.get(f"{session.path}/runs/{run_id}/usage"))


def test_a_retry_goes_on_from_the_log_once_however_many_ask(roost, model, mcp):
    session = roost.chat(model, mcp=[grant(mcp)])
    model.reply(Call("mcp__crm__deploy", {"target": "production"}))
    model.fail(401)
    failed = session.ask_and_fail("Ship it")["run_id"]
    model.reply("It is live.")

    answers = in_parallel(lambda _: retry(session, failed), 4)
    session.wait("run_completed")

    assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409]
    _, queued = session.events("run_queued")
    assert [ok(each) for each in answers if each.is_success] == [
        {"outcome": "new_run", "run_id": queued["run_id"]}
    ]
    assert queued["retry_of"] == failed
    assert model.requests[2].transcript == model.requests[1].transcript
    assert len(session.events("message_user")) == len(mcp.calls) == 1
    assert audited(roost, action="run_retried")[-1]["run_id"] == queued["run_id"]


def test_only_the_latest_run_can_be_retried_and_only_if_it_failed(roost, model):
    session = roost.chat(model)
    model.fail(401)
    model.fail(401)
    first = session.ask_and_fail("One")["run_id"]
    second = ok(retry(session, first))["run_id"]
    assert session.wait("run_failed")["run_id"] == second
    error(retry(session, first), 409)

    model.reply("Both.")
    session.ask("Two")
    for run_id in (second, session.events("run_completed")[0]["run_id"]):
        error(retry(session, run_id), 409)
    error(retry(session, uuid4()), 404)
    assert used(session, first)["cost"] is None
    assert len(session.events("run_queued")) == 3


def test_a_runs_usage_is_the_sum_of_its_rows(roost, model, mcp):
    name = f"model-{uuid4()}"
    session = roost.chat(model, mcp=[grant(mcp)], model={"model": name})
    model.name = name
    model.reply("Free.", Usage(input=5, output=2))
    session.ask("Before there is a rate")
    prices = {"input": DOLLAR, "output": 10 * DOLLAR}
    with rates_set(roost, {"kind": "llm_tokens", "model": name, "per_million_tokens": prices}):
        model.reply(Call("mcp__crm__get_weather", {"city": "Kyoto"}), Usage(input=100, output=10))
        model.reply("Sunny.", Usage(input=20, cache_read=100, output=5))
        session.ask("Weather?")
    unpriced, priced = (event["run_id"] for event in session.events("run_queued"))

    total = used(session, priced)
    rows = [row for row in usage_rows(roost) if row["resource"].get("run_id") == priced]
    assert total["cost"] == sum(row["cost"] or 0 for row in rows) == 37_000
    assert [total["tokens"][f"{kind}_tokens"] for kind in ("input", "cache_read", "output")] == [120, 100, 15]
    assert total["unpriced_tokens"] == 0
    assert (used(session, unpriced)["cost"], used(session, unpriced)["unpriced_tokens"]) == (None, 7)
    error(roost.get(f"{roost.chat(model).path}/runs/{priced}/usage"), 404)


def test_a_message_and_a_stop_name_who_they_came_from(roost, model):
    session = roost.chat(model)
    model.reply(Text(gate := Gate(), "Never."))
    session.send("Hello")
    gate.wait_reached()
    session.cancel()

    key = session.get()["created_by"]
    said, stopped = session.events("message_user", "run_cancelled")
    assert (said["sent_by"], said["sent_by_name"]) == (key["api_key_id"], key["label"])
    assert (stopped["cancelled_by"], stopped["cancelled_by_name"]) == (key["api_key_id"], key["label"])
