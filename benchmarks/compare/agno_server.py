"""Agno's AgentOS, with its durable queue on PostgreSQL."""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import uuid4

import aiohttp

from benchmarks.compare import peers
from benchmarks.compare.contender import Stage, WrongTurn, events
from support.postgres import free_port, running_postgres

REQUIREMENTS = [
    "agno[os,sqlite,openai]==3.1.10",
    "openai==3.76.1",
    "psycopg[binary]==3.3.11",
    "uvicorn==0.58.0",
]


@dataclass(frozen=True)
class Agno:
    url: str
    parts: dict[str, list[int]]

    async def new_session(self, http: aiohttp.ClientSession) -> str:
        """Its first run creates it."""
        return str(uuid4())

    async def turn(self, http: aiohttp.ClientSession, session: str, text: str) -> AsyncIterator[str]:
        # Only a background run goes through the queue.
        form = {"message": text, "session_id": session, "stream": "true", "background": "true"}
        kinds = set()
        async with http.post(f"{self.url}/agents/bench/runs", data=form) as stream:
            async for event in events(stream):
                kinds.add(event.get("event"))
                if event.get("event") == "RunContent":
                    yield event.get("content") or ""
        if "RunCompleted" not in kinds:
            raise WrongTurn(f"The run's events were {kinds}")


@contextmanager
def durable(stage: Stage) -> Iterator[Agno]:
    python, port = peers.installed(stage.venvs / "agno", REQUIREMENTS), free_port()
    url = f"http://127.0.0.1:{port}"
    command = [python, "-m", "uvicorn", "--app-dir", peers.APPS, "agno_app:app", "--no-access-log"]
    command += ["--host", "127.0.0.1", "--port", port]
    with running_postgres(durable=True) as postgres:
        variables = {
            "AGNO_TELEMETRY": "false",
            "DATABASE_URL": postgres.new_database(),
            "MODEL_URL": stage.model.url,
        }
        with peers.serving(command, stage.home, variables, f"{url}/health") as pid:
            yield Agno(url, {"server": [pid], "PostgreSQL": [postgres.pid]})
