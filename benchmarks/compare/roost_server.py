"""Roost as it ships: authenticated, with every commit synced, deltas on, and usage and audit recorded."""

import itertools
from collections.abc import AsyncIterator, Iterator
from contextlib import closing, contextmanager
from typing import Any
from uuid import uuid4

import aiohttp

from benchmarks.compare.contender import Stage, WrongTurn, events
from benchmarks.mock_model import MockModel
from support.client import RUN_ENDS, text_of
from support.cluster import Cluster, running_parts
from support.server import Server


class Roost:
    """Each request goes to the next of `urls`. It stands in for a balancer, whose CPU is not Roost's."""

    def __init__(self, server: Server, model: MockModel, urls: list[str], parts: dict[str, list[int]]):
        self.server = server
        self.parts = parts
        self._agent_id = server.agent(model, "openai_chat")["id"]
        self._urls = itertools.cycle(urls)
        self._headers = {"Authorization": f"Bearer {server.api_key}"}

    async def new_session(self, http: aiohttp.ClientSession) -> str:
        return (await self._post(http, "/v1/sessions", {"agent_id": self._agent_id}))["id"]

    async def turn(self, http: aiohttp.ClientSession, session: str, text: str) -> AsyncIterator[str]:
        path, frame, previewed = f"/v1/sessions/{session}/events", {}, ""
        async with http.get(f"{next(self._urls)}{path}/stream?deltas=true", headers=self._headers) as stream:
            await self._post(http, path, {"type": "input", "text": text})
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

    async def _post(self, http: aiohttp.ClientSession, path: str, body: dict[str, str]) -> Any:
        headers = self._headers | {"Idempotency-Key": str(uuid4())}
        async with http.post(next(self._urls) + path, json=body, headers=headers) as response:
            return await response.json()


@contextmanager
def embedded(stage: Stage) -> Iterator[Roost]:
    server = Server(stage.home, fresh=True)
    try:
        yield Roost(server, stage.model, [server.url], {"server": [server.process.pid]})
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
