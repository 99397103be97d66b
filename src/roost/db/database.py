"""Transactions. Each is one plain function, which runs on a thread."""

import asyncio
import contextvars
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from roost.db import checkpoints
from roost.db.connection_threads import ConnectionThreads
from roost.db.disk_reserve import Reserve
from roost.db.faults import StorageFault, storage_fault
from roost.db.prepared import Prepared, Values, fetch

T = TypeVar("T")
MAX_BATCH = 64
READERS = 4
BRIEF_READERS = {"sqlite": 1, "postgresql": 2}
REPORT_SECS = 60
_PRAGMAS = (
    "journal_mode=WAL",
    "synchronous=FULL",
    "foreign_keys=ON",
    "secure_delete=ON",
    checkpoints.LAST_RESORT,
)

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

    def run(self, statement: Prepared, values: Values) -> list[Any]:
        compiled = statement.compiled(self.connection.dialect, tuple(values))
        return compiled.rows(fetch(self.connection, compiled.sql, compiled.arguments(values)))

    def first(self, statement: Prepared, values: Values) -> Any:
        """None if there is no row."""
        return next(iter(self.run(statement, values)), None)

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
    error: BaseException | None = None
    callbacks: list[Callable[[], object]] = field(default_factory=list)

    def perform(self, connection: sa.Connection) -> None:
        tx = Tx(connection)
        self.result, self.callbacks = _call(self.work, tx), tx.callbacks


def _call(work: Callable[[Tx], T], tx: Tx) -> T:
    try:
        return work(tx)
    except StopIteration as stop:  # which a future cannot carry
        raise RuntimeError("A transaction ran out of rows.") from stop
    except Exception:
        raise
    except BaseException as panic:  # as of an extension in Rust, which would end the thread
        raise RuntimeError("A transaction was cut short.") from panic


def _call_and_close_results(work: Callable[[Tx], T], connection: sa.Connection) -> T:
    """A result that is left half read would keep an SQLite connection on an old snapshot."""
    tx = Tx(connection)
    with ExitStack() as results:
        tx.execute = lambda *given, **named: results.enter_context(connection.execute(*given, **named))
        return _call(work, tx)


def create_engine(url: sa.URL, lock_wait_secs: float = 10) -> sa.Engine:
    # Errors would otherwise quote their parameters, which are people's messages.
    options: dict[str, Any] = {"hide_parameters": True, "pool_size": READERS + 3, "pool_use_lifo": True}
    if url.get_backend_name() != "sqlite":
        return sa.create_engine(url, pool_pre_ping=True, **options)
    # The driver begins transactions too late for savepoints and DDL, so `begin` below does it.
    engine = sa.create_engine(
        url, connect_args={"isolation_level": None, "timeout": lock_wait_secs}, **options
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        # SQLite's own lower() knows only ASCII, which would make searches differ from PostgreSQL's.
        connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)

    return engine


def begin(connection: sa.Connection) -> None:
    """Begin a transaction that writes. On SQLite it takes the one write lock now, so it cannot lose it."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")


def autocommitting(url: sa.URL, **connect_args: Any) -> sa.Engine:
    """For PostgreSQL. A ping and a transaction around a read would cost three more round trips."""
    return sa.create_engine(
        url,
        hide_parameters=True,
        connect_args=connect_args,
        poolclass=sa.NullPool,
        isolation_level="AUTOCOMMIT",
        skip_autocommit_rollback=True,
    )


class Database:
    """Reads run side by side. Writes run in turn, and those that queue up share a commit.

    Both raise `StorageFault` when the database is full, locked or out of reach, which is logged here.
    """

    reserve: Reserve | None = None  # a server's. Commands have none
    _writing: asyncio.Task[None] | None = None
    _is_closed = False

    def __init__(self, engine: sa.Engine, **connect_args: Any) -> None:
        self.engine = engine
        self._reported: dict[str, float] = {}
        reading = engine if engine.dialect.name == "sqlite" else autocommitting(engine.url, **connect_args)
        self._readers = ConnectionThreads(reading, READERS, "roost-read")
        self._brief_readers = ConnectionThreads(reading, BRIEF_READERS[engine.dialect.name], "roost-brief")
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="roost-write")
        self._writes: deque[Write] = deque()
        self._committing = asyncio.Lock()
        self._checkpointer = checkpoints.Checkpointer(engine, self.between_writes)

    async def read(self, work: Callable[[Tx], T], *, brief: bool = False) -> T:
        """Each statement of `work` sees what was committed when it began.

        The few small rows that every request or turn needs are `brief`, and so wait behind no long read.
        """
        return await self._run_on(self._brief_readers if brief else self._readers, work)

    async def write(self, work: Callable[[Tx], T], *, concurrent: bool = False) -> T:
        """Returns once `work` is committed and synced. If it raises, nothing of it is kept.

        Cancelling the caller does not withdraw the write. Work that only adds rows, or changes one
        session's after locking it, is `concurrent`: a cluster need not run it in turn with other writes.
        """
        if self._is_closed:
            raise StorageFault("The server is stopping.", can_repeat=False)
        loop = asyncio.get_running_loop()
        future: asyncio.Future[T] = loop.create_future()
        self._writes.append(Write(work, future))
        if self._writing is None or self._writing.done():
            # It serves many callers, so what it logs or starts must not carry the ids of this one.
            self._writing = loop.create_task(self._write_queued(), context=contextvars.Context())
        return await future

    def using_reserve(self) -> AbstractContextManager[None]:
        """Goes around the writes that must succeed on a full disk: deleting, starting and signing in."""
        return self.reserve.borrowed() if self.reserve else nullcontext()

    async def between_writes(self, work: Callable[[], T]) -> T:
        """Runs `work` on the writer's thread, while this process has no write open. Not for a cluster."""
        async with self._committing:
            return await asyncio.get_running_loop().run_in_executor(self._writer, work)

    async def close(self) -> None:
        """Finishes the queued writes, and closes the connections."""
        if self._writing:
            await asyncio.wait([self._writing])
        self._is_closed = True
        await self._write_queued()  # there are some if the task was cancelled, as when a loop ends
        await self._checkpointer.close()
        await asyncio.to_thread(self._writer.shutdown)
        for readers in (self._readers, self._brief_readers):
            await asyncio.to_thread(readers.close)
        self.engine.dispose()

    async def _run_on(self, threads: ConnectionThreads, work: Callable[[Tx], T]) -> T:
        try:
            return await threads.run(partial(_call_and_close_results, work))
        except sa.exc.DBAPIError as error:
            raise self._as_fault(error) from error.orig

    def _as_fault(self, error: BaseException) -> BaseException:
        """A `StorageFault` if `error` is one. It is logged once a minute, since the disk may be full."""
        fault = storage_fault(error) or error
        if isinstance(fault, StorageFault) and time.monotonic() >= self._reported.get(str(fault), 0):
            self._reported[str(fault)] = time.monotonic() + REPORT_SECS
            cause = error.__cause__ if fault is error else error
            logger.error("%s The database said: %s", fault, getattr(cause, "orig", cause))
        return fault

    async def _write_queued(self) -> None:
        while self._writes:
            batch = [self._writes.popleft() for _ in range(min(len(self._writes), MAX_BATCH))]
            try:
                await self.between_writes(partial(self._commit, batch))
            except Exception as error:
                fault = self._as_fault(error)
                for write in batch:
                    write.error = fault
            settle(batch)
            self._checkpointer.note_commit()

    def _commit(self, batch: list[Write]) -> None:
        with self.engine.connect() as connection:
            begin(connection)
            for write in batch:
                _perform_in_savepoint(write, connection)
            commit(connection)


def commit(connection: sa.Connection) -> None:
    try:
        connection.commit()
    except Exception as error:
        connection.invalidate()  # or it would be used again with the transaction still open
        if fault := storage_fault(error, committing=True):
            raise fault from error
        raise


def _perform_in_savepoint(write: Write, connection: sa.Connection) -> None:
    fetch(connection, "SAVEPOINT write")
    try:
        write.perform(connection)
    except Exception as error:
        if storage_fault(error):
            raise  # the whole transaction may be gone, and the savepoint with it
        fetch(connection, "ROLLBACK TO SAVEPOINT write")
        write.error = error
    fetch(connection, "RELEASE SAVEPOINT write")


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


@contextmanager
def opened(url: sa.URL | Path) -> Iterator[sa.Engine]:
    """Without migrating it."""
    engine = create_engine(sa.URL.create("sqlite", database=str(url)) if isinstance(url, Path) else url)
    try:
        yield engine
    finally:
        engine.dispose()
