import re
from collections import Counter
from pathlib import Path
from uuid import uuid4

import pytest
from prometheus_client.parser import text_string_to_metric_families

from roost.testing import Call, Gate, Text, Usage
from support import forked
from support.client import PATIENCE, error, grant
from support.scrape import TOKEN, scrape
from support.server import clean_environment

PAGE = Path(__file__).parents[2] / "docs" / "guides" / "monitoring.md"


def test_metrics_are_off_until_they_have_a_token(roost):
    assert "ROOST_METRICS_TOKEN" in error(roost.get("/metrics"), 404)["message"]


@pytest.mark.both_databases
def test_metrics_count_what_happened_for_the_holder_of_the_token_alone(own_roost, model, mcp):
    roost = own_roost(metrics_token=TOKEN)
    for wrong in (None, roost.api_key, roost.user_token, TOKEN[:-1]):
        error(roost.as_token(wrong).get("/metrics"), 401)
    error(roost.get("/metrics", headers={"Authorization": "Bearer é".encode("latin-1")}), 401)
    asking, writing = (roost.chat(model, mcp=[grant(mcp, deploy="require_approval")]) for _ in range(2))
    model.fail(429)
    calls = Call("mcp__crm__deploy", {"target": "prod"}), Call("mcp__crm__fail", {})
    model.reply(*calls, Usage(input=10, output=5, cache_read=100))
    asking.send("Deploy")
    asked = asking.wait("approval_requested")
    asking.wait("tool_result")
    model.reply(Text("Half", gate := Gate()), Usage(input=1))
    with writing.stream(deltas=True) as stream:
        writing.send("Write")
        gate.wait_reached()
        stream.until("delta")
        during = scrape(roost)
    assert during["roost_open_runs", "working"] == during["roost_open_runs", "waiting"] == 1
    assert during["roost_http_open_requests",] >= 2  # the stream and the scrape

    writing.cancel()
    gate.wait_abandoned()
    model.reply("Done.", Usage(input=20, output=7, cache_write=3))
    asking.allow(asked)
    asking.wait("run_completed")
    model.fail(401)
    asking.ask_and_fail("Again")

    after = scrape(roost)
    assert {key[1:]: count for key, count in after.items() if key[0] == "roost_model_calls_total"} == {
        ("anthropic", "ok"): 2,
        ("anthropic", "cancelled"): 1,
        ("anthropic", "provider_rate_limited"): 1,
        ("anthropic", "provider_auth"): 1,
    }
    expected = {
        ("roost_ready",): 1,
        ("roost_open_runs", "working"): 0,
        ("roost_open_runs", "waiting"): 0,
        ("roost_runs_total", "completed"): 1,
        ("roost_runs_total", "cancelled"): 1,
        ("roost_runs_total", "provider_auth"): 1,
        ("roost_run_seconds_count",): 3,
        ("roost_events_total", "approval_requested"): 1,
        ("roost_model_first_chunk_seconds_count", "anthropic"): 3,
        ("roost_model_tokens_total", "anthropic", "input"): 31,
        ("roost_model_tokens_total", "anthropic", "cache_read"): 100,
        ("roost_model_tokens_total", "anthropic", "cache_write"): 3,
        ("roost_tool_calls_total", "ok", "mcp"): 1,
        ("roost_tool_calls_total", "error", "mcp"): 1,
        ("roost_http_requests_total", "POST", "/v1/sessions/{session_id}/events", "200"): 3,
        ("roost_http_requests_total", "GET", "/metrics", "401"): 5,
    }
    assert {key: after.get(key) for key in expected} == expected
    assert 0 < after["roost_run_seconds_sum",] < 3 * 120

    def stray():
        for path in (
            f"/{uuid4()}.js",
            f"/v1/{uuid4()}",
            f"/v1/sessions/{uuid4()}",
            f"/v1/downloads/{uuid4()}",
        ):
            roost.get(path)
        roost.http.request("PROPFIND", f"/{uuid4()}")
        return Counter(key[0] for key in scrape(roost))

    assert stray() == stray()

    served = text_string_to_metric_families(roost.as_token(TOKEN).get("/metrics").text)
    documented = re.findall(r"^\| `(roost_\w+?)(?:_total)?` \| (\w+) ", PAGE.read_text("utf-8"), re.MULTILINE)
    assert sorted(documented) == sorted((each.name, each.type) for each in served if "roost" in each.name)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ROOST_METRICS_TOKEN", "hunter2"),
        ("ROOST_OTLP_ENDPOINT", "localhost:4318"),
        ("ROOST_OTLP_ENDPOINT", "http://me:hunter2@localhost:4318"),
        ("ROOST_LOG_FORMAT", "xml"),
    ],
)
def test_a_wrong_setting_is_named_and_not_quoted(tmp_path, name, value):
    environment = clean_environment(ROOST_DATA=tmp_path, ROOST_PORT=0, **{name: value})

    done = forked.run(["serve"], environment, PATIENCE)

    assert (done.returncode, name in done.stderr, "hunter2" in done.stderr) == (2, True, False)
