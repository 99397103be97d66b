"""Agno's AgentOS: on SQLite, or with its durable queue on PostgreSQL."""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import aiohttp

from benchmarks.compare import peers
from benchmarks.compare.contender import Ready, Stage, WrongTurn, events
from support.postgres import free_port, running_postgres

REQUIREMENTS = [
    "agno[os,sqlite,openai]==3.1.10",
    "openai==3.76.1",
    "psycopg[binary]==3.3.11",
    "uvicorn==0.58.0",
    *peers.FAST_UVICORN,
]


@dataclass(frozen=True)
class Agno:
    url: str
    parts: dict[str, list[int]]
    ready: Ready
    database: Path | None

    async def new_session(self, http: aiohttp.ClientSession) -> str:
        """Its first run creates it."""
        return str(uuid4())

    async def turn(self, http: aiohttp.ClientSession, session: str, text: str) -> AsyncIterator[str]:
        # Only a background run goes through the queue.
        background = "false" if self.database else "true"
        form = {"message": text, "session_id": session, "stream": "true", "background": background}
        kinds = set()
        async with http.post(f"{self.url}/agents/bench/runs", data=form) as stream:
            async for event in events(stream):
                kinds.add(event.get("event"))
                if event.get("event") == "RunContent":
                    yield event.get("content") or ""
        if "RunCompleted" not in kinds:
            raise WrongTurn(f"The run's events were {kinds}")


@contextmanager
def embedded(stage: Stage) -> Iterator[Agno]:
    database = stage.home / "agno.db"
    with _serving(stage, SQLITE_FILE=str(database)) as (url, pid, ready):
        yield Agno(url, {"server": [pid]}, ready, database)


@contextmanager
def durable(stage: Stage) -> Iterator[Agno]:
    with (
        running_postgres(durable=True) as postgres,
        _serving(stage, DATABASE_URL=postgres.new_database()) as (url, pid, ready),
    ):
        yield Agno(url, {"server": [pid], "PostgreSQL": [postgres.pid]}, ready, None)


@contextmanager
def _serving(stage: Stage, **storage: str) -> Iterator[tuple[str, int, Ready]]:
    python, port = peers.installed(stage.venvs / "agno", REQUIREMENTS), free_port()
    url = f"http://127.0.0.1:{port}"
    command = [python, "-m", "uvicorn", "--app-dir", peers.APPS, "agno_app:app", "--no-access-log"]
    command += ["--host", "127.0.0.1", "--port", port]
    variables = {"AGNO_TELEMETRY": "false", "MODEL_URL": stage.model.url} | storage
    with peers.serving(command, stage.home, variables, f"{url}/health") as (pid, ready):
        yield url, pid, ready
