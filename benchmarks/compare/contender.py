"""What a workload needs of a server."""

import json
import sys
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import aiohttp

from benchmarks.mock_model import MockModel

VENVS = Path(sys.prefix) / "peers"


@dataclass(frozen=True)
class Stage:
    """What a server is started with."""

    model: MockModel
    home: Path  # empty, and its own
    venvs: Path = VENVS  # kept between runs


class Contender(Protocol):
    parts: dict[str, list[int]]  # the ids of all its processes, by what they are. Their children count too

    async def new_session(self, http: aiohttp.ClientSession) -> str: ...

    def turn(self, http: aiohttp.ClientSession, session: str, text: str) -> AsyncIterator[str]:
        """Sends a message, and yields the reply in pieces. Raises `WrongTurn` unless the run completes."""


class WrongTurn(Exception):
    pass


def client() -> aiohttp.ClientSession:
    # Servers close a quiet connection after 5 seconds, and a request that crosses the close is lost.
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=2)
    return aiohttp.ClientSession(
        connector=connector, raise_for_status=True, timeout=aiohttp.ClientTimeout(sock_read=120)
    )


async def events(response: aiohttp.ClientResponse) -> AsyncIterator[dict[str, Any]]:
    """The data of each server-sent event."""
    async for line in response.content:
        if line.startswith(b"data: "):
            yield json.loads(line[6:])
