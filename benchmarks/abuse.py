"""What 20 well-behaved sessions wait while one session token abuses a server whose memory is capped."""

import argparse
import asyncio
import multiprocessing
import random
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from statistics import median

import aiohttp

from benchmarks import mock_model
from roost.security import descriptors
from roost.settings import MIB
from roost.testing import ScriptedModel
from support.abuse import ABUSES, Abuse
from support.floods import GIGABYTE, cap_memory, peak_memory
from support.server import Server

SESSIONS = 20
PAUSE_SECS = 0.5  # between a session's turns, on average
TURNS_IN_A_SESSION = 100
REFUSAL_MS, WAIT_MS = 200, 250


async def _converse(
    http: aiohttp.ClientSession, agent_id: str, turns: list[float], rng: random.Random
) -> None:
    """A turn's time runs from sending a message to the end of its run. The model answers at once."""
    while True:
        async with http.post("/v1/sessions", json={"agent_id": agent_id}) as created:
            events = f"/v1/sessions/{(await created.json())['id']}/events"
        async with http.get(f"{events}/stream") as stream:
            for _ in range(TURNS_IN_A_SESSION):
                began = time.perf_counter()
                async with http.post(events, json={"type": "input", "text": "Hello"}):
                    pass
                while (line := await stream.content.readline()) != b"event: run_completed\n":
                    assert line not in (b"", b"event: run_failed\n")
                turns.append(time.perf_counter() - began)
                await asyncio.sleep(rng.uniform(0, 2 * PAUSE_SECS))


async def _others(url: str, key: str, agent_id: str, parent: Connection) -> None:
    """Sends the parent the times of the turns since it last asked."""
    turns: list[float] = []
    headers, patient = {"Authorization": f"Bearer {key}"}, aiohttp.ClientTimeout()
    async with (
        aiohttp.ClientSession(url, headers=headers, raise_for_status=True, timeout=patient) as http,
        asyncio.TaskGroup() as group,
    ):
        for number in range(SESSIONS):
            group.create_task(_converse(http, agent_id, turns, random.Random(number)))
        while True:
            await asyncio.to_thread(parent.recv)
            parent.send(turns)
            turns.clear()


def _run_others(url: str, key: str, agent_id: str, parent: Connection) -> None:
    asyncio.run(_others(url, key, agent_id, parent))


@contextmanager
def _others_at_work(server: Server) -> Iterator[Connection]:
    """In a process of their own, so that the abuser's work does not count as their waiting."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    with mock_model.running() as model:
        agent = server.agent(model, "openai_chat")
        process = context.Process(target=_run_others, args=(server.url, server.api_key, agent["id"], theirs))
        process.start()
        theirs.close()
        try:
            yield ours
        finally:
            process.kill()


def _turns_ms(others: Connection) -> list[float]:
    time.sleep(2 * PAUSE_SECS)  # for the turns under way
    others.send(None)
    return [secs * 1000 for secs in others.recv()]


def _measure(server: Server, size: float, only: list[str]) -> bool:
    with ScriptedModel() as model, _others_at_work(server) as others:
        abuse, met = Abuse(server, model, size), True
        time.sleep(5)
        _turns_ms(others)  # the first turns load code
        time.sleep(5)
        quiet = _turns_ms(others)
        print("| Abuse | Refusals | Slowest, ms | Others' median turn, ms | Slowest, ms |")
        print("|---" * 5 + "|")
        print(f"| None | | | {median(quiet):.0f} | {max(quiet):.0f} |")
        for act in [each for each in ABUSES if not only or each.__name__ in only]:
            abuse.begin()
            act(abuse)
            abuse.check_session_answers()
            turns, slowest = _turns_ms(others), max(abuse.refusals, default=0) * 1000
            name = act.__name__.replace("_", " ").capitalize()
            refusals = f"{len(abuse.refusals):,} | {slowest:.0f}" if abuse.refusals else " | "
            print(f"| {name} | {refusals} | {median(turns):.0f} | {max(turns):.0f} |", flush=True)
            met &= slowest < REFUSAL_MS and max(turns) < WAIT_MS
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="names of abuses in tests/support/abuse.py")
    parser.add_argument("--size", type=float, default=10)
    parser.add_argument("--no-rate-limit", action="store_true", help="so that the other bounds stand alone")
    options = parser.parse_args()
    settings = {"max_token_requests_per_minute": 10**9} if options.no_rate_limit else {}
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    with tempfile.TemporaryDirectory() as data:
        server = Server(data, fresh=True, **settings)
        descriptors.raise_limit()  # only now, so that the server starts with the usual limit
        try:
            cap_memory(server, GIGABYTE)
            met = _measure(server, options.size, options.only)
            print(f"Peak resident memory: {peak_memory(server) // MIB} MiB, capped at {GIGABYTE // MIB}")
        finally:
            server.stop()
        assert "Traceback" not in (printed := "".join(server.output)), printed
    sys.exit(
        0 if met else f"Missed: a refusal within {REFUSAL_MS} ms, and others' turns within {WAIT_MS} ms."
    )


if __name__ == "__main__":
    main()
