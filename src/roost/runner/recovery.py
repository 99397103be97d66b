"""Resumes the runs that the last server left open, without letting one of them crash every server.

A try is counted before it begins, and the count is dropped once the run makes progress, or the server stops
cleanly. So only a crash leaves a count behind.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Database, Tx
from roost.db.faults import StorageFault
from roost.log.tables import recoveries, sessions

TRIES_TOGETHER = 2  # after these, runs resume one at a time, so that a crash counts only against its cause
TRIES = TRIES_TOGETHER + 5
BACKOFF_FACTOR = 4
LONGEST_ALONE_SECS = 10

logger = logging.getLogger(__name__)

_SESSION = sa.bindparam("session", type_=sa.Uuid)
_TRIES = sa.select(recoveries.c.tries).where(recoveries.c.session_id == _SESSION)
_FORGET = recoveries.delete().where(recoveries.c.session_id == _SESSION)


class Recovery:
    def __init__(self, database: Database, tries: dict[UUID, int], backoff_secs: float) -> None:
        self._database = database
        self._backoff_secs = backoff_secs
        self._tries = tries  # of the runs that were left open and have made no progress since
        self._lock = asyncio.Lock()
        self._release_timers: dict[UUID, asyncio.TimerHandle] = {}
        self._cause_found = False

    @classmethod
    async def load(cls, database: Database, backoff_secs: float) -> "Recovery":
        return cls(database, await database.write(_left_open), backoff_secs)

    async def expect(self, session_id: UUID) -> None:
        """For a run that another worker has left open by dying."""
        counted = await self._database.read(lambda tx: tx.execute(_TRIES, {"session": session_id}).first())
        self._tries[session_id] = counted.tries if counted else 0

    @asynccontextmanager
    async def attempt(self, session_id: UUID) -> AsyncIterator[bool]:
        """Wraps all work on a session. Gives False if its run has had all its tries."""
        tries = self._tries.get(session_id)
        if tries is None:
            yield True
            return
        try:
            if tries > TRIES:  # even giving up crashed, and that does no more than read the log
                logger.error("Session %s is set aside: the server crashed while reading it", session_id)
                await asyncio.Event().wait()  # until the run or the server is stopped
            elif tries == TRIES:
                self._cause_found = True
            elif tries >= TRIES_TOGETHER:
                await self._back_off(session_id, tries - TRIES_TOGETHER)
                await self._run_alone(session_id)
            await self._database.write(
                partial(_count, session_id=session_id, tries=tries + 1), concurrent=True
            )
            yield tries < TRIES
        finally:
            await self.survived(session_id)

    async def survived(self, session_id: UUID) -> None:
        if self._tries.pop(session_id, None) is None:
            return
        try:
            with suppress(StorageFault):  # a stale count costs the run a try, at worst
                await self._database.write(partial(_forget, session_id=session_id), concurrent=True)
        finally:
            self._release(session_id)

    async def _back_off(self, session_id: UUID, crashes_alone: int) -> None:
        """A server that dies for another reason dies during this wait, which costs the run no try."""
        if crashes_alone and self._backoff_secs:
            seconds = self._backoff_secs * BACKOFF_FACTOR ** (crashes_alone - 1)
            logger.warning("Session %s waits %g s: the server crashed during its run", session_id, seconds)
            await asyncio.sleep(seconds)

    async def _run_alone(self, session_id: UUID) -> None:
        await self._lock.acquire()
        seconds = 0 if self._cause_found else LONGEST_ALONE_SECS
        loop = asyncio.get_running_loop()
        self._release_timers[session_id] = loop.call_later(seconds, self._release, session_id)

    def _release(self, session_id: UUID) -> None:
        if timer := self._release_timers.pop(session_id, None):
            timer.cancel()
            self._lock.release()


def _left_open(tx: Tx) -> dict[UUID, int]:
    runnable = sa.select(sessions.c.id).where(sessions.c.runnable == sa.true())
    tx.execute(recoveries.delete().where(recoveries.c.session_id.not_in(runnable)))
    counted = runnable.add_columns(recoveries.c.tries).outerjoin(recoveries)
    return {session_id: tries or 0 for session_id, tries in tx.execute(counted)}


def _count(tx: Tx, session_id: UUID, tries: int) -> None:
    _forget(tx, session_id)
    unless_deleted = sa.select(sessions.c.id, sa.literal(tries)).filter_by(id=session_id)
    tx.execute(recoveries.insert().from_select(["session_id", "tries"], unless_deleted))


def _forget(tx: Tx, session_id: UUID) -> None:
    tx.execute(_FORGET, {"session": session_id})
