"""A PostgreSQL database that other nodes write to as well.

A single server runs its writes in turn, and the code that checks and then changes relies on that. A cluster
keeps the promise with one lock, which only the writes that stay within a session go without.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import sqlalchemy as sa

from roost.store.database import READERS, Database, Tx, Write, settle
from roost.store.faults import StorageFault, storage_fault

T = TypeVar("T")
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
        # No ping and no transaction around a read: they would cost three round trips more than the read.
        options: dict[str, Any] = {"hide_parameters": True, "connect_args": patience(engine.url, lease_secs)}
        self._reading = sa.create_engine(
            engine.url,
            pool_size=READERS + 1,
            isolation_level="AUTOCOMMIT",
            skip_autocommit_rollback=True,
            **options,
        )
        self._writing = sa.create_engine(engine.url, pool_size=SESSION_WRITERS + 1, **options)
        self._in_turn = ThreadPoolExecutor(1, thread_name_prefix="roost-write")
        self._side_by_side = ThreadPoolExecutor(SESSION_WRITERS, thread_name_prefix="roost-session")
        self._urgent = ThreadPoolExecutor(1, thread_name_prefix="roost-urgent")

    async def write(self, work: Callable[[Tx], T]) -> T:
        def in_turn(tx: Tx) -> T:
            tx.execute(_TAKE_TURN)
            return work(tx)

        return await self._submit(self._in_turn, in_turn)

    async def write_session(self, work: Callable[[Tx], T]) -> T:
        return await self._submit(self._side_by_side, work)

    async def urgently(self, statement: Callable[[Tx], T]) -> T:
        """One statement, committed by itself, that waits behind no other of this node."""
        return await asyncio.get_running_loop().run_in_executor(self._urgent, self._read, statement)

    async def close(self) -> None:
        for threads in (self._in_turn, self._side_by_side, self._urgent):
            await asyncio.to_thread(threads.shutdown)
        await super().close()
        self._reading.dispose()
        self._writing.dispose()

    def _look(self, work: Callable[[Tx], T]) -> T:
        try:
            with self._reading.connect() as connection:
                return work(Tx(connection))
        except sa.exc.DBAPIError as error:
            if not error.connection_invalidated:
                raise
        with self._reading.connect() as connection:  # the pool has dropped what a restart left in it
            return work(Tx(connection))

    async def _submit(self, threads: ThreadPoolExecutor, work: Callable[[Tx], T]) -> T:
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        threads.submit(self._perform, Write(work, future))
        return await future

    def _perform(self, write: Write) -> None:
        for tries_left in reversed(range(TRIES)):
            try:
                self._transact(write)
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

    def _transact(self, write: Write) -> None:
        with self._writing.connect() as connection:
            tx = Tx(connection)
            write.result, write.callbacks = write.work(tx), tx.callbacks
            self._finish(connection)


def _may_go_better(error: Exception) -> bool:
    return isinstance(error, sa.exc.DBAPIError) and (
        error.connection_invalidated or getattr(error.orig, "sqlstate", None) in _OVERTAKEN
    )
