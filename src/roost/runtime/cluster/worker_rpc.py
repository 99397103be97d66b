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
from roost.runtime.cluster.tables import nodes, rpc_calls
from roost.runtime.timers import once

TASK = "errand"
POLL_SECS = 0.05
RESEND_SECS = 2  # its job may have been lost, or the lease may have moved
TRIES = 15
LONGEST_WAIT = timedelta(minutes=15)

UNREACHED = "The worker that has this session's processes does not answer. Nothing was done. Try again."
UNFINISHED = (
    "The worker that has this session's processes did not finish. See how things stand, and try again."
)

Handler = Callable[[bytes], Awaitable[bytes]]


def queue_of(node_id: UUID) -> str:
    """Requests have their own queue, since a worker that is full does not read the queues of runs."""
    return f"{node_id}:ask"  # a longer name would not fit in the name of a NOTIFY channel


class WorkerRpc:
    def __init__(self, database: Database, node_id: UUID) -> None:
        self._database = database
        self._node_id = node_id
        self._answer: Handler | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    async def ask(self, session_id: UUID, request: bytes) -> bytes | None:
        """Gives the answer of the worker that has the lease, which performs the request at most once.

        None if no other node has the lease. The caller then performs the request itself.
        """
        for _ in range(TRIES):
            call_id = uuid4()
            send = partial(self._send, call_id=call_id, session_id=session_id, request=request)
            if not (worker := await self._database.write(send, concurrent=True)):
                return None
            if answer := await self._wait(call_id, worker):
                return answer
        raise Unavailable(UNREACHED)

    @asynccontextmanager
    async def answered_by(self, answer: Handler) -> AsyncIterator[None]:
        self._answer = answer
        try:
            yield
        finally:
            self._answer = None
            await asyncio.gather(*self._tasks)

    def start(self, **arguments: str) -> None:
        """The task of a request's job."""
        if self._answer:
            call_id = UUID(arguments["errand"])
            task = asyncio.create_task(once(partial(self._perform, call_id, self._answer)))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    def _send(self, tx: Tx, call_id: UUID, session_id: UUID, request: bytes) -> UUID | None:
        worker = leases.holder(tx, session_id)
        if worker is None or worker == self._node_id:
            return None
        of_dead_senders = rpc_calls.c.sent_at < sa.func.now() - 2 * LONGEST_WAIT
        tx.execute(rpc_calls.delete().where(of_dead_senders))
        tx.execute(rpc_calls.insert().values(id=call_id, sent_at=sa.func.now(), request=request, taken=False))
        jobs.defer(tx, TASK, queue_of(worker), jobs.URGENT, errand=str(call_id))
        return worker

    async def _wait(self, call_id: UUID, worker: UUID) -> bytes | None:
        """None if the request was withdrawn before the worker took it."""
        alive = sa.exists().where(nodes.c.id == worker).label("alive")
        progress = sa.select(rpc_calls.c.taken, rpc_calls.c.answer, alive).where(rpc_calls.c.id == call_id)
        remove, sent = rpc_calls.delete().where(rpc_calls.c.id == call_id), time.monotonic()
        while True:
            await asyncio.sleep(POLL_SECS)
            found = await self._database.read(lambda tx: tx.execute(progress).one())
            waited = time.monotonic() - sent
            if not found.taken:
                if waited >= RESEND_SECS and await self._change(remove.where(~rpc_calls.c.taken)):
                    return None
            elif found.answer:
                await self._change(remove)
                return bytes(found.answer)
            elif not found.alive or waited >= LONGEST_WAIT.total_seconds():
                await self._change(remove)
                raise Unavailable(UNFINISHED)

    async def _perform(self, call_id: UUID, answer: Handler) -> None:
        update = rpc_calls.update().where(rpc_calls.c.id == call_id)
        take = update.where(~rpc_calls.c.taken).values(taken=True).returning(rpc_calls.c.request)
        if request := await self._database.write(lambda tx: tx.scalar(take), concurrent=True):
            await self._change(update.values(answer=await answer(request)))

    async def _change(self, statement: sa.Update | sa.Delete) -> bool:
        return await self._database.write(lambda tx: tx.execute(statement).rowcount == 1, concurrent=True)
