"""Roost as it ships: authenticated, with every commit synced, deltas on, and usage and audit recorded."""

import itertools
import json
import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, closing, contextmanager
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import uuid4

import aiohttp

from benchmarks.compare import readiness
from benchmarks.compare.contender import Ready, Stage, WrongTurn, events
from benchmarks.mock_model import MockModel
from support.client import RUN_ENDS, text_of
from support.cluster import Cluster, running_parts
from support.server import EMAIL, Server


class Roost:
    """Each request goes to the next of `urls`. It stands in for a balancer, whose CPU is not Roost's."""

    ready: Ready | None = None
    database: Path | None = None

    def __init__(self, server: Server, model: MockModel, urls: list[str], parts: dict[str, list[int]]):
        self.server = server
        self.parts = parts
        self.model = model
        self._agent_id = server.agent(model, "openai_chat")["id"]
        self._urls = itertools.cycle(urls)
        self._headers = {"Authorization": f"Bearer {server.api_key}"}

    def with_agent(self, **config: Any) -> "Roost":
        """The same server, whose new sessions are those of another agent."""
        other = copy(self)
        other._agent_id = self.server.agent(self.model, "openai_chat", **config)["id"]
        return other

    async def new_session(self, http: aiohttp.ClientSession) -> str:
        return (await self.post(http, "", {"agent_id": self._agent_id}))["id"]

    async def turn(self, http: aiohttp.ClientSession, session: str, text: str) -> AsyncIterator[str]:
        async with self.stream(http, session) as stream:
            await self.send(http, session, text)
            async for piece in reply(stream):
                yield piece

    def stream(
        self, http: aiohttp.ClientSession, session: str
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        return http.get(self._url(f"/{session}/events/stream?deltas=true"), headers=self._headers)

    async def send(self, http: aiohttp.ClientSession, session: str, text: str) -> None:
        await self.post(http, f"/{session}/events", {"type": "input", "text": text})

    async def post(self, http: aiohttp.ClientSession, path: str, body: dict[str, str]) -> Any:
        headers = self._headers | {"Idempotency-Key": str(uuid4())}
        async with http.post(self._url(path), json=body, headers=headers) as response:
            return await response.json()

    async def get(self, http: aiohttp.ClientSession, path: str) -> Any:
        async with http.get(self._url(path), headers=self._headers) as response:
            return await response.json()

    def _url(self, path: str) -> str:
        return f"{next(self._urls)}/v1/sessions{path}"


async def reply(stream: aiohttp.ClientResponse) -> AsyncIterator[str]:
    """Its pieces, until the run ends. Raises `WrongTurn` unless it completes."""
    frame, previewed = {}, ""
    async for frame in events(stream):
        if frame.get("delta", {}).get("type") == "append":
            piece = "".join(part["data"]["text"] for part in frame["delta"]["data"]["parts"])
            previewed = previewed + piece if frame["n"] else piece  # a new model call begins anew
            yield piece
        elif frame.get("type") == "message_assistant":
            # A busy node may learn of the message before it has passed on all the deltas.
            if rest := text_of(frame).removeprefix(previewed):
                yield rest
        elif frame.get("type") in RUN_ENDS:
            break
    if frame.get("type") != "run_completed":
        raise WrongTurn(f"The last event was {frame}")


class _Installed(Server):
    """The `roost` program, timed. Its key is made once it is ready, so that it starts on empty storage."""

    def start(self) -> None:
        began = time.perf_counter()
        super().start()
        self.ready = readiness.wait(self.process, f"{self.url}/readyz", began)

    def sign_in(self) -> None:
        if not (kept := self.data / "bootstrap.json").exists():
            kept.write_text(self.command("admin", "bootstrap", "--email", EMAIL).stdout)
        made = json.loads(kept.read_text())
        self.workspace_id, self.user_token = made["workspace_id"], made["user_token"]
        self.api_key = made["api_key"]
        self.http.headers["Authorization"] = f"Bearer {self.api_key}"

    def _command_line(self, arguments: list[str]) -> list[str]:
        return [str(Path(sys.executable).with_name("roost")), *arguments]


@contextmanager
def embedded(stage: Stage, **settings: Any) -> Iterator[Roost]:
    server = _Installed(stage.home, bootstrap=False, fresh=True, model_retry_secs=None, **settings)
    try:
        server.sign_in()
        began = time.perf_counter()
        roost = Roost(server, stage.model, [server.url], {"server": [server.process.pid]})
        roost.ready = replace(server.ready, set_up_secs=time.perf_counter() - began)
        roost.database = stage.home / "roost.db"
        yield roost
    finally:
        server.stop()


@contextmanager
def cluster(stage: Stage, **settings: Any) -> Iterator[Roost]:
    """Two API nodes and two workers, unless `api` or `workers` is among the settings."""
    with (
        running_parts(durable=True) as parts,
        closing(Cluster(parts, stage.home, fresh=True, node_lease_secs=None, **settings)) as nodes,
    ):
        pids = {
            "API nodes": [node.pid for node in nodes.apis],
            "workers": [node.pid for node in nodes.workers],
            "PostgreSQL": [parts.postgres.pid],
            "Valkey": [parts.valkey.pid],
            "S3": [parts.s3.pid],
        }
        yield Roost(nodes, stage.model, [node.url for node in nodes.apis], pids)
