"""Measures Roost beside its peers and against its targets. With no arguments, it runs every workload."""

import argparse
import resource
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

from benchmarks import mock_model
from benchmarks.compare import figures, plot, results, rounds, targets
from benchmarks.compare.contender import VENVS, Stage
from benchmarks.compare.plan import SERVERS, WORKLOADS
from benchmarks.compare.results import Result


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.compare", description=__doc__)
    add = parser.add_argument
    add("servers", nargs="*", help=f"instead of the workload's own: {', '.join(SERVERS)}")
    add("--workload", choices=WORKLOADS, action="append", help="all, or concurrent if servers are named")
    add("--rounds", type=int, help="instead of the workload's own number")
    add("--fraction", type=float, default=1, help="of each workload's size, for a quick trial")
    add("--venvs", type=Path, default=VENVS, help="where peers go")
    add(
        "--save", type=Path, nargs="?", const=results.DOCS, metavar="FOLDER", help="figures and plot, to docs"
    )
    options = parser.parse_args()
    options.workload = options.workload or (["concurrent"] if options.servers else list(WORKLOADS))
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not 0 < options.fraction <= 1:
        parser.error("--fraction must be over 0, and at most 1")
    if options.save == results.DOCS and (options.servers or options.fraction < 1):
        parser.error("the figures in docs are of all servers at full size. Give --save another folder")
    for name in options.workload:
        able = SERVERS if WORKLOADS[name].any_server else WORKLOADS[name].servers
        if not set(options.servers) <= set(able):
            parser.error(f"{name} runs on: {', '.join(able)}")
    return options


def _run(name: str, options: argparse.Namespace) -> Result:
    workload = WORKLOADS[name]
    servers = {server: SERVERS[server] for server in options.servers or workload.servers}
    size = max(round(workload.size * options.fraction), workload.least)
    print(f"\n== {name}, at size {size:,}", flush=True)
    with mock_model.running() as model, tempfile.TemporaryDirectory() as home:
        stage = Stage(model, Path(home), options.venvs.resolve())
        measured = rounds.interleave(
            workload.arrange, servers, stage, size, options.rounds or workload.rounds
        )
    for server, each in measured.items():
        figures.show(server, each)
    first, *others = measured
    for server in others:
        figures.show(f"{server} / {first}", figures.ratios(measured[server], measured[first]))
    return Result(size, size == workload.size, measured, results.circumstances())


def main() -> None:
    options = _options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped too
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))  # the servers inherit it
    measured: dict[str, Result] = {}
    for name in options.workload:
        began = time.monotonic()
        try:
            measured[name] = _run(name, options)
        except Exception:  # it gives no figures, and the other workloads still do
            traceback.print_exc()
        print(f"{name} took {time.monotonic() - began:.0f} s", flush=True)
    targets.show(measured)
    if options.save:
        results.save(options.save, measured)
        plot.draw(options.save)
    if failed := [name for name in options.workload if name not in measured]:
        sys.exit(f"These workloads failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
