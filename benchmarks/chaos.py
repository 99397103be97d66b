"""`kill -9` on a busy server, again and again.

Exits with 1 if a promise of docs/reference/reliability.md is broken.
With --cluster, nodes are killed or frozen, and PostgreSQL and Valkey are stopped.
"""

import argparse
import asyncio
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from statistics import median
from typing import Any

SHOWN_VIOLATIONS = 40
CONTINUE_SECS = 10  # within which a silent worker's runs are to go on


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chaos", description=__doc__)
    parser.add_argument("--kills", type=int, help="200, or 60 faults of a cluster")
    parser.add_argument("--sessions", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kill-secs", type=float, help="begin no kill after this long")
    parser.add_argument("--patience", type=float, default=120, help="seconds until an open run is stuck")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--database-url", help="an empty PostgreSQL database, in place of SQLite")
    where.add_argument("--cluster", action="store_true", help="two API nodes and two workers")
    options = parser.parse_args()
    if options.kills is None:
        options.kills = 60 if options.cluster else 200
    return options


# These import what they need themselves, since every forked server imports this module again.
def _on_one_server(data: str, database_url: str | None, **options: Any) -> tuple[Any, list[str]]:
    from support.chaos.deployment import OneServer
    from support.chaos.run import run
    from support.server import Server

    server = Server(data, database_url=database_url)
    try:
        return asyncio.run(run(OneServer(server), **options)), server.output
    finally:
        server.stop()


def _on_a_cluster(home: str, **options: Any) -> tuple[Any, list[str]]:
    from support.chaos.nodes import ManyNodes
    from support.chaos.run import run
    from support.cluster import Cluster, running_parts

    with running_parts(durable=True) as parts, closing(Cluster(parts, home, node_lease_secs=None)) as cluster:
        nodes = ManyNodes(cluster, options["seed"], options["patience"])
        report = asyncio.run(run(nodes, **options))
    report.violations += nodes.violations
    for fault, times in nodes.struck.most_common():
        print(f"{times:8} times: {fault}")
        if delays := nodes.delays[fault]:
            spread = f"{median(delays):.1f} s ({min(delays):.1f} to {max(delays):.1f})"
            print(f"{'':15} its {len(delays)} runs had their next reply after {spread}")
        late = [delay for delay in delays if delay > CONTINUE_SECS]
        report.violations += [
            f"late: a run went on {delay:.1f} s after the fault {fault!r}" for delay in late
        ]
    return report, cluster.output


def main() -> int:
    options, began = vars(_options()), time.monotonic()

    def progress(kills: int) -> None:
        print(f"Kill {kills} at {time.monotonic() - began:.0f} s", file=sys.stderr)

    database_url = options.pop("database_url")
    with tempfile.TemporaryDirectory() as data:
        if options.pop("cluster"):
            report, lines = _on_a_cluster(data, progress=progress, **options)
        else:
            report, lines = _on_one_server(data, database_url, progress=progress, **options)
    if "Traceback" in (output := "".join(lines)):
        print(output, file=sys.stderr)
        report.violations.append("surprise: the server printed a traceback")

    print(f"{report.kills} of {options['kills']} kills in {time.monotonic() - began:.0f} s")
    for activity, kills in report.hit.most_common():
        print(f"{kills:8} kills with a {activity} under way")
    for name, total in report.totals.items():
        print(f"{total:8} {name}")
    kinds = Counter(violation.partition(":")[0] for violation in report.violations)
    for kind, count in kinds.most_common():
        print(f"{count:8} violations of the kind {kind!r}")
    print(f"{len(report.violations):8} violations", *report.violations[:SHOWN_VIOLATIONS], sep="\n")
    return int(bool(report.violations) or report.kills < options["kills"])


if __name__ == "__main__":
    sys.exit(main())
