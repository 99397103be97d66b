"""What a cluster spends on each turn, stored session, stream and open run. See docs/performance.md."""

import argparse
import asyncio
import resource
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import median

import aiohttp
import psycopg
from valkey import Valkey

from benchmarks import mock_model
from benchmarks.compare import figures, roost_server, workloads
from benchmarks.compare.contender import Stage, WrongTurn, client
from benchmarks.compare.meter import Meter, memory_bytes
from benchmarks.compare.roost_server import Roost
from benchmarks.mock_model import MockModel
from support.stored import query

ROUNDS = 5
WINDOW_SECS = 15  # as long as the slowest of the recurring checks takes to come round
AT_ONCE = 50
SILENT_MS = 3_600_000
STATISTICS_SECS = 11  # PostgreSQL's idle connections report theirs within 10

_COUNTERS = {
    "Bytes stored": """
        SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables
        WHERE relname <> 'tickets' AND relname NOT LIKE 'procrastinate%%'
    """,
    "Bytes of write-ahead log": "SELECT pg_current_wal_lsn() - '0/0'",
    "Syncs of that log": "SELECT wal_sync FROM pg_stat_wal",
    "Transactions that write": "SELECT pg_snapshot_xmax(pg_current_snapshot())::text",
    "Transactions": "SELECT xact_commit FROM pg_stat_database WHERE datname = current_database()",
}
_CONNECTIONS = "SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'"
# The copies' ids are lower than any real one, so they are the oldest sessions.
_COPIES = """
    INSERT INTO {table} SELECT copy.* FROM {table} original, generate_series(1, {count}) n,
    jsonb_populate_record(original, jsonb_build_object('{key}', lpad(to_hex(n), 32, '0'))) copy
    WHERE original.{key} = '{session}'
"""
_RUNS_OF = "SELECT session_id::text FROM tickets JOIN nodes ON id = node_id WHERE name LIKE '%%:{pid}'"


async def turns(roost: Roost, model: MockModel, count: int = 1500) -> None:
    """What a turn and a new session cost, and a cluster with nothing to do."""
    await workloads.concurrent(roost)
    await _show_rate("Idle, CPU ms a second", roost)
    figures.show("A turn", [await workloads.concurrent(roost) for _ in range(ROUNDS)])

    async with client() as http:
        before, meter = await _counters(roost), Meter(roost.parts)
        sessions = await _new_sessions(roost, http, count)
        _show("A new session, CPU ms", meter.cpu_ms(per=count))
        _show("A new session", _each(count, before, before := await _counters(roost)))
        places = asyncio.Semaphore(AT_ONCE)

        async def take_turn(session: str) -> None:
            async with places:
                async for _ in roost.turn(http, session, "hello"):
                    pass

        await asyncio.gather(*map(take_turn, sessions))
        _show("A turn", _each(count, before, await _counters(roost)))
    _show("Memory, MB", {part: size / 1e6 for part, size in memory_bytes(roost.parts).items()})
    print("Connections to PostgreSQL:", _number(roost, _CONNECTIONS))


async def sessions(roost: Roost, model: MockModel, count: int = 1_000_000) -> None:
    """The same work before and after `count` sessions are stored, each with the log of one turn."""

    async def measure(title: str, session: str) -> None:
        await workloads.concurrent(roost)
        figures.show(f"{title}, a turn", [await workloads.concurrent(roost) for _ in range(ROUNDS)])
        await _show_rate(f"{title}, idle, CPU ms a second", roost)
        paths = {
            "list": "?limit=30",
            "list the waiting": "?limit=30&state=waiting",
            "read a log": f"/{session}/events",
            "search for a name that none has": "?limit=30&search=receipt",
        }
        _show(f"{title}, ms to", {name: _answer_ms(roost, path) for name, path in paths.items()})

    async with client() as http:
        original = await roost.new_session(http)
        async for _ in roost.turn(http, original, "hello"):
            pass
    await measure("Before", original)
    with psycopg.connect(roost.server.settings["database_url"], autocommit=True) as connection:
        connection.execute("SET session_replication_role = replica")  # checks no foreign key
        for table, key in (("sessions", "id"), ("events", "session_id")):
            connection.execute(_COPIES.format(table=table, key=key, count=count, session=original))
        connection.execute("VACUUM ANALYZE")  # as autovacuum would have, long before there were this many
        connection.execute("CHECKPOINT")
    stored = {table: _number(roost, f"SELECT count(*) FROM {table}") for table in ("sessions", "events")}
    _show("Stored", stored | {"MB": _number(roost, _COUNTERS["Bytes stored"]) / 1e6})
    await measure("After", f"{count // 2:032x}")


async def streams(roost: Roost, model: MockModel, count: int = 100) -> None:
    """Replies that are being written at 50 chunks a second, each to one reader."""
    await workloads.concurrent(roost)
    async with _open_runs(roost, model, count, gap_ms=20) as deltas:
        valkey, received = _valkey_counters(roost), sum(deltas.values())
        await _show_rate("A stream, CPU ms a second", roost, per=count)
        _show("A stream, each second", _each(count * WINDOW_SECS, valkey, _valkey_counters(roost)))
        print(
            f"Deltas a second to each reader: {(sum(deltas.values()) - received) / count / WINDOW_SECS:.1f}"
        )


async def runs(roost: Roost, model: MockModel, count: int = 10_000) -> None:
    """Runs that all wait for the model, each with a reader. Then one of the workers is killed."""
    await workloads.concurrent(roost)
    await _show_rate("Idle, CPU ms a second", roost)
    before = memory_bytes(roost.parts)
    async with _open_runs(roost, model, count, gap_ms=SILENT_MS) as deltas:
        await _show_rate("With the runs open, CPU ms a second", roost)
        _show("An open run, KB", _each(count * 1000, before, memory_bytes(roost.parts)))
        print("Connections to PostgreSQL:", _number(roost, _CONNECTIONS))

        dead = roost.server.workers[0]
        orphans = [session for (session,) in query(roost.server, _RUNS_OF.format(pid=dead.pid))]
        heard, began, delays = dict(deltas), time.monotonic(), []
        await asyncio.to_thread(dead.kill)
        while len(delays) < len(orphans):
            await asyncio.sleep(0.1)
            going_on = sum(deltas[session] > heard[session] for session in orphans)
            delays += [time.monotonic() - began] * (going_on - len(delays))
        seconds = {"first": delays[0], "median": median(delays), "last": delays[-1]}
        _show(f"Seconds until the {len(orphans)} runs of a killed worker streamed again", seconds)


@asynccontextmanager
async def _open_runs(
    roost: Roost, model: MockModel, count: int, gap_ms: int
) -> AsyncIterator[dict[str, int]]:
    """Entered once every reply has begun, and left once all have completed. Counts each session's deltas."""
    places, begun = asyncio.Semaphore(AT_ONCE), asyncio.Barrier(count + 1)

    async def read(session: str) -> None:
        turn = roost.turn(http, session, f"linger={gap_ms}")
        async with places:
            reply = await anext(turn)
        await begun.wait()
        async for delta in turn:
            reply += delta
            deltas[session] += 1
        if reply.lstrip(".") != mock_model.REPLY:
            raise WrongTurn(f"The reply was {reply!r}")

    async with client() as http, asyncio.TaskGroup() as readers:
        deltas = dict.fromkeys(await _new_sessions(roost, http, count), 0)
        meter, began = Meter(roost.parts), time.monotonic()
        for session in deltas:
            readers.create_task(read(session))
        await begun.wait()
        _show(f"{count} runs began in {time.monotonic() - began:.0f} s, CPU ms each", meter.cpu_ms(per=count))
        yield deltas
        model.release()
    print(f"All {count} runs completed")


async def _new_sessions(roost: Roost, http: aiohttp.ClientSession, count: int) -> list[str]:
    places = asyncio.Semaphore(AT_ONCE)

    async def create() -> str:
        async with places:
            return await roost.new_session(http)

    return await asyncio.gather(*(create() for _ in range(count)))


async def _counters(roost: Roost) -> dict[str, float]:
    await asyncio.sleep(STATISTICS_SECS)
    return {name: _number(roost, sql) for name, sql in _COUNTERS.items()} | _valkey_counters(roost)


def _valkey_counters(roost: Roost) -> dict[str, float]:
    with Valkey.from_url(roost.server.valkey.url) as valkey:
        stats = valkey.info("stats")
    sent = stats["total_net_output_bytes"]
    return {"Commands to Valkey": stats["total_commands_processed"], "Bytes from Valkey": sent}


def _number(roost: Roost, sql: str) -> float:
    return float(query(roost.server, sql)[0][0])


def _answer_ms(roost: Roost, path: str) -> float:
    answers = [roost.server.apis[0].get(f"/v1/sessions{path}").raise_for_status() for _ in range(21)]
    return median(answer.elapsed.total_seconds() * 1000 for answer in answers)


def _each(count: int, before: dict[str, float], after: dict[str, float]) -> dict[str, float]:
    return {name: (after[name] - before[name]) / count for name in before}


async def _show_rate(title: str, roost: Roost, per: int = 1) -> None:
    meter = Meter(roost.parts)
    await asyncio.sleep(WINDOW_SECS)
    _show(title, meter.cpu_ms(per=per * WINDOW_SECS))


def _show(title: str, values: dict[str, float]) -> None:
    print(title, *(f"  {name}: {value:.2f}" for name, value in values.items()), sep="\n", flush=True)


def main() -> None:
    measures = {measure.__name__: measure for measure in (turns, sessions, streams, runs)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--count", type=int, help="how many of them")
    parser.add_argument("--workers", type=int, help="2, or 14 for runs")
    options = parser.parse_args()
    workers = options.workers or (14 if options.measure == "runs" else 2)
    count = {"count": options.count} if options.count else {}

    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with (
        tempfile.TemporaryDirectory() as home,
        mock_model.running() as model,
        roost_server.cluster(
            Stage(model, Path(home)), workers=workers, model_idle_timeout_secs=SILENT_MS / 1000
        ) as roost,
    ):
        asyncio.run(measures[options.measure](roost, model, **count))
        print(*(line for line in roost.server.output if "ready" not in line), sep="", end="")


if __name__ == "__main__":
    main()
