"""Requests that only the worker with a session's lease can answer, sent to it as jobs."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from datetime import timedelta
from functools import partial
from uuid import UUID, uuid4

import sqlalchemy as sa

from roost.db.database import Database, Tx
from roost.protocol.errors import Unavailable
from roost.runtime.cluster import jobs, leases
from roost.runtime.cluster.tables import errands, nodes
from roost.runtime.timers import once

TASK = "errand"
POLL_SECS = 0.05
RESEND_SECS = 2  # its job may have been lost, or the lease may have moved
TRIES = 15
LONGEST = timedelta(minutes=15)

UNREACHED = "The worker that has this session's processes does not answer. Nothing was done. Try again."
UNFINISHED = (
    "The worker that has this session's processes did not finish. See how things stand, and try again."
)

Answering = Callable[[bytes], Awaitable[bytes]]


def queue_of(node_id: UUID) -> str:
    """Apart from its runs, which may be taking all of its places."""
    return f"{node_id}:ask"  # a longer name would not fit in its notifications' channel


class WorkerRpc:
    def __init__(self, database: Database, node_id: UUID) -> None:
        self._database = database
        self._node_id = node_id
        self._answer: Answering | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    async def ask(self, session_id: UUID, request: bytes) -> bytes | None:
        """None if no other node has the lease, so that this one can answer. It is performed at most once."""
        for _ in range(TRIES):
            errand = uuid4()
            send = partial(self._send, errand=errand, session_id=session_id, request=request)
            if not (worker := await self._database.write(send, concurrent=True)):
                return None
            if answer := await self._wait(errand, worker):
                return answer
        raise Unavailable(UNREACHED)

    @asynccontextmanager
    async def answered_by(self, answer: Answering) -> AsyncIterator[None]:
        self._answer = answer
        try:
            yield
        finally:
            self._answer = None
            await asyncio.gather(*self._tasks)

    async def perform(self, errand: str, **_later: object) -> None:
        """The task of a job. It returns at once, so that a slow errand holds up no other."""
        if self._answer:
            task = asyncio.create_task(once(partial(self._perform, UUID(errand), self._answer)))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    def _send(self, tx: Tx, errand: UUID, session_id: UUID, request: bytes) -> UUID | None:
        worker = leases.holder(tx, session_id)
        if worker is None or worker == self._node_id:
            return None
        tx.execute(errands.delete().where(errands.c.sent_at < sa.func.now() - 2 * LONGEST))  # of dead askers
        tx.execute(errands.insert().values(id=errand, sent_at=sa.func.now(), request=request, taken=False))
        jobs.defer(tx, TASK, queue_of(worker), errand=str(errand))
        return worker

    async def _wait(self, errand: UUID, worker: UUID) -> bytes | None:
        """None if the errand was withdrawn before the worker took it."""
        alive = sa.exists().where(nodes.c.id == worker).label("alive")
        look = sa.select(errands.c.taken, errands.c.answer, alive).where(errands.c.id == errand)
        remove, sent = errands.delete().where(errands.c.id == errand), time.monotonic()
        while True:
            await asyncio.sleep(POLL_SECS)
            found = await self._database.read(lambda tx: tx.execute(look).one())
            waited = time.monotonic() - sent
            if not found.taken:
                if waited >= RESEND_SECS and await self._change(remove.where(~errands.c.taken)):
                    return None
            elif found.answer:
                await self._change(remove)
                return bytes(found.answer)
            elif not found.alive or waited >= LONGEST.total_seconds():
                await self._change(remove)
                raise Unavailable(UNFINISHED)

    async def _perform(self, errand: UUID, answer: Answering) -> None:
        update = errands.update().where(errands.c.id == errand)
        take = update.where(~errands.c.taken).values(taken=True).returning(errands.c.request)
        if request := await self._database.write(lambda tx: tx.scalar(take), concurrent=True):
            await self._change(update.values(answer=await answer(request)))

    async def _change(self, statement: sa.Update | sa.Delete) -> bool:
        return await self._database.write(lambda tx: tx.execute(statement).rowcount == 1, concurrent=True)
