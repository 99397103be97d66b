"""Transactions. Each is one plain function, run off the event loop."""

import asyncio
import logging
import queue
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from roost.store.faults import StorageFault, storage_fault
from roost.store.lanes import Line
from roost.store.prepared import Prepared, Values, fetch

T = TypeVar("T")
MAX_BATCH = 64
READERS = 4
REPORT_SECS = 60

logger = logging.getLogger(__name__)


class Tx:
    """One transaction, or one savepoint of a commit that several share."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        self.execute = connection.execute
        self.scalar = connection.scalar
        self.dialect = connection.dialect.name
        self.callbacks: list[Callable[[], object]] = []
        self.notes: dict[object, Any] = {}  # what is known of its own writes, and is gone if they are undone

    def rows(self, statement: Prepared, values: Values) -> list[Any]:
        compiled = statement.compiled(self.connection.dialect, tuple(values))
        return compiled.rows(fetch(self.connection, compiled.sql, compiled.arguments(values)))

    def first(self, statement: Prepared, values: Values) -> Any:
        """None if there is no row."""
        return next(iter(self.rows(statement, values)), None)

    def put(self, statement: Prepared, values: Values) -> None:
        """A write whose outcome the caller does not need. If it fails, that may show only at the commit."""
        self.rows(statement, values)

    def after_commit(self, callback: Callable[[], object]) -> None:
        """Run `callback` on the event loop once this is durable, even if the caller has stopped waiting."""
        self.callbacks.append(callback)

    def insert_if_absent(self, table: sa.Table, values: dict[str, Any]) -> bool:
        """False if a unique key is taken. Waits for another transaction that is inserting the same key."""
        statement = insert_into(self.dialect, table).on_conflict_do_nothing()
        return self.execute(statement.execution_options(preserve_rowcount=True), values).rowcount == 1


def insert_into(dialect: str, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
    """With the clauses for a conflict, which both databases have and SQLAlchemy's own `insert` lacks."""
    return postgresql.insert(table) if dialect == "postgresql" else sqlite.insert(table)


class Writing(Protocol):
    """`Database.write`, or another way to commit one transaction."""

    def __call__(self, work: Callable[[Tx], T], /) -> Awaitable[T]: ...


@dataclass(slots=True)
class Write:
    work: Callable[[Tx], Any]
    future: asyncio.Future[Any]
    result: Any = None
    error: Exception | None = None
    callbacks: list[Callable[[], object]] = field(default_factory=list)

    def perform(self, tx: Tx) -> None:
        try:
            self.result, self.callbacks = self.work(tx), tx.callbacks
        except Exception:
            raise
        except BaseException as panic:  # as of an extension in Rust, which would end the thread
            raise RuntimeError("A transaction was cut short.") from panic


def create_engine(url: sa.URL, lock_wait_secs: float = 10, *, pooled: bool = True) -> sa.Engine:
    # Errors would otherwise quote their parameters, which are people's messages.
    options: dict[str, Any] = {"hide_parameters": True}
    # SQLite empties a connection's cache when another has written, so the last one used is the best.
    options |= {"pool_size": READERS + 1, "pool_use_lifo": True} if pooled else {"poolclass": sa.NullPool}
    if url.get_backend_name() != "sqlite":
        return sa.create_engine(url, pool_pre_ping=True, **options)
    # The driver begins transactions too late for savepoints and DDL, so `begin` below does it.
    engine = sa.create_engine(
        url, connect_args={"isolation_level": None, "timeout": lock_wait_secs}, **options
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=FAST"):
            connection.execute(f"PRAGMA {pragma}")
        # SQLite's own lower() knows only ASCII, which would make searches differ from PostgreSQL's.
        connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)

    return engine


def begin(connection: sa.Connection) -> None:
    """Begin a transaction that writes. On SQLite it takes the one write lock now, so it cannot lose it."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")


class Database:
    """Reads run side by side. Writes run in turn on one thread, and those that queue up share a commit.

    Both raise `StorageFault` when the database is full, locked or out of reach, which is logged here.
    """

    _at_hand: Line | None = None

    def __init__(self, engine: sa.Engine) -> None:
        self.engine = engine
        self._reported: dict[str, float] = {}
        if engine.dialect.name == "sqlite":
            self._at_hand = Line(create_engine(engine.url, lock_wait_secs=0, pooled=False))
        self._readers = ThreadPoolExecutor(READERS, thread_name_prefix="roost-read")
        self._writes: queue.SimpleQueue[Write | None] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write_until_closed, name="roost-write", daemon=True)
        self._writer.start()

    async def read(self, work: Callable[[Tx], T]) -> T:
        """Each statement of `work` sees what was committed when it began."""
        return await asyncio.get_running_loop().run_in_executor(self._readers, self._read, work)

    async def look_up(self, work: Callable[[Tx], T]) -> T:
        """`read`, for a few small rows by their keys. SQLite finds those sooner than a thread would wake."""
        if self._at_hand:
            with suppress(sa.exc.OperationalError):  # a thread can wait for the lock, and reports faults
                return work(Tx(self._at_hand.connection()))
        return await self.read(work)

    async def write(self, work: Callable[[Tx], T]) -> T:
        """Return once `work` is committed and synced. If it raises, nothing of it is kept.

        Cancelling the caller does not withdraw the write.
        """
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._writes.put(Write(work, future))
        return await future

    async def write_session(self, work: Callable[[Tx], T]) -> T:
        """`write`, for work that only adds rows, or changes one session's after locking it.

        A cluster runs these side by side.
        """
        return await self.write(work)

    async def close(self) -> None:
        """Finish the writes that are queued, and let go of the database."""
        self._writes.put(None)
        await asyncio.to_thread(self._writer.join)
        await asyncio.to_thread(self._readers.shutdown)
        if self._at_hand:
            self._at_hand.close()
        self.engine.dispose()

    def _read(self, work: Callable[[Tx], T]) -> T:
        try:
            with self.engine.connect() as connection:
                return work(Tx(connection))
        except Exception as error:
            if fault := storage_fault(error):
                self._report(fault, error)
                raise fault from error
            raise

    def _report(self, fault: StorageFault, cause: BaseException | None) -> None:
        """Not every time, since the server's log is often on the disk that is full."""
        if time.monotonic() >= self._reported.get(str(fault), 0):
            self._reported[str(fault)] = time.monotonic() + REPORT_SECS
            logger.error("%s The database said: %s", fault, getattr(cause, "orig", cause))

    def _write_until_closed(self) -> None:
        while first := self._writes.get():
            batch = [first]
            while len(batch) < MAX_BATCH and not self._writes.empty():
                if (write := self._writes.get()) is None:
                    self._writes.put(None)
                    break
                batch.append(write)
            try:
                self._commit(batch)
            except Exception as error:
                fault = error if isinstance(error, StorageFault) else storage_fault(error)
                if fault:
                    self._report(fault, error.__cause__ or error)
                for write in batch:
                    write.error = fault or error
            first.future.get_loop().call_soon_threadsafe(settle, batch)

    def _commit(self, batch: list[Write]) -> None:
        with self.engine.connect() as connection:
            begin(connection)
            for write in batch:
                fetch(connection, "SAVEPOINT write")
                try:
                    write.perform(Tx(connection))
                except Exception as error:
                    if storage_fault(error):
                        raise  # the whole transaction may be gone, and the savepoint with it
                    write.error = error
                    fetch(connection, "ROLLBACK TO SAVEPOINT write")
                fetch(connection, "RELEASE SAVEPOINT write")
            self._finish(connection)

    def _finish(self, connection: sa.Connection) -> None:
        try:
            connection.commit()
        except Exception as error:
            connection.invalidate()  # or it would go back to the pool with the transaction still open
            if fault := storage_fault(error, committing=True):
                raise fault from error
            raise


def settle(batch: list[Write]) -> None:
    for write in batch:
        if write.error is not None:
            if not write.future.done():
                write.future.set_exception(write.error)
            continue
        for callback in write.callbacks:
            try:
                callback()
            except Exception:
                logger.exception("A step after a commit failed")
        if not write.future.done():
            write.future.set_result(write.result)
