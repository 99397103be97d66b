"""One node's part in a cluster, from joining to leaving."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from procrastinate.exceptions import ConnectorException

from roost.db.faults import StorageFault
from roost.db.shared_database import SharedDatabase
from roost.runtime.cluster import backlog, jobs, tickets, worker_rpc
from roost.runtime.cluster.bus import Bus
from roost.runtime.cluster.dispatch import ClusterDispatch
from roost.runtime.cluster.leases import Leases
from roost.runtime.cluster.node import Node
from roost.runtime.cluster.relay import Relay
from roost.runtime.cluster.worker_rpc import WorkerRpc
from roost.runtime.shutdown import Shutdown
from roost.runtime.timers import Job, Work, every
from roost.settings import Settings

POLL_SECS = 0.5
RECOVER_SECS = 1
TICK_SECS = 1
RENEWALS_PER_LEASE = 5


class Cluster:
    def __init__(self, settings: Settings, database: SharedDatabase, shutdown: Shutdown) -> None:
        assert settings.valkey_url
        url = database.engine.url
        self.node = Node(database, settings.node_lease_secs)
        self.bus = Bus(settings.valkey_url.get_secret_value(), url.database or "", self.node.id)
        self.live = Relay(database, settings.max_streams_per_credential, self.bus)
        self.dispatch = ClusterDispatch(
            settings.max_concurrent_runs, database, self.bus, self.node.id, shutdown
        )
        self.leases = Leases(database, self.node.id, shutdown)
        self.worker_rpc = WorkerRpc(database, self.node.id)
        self.node.on_lapse.append(self.leases.lose_all)
        self.live.on_deleted.append(self.leases.lose)
        # These find what the bus has lost. They run often while Valkey is down, and else once a lease.
        self.checks: list[Work] = [self.live.catch_up, self.dispatch.catch_up, self.leases.catch_up]
        self.ports = (url.port or 5432, self.bus.port)
        self.is_worker = settings.role != "api"
        self._database = database
        self._queue = jobs.JobQueue(url, settings.node_lease_secs)
        self._checked_at = -math.inf
        self._outages_checked = 0

    @asynccontextmanager
    async def joined(self) -> AsyncIterator[None]:
        """Enter this before making anything that holds leases, so that the node leaves after that closes."""
        await self._database.write(jobs.install)
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(self.bus.connected())
            await stack.enter_async_context(every(POLL_SECS, self._check_if_due))
            if self.is_worker:
                await self.node.join()
                stack.push_async_callback(self._leave)
                renewal = every(self.node.lease_secs / RENEWALS_PER_LEASE, self.node.renew)
                await stack.enter_async_context(renewal)
                await stack.enter_async_context(every(POLL_SECS, self.leases.give_up_unused))
            yield

    @asynccontextmanager
    async def working(self, shared_jobs: Sequence[Job]) -> AsyncIterator[None]:
        """Performs runs, answers other nodes, recovers dead workers' runs, and shares the `shared_jobs`.

        Once shutdown has begun it takes no more runs, but goes on with the rest.
        """
        shared = [_SharedJob(job) for job in (*shared_jobs, Job(self._repair_queue))]
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(self._queue.connected())
            for job in shared:
                await stack.enter_async_context(every(0, job.run_after_tick))
            await stack.enter_async_context(self._consumer(shared).running())
            await stack.enter_async_context(every(RECOVER_SECS, self._recover))
            yield

    def _consumer(self, shared: Sequence["_SharedJob"]) -> jobs.Consumer:
        def tick(**_arguments: object) -> None:
            for job in shared:
                job.ticked.set()

        always_open = (jobs.TICK, worker_rpc.queue_of(self.node.id))
        consumer = jobs.Consumer(
            self._queue,
            tasks={
                tickets.TASK: self.dispatch.start,
                worker_rpc.TASK: self.worker_rpc.start,
                jobs.TICK: tick,
            },
            queues=[*always_open, *self.dispatch.queues],
            open_queues=lambda: [*always_open, *self.dispatch.open_queues()],
            room=self.dispatch.room,
        )
        self.dispatch.on_room.append(consumer.wake)
        return consumer

    async def _recover(self) -> None:
        """Queues again the runs that dead workers had taken, and then those that they had only fetched."""
        await self.node.remove_dead(within_secs=RECOVER_SECS)
        await self.dispatch.resume(self._database)
        with suppress(ConnectorException):  # the node's heartbeat meets the same fault, and logs it
            if self.node.may_remove_others and await self._queue.delete_stalled():
                await self._repair_queue()

    async def _repair_queue(self) -> None:
        with suppress(ConnectorException):
            repairs = await self._database.read(lambda tx: backlog.inspect(tx, self._queue))
            await self.dispatch.reissue(repairs.without_job, after_crash=True)
            for job, priority in repairs.new_priorities:
                await self._queue.set_priority(job, priority)
            for job in repairs.of_dead_workers:
                await self._queue.delete(job)

    async def _check_if_due(self) -> None:
        is_steady = self.bus.up and self.bus.outages == self._outages_checked
        if is_steady and time.monotonic() - self._checked_at < self.node.lease_secs:
            return
        # Subscriptions are renewed a moment after an outage ends, so one more check must follow it.
        self._checked_at = time.monotonic() if is_steady else -math.inf
        self._outages_checked = self.bus.outages
        for check in self.checks:
            await check()

    async def _leave(self) -> None:
        with suppress(StorageFault):  # its lease then lapses
            await self.dispatch.leave()


class _SharedJob:
    """A recurring job that one worker does for the cluster: the worker that gets this second's tick.

    Each has its own loop, so that a slow one, as on a bucket that hangs, delays no deadline.
    """

    def __init__(self, job: Job) -> None:
        self.ticked = asyncio.Event()
        self._job = job

    async def run_after_tick(self) -> None:
        await self.ticked.wait()
        self.ticked.clear()
        await self._job.work()
        await asyncio.sleep(self._job.secs - TICK_SECS)  # the wait for the next tick is the rest of `secs`
