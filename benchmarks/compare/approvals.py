"""Roost's runs that call an MCP tool once a person allows it. The MCP server is a thread of this process."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import aiohttp
import psutil

from benchmarks.compare import workloads
from benchmarks.compare.contender import WrongTurn, client, events
from benchmarks.compare.figures import Round
from benchmarks.compare.meter import Meter, resident_bytes
from benchmarks.compare.roost_server import Roost, reply
from benchmarks.compare.workloads import AT_ONCE, SETTLE_SECS, exact, for_each, new_sessions
from benchmarks.mock_model import ARGUMENTS
from support.client import RUN_ENDS, grant, text_of
from support.mcp_server import McpServer

TURNS = 3
QUIET_SECS = 6  # by when the server has closed the connections that it keeps alive


async def approved_turns(roost: Roost, sessions: int) -> Round:
    """The turns of `workloads.concurrent`, and then as many that each have a call and its approval."""
    plain_ms = (await workloads.concurrent(roost, sessions, TURNS))["CPU ms a turn, all"]
    with _with_tools(roost, calls=(sessions * TURNS) + 1) as roost:
        await _approved_ms(roost, sessions=1, turns=1)  # meets this round's MCP server
        approved_ms = await _approved_ms(roost, sessions, TURNS)
    return {
        "CPU ms a plain turn": plain_ms,
        "CPU ms an approved turn": approved_ms,
        "Approved / plain": approved_ms / plain_ms,
    }


async def parked_runs(roost: Roost, runs: int) -> Round:
    """What the server gains from `runs` new sessions that each wait for an approval, with no reader."""
    sample = min(runs, AT_ONCE)

    async def park(session: str) -> tuple[str, str]:
        async with roost.stream(http, session) as stream:
            return session, await _ask(roost, http, session, stream)

    async def resume(parked: tuple[str, str]) -> None:
        async with roost.stream(http, parked[0]) as stream:
            await _allow(roost, http, *parked, stream)

    with _with_tools(roost, calls=AT_ONCE + sample) as roost:
        await _approved_ms(roost, AT_ONCE, turns=1)  # loads the MCP client, and fills the pools
        before = await _held(roost)
        async with client() as http:
            parked = await for_each(await new_sessions(roost, http, runs), park)
        after = await _held(roost)
        async with client() as http:
            if (waiting := (await roost.get(http, "/waiting-count"))["count"]) != runs:
                raise WrongTurn(f"{waiting} of {runs} runs were waiting")
            await for_each(parked[:: runs // sample][:sample], resume)
    return {f"{name} more": after[name] - before[name] for name in before}


@contextmanager
def _with_tools(roost: Roost, calls: int) -> Iterator[Roost]:
    with McpServer() as mcp:
        yield roost.with_agent(mcp=[grant(mcp, name="crm", deploy="require_approval")])
        if mcp.calls != [("deploy", ARGUMENTS)] * calls:
            raise WrongTurn(f"The MCP server had {len(mcp.calls)} calls, and {calls} were allowed")


async def _approved_ms(roost: Roost, sessions: int, turns: int) -> float:
    async def converse(session: str) -> None:
        for _ in range(turns):
            async with roost.stream(http, session) as stream:
                await _allow(roost, http, session, await _ask(roost, http, session, stream), stream)

    async with client() as http:
        created = await new_sessions(roost, http, sessions)
        meter = Meter(roost.parts)
        await asyncio.gather(*map(converse, created))
    await asyncio.sleep(SETTLE_SECS)
    return meter.cpu_ms(per=sessions * turns)["all"]


async def _ask(
    roost: Roost, http: aiohttp.ClientSession, session: str, stream: aiohttp.ClientResponse
) -> str:
    """The id of the call that then waits."""
    await roost.send(http, session, "call=mcp__crm__deploy")
    return (await _next(stream, "approval_requested"))["call_id"]


async def _allow(
    roost: Roost, http: aiohttp.ClientSession, session: str, call: str, stream: aiohttp.ClientResponse
) -> None:
    await roost.post(http, f"/{session}/approvals/{call}", {"decision": "allow"})
    result = await _next(stream, "tool_result")
    if result["is_error"] or f"Deployed to {ARGUMENTS['target']}." not in text_of(result):
        raise WrongTurn(f"The result was {result}")
    await exact(reply(stream))


async def _next(stream: aiohttp.ClientResponse, kind: str) -> dict[str, Any]:
    frame = {}
    async for frame in events(stream):
        if frame.get("type") == kind:
            return frame
        if frame.get("type") in RUN_ENDS:
            break
    raise WrongTurn(f"No {kind} came. The last event was {frame}")


async def _held(roost: Roost) -> Round:
    await asyncio.sleep(QUIET_SECS)
    process = psutil.Process(roost.parts["server"][0])
    return {
        "MB": resident_bytes(process.pid) / 1e6,
        "Connections and files": process.num_fds(),
        "Threads": process.num_threads(),
    }
