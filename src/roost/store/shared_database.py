"""A PostgreSQL database that other nodes write to as well.

A single server runs its writes in turn, and the code that checks and then changes relies on that. A cluster
keeps the promise with one lock, which only the writes that stay within a session go without.
"""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import sqlalchemy as sa

from roost.store.database import READERS, Database, Tx, Write, settle, when_ready
from roost.store.faults import StorageFault, storage_fault
from roost.store.joining import JoiningTx
from roost.store.lanes import Lanes, Line

T = TypeVar("T")
Attempt = Callable[[sa.Connection, Write], None]

SESSION_WRITERS = 4
TRIES = 3
# A deadlock, and a row that another node removed or made since the check. The next try sees what it did.
_OVERTAKEN = ("40P01", "23503", "23505")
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
        super().__init__(engine)
        options: dict[str, Any] = {
            "hide_parameters": True,
            "connect_args": patience(engine.url, lease_secs),
            "poolclass": sa.NullPool,
        }
        # No ping and no transaction around a read: they would cost three round trips more than the read.
        reading = sa.create_engine(
            engine.url, isolation_level="AUTOCOMMIT", skip_autocommit_rollback=True, **options
        )
        writing = sa.create_engine(engine.url, **options)
        self._reading = Lanes(reading, READERS, "roost-read")
        self._urgent = Lanes(reading, 1, "roost-urgent")
        self._in_turn = Lanes(writing, 1, "roost-write")
        self._side_by_side = Lanes(writing, SESSION_WRITERS, "roost-session")

    async def read(self, work: Callable[[Tx], T]) -> T:
        return await self._submit(self._reading, _look, work)

    async def write(self, work: Callable[[Tx], T]) -> T:
        def in_turn(tx: Tx) -> T:
            tx.execute(_TAKE_TURN)
            return work(tx)

        return await when_ready(partial(self._submit, self._in_turn, self._transact), in_turn)

    async def write_session(self, work: Callable[[Tx], T]) -> T:
        return await when_ready(partial(self._submit, self._side_by_side, self._transact), work)

    async def urgently(self, statement: Callable[[Tx], T]) -> T:
        """One statement, committed by itself, that waits behind no other of this node."""
        return await self._submit(self._urgent, _look, statement)

    async def close(self) -> None:
        for lanes in (self._in_turn, self._side_by_side, self._urgent, self._reading):
            await asyncio.to_thread(lanes.close)
        await super().close()

    async def _submit(self, lanes: Lanes, attempt: Attempt, work: Callable[[Tx], T]) -> T:
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        lanes.submit(partial(self._perform, attempt, Write(work, future)))
        return await future

    def _perform(self, attempt: Attempt, write: Write, line: Line) -> None:
        for tries_left in reversed(range(TRIES)):
            try:
                attempt(line.connection(), write)
                break
            except Exception as error:
                if tries_left and _may_go_better(error):
                    continue
                fault = error if isinstance(error, StorageFault) else storage_fault(error)
                if fault:
                    self._report(fault, error.__cause__ or error)
                write.error = fault or error
                break
        write.future.get_loop().call_soon_threadsafe(settle, [write])

    def _transact(self, connection: sa.Connection, write: Write) -> None:
        try:
            write.perform(tx := JoiningTx(connection))
            tx.flush()
        except Exception:
            connection.rollback()
            raise
        self._finish(connection)


def _look(connection: sa.Connection, read: Write) -> None:
    if not read.future.cancelled():
        read.perform(Tx(connection))


def _may_go_better(error: Exception) -> bool:
    return isinstance(error, sa.exc.DBAPIError) and (
        error.connection_invalidated or getattr(error.orig, "sqlstate", None) in _OVERTAKEN
    )
