"""What a workload needs of a server."""

import sys
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import aiohttp
import orjson

from benchmarks.mock_model import MockModel

VENVS = Path(sys.prefix) / "peers"


@dataclass(frozen=True)
class Stage:
    """What a server is started with."""

    model: MockModel
    home: Path  # its own
    venvs: Path = VENVS  # kept between runs

    def apart(self) -> "Stage":
        """With a new, empty home inside this one."""
        return replace(self, home=Path(tempfile.mkdtemp(dir=self.home)))


@dataclass(frozen=True)
class Ready:
    """A server at the moment when its health check first answered."""

    secs: float
    set_up_secs: float = 0  # that it then took to be given its agent, where that is done through its API


class Contender(Protocol):
    parts: dict[str, list[int]]  # the ids of all its processes, by what they are. Their children count too
    ready: Ready | None  # of a server that is one process
    database: Path | None  # if it is SQLite

    async def new_session(self, http: aiohttp.ClientSession) -> str: ...

    def turn(self, http: aiohttp.ClientSession, session: str, text: str) -> AsyncIterator[str]:
        """Sends a message, and yields the reply in pieces. Raises `WrongTurn` unless the run completes."""


Start = Callable[[Stage], AbstractContextManager[Contender]]


class WrongTurn(Exception):
    pass


def client(*traces: aiohttp.TraceConfig) -> aiohttp.ClientSession:
    # Servers close a quiet connection after 5 seconds, and a request that crosses the close is lost.
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=2)
    return aiohttp.ClientSession(
        connector=connector,
        trace_configs=list(traces),
        raise_for_status=True,
        timeout=aiohttp.ClientTimeout(sock_read=120),
    )


async def events(response: aiohttp.ClientResponse) -> AsyncIterator[dict[str, Any]]:
    """The data of each server-sent event."""
    async for line in response.content:
        if line.startswith(b"data: {"):
            yield orjson.loads(line[6:])
