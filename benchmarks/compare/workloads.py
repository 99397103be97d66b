"""What every server can be asked to do. Each function runs one round, and gives its figures by name."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from statistics import mean, median
from typing import TypeVar

import aiohttp

from benchmarks.compare.contender import Contender, WrongTurn, client
from benchmarks.compare.figures import Round
from benchmarks.compare.meter import Meter
from benchmarks.mock_model import REPLY

SETTLE_SECS = 0.5  # a server may go on working after its stream has ended
PAUSE_SECS = 0.03  # the same, after a single turn
PACE_MS = 20
AT_ONCE = 50

Item = TypeVar("Item")
Result = TypeVar("Result")


async def exact(reply: AsyncIterator[str]) -> list[float]:
    """When each piece came. Raises `WrongTurn` unless together they are the model's reply."""
    text, times = "", []
    async for piece in reply:
        if piece:
            times.append(time.perf_counter())
            text += piece
    if text != REPLY:
        raise WrongTurn(f"The reply was {text!r}")
    return times


async def for_each(items: Iterable[Item], work: Callable[[Item], Awaitable[Result]]) -> list[Result]:
    """`AT_ONCE` at a time."""
    places = asyncio.Semaphore(AT_ONCE)

    async def in_a_place(item: Item) -> Result:
        async with places:
            return await work(item)

    return await asyncio.gather(*map(in_a_place, items))


async def new_sessions(server: Contender, http: aiohttp.ClientSession, count: int) -> list[str]:
    return await for_each(range(count), lambda _: server.new_session(http))


async def concurrent(server: Contender, sessions: int = 50, turns: int = 3) -> Round:
    """Sessions that all take their turns at once. Creating them is not counted."""
    counts: list[int] = []

    async def converse(session: str) -> None:
        for _ in range(turns):
            counts.append(len(await exact(server.turn(http, session, "hello"))))

    async with client() as http:
        created = [await server.new_session(http) for _ in range(sessions)]
        meter, began = Meter(server.parts), time.perf_counter()
        await asyncio.gather(*map(converse, created))
        elapsed = time.perf_counter() - began
    await asyncio.sleep(SETTLE_SECS)
    cpu = {f"CPU ms a turn, {part}": ms for part, ms in meter.cpu_ms(per=sessions * turns).items()}
    return cpu | {"Turns a second": sessions * turns / elapsed, "Pieces a reply": mean(counts)}


async def first_delta(server: Contender, sessions: int) -> Round:
    """One user sends the first message of one session after another.

    Roost's stream is a request of its own, which comes before the message. A peer's is the message's answer.
    """
    requests: list[float] = []
    from_post, from_first = [], []

    async def note(*_: object) -> None:
        requests.append(time.perf_counter())

    (trace := aiohttp.TraceConfig()).on_request_start.append(note)
    async with client(trace) as http:
        for _ in range(sessions):
            session = await server.new_session(http)
            await asyncio.sleep(PAUSE_SECS)
            requests.clear()
            first, *_ = await exact(server.turn(http, session, "hello"))
            from_post.append((first - requests[-1]) * 1000)
            from_first.append((first - requests[0]) * 1000)
    return {"First delta ms": median(from_post), "The same, with opening the stream": median(from_first)}


async def paced(server: Contender, sessions: int, turns: int = 2) -> Round:
    """Sessions that all begin at the same moment, with a model that takes a second to reply."""
    times: list[float] = []
    errors: list[Exception] = []

    async def converse(session: str) -> None:
        for _ in range(turns):
            began = time.perf_counter()
            try:
                if len(await exact(server.turn(http, session, f"pace={PACE_MS}"))) < 2:
                    raise WrongTurn("The reply was not streamed")
            except (WrongTurn, aiohttp.ClientError, TimeoutError) as error:
                errors.append(error)
            else:
                times.append((time.perf_counter() - began) * 1000)

    async with client() as http:
        created = [await server.new_session(http) for _ in range(sessions)]
        meter = Meter(server.parts)
        await asyncio.gather(*map(converse, created))
    if not times:
        raise errors[0]
    if errors:
        print(f"{len(errors)} turns failed, the first with {errors[0]!r}", file=sys.stderr)
    await asyncio.sleep(SETTLE_SECS)
    return {
        "Median run ms": median(times),
        "Slowest run ms": max(times),
        "Errors": len(errors),
        "CPU ms a turn": meter.cpu_ms(per=sessions * turns)["all"],
    }
