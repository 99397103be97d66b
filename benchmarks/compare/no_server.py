"""The mock model, called directly. A run through a server cannot be quicker than this."""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import aiohttp

from benchmarks.compare.contender import Stage, events


@dataclass(frozen=True)
class Model:
    url: str
    parts: dict[str, list[int]]
    ready: None = None
    database: None = None

    async def new_session(self, http: aiohttp.ClientSession) -> str:
        return ""

    async def turn(self, http: aiohttp.ClientSession, session: str, text: str) -> AsyncIterator[str]:
        request = {"messages": [{"role": "user", "content": text}], "stream": True}
        async with http.post(f"{self.url}/chat/completions", json=request) as stream:
            async for chunk in events(stream):
                for choice in chunk["choices"]:
                    yield choice["delta"].get("content", "")


@contextmanager
def direct(stage: Stage) -> Iterator[Model]:
    yield Model(stage.model.url, {"model": [stage.model.process.pid]})
