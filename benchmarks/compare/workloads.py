"""Each workload runs one round against one server, and gives its figures by name."""

import asyncio
import time
from statistics import mean

from benchmarks.compare.contender import Contender, WrongTurn, client
from benchmarks.compare.meter import Meter
from benchmarks.mock_model import REPLY

SETTLE_SECS = 0.5  # a server may go on working after its stream has ended


async def concurrent(server: Contender, sessions: int = 50, turns: int = 3) -> dict[str, float]:
    """Sessions that all take their turns at once. Creating them is not counted."""
    counts: list[int] = []

    async def converse(session: str) -> None:
        for _ in range(turns):
            pieces = [piece async for piece in server.turn(http, session, "hello")]
            if "".join(pieces) != REPLY:
                raise WrongTurn(f"The reply was {pieces}")
            counts.append(len(pieces))

    async with client() as http:
        created = [await server.new_session(http) for _ in range(sessions)]
        meter, began = Meter(server.parts), time.perf_counter()
        await asyncio.gather(*map(converse, created))
        elapsed = time.perf_counter() - began
    await asyncio.sleep(SETTLE_SECS)
    cpu = {f"CPU ms a turn, {part}": ms for part, ms in meter.cpu_ms(per=sessions * turns).items()}
    return cpu | {"Turns a second": sessions * turns / elapsed, "Pieces a reply": mean(counts)}
