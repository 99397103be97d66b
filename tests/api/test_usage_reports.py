"""Reports: spans, buckets, dimensions, cursors and limits."""

from concurrent.futures import ThreadPoolExecutor, as_completed
from datetime import datetime, timedelta

import pytest
import sqlalchemy as sa

from roost.protocol.base import now
from roost.usage.record import record_sandbox_runtime, record_volume_write
from support.client import PATIENCE, error, ok
from support.tenants import other_workspace, transaction
from support.usage import MARCH, account, ask_report, in_march, recording, report, usage_rows


def write(server, team, size, at=None, **metadata):
    with recording(server, at) as tx:
        record_volume_write(tx, account(team, **metadata), size=size)


def written(row):
    return row["usage"]["volume_write"]["unrated"]["bytes"]


@pytest.mark.both_databases
def test_spans_are_half_open_and_empty_buckets_are_left_out(roost):
    team = other_workspace(roost)
    write(roost, other_workspace(roost), 1000, in_march(1))
    tick = timedelta(milliseconds=1)
    for size, at in [
        (1, in_march(1) - tick),
        (2, in_march(1)),
        (4, in_march(2) - tick),
        (8, in_march(3)),
        (16, in_march(4)),
    ]:
        write(roost, team, size, at)
    span = {"starting_at": "2025-03-01T09:00:00+09:00", "ending_at": "2025-03-04T00:00:00Z"}

    assert report(team, **span) == [
        {
            "starting_at": "2025-03-01T00:00:00Z",
            "ending_at": "2025-03-04T00:00:00Z",
            "usage": {"cost": 0, "volume_write": {"unrated": {"bytes": 14}}},
        }
    ]
    days = report(team, **span, bucket_width="1d")
    assert [(row["starting_at"][5:10], row["ending_at"][5:10], written(row)) for row in days] == [
        ("03-01", "03-02", 6),
        ("03-03", "03-04", 8),
    ]
    hours = report(team, **span, bucket_width="1h")
    assert [(row["starting_at"][8:13], written(row)) for row in hours] == [
        ("01T00", 2),
        ("01T23", 4),
        ("03T00", 8),
    ]
    assert [row["resource"]["bytes"] for row in usage_rows(team, **span)] == [2, 4, 8]
    assert report(team) == []


@pytest.mark.both_databases
def test_rows_sort_bytewise_with_nulls_last_and_pages_neither_skip_nor_repeat(roost):
    team = other_workspace(roost)
    customers = ["", "10", "9", "B", "a", "null", "é", "請求" * 250, None]
    expected = [(day, who, plan) for day in (1, 2) for who in customers for plan in ("pro", None)]
    for day, who, plan in reversed(expected):
        labels = {key: value for key, value in {"customer": who, "1": plan}.items() if value is not None}
        with recording(roost, in_march(day)) as tx:
            record_volume_write(tx, account(team, **labels), size=5)
            record_sandbox_runtime(tx, account(team, **labels), sandbox_class="small", duration_ms=1)
    query = MARCH | {"bucket_width": "1d", "group_by": ["metadata.customer", "model", "metadata.1"]}

    whole = report(team, **query)
    assert [(int(row["starting_at"][8:10]), *row["metadata"].values()) for row in whole] == expected
    assert whole[0].keys() == {"starting_at", "ending_at", "usage", "model", "metadata"}
    assert {(row["model"], written(row)) for row in whole} == {(None, 5)}

    page = ok(ask_report(team, **query, limit=3))
    paged = page["items"]
    write(roost, team, 1, in_march(1), customer="0")  # sorts before the cursor
    while cursor := page["next_cursor"]:
        page = ok(ask_report(team, **query, limit=3, after=cursor))
        paged += page["items"]
    assert paged == whole

    only = {"metadata[customer]": "é", "metadata[1]": "pro"}
    assert [row["kind"] for row in report(team, **MARCH, **only, group_by="kind")] == [
        "sandbox_runtime",
        "volume_write",
    ]
    sessions = [row["session_id"] for row in report(team, **MARCH, **only, group_by="session_id")]
    assert sessions == sorted(row["resource"]["session_id"] for row in usage_rows(team, **only))
    assert len(sessions) == 4


def test_a_cursor_works_only_for_the_report_that_gave_it(roost):
    team = other_workspace(roost)
    for day in (1, 2):
        write(roost, team, day, in_march(day))
    query = MARCH | {"bucket_width": "1d", "limit": 1}
    query["after"] = ok(ask_report(team, **query))["next_cursor"]

    assert [written(row) for row in report(team, **query | {"limit": 50})] == [2]
    for change in (
        {"group_by": "kind"},
        {"bucket_width": "all"},
        {"ending_at": "2025-03-20T00:00:00Z"},
        {"metadata[a]": "b"},
        {"after": "nonsense"},
        {"after": "0" * 32 + query["after"][32:]},
    ):
        assert "after:" in error(ask_report(team, **query | change), 400)["message"]
    error(ask_report(roost, **query), 400)


def test_what_is_recorded_late_never_changes_a_finalized_row(roost):
    team = other_workspace(roost)
    final = datetime.fromisoformat(ok(ask_report(team))["finalized_before"])
    assert timedelta(0) < now() - final < timedelta(hours=2)

    late, recent = final - timedelta(seconds=1), now() - timedelta(minutes=1)
    with recording(roost) as tx:
        for ended_at in (late, recent):
            record_sandbox_runtime(tx, account(team), sandbox_class="s", duration_ms=1, ended_at=ended_at)

    moved, kept = usage_rows(team)
    assert (datetime.fromisoformat(moved["occurred_at"]), moved["accounted_at"]) == (
        late,
        moved["recorded_at"],
    )
    assert datetime.fromisoformat(kept["accounted_at"]) == recent
    assert report(team, ending_at=final.isoformat()) == []
    assert report(team)[0]["usage"]["sandbox_runtime"] == {"unrated": {"duration_ms": 2}}


def test_a_wrong_question_is_refused_with_its_cause(roost):
    for change, cause in [
        ({"ending_at": "2025-04-01T00:00:01Z"}, "31 days"),
        ({"bucket_width": "1h"}, "7 days"),
        ({"ending_at": MARCH["starting_at"]}, "must be after"),
        ({"bucket_width": "1d", "starting_at": "2025-03-02T00:00:00+09:00"}, "midnight"),
        ({"bucket_width": "1h", "ending_at": "2025-03-02T00:00:00+05:30"}, "whole hour"),
        ({"bucket_width": "1w"}, "bucket_width"),
        ({"starting_at": "2025-03-02T00:00:00"}, "starting_at"),
        ({"starting_at": "0001-01-01T00:00:00+09:00"}, "starting_at"),
        ({"group_by": "cost"}, "group_by"),
        ({"group_by": 'metadata.a"'}, "group_by"),
        ({"group_by": ["kind", "kind"]}, "twice"),
        ({"group_by": [f"metadata.k{n}" for n in range(9)]}, "at most 8"),
        ({"limit": 1001}, "limit"),
    ]:
        assert cause in error(ask_report(roost, **MARCH | change), 400)["message"]
    no_span = roost.get(f"/v1/workspaces/{roost.workspace_id}/usage-report")
    assert "starting_at" in error(no_span, 400)["message"]


@pytest.mark.parametrize("backend", ["postgresql"])
def test_a_third_report_at_once_is_told_to_wait(roost):
    with ThreadPoolExecutor(3) as threads:
        with transaction(roost) as tx:
            tx.execute(sa.text("LOCK TABLE usage"))
            asked = [threads.submit(ask_report, roost) for _ in range(3)]
            refused = next(as_completed(asked, PATIENCE)).result()
            ok(roost.get("/v1/agents"))

        assert error(refused, 429)["code"] == "too_many_requests"
        assert refused.headers["Retry-After"]
        assert sorted(each.result().status_code for each in asked) == [200, 200, 429]
    ok(ask_report(roost))


@pytest.mark.both_databases
def test_a_report_that_runs_too_long_is_stopped(own_roost, backend):
    roost = own_roost(usage_report_secs=0.000001)
    with recording(roost) as tx:
        # SQLite looks at the clock only every so many steps.
        for _ in range(2000 if backend == "sqlite" else 0):
            record_volume_write(tx, account(roost), size=1)

    with transaction(roost) as tx:
        if backend == "postgresql":
            tx.execute(sa.text("LOCK TABLE usage"))
        for _ in range(3):
            refused = error(ask_report(roost, group_by="session_id"), 400)
            assert "ROOST_USAGE_REPORT_SECS" in refused["message"]
    assert usage_rows(roost, **{"metadata[nobody]": "has this"}) == []
