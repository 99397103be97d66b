"""Copying SQLite's write-ahead log into the database, away from the writer.

SQLite would do it in the commit that fills the log, which doubles the time for which a large write holds up
all others.
"""

import asyncio
import functools
import struct
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

DUE_PAGES = 1000  # as SQLite's own default
LAST_RESORT = "wal_autocheckpoint=16000"
# https://www.sqlite.org/fileformat.html#wal_file_format
_FILE_HEADER = struct.Struct(">8xI4x8s8x")  # the page size, and the salts
_FRAME_HEADER = struct.Struct(">8x8s8x")  # the salts


class Checkpointer:
    def __init__(
        self, engine: sa.Engine, between_writes: Callable[[Callable[[], None]], Awaitable[None]]
    ) -> None:
        self._engine = engine
        self._between_writes = between_writes
        self._task: asyncio.Task[None] | None = None

    def note_commit(self) -> None:
        if (self._task is None or self._task.done()) and is_due(self._engine):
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


def is_due(engine: sa.Engine) -> bool:
    """Whether the log has `DUE_PAGES`. Its file is reused, and only its current frames have its salts.

    Cutting the file, so that its size would tell, stalls later syncs on some file systems.
    """
    if engine.dialect.name != "sqlite":
        return False
    try:
        with _wal_file(engine.url).open("rb", buffering=0) as file:  # SQLite has no lock on this file
            page_size, salts = _FILE_HEADER.unpack(file.read(_FILE_HEADER.size))
            file.seek(_FILE_HEADER.size + (DUE_PAGES - 1) * (_FRAME_HEADER.size + page_size))
            return _FRAME_HEADER.unpack(file.read(_FRAME_HEADER.size)) == (salts,)
    except (OSError, struct.error):  # it is shorter, or no file can be opened just now
        return False


def wal_bytes(engine: sa.Engine) -> int:
    try:
        return _wal_file(engine.url).stat().st_size if engine.dialect.name == "sqlite" else 0
    except FileNotFoundError:
        return 0


@functools.cache
def _wal_file(url: sa.URL) -> Path:
    return Path(f"{Path(url.database or '').resolve()}-wal")
