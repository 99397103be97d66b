"""One node's part in a cluster, from joining to leaving."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from roost.runtime.cluster import jobs, tickets
from roost.runtime.cluster.bus import Bus
from roost.runtime.cluster.dispatch import ClusterDispatch, Work
from roost.runtime.cluster.node import Node
from roost.runtime.cluster.relay import Relay
from roost.runtime.hand_over import HandOver
from roost.runtime.timers import Chore, every, once
from roost.settings import Settings
from roost.store.faults import StorageFault
from roost.store.shared_database import SharedDatabase

TICK_SECS = 0.5
DOUBT_SECS = 5  # how often hints are checked against the database while Valkey is up
RENEWALS_PER_LEASE = 5
TIMERS = "timers"
EACH_SECOND = "* * * * * *"


class Cluster:
    def __init__(self, settings: Settings, database: SharedDatabase, work: Work, hand_over: HandOver) -> None:
        assert settings.valkey_url
        self.node = Node(database, settings.node_lease_secs)
        self.bus = Bus(
            settings.valkey_url.get_secret_value(), database.engine.url.database or "", self.node.id
        )
        self.live = Relay(database, settings.max_streams_per_credential, self.bus)
        self.dispatch = ClusterDispatch(
            work, settings.max_concurrent_runs, database, self.bus, self.node, hand_over
        )
        # What stands in for hints: run often while Valkey is away, and now and then otherwise.
        self.checks: list[Chore] = [self.live.catch_up, self.dispatch.catch_up]
        self._settings = settings
        self._database = database
        self._hand_over = hand_over
        self._checked = (0.0, 0)  # when, and after how many outages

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
            yield

    @asynccontextmanager
    async def working(self, timers: Sequence[Chore]) -> AsyncIterator[None]:
        """Takes runs until the hand-over begins. Each second, one of the workers does the `timers`."""

        async def tick(timestamp: int) -> None:
            await asyncio.gather(*map(once, timers))

        async def recover() -> None:
            if self.node.may_judge:
                await self.node.remove_the_dead()
                await queues.clear_stalled(runs)
            await self.dispatch.resume(self._database)

        until = self._hand_over.beginning
        async with jobs.Queues.open(self._database.engine.url, self.node.lease_secs) as queues:
            runs, clock = await queues.app(), await queues.app()
            runs.task(name=tickets.TASK)(self.dispatch.perform)
            clock.periodic(cron=EACH_SECOND)(
                clock.task(name=TIMERS, queue=TIMERS, queueing_lock=TIMERS)(tick)
            )
            async with (
                queues.working(runs, self.dispatch.queues, self._settings.max_concurrent_runs, until),
                queues.working(clock, lambda: [TIMERS], 1, until),
                every(1, recover),
            ):
                yield

    async def _check(self) -> None:
        at, outages = self._checked
        if not self.bus.up or outages != self.bus.outages or time.monotonic() - at >= DOUBT_SECS:
            # Subscriptions are renewed a moment after an outage ends, so one more check follows.
            settled = self.bus.up and outages == self.bus.outages
            self._checked = (time.monotonic() if settled else 0.0, self.bus.outages)
            for check in self.checks:
                await check()

    async def _leave(self) -> None:
        with suppress(StorageFault):  # its lease then lapses
            await self.dispatch.leave()
