"""How long a server takes to be ready, and its memory after a first turn."""

import asyncio

from benchmarks.compare import workloads
from benchmarks.compare.contender import Stage, Start
from benchmarks.compare.figures import Round
from benchmarks.compare.meter import resident_bytes


def start_twice(start: Start, stage: Stage) -> Round:
    """On empty storage, and again on what that left. After each, a turn shows that it was ready."""
    stage, measured = stage.apart(), {}
    for which in ("First start", "Restart"):
        with start(stage) as server:
            turn = asyncio.run(workloads.first_delta(server, sessions=1))
            measured |= {
                f"{which}, seconds": server.ready.secs,
                # These show what a server put off in order to be ready.
                f"{which}, ms to publish an agent": server.ready.set_up_secs * 1000,
                f"{which}, ms to its first delta": turn["First delta ms"],
                f"{which}, MB after a turn": resident_bytes(server.parts["server"][0]) / 1e6,
            }
    return measured
