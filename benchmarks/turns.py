"""The server's CPU time for one turn, with 50 sessions of 3 turns at once."""

import asyncio
import tempfile
from pathlib import Path

from benchmarks import mock_model
from benchmarks.compare import figures, roost_server, workloads
from benchmarks.compare.contender import Stage

ROUNDS = 5


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as data,
        mock_model.running() as model,
        roost_server.embedded(Stage(model, Path(data))) as server,
    ):
        asyncio.run(workloads.concurrent(server, sessions=1))
        rounds = [asyncio.run(workloads.concurrent(server)) for _ in range(ROUNDS)]
    figures.show("A turn", rounds)


if __name__ == "__main__":
    main()
