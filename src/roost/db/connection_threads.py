"""Threads that each keep one connection. Taking one from a pool costs more than a small query."""

import asyncio
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import sqlalchemy as sa

T = TypeVar("T")
TRIES = 3
# PostgreSQL's codes for a deadlock, and for a row that another node removed or made since the check.
_CONFLICTS = ("40P01", "23503", "23505")

_Job = tuple[Callable[[sa.Connection], Any], asyncio.Future[Any]]


class ConnectionThreads:
    def __init__(self, engine: sa.Engine, count: int, name: str) -> None:
        self._engine = engine
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._threads = [threading.Thread(target=self._work, name=name, daemon=True) for _ in range(count)]
        self._is_closed = False
        for thread in self._threads:
            thread.start()

    def run(self, job: Callable[[sa.Connection], T]) -> asyncio.Future[T]:
        """`job` is tried again if the database aborts it: after a lost connection, or a conflict of nodes.

        It is skipped if the future is cancelled before its turn.
        """
        if self._is_closed:
            raise RuntimeError("The database has been closed.")
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._jobs.put((job, future))
        return future

    def close(self) -> None:
        """Blocks until the queued jobs are done."""
        self._is_closed = True
        for _ in self._threads:
            self._jobs.put(None)
        for thread in self._threads:
            thread.join()

    def _work(self) -> None:
        connection = _Reconnecting(self._engine)
        while queued := self._jobs.get():
            _run(connection, *queued)
            del queued  # or its result would stay in memory until the next job
        connection.close()


class _Reconnecting:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._connection: sa.Connection | None = None

    def run(self, job: Callable[[sa.Connection], T]) -> T:
        for _ in range(TRIES - 1):
            try:
                return job(self._open())
            except sa.exc.DBAPIError as error:
                if not (error.connection_invalidated or getattr(error.orig, "sqlstate", None) in _CONFLICTS):
                    raise
        return job(self._open())

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def _open(self) -> sa.Connection:
        if self._connection is None or self._connection.invalidated:
            self.close()
            self._connection = self._engine.connect()
        return self._connection


def _run(connection: _Reconnecting, job: Callable[[sa.Connection], T], future: asyncio.Future[T]) -> None:
    if future.cancelled():
        return
    outcome: tuple[Callable[[Any], None], Any]
    try:
        outcome = future.set_result, connection.run(job)
    except Exception as error:
        outcome = future.set_exception, error
    with suppress(RuntimeError):  # the event loop has ended
        future.get_loop().call_soon_threadsafe(_resolve, future, *outcome)


def _resolve(future: asyncio.Future[Any], resolve: Callable[[Any], None], value: object) -> None:
    if not future.done():
        resolve(value)
