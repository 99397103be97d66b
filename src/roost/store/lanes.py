"""Threads that each keep a connection, and so need no pool."""

import queue
import threading
from collections.abc import Callable

import sqlalchemy as sa


class Line:
    """A connection that is opened when it is needed, and again once it has been lost."""

    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._connection: sa.Connection | None = None

    def connection(self) -> sa.Connection:
        if self._connection is None or self._connection.invalidated:
            self.close()
            self._connection = self._engine.connect()
        return self._connection

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()


class Lanes:
    def __init__(self, engine: sa.Engine, count: int, name: str) -> None:
        self._jobs: queue.SimpleQueue[Callable[[Line], None] | None] = queue.SimpleQueue()
        self._threads = [
            threading.Thread(target=self._work, args=[Line(engine)], name=name, daemon=True)
            for _ in range(count)
        ]
        self._closed = False
        for thread in self._threads:
            thread.start()

    def submit(self, job: Callable[[Line], None]) -> None:
        """`job` must not raise."""
        if self._closed:
            raise RuntimeError("The database has been closed.")
        self._jobs.put(job)

    def close(self) -> None:
        """Blocks until the jobs that were submitted are done."""
        self._closed = True
        for _ in self._threads:
            self._jobs.put(None)
        for thread in self._threads:
            thread.join()

    def _work(self, line: Line) -> None:
        while job := self._jobs.get():
            job(line)
            del job  # or what it read would be kept until the next one comes
        line.close()
