"""Runs as tasks of this process: at most one for each session, and none for a session at rest."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import NamedTuple, Protocol
from uuid import UUID

from roost.store import log_reads
from roost.store.database import Database, Tx
from roost.store.faults import StorageFault

logger = logging.getLogger(__name__)

# Works on a session until it rests. The event is set whenever someone else has added to its log.
Work = Callable[[UUID, asyncio.Event], Awaitable[None]]


class Dispatcher(Protocol):
    """Where runs are performed: by this process, or by a cluster's workers."""

    def queue(self, tx: Tx, session_id: UUID) -> None:
        """The session has something new to do, once `tx` commits."""

    def abort(self, tx: Tx, session_id: UUID) -> None:
        """Its run has been ended by `tx`."""

    async def resume(self, database: Database) -> None:
        """Goes on with the runs that a crash or a fault has left with nobody."""


class Ticket(Protocol):
    """A worker's right to a session, where several workers could claim it."""

    after_crash: bool  # the worker that had the session before has died

    def take(self, tx: Tx) -> bool:
        """False if it has passed to another."""

    def give_up(self, tx: Tx) -> None:
        """The session rests, and whoever wakes it will queue it anew."""


class _Job(NamedTuple):
    task: asyncio.Task[None]
    nudged: asyncio.Event


class Dispatch:
    def __init__(self, work: Work, limit: int) -> None:
        self._work = work
        self._slots = asyncio.Semaphore(limit)
        self._jobs: dict[UUID, _Job] = {}
        self._tasks: set[asyncio.Task[None]] = set()  # those of `_jobs`, and aborted ones still unwinding
        self._closed = False

    def queue(self, tx: Tx, session_id: UUID) -> None:
        tx.after_commit(lambda: self._wake(session_id))

    def abort(self, tx: Tx, session_id: UUID) -> None:
        tx.after_commit(lambda: self._abort(session_id))

    async def resume(self, database: Database) -> None:
        for session_id in await database.read(log_reads.runnable):
            self.ensure(session_id)

    def ensure(self, session_id: UUID) -> None:
        if session_id not in self._jobs and not self._closed:
            nudged = asyncio.Event()
            task = asyncio.create_task(self._run(session_id, nudged))
            self._jobs[session_id] = _Job(task, nudged)
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def close(self) -> None:
        """Open runs stay open in the log, and the next start goes on with them."""
        self._closed = True
        for session_id in list(self._jobs):
            self._abort(session_id)
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _wake(self, session_id: UUID) -> None:
        if job := self._jobs.get(session_id):
            job.nudged.set()
        else:
            self.ensure(session_id)

    def _abort(self, session_id: UUID) -> None:
        if job := self._jobs.pop(session_id, None):
            job.task.cancel()

    async def _run(self, session_id: UUID, nudged: asyncio.Event) -> None:
        try:
            async with self._slots:
                nudged.set()
                while nudged.is_set():
                    nudged.clear()
                    await self._work(session_id, nudged)
        except* StorageFault:
            pass  # the database has logged it, and the next sweep resumes the run
        except* Exception:
            logger.exception("The run of session %s was interrupted. The next sweep resumes it", session_id)
        finally:
            if (job := self._jobs.get(session_id)) and job.nudged is nudged:
                del self._jobs[session_id]
