"""Runs one workload against several servers in turn. The others' figures are divided by the first's."""

import argparse
import asyncio
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks import mock_model
from benchmarks.compare import agno_server, figures, roost_server, workloads
from benchmarks.compare.contender import VENVS, Stage

SERVERS = {
    "roost": roost_server.embedded,
    "roost-cluster": roost_server.cluster,
    "agno-durable": agno_server.durable,
}
WORKLOADS = {"concurrent": workloads.concurrent}


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.compare", description=__doc__)
    parser.add_argument("servers", nargs="+", choices=SERVERS)
    parser.add_argument("--workload", choices=WORKLOADS, default="concurrent")
    parser.add_argument("--rounds", type=int, default=5, help="after one that is not counted")
    parser.add_argument("--venvs", type=Path, default=VENVS, help="where peers go")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    return options


def main() -> None:
    options = _options()
    workload = WORKLOADS[options.workload]
    rounds: dict[str, list[figures.Round]] = {name: [] for name in options.servers}
    with ExitStack() as stack:
        model, servers = stack.enter_context(mock_model.running()), []
        for name in rounds:
            stage = Stage(
                model, Path(stack.enter_context(tempfile.TemporaryDirectory())), options.venvs.resolve()
            )
            servers.append((name, stack.enter_context(SERVERS[name](stage))))
        for _, server in servers:
            asyncio.run(workload(server))  # fills its pools and caches, and loads what it imports late
        for _ in range(options.rounds):
            for name, server in servers:
                rounds[name].append(asyncio.run(workload(server)))
            servers.reverse()  # so that none always follows the same one

    for name, measured in rounds.items():
        figures.show(name, measured)
    first, *others = rounds
    for name in others:
        figures.show(f"{name} / {first}", figures.ratios(rounds[name], rounds[first]))


if __name__ == "__main__":
    main()
