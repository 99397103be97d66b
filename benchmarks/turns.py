"""The server's CPU time for one turn, with 50 sessions of 3 turns at once."""

import asyncio
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median
from types import SimpleNamespace
from uuid import uuid4

import aiohttp
import psutil

from benchmarks import mock_model
from support.server import Server

ROUNDS = 5
SESSIONS = 50
TURNS = 3


@contextmanager
def _model() -> Iterator[SimpleNamespace]:
    with subprocess.Popen([sys.executable, mock_model.__file__], stdout=subprocess.PIPE, text=True) as mock:
        try:
            url = f"http://127.0.0.1:{int(mock.stdout.readline())}/v1"
            yield SimpleNamespace(name="mock", api_key="unused", base_url=lambda _: url)
        finally:
            mock.kill()


async def _turn(http: aiohttp.ClientSession, path: str) -> None:
    """Opens a stream, posts a message, and reads the reply from the deltas until the run ends."""
    reply = ""
    async with http.get(f"{path}/events/stream?deltas=true") as stream:
        message, headers = {"type": "input", "text": "hello"}, {"Idempotency-Key": str(uuid4())}
        async with http.post(f"{path}/events", json=message, headers=headers) as posted:
            await posted.read()
        async for line in stream.content:
            if not line.startswith(b"data: "):
                continue
            frame = json.loads(line[6:])
            if "delta" in frame:
                reply += "".join(part["data"]["text"] for part in frame["delta"]["data"]["parts"])
            elif frame["type"] in ("run_completed", "run_failed"):
                break
    if reply != mock_model.REPLY or frame["type"] != "run_completed":
        sys.exit(f"A turn went wrong: its reply was {reply!r}, and its last event {frame}")


async def _round(server: Server, paths: list[str]) -> tuple[float, float]:
    """Milliseconds of CPU a turn, and turns a second."""

    async def converse(path: str) -> None:
        for _ in range(TURNS):
            await _turn(http, path)

    process, turns = psutil.Process(server.process.pid), len(paths) * TURNS
    async with aiohttp.ClientSession(
        server.url,
        headers={"Authorization": f"Bearer {server.api_key}"},
        connector=aiohttp.TCPConnector(limit=0),
        raise_for_status=True,
    ) as http:
        cpu, began = sum(process.cpu_times()[:2]), time.perf_counter()
        await asyncio.gather(*map(converse, paths))
        return (sum(process.cpu_times()[:2]) - cpu) * 1000 / turns, turns / (time.perf_counter() - began)


def main() -> None:
    with tempfile.TemporaryDirectory() as data, _model() as model:
        server = Server(data, fresh=True)
        try:
            agent = server.agent(model, "openai_chat")
            _warm_up, *rounds = (
                asyncio.run(_round(server, [server.session(agent).path for _ in range(sessions)]))
                for sessions in [1] + [SESSIONS] * ROUNDS
            )
        finally:
            server.stop()
    for name, values in zip(("CPU ms a turn", "Turns a second"), zip(*rounds, strict=True), strict=True):
        print(f"{name}: {median(values):.1f} ({min(values):.1f} to {max(values):.1f}, {ROUNDS} rounds)")


if __name__ == "__main__":
    main()
