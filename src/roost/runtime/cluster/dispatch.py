"""Runs as Procrastinate's jobs. Any node queues them, and any worker performs them."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from uuid import UUID

from roost.db.database import Database, Tx
from roost.db.faults import StorageFault
from roost.engine.decide import Step
from roost.runtime.cluster import jobs, node, tickets
from roost.runtime.cluster.bus import Bus, Hint
from roost.runtime.cluster.node import Node
from roost.runtime.dispatch import Runner
from roost.runtime.shutdown import Shutdown

CROWDED_SHARE = 0.8  # of a worker's places. The rest are kept for workspaces with few runs
RETRY_SECS = 1
REISSUED_AT_ONCE = 50

logger = logging.getLogger(__name__)


@dataclass(eq=False, slots=True)
class _Job:
    session_id: UUID
    number: UUID
    node_id: UUID
    after_crash: bool
    nudged: asyncio.Event = field(default_factory=asyncio.Event)
    given_up: bool = False
    seen_seq: int = 0

    def take(self, tx: Tx) -> bool:
        return tickets.take(tx, self.session_id, self.number, self.node_id)

    def give_up(self, tx: Tx) -> None:
        tickets.give_up(tx, self.session_id, self.number)
        tx.after_commit(partial(setattr, self, "given_up", True))

    def settle(self, tx: Tx, *, pass_on: bool) -> bool:
        return tickets.settle(tx, self.session_id, self.number, self.node_id, pass_on=pass_on)


class ClusterDispatch:
    _runner: Runner[Any]

    def __init__(self, limit: int, database: Database, bus: Bus, this: Node, shutdown: Shutdown) -> None:
        self.on_pause: list[Callable[[UUID], None]] = []  # called when work on a session stops here
        self._limit = limit
        self._slots = asyncio.Semaphore(limit)
        self._database = database
        self._bus = bus
        self._node = this
        self._shutdown = shutdown
        self._jobs: dict[UUID, tuple[_Job, asyncio.Task[None]]] = {}  # by ticket
        self._queues: list[str] = []
        own, own_crowded = tickets.queues_of(this.id)
        self._ordinary, self._crowded = [own, tickets.ORDINARY], [own_crowded, tickets.CROWDED]
        bus.listen(this.id, self._hear)

    def serve(self, runner: Runner[Any]) -> None:
        self._runner = runner

    def queue(self, tx: Tx, session_id: UUID, step: Step) -> None:
        if not tickets.issue(tx, session_id):
            self._tell(tx, "nudge", tickets.holder(tx, session_id))

    def abort(self, tx: Tx, session_id: UUID) -> None:
        self._tell(tx, "abort", tickets.void(tx, session_id))

    async def resume(self, database: Database) -> None:
        await self._reissue(await database.read(tickets.abandoned), after_crash=True)

    async def advance_oldest(self) -> None:
        if priorities := await self._database.read(tickets.held_back):
            await self._database.write(partial(jobs.prioritize, priorities=priorities), concurrent=True)

    def queues(self) -> list[str]:
        """Procrastinate listens to these, and reads the list again each time that it looks for a job."""
        self._queues = self._ordinary + self._crowded
        return self._queues

    def room(self) -> int:
        """How many more jobs it would take of any workspace."""
        return max(1, int(self._limit * CROWDED_SHARE)) - len(self._jobs)

    async def perform(self, session: str, ticket: str, after_crash: bool, **_later: object) -> None:
        """The task of a job. The run outlives it, should Procrastinate's worker be started again."""
        job = _Job(UUID(session), UUID(ticket), self._node.id, after_crash)
        if job.number not in self._jobs:
            task = asyncio.create_task(self._run(job))
            self._jobs[job.number] = job, task
            task.add_done_callback(lambda _: self._forget(job))
            self._keep_room()
            await asyncio.wait([task])

    async def catch_up(self) -> None:
        """Finds in the database what lost hints would have told."""
        if not (asked := list(self._jobs.values())):
            return
        session_ids = [job.session_id for job, _ in asked]
        held = await self._database.read(partial(tickets.last_seqs, session_ids=session_ids))
        for job, task in asked:
            if job.given_up:
                continue
            if job.number not in held:
                task.cancel()
            elif held[job.number] != job.seen_seq:
                job.seen_seq = held[job.number]
                job.nudged.set()

    async def close(self) -> None:
        """Passes its runs on now, since saving sandboxes' archives may keep the worker from leaving."""
        ended = list(self._jobs.values())
        for _, task in ended:
            task.cancel()
        await asyncio.gather(*(task for _, task in ended), return_exceptions=True)
        with suppress(StorageFault):
            held = partial(tickets.held_by, node_id=self._node.id, numbers=[job.number for job, _ in ended])
            await self._reissue(await self._database.read(held), after_crash=False)
            passed_over = await self._database.read(held)  # for a write that was still on its way
            for job, _ in ended:
                if job.session_id in passed_over:
                    await self._database.write(partial(job.settle, pass_on=True), concurrent=True)

    async def leave(self) -> None:
        """Passes on what this worker still holds, so that nobody has to wait for its lease to lapse."""

        def leave(tx: Tx) -> None:
            node.remove(tx, self._node.id)
            tickets.reissue(tx, tickets.held_by(tx, self._node.id, ()), after_crash=False)

        await self._database.write(leave)

    async def _reissue(self, left: dict[UUID, tickets.Holder | None], *, after_crash: bool) -> None:
        pairs = list(left.items())
        for start in range(0, len(pairs), REISSUED_AT_ONCE):
            some = dict(pairs[start : start + REISSUED_AT_ONCE])
            await self._database.write(
                partial(tickets.reissue, left=some, after_crash=after_crash), concurrent=True
            )

    def _tell(self, tx: Tx, what: str, holder: tickets.Holder | None) -> None:
        if holder and holder.node_id == self._node.id:
            tx.after_commit(lambda: self._hear([what, str(holder.number)]))
        elif holder and holder.node_id:
            tx.after_commit(lambda: self._bus.send(holder.node_id, what, holder.number))

    def _hear(self, hint: Hint) -> None:
        match hint:
            case ["nudge", number] if found := self._jobs.get(UUID(number)):
                found[0].nudged.set()
            case ["abort", number] if found := self._jobs.get(UUID(number)):
                found[1].cancel()

    def _forget(self, job: _Job) -> None:
        del self._jobs[job.number]
        self._keep_room()

    def _keep_room(self) -> None:
        self._queues[len(self._ordinary) :] = self._crowded if self.room() > 0 else []

    async def _run(self, job: _Job) -> None:
        async with self._slots:
            while not await self._attempt(job):
                pass

    async def _work(self, job: _Job) -> None:
        try:
            await self._runner.work(job.session_id, job.nudged, job, None)
        finally:
            for paused in self.on_pause:
                paused(job.session_id)

    async def _attempt(self, job: _Job) -> bool:
        """True once this job has nothing more to do."""
        try:
            job.nudged.clear()
            await self._work(job)
            return job.given_up or await self._database.write(
                partial(job.settle, pass_on=self._shutdown.begun), concurrent=True
            )
        except* StorageFault:
            pass  # the database has logged it
        except* Exception:
            logger.exception("The run of session %s was interrupted, and is resumed", job.session_id)
        await asyncio.sleep(RETRY_SECS)
        return False
