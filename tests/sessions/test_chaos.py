"""A short chaos run. `python -m benchmarks.chaos` is the long one."""

import pytest

from support.chaos.deployment import OneServer
from support.chaos.run import run


@pytest.mark.one_server("it kills the one process. A cluster has its own faults")
async def test_kills_among_busy_sessions_lose_nothing_and_repeat_nothing(own_roost):
    report = await run(OneServer(own_roost()), sessions=50, kills=5, seed=1)

    assert report.violations == []
    assert report.kills == 5
    for happened in ("messages that steered", "decisions", "tool executions", "calls with unknown outcome"):
        assert report.totals[happened], report
