"""A short chaos run on a cluster. `python -m benchmarks.chaos --cluster` is the long one."""

from support.chaos.nodes import ManyNodes
from support.chaos.run import run

FAULTS = ["worker killed with Valkey stopped", "API node killed", "worker frozen", "PostgreSQL crashed"]


async def test_faults_among_busy_sessions_lose_nothing_and_repeat_nothing(own_cluster):
    cluster = own_cluster(private=["postgres", "valkey"], node_lease_secs=3)
    nodes = ManyNodes(cluster, seed=1, patience=120, faults=FAULTS)

    report = await run(nodes, sessions=10, kills=len(FAULTS), seed=1)

    assert report.violations + nodes.violations == []
    assert set(nodes.struck) == set(FAULTS)
    for happened in ("messages that steered", "decisions", "tool executions"):
        assert report.totals[happened], report
