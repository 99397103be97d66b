"""Procrastinate: its tables, putting jobs in them, and a worker that outlasts the database's restarts."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any, cast

import psycopg
import sqlalchemy as sa
from procrastinate import App, PsycopgConnector, exceptions, jobs
from procrastinate.connector import BaseConnector
from procrastinate.manager import JobManager, NotificationCallback
from procrastinate.schema import SchemaManager
from psycopg_pool import AsyncConnectionPool
from sqlalchemy.dialects import postgresql

from roost.db.database import Tx
from roost.db.prepared import Prepared
from roost.db.shared_database import patience
from roost.runtime.timers import CANCEL_AGAIN_SECS, end

POLL_SECS = 0.5  # for what no notification tells, such as that a crowded worker has room again
RESTART_SECS = 0.5
MOST_FETCHED = 16

logger = logging.getLogger(__name__)

table = sa.table(
    "procrastinate_jobs",
    *map(sa.column, ("id", "queue_name", "task_name", "priority", "status")),
    sa.column("args", postgresql.JSONB),
)

# All that Procrastinate's own `defer` does. Its triggers record the job and announce it.
_DEFER = Prepared(table.insert())
_DELETE = """
    DELETE FROM procrastinate_jobs WHERE id IN (
        SELECT id FROM procrastinate_jobs WHERE id = ANY(%(finished)s::bigint[]) FOR UPDATE SKIP LOCKED
    )
"""
_PUT_BACK = "UPDATE procrastinate_jobs SET status = 'todo', worker_id = NULL WHERE id = ANY(%(ids)s)"
_FETCH = f"""
    WITH RECURSIVE finished AS ({_DELETE}), fetched (job, number) AS (
        SELECT procrastinate_fetch_job_v2(%(queues)s::varchar[], %(worker)s), 1
        UNION ALL
        SELECT procrastinate_fetch_job_v2(%(queues)s::varchar[], %(worker)s), number + 1
        FROM fetched WHERE (job).id IS NOT NULL AND number < %(most)s
    )
    SELECT (job).* FROM fetched WHERE (job).id IS NOT NULL ORDER BY number
"""


def install(tx: Tx) -> None:
    if not sa.inspect(tx.connection).has_table(table.name):
        _driver(tx).execute(SchemaManager.get_schema())


def defer(tx: Tx, task: str, queue: str, priority: int = 0, **arguments: Any) -> None:
    """The job exists if and only if `tx` commits."""
    tx.run(_DEFER, {"task_name": task, "queue_name": queue, "priority": priority, "args": arguments})


def prioritize(tx: Tx, priorities: dict[int, int]) -> None:
    for job_id, priority in sorted(priorities.items()):
        tx.execute(table.update().where(table.c.id == job_id).values(priority=priority))


def _driver(tx: Tx) -> psycopg.Connection[Any]:
    driver = tx.connection.connection.driver_connection
    assert driver
    return driver  # type: ignore[no-any-return]


class _Jobs(JobManager):
    """Fetches and finishes many jobs in a round trip. With one each, a busy worker takes 35 a second."""

    def __init__(self, connector: BaseConnector, room: Callable[[], int]) -> None:
        super().__init__(connector)
        self._room = room
        self._fetched: deque[jobs.Job] = deque()
        self._finished: set[int | None] = set()
        self._may_be_more = True

    async def listen_for_jobs(
        self, *, on_notification: NotificationCallback, queues: Iterable[str] | None = None
    ) -> None:
        async def note(*, channel: str, notification: jobs.Notification) -> None:
            self._may_be_more = True
            await on_notification(channel=channel, notification=notification)

        await super().listen_for_jobs(on_notification=note, queues=queues)

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> jobs.Job | None:
        """Procrastinate forgets a notification that comes during a fetch, and the job waits for a poll."""
        while self._may_be_more and not self._fetched:
            most, finished = max(1, min(self._room(), MOST_FETCHED)), list(self._finished)
            self._may_be_more = False
            rows = await self.connector.execute_query_all_async(
                _FETCH, queues=queues, worker=worker_id, most=most, finished=finished
            )
            self._finished.difference_update(finished)
            self._fetched += map(jobs.Job.from_row, rows)
            self._may_be_more |= len(rows) == most
        if self._fetched:
            return self._fetched.popleft()
        self._may_be_more = True  # it is asked again only after a wait
        return None

    async def finish_job(self, job: jobs.Job, status: jobs.Status, delete_job: bool) -> None:
        """The next fetch deletes it. If there is none, it is cleared away as stalled."""
        self._finished.add(job.id)

    async def put_back(self) -> None:
        """What was fetched and not begun. Left alone, it would wait until it was found stalled."""
        if ids := [job.id for job in self._fetched]:
            self._fetched.clear()
            with suppress(exceptions.ConnectorException):
                await self.connector.execute_query_async(_PUT_BACK, ids=ids)


class Queues:
    """A worker's connections to Procrastinate."""

    def __init__(self, pool: AsyncConnectionPool[Any], lease_secs: float) -> None:
        self._pool = pool
        self._lease_secs = lease_secs

    @classmethod
    @asynccontextmanager
    async def open(cls, url: sa.URL, lease_secs: float) -> AsyncIterator["Queues"]:
        async def configure(connection: psycopg.AsyncConnection[Any]) -> None:
            await connection.set_autocommit(True)
            # A crash that forgets a job's start or end only repeats the job, whose ticket is then void.
            await connection.execute("SET synchronous_commit = off")

        for name in ("procrastinate", "psycopg.pool"):  # they repeat, with tracebacks, what is logged here
            logging.getLogger(name).setLevel(logging.CRITICAL)
        address = url.set(drivername="postgresql").render_as_string(hide_password=False)
        async with AsyncConnectionPool(
            address,
            kwargs=patience(url, lease_secs),
            configure=configure,
            min_size=1,
            max_size=4,
            timeout=lease_secs,
            reconnect_timeout=RESTART_SECS,  # or its attempts would come ever more seldom
            open=False,
        ) as pool:
            yield cls(pool, lease_secs)

    async def app(self, room: Callable[[], int] = lambda: 1) -> App:
        """`room` says how many more jobs the worker could begin at once."""
        app = App(connector=PsycopgConnector())
        app.job_manager = _Jobs(app.connector, room)
        await app.open_async(self._pool)
        return app

    @asynccontextmanager
    async def working(
        self, app: App, queues: Callable[[], list[str]], concurrency: int, until: asyncio.Event
    ) -> AsyncIterator[None]:
        """Jobs are cancelled whenever the worker ends, which it does at any fault of the database."""
        task = asyncio.create_task(self._work(app, queues, concurrency))
        ending = asyncio.create_task(until.wait())
        ending.add_done_callback(lambda _: ending.cancelled() or task.cancel())
        try:
            yield
        finally:
            ending.cancel()
            if until.is_set():  # it is on its way out, and a second cancellation would cut that short
                await asyncio.wait([task], timeout=CANCEL_AGAIN_SECS)
            await end(task)

    async def clear_stalled(self, app: App) -> None:
        with suppress(exceptions.ConnectorException):
            stalled = await app.job_manager.get_stalled_jobs(seconds_since_heartbeat=self._lease_secs)
            if finished := [job.id for job in stalled]:
                await app.connector.execute_query_async(_DELETE, finished=finished)

    async def _work(self, app: App, queues: Callable[[], list[str]], concurrency: int) -> None:
        this = asyncio.current_task()
        assert this
        while True:
            try:
                await app.run_worker_async(
                    queues=queues(),
                    concurrency=concurrency,
                    fetch_job_polling_interval=POLL_SECS,
                    abort_job_polling_interval=3600,  # no job is ever aborted through Procrastinate
                    update_heartbeat_interval=self._lease_secs / 3,
                    shutdown_graceful_timeout=0,
                    delete_jobs="always",
                    install_signal_handlers=False,
                )
            except exceptions.ConnectorException:
                pass  # the node's heartbeat meets the same fault, and logs it
            except Exception:
                logger.exception("The job queue failed, and is started again")
            finally:
                await cast(_Jobs, app.job_manager).put_back()
            if this.cancelling():  # a fault while the worker ends takes the place of the cancellation
                return
            await asyncio.sleep(RESTART_SECS)
            await self._pool.check()
