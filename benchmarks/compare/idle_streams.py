"""What Roost spends on streams in which nothing happens."""

import asyncio
from contextlib import AsyncExitStack

import aiohttp

from benchmarks.compare import workloads
from benchmarks.compare.contender import WrongTurn, client
from benchmarks.compare.figures import Round
from benchmarks.compare.meter import Meter, resident_bytes
from benchmarks.compare.roost_server import Roost, reply
from benchmarks.compare.workloads import AT_ONCE, SETTLE_SECS, exact, for_each, new_sessions
from roost.settings import Settings

WINDOW_SECS = Settings.model_fields["keep_alive_secs"].default  # so it holds one keep-alive of each stream


async def hold(roost: Roost, streams: int) -> Round:
    """Each follows a session of its own. Afterwards all must be open, and a sample must carry a reply."""
    pid = roost.parts["server"][0]

    async def follow(session: str) -> tuple[str, aiohttp.ClientResponse]:
        return session, await held.enter_async_context(roost.stream(http, session))

    async def wake(followed: tuple[str, aiohttp.ClientResponse]) -> None:
        await roost.send(http, followed[0], "hello")
        await exact(reply(followed[1]))

    await workloads.concurrent(roost, sessions=1)
    async with client() as http, AsyncExitStack() as held:
        sessions = await new_sessions(roost, http, streams)
        before = resident_bytes(pid)
        followed = await for_each(sessions, follow)
        await asyncio.sleep(SETTLE_SECS)
        received = [stream.content.total_bytes for _, stream in followed]
        meter = Meter(roost.parts)
        await asyncio.sleep(WINDOW_SECS)
        cpu_ms, grown = meter.cpu_ms(per=WINDOW_SECS)["all"], resident_bytes(pid) - before
        for (_, stream), earlier in zip(followed, received, strict=True):
            if stream.content.is_eof() or stream.content.exception() or stream.content.total_bytes == earlier:
                raise WrongTurn("A stream was closed, or had no keep-alive")
        await for_each(followed[:: max(streams // AT_ONCE, 1)], wake)
    return {"KB a stream": grown / streams / 1e3, "Percent of a core": cpu_ms / 10}
