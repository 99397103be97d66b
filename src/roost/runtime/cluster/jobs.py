"""Procrastinate: its tables, putting jobs in them, and a worker that outlasts the database's restarts."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any

import psycopg
import sqlalchemy as sa
from procrastinate import App, PsycopgConnector, SyncPsycopgConnector, exceptions, jobs
from procrastinate.manager import JobManager, NotificationCallback
from procrastinate.schema import SchemaManager
from psycopg_pool import AsyncConnectionPool

from roost.store.database import Tx
from roost.store.shared_database import patience

POLL_SECS = 0.5  # for what no notification tells, such as that a crowded worker has room again
RESTART_SECS = 0.5

logger = logging.getLogger(__name__)

table = sa.table("procrastinate_jobs", *map(sa.column, ("id", "queue_name", "priority", "status", "args")))

# It is given each caller's connection, and never opens one.
_deferring = App(connector=SyncPsycopgConnector())


def install(tx: Tx) -> None:
    if not sa.inspect(tx.connection).has_table(table.name):
        _driver(tx).execute(SchemaManager.get_schema())


def defer(tx: Tx, task: str, queue: str, priority: int = 0, **arguments: Any) -> None:
    """The job exists if and only if `tx` commits."""
    try:
        deferrer = _deferring.configure_task(task, queue=queue, priority=priority, connection=_driver(tx))
        deferrer.defer(**arguments)
    except exceptions.ConnectorException as error:
        if isinstance(cause := error.__cause__, psycopg.Error):
            raise sa.exc.DBAPIError.instance(None, None, cause, psycopg.Error) from cause
        raise


def prioritize(tx: Tx, priorities: dict[int, int]) -> None:
    for job_id, priority in sorted(priorities.items()):
        tx.execute(table.update().where(table.c.id == job_id).values(priority=priority))


def _driver(tx: Tx) -> psycopg.Connection[Any]:
    driver = tx.connection.connection.driver_connection
    assert driver
    return driver  # type: ignore[no-any-return]


class _Jobs(JobManager):
    _notifications = 0

    async def listen_for_jobs(
        self, *, on_notification: NotificationCallback, queues: Iterable[str] | None = None
    ) -> None:
        async def count(*, channel: str, notification: jobs.Notification) -> None:
            self._notifications += 1
            await on_notification(channel=channel, notification=notification)

        await super().listen_for_jobs(on_notification=count, queues=queues)

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> jobs.Job | None:
        """Procrastinate forgets a notification that comes during a fetch, and the job waits for a poll."""
        while True:
            before = self._notifications
            job = await super().fetch_job(queues, worker_id)
            if job or self._notifications == before:
                return job

    async def finish_job(self, job: jobs.Job, status: jobs.Status, delete_job: bool) -> None:
        """The job may have been cleared away as stalled. If it is still there, it will be."""
        with suppress(exceptions.ConnectorException):
            await super().finish_job(job, status, delete_job)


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

    async def app(self) -> App:
        app = App(connector=PsycopgConnector())
        app.job_manager = _Jobs(app.connector)
        await app.open_async(self._pool)
        return app

    @asynccontextmanager
    async def working(
        self, app: App, queues: Callable[[], list[str]], concurrency: int, until: asyncio.Event
    ) -> AsyncIterator[None]:
        """Jobs are cancelled whenever the worker ends, which it does at any fault of the database."""
        task = asyncio.create_task(self._work(app, queues, concurrency))
        ending = asyncio.create_task(until.wait())
        ending.add_done_callback(lambda _: task.cancel())
        try:
            yield
        finally:
            ending.cancel()
            await asyncio.wait([task])

    async def clear_stalled(self, app: App) -> None:
        with suppress(exceptions.ConnectorException):
            for job in await app.job_manager.get_stalled_jobs(seconds_since_heartbeat=self._lease_secs):
                await app.job_manager.finish_job(job, jobs.Status.FAILED, delete_job=True)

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
            if this.cancelling():  # a fault while the worker ends takes the place of the cancellation
                return
            await asyncio.sleep(RESTART_SECS)
            await self._pool.check()
