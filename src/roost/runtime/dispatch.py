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
        """Once `tx` commits, starts the session's run, or nudges the one under way."""

    def abort(self, tx: Tx, session_id: UUID) -> None:
        """Once `tx` commits, cancels the work on the run that it has ended."""

    async def resume(self, database: Database) -> None:
        """Starts again the open runs that nobody works on, as after a crash or a fault."""


class Ticket(Protocol):
    """A worker's right to a session, where several workers could claim it."""

    after_crash: bool  # the worker that had the session before has died

    def take(self, tx: Tx) -> bool:
        """False if another worker has it, or it has been replaced."""

    def give_up(self, tx: Tx) -> None:
        """For a session that has come to rest. The append that wakes it issues a new ticket."""


class Runner(Protocol[Claim]):
    async def work(
        self, session_id: UUID, nudged: asyncio.Event, ticket: Ticket | None, claim: Claim | None
    ) -> None:
        """Goes on until the session rests. `nudged` is set when someone else has added to the log."""

    def claim(self, tx: Tx, session_id: UUID, nudged: asyncio.Event) -> Claim | None:
        """Claims the session within another write, for `work`."""


class _Run(NamedTuple):
    task: asyncio.Task[None]
    nudged: asyncio.Event


class Dispatch(Generic[Claim]):
    _runner: Runner[Claim]

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._slots = asyncio.Semaphore(limit)
        self._runs: dict[UUID, _Run] = {}
        self._tasks: set[asyncio.Task[None]] = set()  # those of `_runs`, and aborted ones still unwinding
        self._closed = False

    def serve(self, runner: Runner[Claim]) -> None:
        """Call before the first append. The runner needs the log, and the log needs `queue`."""
        self._runner = runner

    def queue(self, tx: Tx, session_id: UUID, step: Step) -> None:
        """If there is room, a new run is claimed in `tx`. That saves a commit before the model call."""
        nudged = asyncio.Event()
        # A task that is still ending the last run would go on into this one, under its old epoch.
        has_room = session_id not in self._runs and len(self._tasks) + MAX_BATCH <= self._limit
        claim = (
            self._runner.claim(tx, session_id, nudged) if has_room and isinstance(step, StartRun) else None
        )
        tx.after_commit(lambda: self._wake(session_id, nudged, claim))

    def abort(self, tx: Tx, session_id: UUID) -> None:
        tx.after_commit(lambda: self._abort(session_id))

    async def resume(self, database: Database) -> None:
        for session_id in await database.read(reads.runnable):
            if session_id not in self._runs:
                self._wake(session_id, asyncio.Event(), None)

    async def close(self) -> None:
        """Open runs stay open in the log, and the next start goes on with them."""
        self._closed = True
        for session_id in list(self._runs):
            self._abort(session_id)
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _wake(self, session_id: UUID, nudged: asyncio.Event, claim: Claim | None) -> None:
        if run := self._runs.get(session_id):
            run.nudged.set()
        elif not self._closed:
            task = asyncio.create_task(self._perform(session_id, nudged, claim))
            self._runs[session_id] = _Run(task, nudged)
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    def _abort(self, session_id: UUID) -> None:
        if run := self._runs.pop(session_id, None):
            run.task.cancel()

    async def _perform(self, session_id: UUID, nudged: asyncio.Event, claim: Claim | None) -> None:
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
            if (run := self._runs.get(session_id)) and run.nudged is nudged:
                del self._runs[session_id]
