"""One node's part in a cluster, from joining to leaving."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial

from roost.db.faults import StorageFault
from roost.db.shared_database import SharedDatabase
from roost.runtime.cluster import jobs, tickets, worker_rpc
from roost.runtime.cluster.bus import Bus
from roost.runtime.cluster.dispatch import ClusterDispatch
from roost.runtime.cluster.leases import Leases
from roost.runtime.cluster.node import Node
from roost.runtime.cluster.relay import Relay
from roost.runtime.cluster.worker_rpc import WorkerRpc
from roost.runtime.shutdown import Shutdown
from roost.runtime.timers import Job, Work, every
from roost.settings import Settings

TICK_SECS = 0.5
RECOVER_SECS = 1
RENEWALS_PER_LEASE = 5
TIMERS = "timers"
EACH_SECOND = "* * * * * *"


class Cluster:
    def __init__(self, settings: Settings, database: SharedDatabase, shutdown: Shutdown) -> None:
        assert settings.valkey_url
        self.node = Node(database, settings.node_lease_secs)
        self.bus = Bus(
            settings.valkey_url.get_secret_value(), database.engine.url.database or "", self.node.id
        )
        self.live = Relay(database, settings.max_streams_per_credential, self.bus)
        self.dispatch = ClusterDispatch(settings.max_concurrent_runs, database, self.bus, self.node, shutdown)
        self.leases = Leases(database, self.node.id, shutdown)
        self.worker_rpc = WorkerRpc(database, self.node.id)
        self.node.on_lapse.append(self.leases.lose_all)
        self.live.on_deleted.append(self.leases.lose)
        # What stands in for hints: run often while Valkey is away, and once a lease otherwise.
        self.checks: list[Work] = [self.live.catch_up, self.dispatch.catch_up, self.leases.catch_up]
        self.ports = (database.engine.url.port or 5432, self.bus.port)
        self._settings = settings
        self._database = database
        self._shutdown = shutdown
        self._checked = (-math.inf, 0)  # when, and after how many outages

    @asynccontextmanager
    async def joined(self) -> AsyncIterator[None]:
        """Enter this before anything that a worker leases is made, so that it leaves after that is closed."""
        await self._database.write(jobs.install)
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(self.bus.connected())
            await stack.enter_async_context(every(TICK_SECS, self._check))
            if self._settings.role != "api":
                await self.node.join()
                stack.push_async_callback(self._leave)
                renewal = every(self.node.lease_secs / RENEWALS_PER_LEASE, self.node.renew)
                await stack.enter_async_context(renewal)
                await stack.enter_async_context(every(TICK_SECS, self.leases.give_up_unused))
            yield

    @asynccontextmanager
    async def working(self, timers: Sequence[Job]) -> AsyncIterator[None]:
        """Takes runs until shutdown begins. Each second, one of the workers does the `timers`."""
        timers = [*timers, Job(self.dispatch.advance_oldest)]
        rings = [asyncio.Event() for _ in timers]

        async def tick(timestamp: int) -> None:
            """Waits for none of them, so that a stalled object store holds up no deadline."""
            for ring in rings:
                ring.set()

        async def recover() -> None:
            if self.node.may_judge:
                await self.node.remove_the_dead(within_secs=RECOVER_SECS)
                await queues.clear_stalled(runs)
            await self.dispatch.resume(self._database)

        until = self._shutdown.beginning
        async with jobs.Queues.open(self._database.engine.url, self.node.lease_secs) as queues:
            runs, clock = await queues.app(self.dispatch.room), await queues.app()
            runs.task(name=tickets.TASK)(self.dispatch.perform)
            clock.task(name=worker_rpc.TASK)(self.worker_rpc.perform)
            clock.periodic(cron=EACH_SECOND)(
                clock.task(name=TIMERS, queue=TIMERS, queueing_lock=TIMERS)(tick)
            )
            async with AsyncExitStack() as stack:
                for part in (
                    *(every(0, partial(_when_rung, *pair)) for pair in zip(rings, timers, strict=True)),
                    queues.working(runs, self.dispatch.queues, self._settings.max_concurrent_runs, until),
                    queues.working(
                        clock, lambda: [TIMERS, worker_rpc.queue_of(self.node.id)], 1, asyncio.Event()
                    ),
                    every(RECOVER_SECS, recover),
                ):
                    await stack.enter_async_context(part)
                yield

    async def _check(self) -> None:
        at, outages = self._checked
        is_due = time.monotonic() - at >= self.node.lease_secs
        if is_due or not self.bus.up or outages != self.bus.outages:
            # Subscriptions are renewed a moment after an outage ends, so one more check follows.
            settled = self.bus.up and outages == self.bus.outages
            self._checked = (time.monotonic() if settled else -math.inf, self.bus.outages)
            for check in self.checks:
                await check()

    async def _leave(self) -> None:
        with suppress(StorageFault):  # its lease then lapses
            await self.dispatch.leave()


async def _when_rung(ring: asyncio.Event, job: Job) -> None:
    await ring.wait()
    ring.clear()
    await job.work()
    await asyncio.sleep(job.secs - 1)
