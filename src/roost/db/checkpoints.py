"""Copying SQLite's write-ahead log into the database, away from the writer.

SQLite would do it in the commit that fills the log, which doubles the time for which a large write holds up
all others.
"""

import asyncio
import functools
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

DUE_BYTES = 4 * 1024 * 1024
# The file is cut to this size when the log starts again, so a larger one needs a checkpoint.
PRAGMAS = (f"journal_size_limit={DUE_BYTES}", "wal_autocheckpoint=16000")  # the latter as a last resort


class Checkpointer:
    def __init__(
        self, engine: sa.Engine, between_writes: Callable[[Callable[[], None]], Awaitable[None]]
    ) -> None:
        self._engine = engine
        self._between_writes = between_writes
        self._task: asyncio.Task[None] | None = None

    def note_commit(self) -> None:
        if (self._task is None or self._task.done()) and wal_bytes(self._engine) > DUE_BYTES:
            self._task = asyncio.create_task(self._run())

    async def close(self) -> None:
        if self._task:
            await asyncio.wait([self._task])

    async def _run(self) -> None:
        with suppress(sa.exc.OperationalError):  # locked or full, which the next write reports
            await asyncio.to_thread(self._checkpoint)
            # The log starts again only if a write finds all of it copied. Little is left by now.
            await self._between_writes(self._checkpoint)

    def _checkpoint(self) -> None:
        with self._engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").one()


def wal_bytes(engine: sa.Engine) -> int:
    try:
        return _wal_file(engine.url).stat().st_size if engine.dialect.name == "sqlite" else 0
    except FileNotFoundError:
        return 0


@functools.cache
def _wal_file(url: sa.URL) -> Path:
    return Path(f"{Path(url.database or '').resolve()}-wal")
