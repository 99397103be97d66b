"""Google ADK's API server, on SQLite."""

import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from benchmarks.compare import peers
from benchmarks.compare.contender import Ready, Stage, WrongTurn, events
from support.postgres import free_port

REQUIREMENTS = [
    "google-adk==2.17.1",
    "openai==3.76.1",
    "sqlalchemy==2.1.10",
    "greenlet==3.5.6",
    *peers.FAST_UVICORN,
]


@dataclass(frozen=True)
class Adk:
    url: str
    parts: dict[str, list[int]]
    ready: Ready
    database: Path

    async def new_session(self, http: aiohttp.ClientSession) -> str:
        async with http.post(f"{self.url}/apps/bench/users/user/sessions", json={}) as response:
            return (await response.json())["id"]

    async def turn(self, http: aiohttp.ClientSession, session: str, text: str) -> AsyncIterator[str]:
        run = {"appName": "bench", "userId": "user", "sessionId": session, "streaming": True}
        message, whole = {"role": "user", "parts": [{"text": text}]}, ""
        async with http.post(f"{self.url}/run_sse", json=run | {"newMessage": message}) as stream:
            async for event in events(stream):
                if "error" in event or "errorCode" in event:
                    raise WrongTurn(f"The run failed with {event}")
                said = "".join(part.get("text", "") for part in event.get("content", {}).get("parts", []))
                if event.get("partial"):
                    yield said
                else:
                    whole += said
        if not whole:
            raise WrongTurn("The stream ended before the whole message")


@contextmanager
def embedded(stage: Stage) -> Iterator[Adk]:
    python, port = peers.installed(stage.venvs / "adk", REQUIREMENTS), free_port()
    url, database = f"http://127.0.0.1:{port}", stage.home / "adk.db"
    # A copy, because it writes beside its agents.
    agents = shutil.copytree(peers.APPS / "adk", stage.home / "agents", dirs_exist_ok=True)
    command = [python.with_name("adk"), "api_server", agents, "--no-reload", "--log_level", "warning"]
    command += ["--session_service_uri", f"sqlite:///{database.name}", "--host", "127.0.0.1", "--port", port]
    # Its telemetry needs consent, which an empty home lacks. The check would ask Google's metadata service.
    variables = {"NO_GCE_CHECK": "true", "MODEL_URL": stage.model.url}
    with peers.serving(command, stage.home, variables, f"{url}/health") as (pid, ready):
        yield Adk(url, {"server": [pid]}, ready, database)
