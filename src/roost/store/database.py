"""Transactions. Each is one plain function, and the event loop waits for no lock and no sync."""

import asyncio
import contextvars
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol, TypeVar
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from roost.store.faults import StorageFault, storage_fault
from roost.store.lanes import Line
from roost.store.pacing import Turns
from roost.store.prepared import Prepared, Values, fetch
from roost.store.reserve import Reserve

T = TypeVar("T")
MAX_BATCH = 64
LOOP_SECS = 0.05  # after which the rest of a batch goes to the thread
READERS = 4
REPORT_SECS = 60

logger = logging.getLogger(__name__)


class _NotBrief(Exception):
    pass


class NotReady(Exception):
    """Work needs something that takes too long to get within a write.

    The write is undone. It is run again after `prepare`, with what that returns among its `Tx.notes`.
    """

    def __init__(self, prepare: Callable[[], Awaitable[dict[object, Any]]]) -> None:
        self.prepare = prepare


class Tx:
    """One transaction, or one savepoint of a commit that several share."""

    def __init__(self, connection: sa.Connection, *, is_on_loop: bool = False) -> None:
        self.connection = connection
        self._is_on_loop = is_on_loop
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

    def may_take_long(self) -> None:
        """If the work is running on the event loop, it is undone, and begun again on a thread."""
        if self._is_on_loop:
            raise _NotBrief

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


async def when_ready(write: Writing, work: Callable[[Tx], T]) -> T:
    """Writes `work`, again each time that it raises `NotReady`."""
    notes: dict[object, Any] = {}

    def with_notes(tx: Tx) -> T:
        tx.notes.update(notes)
        return work(tx)

    while True:
        try:
            return await write(with_notes)
        except NotReady as needed:
            prepare = needed.prepare
        notes |= await prepare()


@dataclass(slots=True)
class Write:
    work: Callable[[Tx], Any]
    future: asyncio.Future[Any]
    is_brief: bool = False
    result: Any = None
    error: Exception | None = None
    callbacks: list[Callable[[], object]] = field(default_factory=list)

    def perform(self, tx: Tx) -> None:
        try:
            self.result, self.callbacks = self.work(tx), tx.callbacks
        except StopIteration as stop:  # which a future cannot carry
            raise RuntimeError("A transaction ran out of rows.") from stop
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
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
            connection.execute(f"PRAGMA {pragma}")
        # SQLite's own lower() knows only ASCII, which would make searches differ from PostgreSQL's.
        connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)

    return engine


def begin(connection: sa.Connection) -> None:
    """Begin a transaction that writes. On SQLite it takes the one write lock now, so it cannot lose it."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")


class Database:
    """Reads run side by side. Writes run in turn, and those that queue up share a commit.

    Both raise `StorageFault` when the database is full, locked or out of reach, which is logged here.
    """

    reserve: Reserve | None = None  # a server's. Commands have none
    _at_hand: Line | None = None
    _writing_at_hand: Line | None = None
    _writing: asyncio.Task[None] | None = None
    _is_closed = False

    def __init__(self, engine: sa.Engine) -> None:
        self.engine = engine
        self._reported: dict[str, float] = {}
        if engine.dialect.name == "sqlite":
            impatient = create_engine(engine.url, lock_wait_secs=0, pooled=False)
            self._at_hand, self._writing_at_hand = Line(impatient), Line(impatient)
        self._readers = ThreadPoolExecutor(READERS, thread_name_prefix="roost-read")
        self._turns = Turns(self._readers)
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="roost-write")
        self._writes: deque[Write] = deque()
        self._committing = asyncio.Lock()

    async def read(self, work: Callable[[Tx], T]) -> T:
        """Each statement of `work` sees what was committed when it began."""
        return await asyncio.get_running_loop().run_in_executor(self._readers, self._read, work)

    async def read_in_turn(self, session_id: UUID, work: Callable[[Tx], T]) -> T:
        """`read`, for a session's events. They can be megabytes, and must not take every reader."""
        return await self._turns.run(session_id, partial(self._read, work))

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
        return await when_ready(partial(self._queue, is_brief=False), work)

    async def write_session(self, work: Callable[[Tx], T]) -> T:
        """`write`, for brief work that only adds rows, or changes one session's after locking it.

        A cluster runs these side by side. On SQLite they run on the event loop, and only their commit on a
        thread: each statement lets go of the GIL, and a thread would queue for it behind a busy loop.
        """
        return await when_ready(partial(self._queue, is_brief=True), work)

    def using_reserve(self) -> AbstractContextManager[None]:
        """Goes around the writes that must succeed on a full disk: deleting, starting and signing in."""
        return self.reserve.borrowed() if self.reserve else nullcontext()

    async def between_writes(self, work: Callable[[], T]) -> T:
        """Runs `work` on the writer's thread, while this process has no write open. Not for a cluster."""
        async with self._committing:
            return await asyncio.get_running_loop().run_in_executor(self._writer, work)

    async def close(self) -> None:
        """Finish the writes that are queued, and let go of the database."""
        if self._writing:
            await asyncio.wait([self._writing])
        self._is_closed, lines = True, (self._at_hand, self._writing_at_hand)
        self._at_hand = self._writing_at_hand = None
        await self._write_queued()  # there are some if the task was cancelled, as a loop that ends does
        await asyncio.to_thread(self._writer.shutdown)
        await asyncio.to_thread(self._readers.shutdown)
        for line in filter(None, lines):
            line.close()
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

    def _queue(self, work: Callable[[Tx], T], *, is_brief: bool) -> asyncio.Future[T]:
        if self._is_closed:
            raise StorageFault("The server is stopping.", can_repeat=False)
        loop = asyncio.get_running_loop()
        future: asyncio.Future[T] = loop.create_future()
        self._writes.append(Write(work, future, is_brief))
        if self._writing is None or self._writing.done():
            # It serves many callers, so what it logs or starts must not carry the ids of this one.
            self._writing = loop.create_task(self._write_queued(), context=contextvars.Context())
        return future

    async def _write_queued(self) -> None:
        while self._writes:
            batch = [self._writes.popleft() for _ in range(min(len(self._writes), MAX_BATCH))]
            try:
                async with self._committing:
                    if not (all(write.is_brief for write in batch) and await self._commit_at_hand(batch)):
                        await asyncio.get_running_loop().run_in_executor(self._writer, self._commit, batch)
            except Exception as error:
                fault = error if isinstance(error, StorageFault) else storage_fault(error)
                if fault:
                    self._report(fault, error.__cause__ or error)
                for write in batch:
                    write.error = fault or error
            settle(batch)

    async def _commit_at_hand(self, batch: list[Write]) -> bool:
        """False if nothing was begun. A thread can wait for the lock."""
        if not (line := self._writing_at_hand):
            return False
        try:
            fetch(connection := line.connection(), "BEGIN IMMEDIATE")
        except sa.exc.OperationalError:
            return False
        try:
            left, until = deque(batch), time.monotonic() + LOOP_SECS
            with suppress(_NotBrief):
                while left and time.monotonic() < until:
                    _perform(left[0], Tx(connection, is_on_loop=True))
                    left.popleft()
            await asyncio.get_running_loop().run_in_executor(self._writer, self._complete, connection, left)
        except Exception:
            with suppress(sa.exc.SQLAlchemyError):
                connection.rollback()  # closing alone keeps the lock while a cursor is half read
            connection.invalidate()
            raise
        return True

    def _commit(self, batch: list[Write]) -> None:
        with self.engine.connect() as connection:
            begin(connection)
            self._complete(connection, batch)

    def _complete(self, connection: sa.Connection, writes: Iterable[Write]) -> None:
        for write in writes:
            _perform(write, Tx(connection))
        self._finish(connection)

    def _finish(self, connection: sa.Connection) -> None:
        try:
            connection.commit()
        except Exception as error:
            connection.invalidate()  # or it would go back to the pool with the transaction still open
            if fault := storage_fault(error, committing=True):
                raise fault from error
            raise


def _perform(write: Write, tx: Tx) -> None:
    fetch(tx.connection, "SAVEPOINT write")
    try:
        write.perform(tx)
    except Exception as error:
        if storage_fault(error):
            raise  # the whole transaction may be gone, and the savepoint with it
        fetch(tx.connection, "ROLLBACK TO SAVEPOINT write")
        if isinstance(error, _NotBrief):
            raise  # the commit releases the savepoint
        write.error = error
    fetch(tx.connection, "RELEASE SAVEPOINT write")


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
