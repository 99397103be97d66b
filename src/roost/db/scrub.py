"""Removing from SQLite's files what has been overwritten or deleted."""

import asyncio
import logging
import sqlite3
import threading
import time
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from roost.db.checkpoints import wal_bytes
from roost.db.database import Database
from roost.db.pacing import paced
from roost.db.unused_space import PageFile, page_file

LEAST_REST_SECS = 10
READERS_WAIT_SECS = 0.02
RETRY_SECS = 0.2
TRIES = 10
ZEROED_AT_ONCE = 250
REST_PER_SCAN = 3  # times as long as the scan took
OLD_INDEX = "message_terms"  # FTS5's tables, up to schema 0009, all begin with this
_REWRITTEN = 1  # as `user_version`: nothing is left of what was deleted without `secure_delete`

logger = logging.getLogger(__name__)


class Scrubber:
    """Empties the write-ahead log, which has earlier versions of pages, and zeroes pages' unused space."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.is_sqlite = database.engine.dialect.name == "sqlite"
        self._path = Path(database.engine.url.database or "")
        self._is_needed = True  # the last server may have crashed
        self._next_at = time.monotonic() + 1

    def note_deletion(self) -> None:
        self._is_needed = True

    async def scrub(self, *, is_last: bool = False) -> None:
        """What a long read or another program's lock prevents is left for the next time."""
        if not (self._is_needed and (is_last or time.monotonic() >= self._next_at)):
            return
        self._is_needed = is_done = False
        try:
            is_done = await self._empty_wal() and await self._zero_unused_space()
        finally:
            self._is_needed |= not is_done

    async def _zero_unused_space(self) -> bool:
        file = page_file(self._path)
        began, given_up = time.monotonic(), threading.Event()
        try:
            offsets = await asyncio.to_thread(_scan, file, given_up)
        finally:
            given_up.set()
        self._next_at = time.monotonic() + max(LEAST_REST_SECS, REST_PER_SCAN * (time.monotonic() - began))
        for start in range(0, len(offsets), ZEROED_AT_ONCE):
            if not await self._empty_wal(offsets[start : start + ZEROED_AT_ONCE]):
                return False
            await asyncio.to_thread(file.sync)
        return await self._empty_wal()

    async def _empty_wal(self, then_zero: Sequence[int] = ()) -> bool:
        if not then_zero and not wal_bytes(self._database.engine):
            return True
        for _ in range(TRIES):
            if await self._database.between_writes(partial(self._try_to_empty_wal, then_zero)):
                return True
            await asyncio.sleep(RETRY_SECS)
        return False

    def _try_to_empty_wal(self, then_zero: Sequence[int]) -> bool:
        try:
            with (
                self._database.using_reserve(),
                closing(sqlite3.connect(self._path, READERS_WAIT_SECS, isolation_level=None)) as connection,
            ):
                connection.execute("PRAGMA synchronous=FULL")
                is_busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
                if is_busy or not then_zero:
                    return not is_busy
                connection.execute("BEGIN IMMEDIATE")
                if wal_bytes(self._database.engine):  # another process wrote in between
                    return False
                page_file(self._path).zero(then_zero)
                # Any commit makes the other connections drop their cached pages, which are not zeroed.
                (version,) = connection.execute("PRAGMA user_version").fetchone()
                connection.execute(f"PRAGMA user_version={version}")
                connection.execute("COMMIT")
                return True
        except sqlite3.OperationalError:  # locked or full, which the server's writes report
            return False


def _scan(file: PageFile, given_up: threading.Event) -> list[int]:
    offsets: list[int] = []
    for found in paced(file.scan()):
        if given_up.is_set():
            break
        offsets += found
    return offsets


def drop_deleted_terms(database: str) -> None:
    """For a copy at an earlier schema. FTS5 keeps them, even through a vacuum, until its parts are merged."""
    with closing(sqlite3.connect(database, isolation_level=None)) as connection:
        if connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [OLD_INDEX]).fetchone():
            connection.execute("PRAGMA secure_delete=ON")
            connection.execute(f"INSERT INTO {OLD_INDEX} ({OLD_INDEX}) VALUES ('optimize')")


def scrub(engine: sa.Engine) -> bool:
    """Rewrites the whole database. False if another program's open transaction kept old pages alive."""
    with engine.connect() as connection:
        connection.exec_driver_sql("VACUUM")
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy


def scrub_once(engine: sa.Engine, *, is_new: bool) -> None:
    """Earlier releases left deleted text in free pages. If this fails, the next start tries again."""
    if engine.dialect.name != "sqlite":
        return
    try:
        with engine.connect() as connection:
            if connection.exec_driver_sql("PRAGMA user_version").scalar() != _REWRITTEN:
                if not is_new:
                    scrub(engine)
                connection.exec_driver_sql(f"PRAGMA user_version={_REWRITTEN}")
    except sa.exc.OperationalError as error:
        logger.warning(
            "The database could not be rewritten (%s), so it may still hold text that an earlier release "
            "deleted. That needs free space of twice its size, and is tried again at the next start.",
            error.orig,
        )
