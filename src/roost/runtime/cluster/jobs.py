"""The job queue, which is Procrastinate's. Only its documented `JobManager` is used.

Procrastinate's own worker is not, for three reasons. Its queues are fixed when it starts, and ours depend
on how full the worker is. It misses a notification that arrives during a fetch. And it takes many turns of
the event loop for each job, so it fetches slowly in a process that is busy with runs.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import UTC, datetime
from typing import Any

import psycopg
import sqlalchemy as sa
from procrastinate import App, PsycopgConnector, SyncPsycopgConnector
from procrastinate.exceptions import AlreadyEnqueued, ConnectorException
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager
from procrastinate.schema import SchemaManager
from psycopg_pool import AsyncConnectionPool, ConnectionPool

from roost.db.database import Tx
from roost.db.shared_database import patience
from roost.runtime.timers import CANCEL_AGAIN_SECS, end

TICK = "timers"  # the task and the queue of the job that one of the workers gets each second
URGENT = 1  # a priority above that of every run
POLL_SECS = 0.5  # for jobs that come without a notification, as while the listener reconnects
RESTART_SECS = 0.5
CONNECTIONS = 4
HEARTBEATS_PER_LEASE = 3

logger = logging.getLogger(__name__)

# Is given a job's arguments, and must not block. The job is deleted once what it returns is done.
Task = Callable[..., Awaitable[object] | None]

_IN_TRANSACTION = JobManager(SyncPsycopgConnector())  # has no connection of its own
_AT_ONCE = datetime.fromtimestamp(0, UTC)  # whatever the clocks of this node and the database say


def install(tx: Tx) -> None:
    if not sa.inspect(tx.connection).has_table("procrastinate_jobs"):
        _driver(tx).execute(SchemaManager.get_schema())


def defer(tx: Tx, task: str, queue: str, priority: int, **arguments: Any) -> None:
    """The job exists if and only if `tx` commits."""
    job = Job(
        task_name=task, queue=queue, priority=priority, task_kwargs=arguments, lock=None, queueing_lock=None
    )
    driver = _driver(tx)
    try:
        _IN_TRANSACTION.defer_job(job, connection=driver)
    except ConnectorException as error:
        # Fail as any other statement of `tx` would, so that it is retried or becomes a `StorageFault`.
        if lost := driver.closed:
            tx.connection.invalidate(error)
        cause: Any = error.__cause__
        raise sa.exc.DBAPIError.instance(
            None, None, cause, psycopg.Error, connection_invalidated=lost
        ) from error


def _driver(tx: Tx) -> psycopg.Connection[Any]:
    driver: Any = tx.connection.connection.driver_connection
    assert isinstance(driver, psycopg.Connection)
    return driver


class JobQueue:
    """A worker's connections to the queue. Its methods raise `ConnectorException` if the database is away."""

    def __init__(self, url: sa.URL, lease_secs: float) -> None:
        address = url.set(drivername="postgresql").render_as_string(hide_password=False)
        options: dict[str, Any] = {
            "kwargs": patience(url, lease_secs),
            "min_size": 1,
            "timeout": lease_secs,
            "reconnect_timeout": RESTART_SECS,  # or the pause between its attempts would keep growing
            "open": False,
        }
        self.lease_secs = lease_secs
        self.pool = AsyncConnectionPool(address, configure=_configure, max_size=CONNECTIONS, **options)
        self._thread_pool = ConnectionPool(address, num_workers=1, **options)
        self._app = App(connector=PsycopgConnector())
        self._thread_app = App(connector=SyncPsycopgConnector())
        self.jobs = self._app.job_manager

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        for name in ("procrastinate", "psycopg.pool"):  # they repeat, with tracebacks, what Roost logs
            logging.getLogger(name).setLevel(logging.CRITICAL)
        async with AsyncExitStack() as stack:
            await self._app.open_async(await stack.enter_async_context(self.pool))
            self._thread_pool.open()
            stack.push_async_callback(asyncio.to_thread, self._thread_pool.close)
            self._thread_app.open(self._thread_pool)
            yield

    def list_all(self) -> list[Job]:
        """Oldest first. It blocks: call it on a thread, since the queue can be long."""
        return self._thread_app.job_manager.list_jobs()

    async def delete(self, job: Job) -> None:
        with suppress(ConnectorException):  # as when another worker has deleted it
            await self.jobs.finish_job(job, Status.SUCCEEDED, delete_job=True)

    async def delete_stalled(self) -> bool:
        """Deletes the jobs that were fetched by workers that are gone. False if there were none."""
        stalled = list(await self.jobs.get_stalled_jobs(seconds_since_heartbeat=self.lease_secs))
        await asyncio.gather(*map(self.delete, stalled))
        return bool(stalled)

    async def set_priority(self, job: Job, priority: int) -> None:
        """Fails the job and retries it. That is the one way to change it that keeps its place by age.

        A job that was fetched meanwhile is then performed twice.
        """
        with suppress(ConnectorException):  # as when it is finished already
            if job.status != Status.FAILED.value:
                await self.jobs.finish_job(job, Status.FAILED, delete_job=False)
            await self.jobs.retry_job(job, retry_at=_AT_ONCE, priority=priority)


async def _configure(connection: psycopg.AsyncConnection[Any]) -> None:
    await connection.set_autocommit(True)
    # If a crash loses a job's fetch or deletion, the job is only repeated, and tickets make that harmless.
    await connection.execute("SET synchronous_commit = off")


class Consumer:
    """Fetches jobs and starts their tasks, and queues the tick. It starts again after any fault."""

    def __init__(
        self,
        queue: JobQueue,
        tasks: Mapping[str, Task],
        queues: Sequence[str],
        open_queues: Callable[[], Sequence[str]],
        room: Callable[[], int],
    ) -> None:
        """`open_queues` gives those of the `queues` that the worker has room for at the moment.

        `room` gives how many more jobs it can take before any of them closes.
        """
        self._queue = queue
        self._jobs = queue.jobs
        self._tasks = tasks
        self._queues = queues
        self._open_queues = open_queues
        self._room = room
        self._woken = asyncio.Event()
        self._stopping = False
        self._deleting: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        task = asyncio.create_task(self._run())
        try:
            yield
        finally:
            # A fetch under way may finish first. Its job would otherwise wait until it was found stalled.
            self._stopping = True
            self.wake()
            await asyncio.wait([task], timeout=CANCEL_AGAIN_SECS)
            await asyncio.gather(*map(end, [task, *self._deleting]))

    def wake(self) -> None:
        """Looks for jobs now."""
        self._woken.set()

    async def _run(self) -> None:
        while not self._stopping:
            try:
                await self._work_until_fault()
            except ConnectorException:
                pass  # the node's heartbeat meets the same fault, and logs it
            except Exception:
                logger.exception("The job queue failed, and is started again")
            if not self._stopping:
                await asyncio.sleep(RESTART_SECS)
                await self._queue.pool.check()

    async def _work_until_fault(self) -> None:
        """Registers anew each time, so that a job whose fetch was cut off is found stalled."""
        await self._jobs.prune_stalled_workers(self._queue.lease_secs)
        worker_id = await self._jobs.register_worker()
        listening = self._jobs.listen_for_jobs(on_notification=self._notified, queues=self._queues)
        parts = (listening, self._fetch(worker_id), self._send_heartbeats(worker_id), self._queue_ticks())
        loops = [asyncio.create_task(part) for part in parts]
        try:
            ended, _ = await asyncio.wait(loops, return_when=asyncio.FIRST_COMPLETED)
            ended.pop().result()
        finally:
            await asyncio.gather(*map(end, loops))
            await asyncio.gather(*loops, return_exceptions=True)  # or asyncio would log the other faults
            await self._jobs.unregister_worker(worker_id)

    async def _notified(self, **_notification: object) -> None:
        self.wake()

    async def _fetch(self, worker_id: int) -> None:
        """While jobs keep coming, it fetches more at once, since each fetch waits for the event loop."""
        rounds = 0  # in a row, in which every fetch found a job
        while not self._stopping:
            self._woken.clear()  # before the fetch, so that a notification during it is kept
            count = max(1, min(rounds, self._room(), CONNECTIONS))
            found = await asyncio.gather(*(self._fetch_one(worker_id) for _ in range(count)))
            rounds = rounds + 1 if all(found) else 0
            if not any(found):
                with suppress(TimeoutError):
                    async with asyncio.timeout(POLL_SECS):
                        await self._woken.wait()

    async def _fetch_one(self, worker_id: int) -> bool:
        if job := await self._jobs.fetch_job(self._open_queues(), worker_id):
            self._start(job)
        return job is not None

    def _start(self, job: Job) -> None:
        task = self._tasks.get(job.task_name)  # a later release may have more
        deleting = asyncio.create_task(self._delete_after(task(**job.task_kwargs) if task else None, job))
        self._deleting.add(deleting)
        deleting.add_done_callback(self._deleting.discard)

    async def _delete_after(self, work: Awaitable[object] | None, job: Job) -> None:
        if work is not None:
            await work
        await self._queue.delete(job)

    async def _send_heartbeats(self, worker_id: int) -> None:
        while True:
            await asyncio.sleep(self._queue.lease_secs / HEARTBEATS_PER_LEASE)
            await self._jobs.update_heartbeat(worker_id)

    async def _queue_ticks(self) -> None:
        """Every worker does this. Procrastinate queues one job for each second, and lets only one wait."""
        tick = Job(task_name=TICK, queue=TICK, priority=URGENT, lock=None, queueing_lock=TICK)
        while True:
            second = int(time.time())
            with suppress(AlreadyEnqueued):
                await self._jobs.defer_periodic_job(
                    tick.evolve(task_kwargs={"timestamp": second}), periodic_id="", defer_timestamp=second
                )
            await asyncio.sleep(1 - time.time() % 1)
