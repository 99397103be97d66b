"""A PostgreSQL database that other nodes write to as well.

A single server runs its writes in turn, and the code that checks and then changes relies on that. A cluster
keeps the promise with one lock, which only the writes that stay within a session go without.
"""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import sqlalchemy as sa

from roost.db.connection_threads import ConnectionThreads
from roost.db.database import Database, Tx, Write, autocommitting, commit, settle

T = TypeVar("T")

CONCURRENT_WRITERS = 4
_TAKE_TURN = sa.select(sa.func.pg_advisory_xact_lock(int.from_bytes(b"write")))


def patience(url: sa.URL, lease_secs: float) -> dict[str, Any]:
    """Options of libpq with which a node that freezes or vanishes holds no lock for longer than its lease."""
    lease_ms = int(lease_secs * 1000)
    given = url.normalized_query.get("options", ())
    return {
        "options": " ".join([*given, f"-c idle_in_transaction_session_timeout={lease_ms}"]),
        "connect_timeout": max(2, int(lease_secs)),
        "tcp_user_timeout": 2 * lease_ms,
        "keepalives_idle": max(1, int(lease_secs)),
    }


class SharedDatabase(Database):
    def __init__(self, engine: sa.Engine, lease_secs: float) -> None:
        options = patience(engine.url, lease_secs)
        super().__init__(engine, **options)
        writing = sa.create_engine(
            engine.url, hide_parameters=True, connect_args=options, poolclass=sa.NullPool
        )
        self._urgent = ConnectionThreads(autocommitting(engine.url, **options), 1, "roost-urgent")
        self._in_turn = ConnectionThreads(writing, 1, "roost-write")
        self._concurrent = ConnectionThreads(writing, CONCURRENT_WRITERS, "roost-session")

    async def write(self, work: Callable[[Tx], T], *, concurrent: bool = False) -> T:
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        write = Write(work, future)
        threads = self._concurrent if concurrent else self._in_turn
        done = threads.run(partial(_transact, write, concurrent))
        done.add_done_callback(partial(self._settle, write))
        return await future

    async def urgently(self, statement: Callable[[Tx], T]) -> T:
        """For a node's heartbeat: one statement, committed by itself, that waits behind no other."""
        return await self._run_on(self._urgent, statement)

    async def close(self) -> None:
        for threads in (self._in_turn, self._concurrent, self._urgent):
            await asyncio.to_thread(threads.close)
        await super().close()

    def _settle(self, write: Write, done: asyncio.Future[None]) -> None:
        if error := done.exception():
            write.error = self._as_fault(error)
        settle([write])


def _transact(write: Write, concurrent: bool, connection: sa.Connection) -> None:
    try:
        if not concurrent:
            connection.execute(_TAKE_TURN)
        write.perform(connection)
    except Exception:
        connection.rollback()
        raise
    commit(connection)
