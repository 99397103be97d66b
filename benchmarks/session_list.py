"""How long the session list's filters take among 100,000 sessions. An argument names an empty PostgreSQL."""

import asyncio
import sys
import tempfile
from pathlib import Path

from benchmarks import mock_model
from benchmarks.compare import archive, figures, roost_server
from benchmarks.compare.contender import Stage

SESSIONS = 100_000
ROUNDS = 5


def main(database_url: str | None = None) -> None:
    with (
        tempfile.TemporaryDirectory() as data,
        mock_model.running() as model,
        roost_server.embedded(Stage(model, Path(data)), database_url=database_url) as roost,
    ):
        stored = archive.fill(roost, SESSIONS)
        figures.show("Milliseconds", [asyncio.run(archive.look(stored)) for _ in range(ROUNDS)])


if __name__ == "__main__":
    main(*sys.argv[1:])
