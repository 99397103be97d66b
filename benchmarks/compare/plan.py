"""Every server and every workload, by the name that selects it."""

from dataclasses import dataclass

from benchmarks.compare import (
    adk_server,
    agno_server,
    approvals,
    growth,
    idle_streams,
    no_server,
    roost_server,
    workloads,
)
from benchmarks.compare.contender import Start
from benchmarks.compare.rounds import Arrangement, of_starts, on_new_servers, on_one_server, on_two_archives

SERVERS: dict[str, Start] = {
    "roost": roost_server.embedded,
    "agno": agno_server.embedded,
    "adk": adk_server.embedded,
    "model": no_server.direct,
    "roost-cluster": roost_server.cluster,
    "agno-durable": agno_server.durable,
}
ALONE = ("roost",)
WITH_PEERS = ("roost", "agno", "adk")


@dataclass(frozen=True)
class Workload:
    arrange: Arrangement
    servers: tuple[str, ...]  # those that it runs on, unless others are named
    size: int
    rounds: int = 5
    least: int = 1  # the smallest size at which it works
    any_server: bool = False  # whether it needs only turns of a server


WORKLOADS = {
    "concurrent": Workload(on_one_server(workloads.concurrent), WITH_PEERS, 50, any_server=True),
    "cluster": Workload(on_one_server(workloads.concurrent), ("roost-cluster", "agno-durable"), 50),
    "first-delta": Workload(on_one_server(workloads.first_delta), WITH_PEERS, 20, any_server=True),
    "paced": Workload(on_one_server(workloads.paced), (*WITH_PEERS, "model"), 50, rounds=3, any_server=True),
    "crowd": Workload(on_one_server(workloads.paced), ("roost", "model"), 500, rounds=3, any_server=True),
    "approval": Workload(on_one_server(approvals.approved_turns), ALONE, 50),
    "growth": Workload(on_new_servers(growth.long_session), WITH_PEERS, 200, rounds=3),
    "compaction": Workload(on_new_servers(growth.compacted_session), ALONE, 2000, rounds=3, least=400),
    "start": Workload(of_starts, WITH_PEERS, 1, rounds=3),
    "parked": Workload(on_new_servers(approvals.parked_runs), ALONE, 10_000, rounds=1),
    "streams": Workload(on_new_servers(idle_streams.hold), ALONE, 5000, rounds=2),
    "archive": Workload(on_two_archives, ALONE, 100_000, least=1000),
}
