"""What a turn costs as its session grows long, and what the session takes to store."""

import asyncio
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import aiohttp

from benchmarks.compare.contender import Contender, WrongTurn, client
from benchmarks.compare.figures import Round
from benchmarks.compare.meter import Meter
from benchmarks.compare.roost_server import Roost
from benchmarks.compare.workloads import PAUSE_SECS, exact
from support.client import Session

YOUNG_SESSIONS = 4
EITHER_SIDE = 10
CONTEXT_TOKENS = 32_000  # a summary falls due about every 300 turns


@dataclass
class _Conversation:
    server: Contender
    http: aiohttp.ClientSession
    session: str
    whole: bool = True  # whether the model insists on being sent every earlier reply
    turns: int = 0

    async def reach(self, turn: int) -> float:
        """Takes turns up to this one, and gives the CPU milliseconds of each."""
        meter, count = Meter(self.server.parts), turn - self.turns
        while self.turns < turn:
            text = f"earlier={self.turns}" if self.whole else f"hello {self.turns}"
            await exact(self.server.turn(self.http, self.session, text))
            self.turns += 1
        await asyncio.sleep(PAUSE_SECS)
        return meter.cpu_ms(per=max(count, 1))["all"]


async def long_session(server: Contender, turns: int) -> Round:
    """The CPU is that of the turns on either side of the last. The whole history goes to the model."""
    async with client() as http:
        await _young_ms(server, http, sessions=1)  # some servers make their tables at first use
        before = _stored_bytes(server.database)
        old = _Conversation(server, http, await server.new_session(http))
        await old.reach(max(turns - EITHER_SIDE, 0))
        leading = await old.reach(turns)
        stored = _stored_bytes(server.database) - before
        old_ms = mean([leading, await old.reach(turns + EITHER_SIDE)])
        # Without the write-ahead log. The peers store no search index.
        return _compared(old_ms, await _young_ms(server, http)) | {"Stored MB": stored / 1e6}


async def compacted_session(roost: Roost, turns: int) -> Round:
    """The CPU rises until each summary and then falls, so it is the mean of the last fifth of the turns."""
    roost = roost.with_agent(model={"context_window": CONTEXT_TOKENS})
    async with client() as http:
        old = _Conversation(roost, http, await roost.new_session(http), whole=False)
        await old.reach(turns - turns // 5)
        young_ms = await _young_ms(roost, http)
        old_ms = await old.reach(turns)
        young_ms = mean([young_ms, await _young_ms(roost, http)])
    log = Session(roost.server, {"id": old.session}).types()
    first_measured = [at for at, kind in enumerate(log) if kind == "run_queued"][turns - turns // 5]
    if "context_compacted" not in log[first_measured:] or {"context_trimmed", "error"} & set(log):
        raise WrongTurn("No summary was made in the measured turns, or one failed")
    return _compared(old_ms, young_ms) | {"Summaries": log.count("context_compacted")}


async def _young_ms(server: Contender, http: aiohttp.ClientSession, sessions: int = YOUNG_SESSIONS) -> float:
    """Turns 3 to 7 of new sessions. They are taken beside the old one's, since the machine's speed drifts."""
    costs = []
    for _ in range(sessions):
        young = _Conversation(server, http, await server.new_session(http))
        await young.reach(2)
        costs.append(await young.reach(7))
    return mean(costs)


def _compared(old_ms: float, young_ms: float) -> Round:
    return {"CPU ms at turn 5": young_ms, "CPU ms at the end": old_ms, "End / turn 5": old_ms / young_ms}


def _stored_bytes(database: Path) -> int:
    """The size that the file has once its write-ahead log is folded in."""
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
        pages, size = (
            connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "page_size")
        )
    return pages * size
