"""Runs as jobs of the cluster's queue. Any node queues them, and any worker performs them."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal
from uuid import UUID

from roost.db.database import Database, Tx
from roost.db.faults import StorageFault
from roost.engine.decide import Step
from roost.runtime.cluster import node, tickets
from roost.runtime.cluster.bus import Bus, Message
from roost.runtime.dispatch import Runner
from roost.runtime.shutdown import Shutdown

CROWDED_SHARE = 0.8  # of a worker's limit on runs. The rest is kept for workspaces with few runs
RETRY_SECS = 1
REISSUED_AT_ONCE = 50

logger = logging.getLogger(__name__)


@dataclass(eq=False, slots=True)
class _Run:
    """A ticket whose job this worker has fetched. The runner is given it as its `Ticket`."""

    session_id: UUID
    number: UUID
    node_id: UUID
    after_crash: bool
    task: asyncio.Task[None] = field(init=False)
    nudged: asyncio.Event = field(default_factory=asyncio.Event)
    job_done: asyncio.Event = field(default_factory=asyncio.Event)  # the ticket is taken, or the task ended
    given_up: bool = False
    seen_seq: int = 0

    def take(self, tx: Tx) -> bool:
        if taken := tickets.take(tx, self.session_id, self.number, self.node_id):
            tx.after_commit(self.job_done.set)
        return taken

    def give_up(self, tx: Tx) -> None:
        tickets.give_up(tx, self.session_id, self.number)
        tx.after_commit(partial(setattr, self, "given_up", True))

    def finish(self, tx: Tx, *, pass_on: bool) -> bool:
        return tickets.finish(tx, self.session_id, self.number, self.node_id, pass_on=pass_on)


class ClusterDispatch:
    _runner: Runner[Any]

    def __init__(self, limit: int, database: Database, bus: Bus, node_id: UUID, shutdown: Shutdown) -> None:
        self.on_pause: list[Callable[[UUID], None]] = []  # called when work on a session stops here
        self.on_room: list[Callable[[], None]] = []  # called when `open_queues` has grown
        self._ordinary, self._crowded = zip(tickets.queues_of(node_id), tickets.queues_of(None), strict=True)
        self.queues = (*self._ordinary, *self._crowded)
        self._limit = limit
        self._crowded_limit = max(1, int(limit * CROWDED_SHARE))
        self._database = database
        self._bus = bus
        self._node_id = node_id
        self._shutdown = shutdown
        self._runs: dict[UUID, _Run] = {}  # by ticket
        bus.subscribe(node_id, self._receive)

    def serve(self, runner: Runner[Any]) -> None:
        self._runner = runner

    def queue(self, tx: Tx, session_id: UUID, step: Step) -> None:
        if not tickets.issue(tx, session_id):
            self._signal(tx, "nudge", tickets.holder(tx, session_id))

    def abort(self, tx: Tx, session_id: UUID) -> None:
        self._signal(tx, "abort", tickets.revoke(tx, session_id))

    async def resume(self, database: Database) -> None:
        await self.reissue(await database.read(tickets.abandoned), after_crash=True)

    async def reissue(self, found: tickets.BySession, *, after_crash: bool) -> None:
        pairs = list(found.items())
        for start in range(0, len(pairs), REISSUED_AT_ONCE):
            some = dict(pairs[start : start + REISSUED_AT_ONCE])
            await self._database.write(
                partial(tickets.reissue, found=some, after_crash=after_crash), concurrent=True
            )

    def open_queues(self) -> tuple[str, ...]:
        """Those of its `queues` that this worker has room for."""
        if self._shutdown.begun or len(self._runs) >= self._limit:
            return ()
        return self.queues if len(self._runs) < self._crowded_limit else self._ordinary

    def room(self) -> int:
        return self._crowded_limit - len(self._runs)

    def start(self, session: str, ticket: str, after_crash: bool, **_later: object) -> Awaitable[object]:
        """The task of a run's job. The job is done once its ticket is taken: recovery then needs no job."""
        number = UUID(ticket)
        if number not in self._runs:
            run = self._runs[number] = _Run(UUID(session), number, self._node_id, after_crash)
            run.task = asyncio.create_task(self._perform(run))
            run.task.add_done_callback(lambda _: self._forget(run))
        return self._runs[number].job_done.wait()

    async def catch_up(self) -> None:
        """Finds in the database the nudges and aborts that the bus has lost."""
        if not (runs := list(self._runs.values())):
            return
        session_ids = [run.session_id for run in runs]
        last_seqs = await self._database.read(partial(tickets.last_seqs, session_ids=session_ids))
        for run in runs:
            if run.given_up:
                continue
            if run.number not in last_seqs:
                run.task.cancel()
            elif last_seqs[run.number] != run.seen_seq:
                run.seen_seq = last_seqs[run.number]
                run.nudged.set()

    async def close(self) -> None:
        """Passes its runs on at once, since the worker may stay a while longer to archive sandboxes."""
        runs = list(self._runs.values())
        for run in runs:
            run.task.cancel()
        await asyncio.gather(*(run.task for run in runs), return_exceptions=True)
        with suppress(StorageFault):
            held = partial(tickets.held_by, node_id=self._node_id, fetched=[run.number for run in runs])
            await self.reissue(await self._database.read(held), after_crash=False)
            skipped = await self._database.read(held)  # their sessions were locked by a write under way
            for run in runs:
                if run.session_id in skipped:
                    await self._database.write(partial(run.finish, pass_on=True), concurrent=True)

    async def leave(self) -> None:
        """Passes on what this worker still holds, so that nobody has to wait for its lease to lapse."""

        def leave(tx: Tx) -> None:
            node.remove(tx, self._node_id)
            tickets.reissue(tx, tickets.held_by(tx, self._node_id), after_crash=False)

        await self._database.write(leave)

    def _signal(self, tx: Tx, kind: Literal["nudge", "abort"], holder: tickets.Holder | None) -> None:
        if holder and holder.node_id == self._node_id:
            tx.after_commit(lambda: self._receive([kind, str(holder.number)]))
        elif holder and holder.node_id:
            tx.after_commit(lambda: self._bus.send(holder.node_id, kind, holder.number))

    def _receive(self, message: Message) -> None:
        match message:
            case ["nudge", number] if run := self._runs.get(UUID(number)):
                run.nudged.set()
            case ["abort", number] if run := self._runs.get(UUID(number)):
                run.task.cancel()

    def _forget(self, run: _Run) -> None:
        run.job_done.set()
        were_open = self.open_queues()
        del self._runs[run.number]
        if self.open_queues() != were_open:
            for has_room in self.on_room:
                has_room()

    async def _perform(self, run: _Run) -> None:
        while not await self._attempt(run):
            pass

    async def _attempt(self, run: _Run) -> bool:
        """True once this worker has nothing more to do with the ticket."""
        try:
            run.nudged.clear()
            await self._work(run)
            return run.given_up or await self._database.write(
                partial(run.finish, pass_on=self._shutdown.begun), concurrent=True
            )
        except* StorageFault:
            pass  # the database has logged it
        except* Exception:
            logger.exception("The run of session %s was interrupted, and is resumed", run.session_id)
        await asyncio.sleep(RETRY_SECS)
        return False

    async def _work(self, run: _Run) -> None:
        try:
            await self._runner.work(run.session_id, run.nudged, run, None)
        finally:
            for paused in self.on_pause:
                paused(run.session_id)
