"""One node's part in a cluster, from joining to leaving."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial

from roost.runtime.cluster import errands, jobs, tickets
from roost.runtime.cluster.bus import Bus
from roost.runtime.cluster.dispatch import ClusterDispatch, Work
from roost.runtime.cluster.errands import Errands
from roost.runtime.cluster.leases import Leases
from roost.runtime.cluster.node import Node
from roost.runtime.cluster.relay import Relay
from roost.runtime.hand_over import HandOver
from roost.runtime.timers import Chore, every
from roost.settings import Settings
from roost.store.faults import StorageFault
from roost.store.shared_database import SharedDatabase

TICK_SECS = 0.5
RECOVER_SECS = 1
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
        self.leases = Leases(database, self.node.id, hand_over)
        self.errands = Errands(database, self.node.id)
        self.node.on_lapse.append(self.leases.lose_all)
        self.live.on_deleted.append(self.leases.lose)
        # What stands in for hints: run often while Valkey is away, and once a lease otherwise.
        self.checks: list[Chore] = [self.live.catch_up, self.dispatch.catch_up, self.leases.catch_up]
        self.ports = (database.engine.url.port or 5432, self.bus.port)
        self._settings = settings
        self._database = database
        self._hand_over = hand_over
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
    async def working(self, timers: Sequence[Chore]) -> AsyncIterator[None]:
        """Takes runs until the hand-over begins. Each second, one of the workers does the `timers`."""
        timers = [*timers, self.dispatch.advance_oldest]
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

        until = self._hand_over.beginning
        async with jobs.Queues.open(self._database.engine.url, self.node.lease_secs) as queues:
            runs, clock = await queues.app(self.dispatch.room), await queues.app()
            runs.task(name=tickets.TASK)(self.dispatch.perform)
            clock.task(name=errands.TASK)(self.errands.perform)
            clock.periodic(cron=EACH_SECOND)(
                clock.task(name=TIMERS, queue=TIMERS, queueing_lock=TIMERS)(tick)
            )
            async with AsyncExitStack() as stack:
                for part in (
                    *(every(0, partial(_when_rung, *pair)) for pair in zip(rings, timers, strict=True)),
                    queues.working(runs, self.dispatch.queues, self._settings.max_concurrent_runs, until),
                    queues.working(
                        clock, lambda: [TIMERS, errands.queue_of(self.node.id)], 1, asyncio.Event()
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


async def _when_rung(ring: asyncio.Event, chore: Chore) -> None:
    await ring.wait()
    ring.clear()
    await chore()
