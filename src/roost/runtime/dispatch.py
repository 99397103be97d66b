"""Runs as tasks of this process: at most one for each session, and none for a session at rest."""

import asyncio
import logging
from typing import Generic, NamedTuple, Protocol, TypeVar
from uuid import UUID

from roost.db.database import MAX_BATCH, Database, Tx
from roost.db.faults import StorageFault
from roost.engine.decide import StartRun, Step
from roost.log import reads

logger = logging.getLogger(__name__)

Claim = TypeVar("Claim")


class Dispatcher(Protocol):
    """Where runs are performed: by this process, or by a cluster's workers."""

    def queue(self, tx: Tx, session_id: UUID, step: Step) -> None:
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


class Runner(Protocol[Claim]):
    async def work(
        self, session_id: UUID, nudged: asyncio.Event, ticket: Ticket | None, claim: Claim | None
    ) -> None:
        """Goes on until the session rests. `nudged` is set when someone else has added to the log."""

    def claim(self, tx: Tx, session_id: UUID, nudged: asyncio.Event) -> Claim | None:
        """Claims the session within another write, for `work`."""


class _Job(NamedTuple):
    task: asyncio.Task[None]
    nudged: asyncio.Event


class Dispatch(Generic[Claim]):
    _runner: Runner[Claim]

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._slots = asyncio.Semaphore(limit)
        self._jobs: dict[UUID, _Job] = {}
        self._tasks: set[asyncio.Task[None]] = set()  # those of `_jobs`, and aborted ones still unwinding
        self._closed = False

    def serve(self, runner: Runner[Claim]) -> None:
        """Call before the first append. The runner needs the log, and the log needs `queue`."""
        self._runner = runner

    def queue(self, tx: Tx, session_id: UUID, step: Step) -> None:
        """A new run that is sure of a place is claimed at once, which saves it a commit before the model."""
        nudged = asyncio.Event()
        # A task that is still ending the last run would go on into this one, under its old epoch.
        has_place = session_id not in self._jobs and len(self._tasks) + MAX_BATCH <= self._limit
        claim = (
            self._runner.claim(tx, session_id, nudged) if has_place and isinstance(step, StartRun) else None
        )
        tx.after_commit(lambda: self._wake(session_id, nudged, claim))

    def abort(self, tx: Tx, session_id: UUID) -> None:
        tx.after_commit(lambda: self._abort(session_id))

    async def resume(self, database: Database) -> None:
        for session_id in await database.read(reads.runnable):
            if session_id not in self._jobs:
                self._wake(session_id, asyncio.Event(), None)

    async def close(self) -> None:
        """Open runs stay open in the log, and the next start goes on with them."""
        self._closed = True
        for session_id in list(self._jobs):
            self._abort(session_id)
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _wake(self, session_id: UUID, nudged: asyncio.Event, claim: Claim | None) -> None:
        if job := self._jobs.get(session_id):
            job.nudged.set()
        elif not self._closed:
            task = asyncio.create_task(self._run(session_id, nudged, claim))
            self._jobs[session_id] = _Job(task, nudged)
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    def _abort(self, session_id: UUID) -> None:
        if job := self._jobs.pop(session_id, None):
            job.task.cancel()

    async def _run(self, session_id: UUID, nudged: asyncio.Event, claim: Claim | None) -> None:
        try:
            async with self._slots:
                await self._runner.work(session_id, nudged, None, claim)
                while nudged.is_set():
                    nudged.clear()
                    await self._runner.work(session_id, nudged, None, None)
        except* StorageFault:
            pass  # the database has logged it, and the next sweep resumes the run
        except* Exception:
            logger.exception("The run of session %s was interrupted. The next sweep resumes it", session_id)
        finally:
            if (job := self._jobs.get(session_id)) and job.nudged is nudged:
                del self._jobs[session_id]
