"""The faults of a cluster, and how long each holds up the runs of a worker that it silences."""

import asyncio
import itertools
import math
import random
import time
from collections import Counter, defaultdict
from contextlib import asynccontextmanager
from datetime import datetime

from roost.settings import Settings
from support.stored import query

POLL_SECS = 0.2
OUTAGE_LEASES = (0.1, 1.5)  # shorter and longer than a lease, since a worker must outlast both

FAULTS = (
    *["worker killed"] * 3,
    *["API node killed"] * 2,
    *["worker frozen"] * 2,
    "PostgreSQL restarted",
    "PostgreSQL crashed",
    "Valkey stopped",
    "worker killed with Valkey stopped",
    "worker killed with PostgreSQL down",
)

_TICKETS = """
    SELECT ticket, session_id, last_seq FROM tickets
    JOIN sessions ON sessions.id = session_id LEFT JOIN nodes ON nodes.id = node_id
    WHERE NOT taken OR name LIKE '%%:{pid}'
"""
_IS_REMOVED = "SELECT 1 WHERE NOT EXISTS (SELECT FROM nodes WHERE name LIKE '%%:{pid}')"
_NEXT_REPLIES = """
    SELECT DISTINCT ON (session_id) convert_from(body, 'UTF8')::json ->> 'created_at'
    FROM events JOIN (VALUES {heads}) heads (id, last_seq) ON session_id = id::uuid AND seq > last_seq
    WHERE type = 'message_assistant' ORDER BY session_id, seq
"""


class ManyNodes:
    """Deals `faults` in a seeded order, and shuffles them again once each has had its turn."""

    def __init__(self, cluster, seed, patience, faults=FAULTS):
        self.client = self._cluster = cluster
        self.api_key = cluster.api_key
        self.struck = Counter()
        self.delays = defaultdict(list)  # by fault: for each run that it orphaned, seconds to its next reply
        self.violations = []
        self._rng = random.Random(f"{seed} faults")
        self._patience = patience
        self._faults, self._to_come, self._fault = faults, [], None
        self._lease_secs = (
            cluster.settings["node_lease_secs"] or Settings.model_fields["node_lease_secs"].default
        )
        self._turns = itertools.count()
        self._database_back_at = -math.inf

    async def address(self):
        """No node is kept to, and a dead one is tried too, as by a balancer that has yet to notice."""
        return self._cluster.apis[next(self._turns) % len(self._cluster.apis)].url

    def was_unavailable(self, since):
        return since < self._database_back_at

    async def strike(self):
        self._to_come = self._to_come or self._rng.sample(self._faults, len(self._faults))
        self._fault = self._to_come.pop()
        self.struck[self._fault] += 1
        postgres, valkey = self._cluster.postgres, self._cluster.valkey
        api, worker = self._rng.choice(self._cluster.apis), self._rng.choice(self._cluster.workers)
        outage_secs, began = self._rng.uniform(*OUTAGE_LEASES) * self._lease_secs, time.time()
        match self._fault:
            case "worker killed":
                await self._until_continued(await self._replace(worker), began)
            case "API node killed":
                await self._replace(api)
            case "worker frozen":
                await self._freeze(worker)
            case "PostgreSQL restarted":
                async with self._without_database(postgres.stop):
                    await asyncio.sleep(outage_secs)
            case "PostgreSQL crashed":
                async with self._without_database(postgres.kill):
                    await asyncio.sleep(outage_secs)
            case "Valkey stopped":
                valkey.kill()
                await asyncio.sleep(outage_secs)
                await asyncio.to_thread(valkey.start)
            case "worker killed with Valkey stopped":
                valkey.kill()
                await self._until_continued(await self._replace(worker), began)
                await asyncio.to_thread(valkey.start)
            case "worker killed with PostgreSQL down":
                async with self._without_database(postgres.kill):
                    worker.process.kill()
                    await asyncio.sleep(outage_secs)
                began = time.time()  # nothing could go on before
                await self._until_continued(await self._replace(worker), began)
            case unknown:
                raise ValueError(unknown)

    async def _replace(self, node):
        """Starts it again at once, as a supervisor would. Gives the runs that it left."""

        def restart():
            node.kill()
            node.start()

        pid = node.pid
        node.process.kill()
        restarted = asyncio.create_task(asyncio.to_thread(restart))
        orphans = await self._orphans(pid) if node.role != "api" else {}
        await restarted
        return orphans

    async def _freeze(self, worker):
        """It wakes only once others have gone on with its runs, which it still takes for its own."""
        began, printed = time.time(), len(worker.output)
        worker.freeze()
        await self._until_continued(await self._orphans(worker.pid), began)
        if not await self._until(_IS_REMOVED.format(pid=worker.pid)):
            self.violations.append("stuck: a frozen worker was never taken for dead")
        worker.thaw()
        await asyncio.to_thread(worker.wait_for_output, "silent for longer than its lease", printed)

    @asynccontextmanager
    async def _without_database(self, stop):
        self._database_back_at = math.inf
        await asyncio.to_thread(stop)
        yield
        await asyncio.to_thread(self._cluster.postgres.start)
        self._database_back_at = time.monotonic()

    async def _orphans(self, pid):
        """The last `seq` of each session that a silent worker had taken, or had been given the job of.

        The second look comes after its last commits have landed, and before its lease can lapse.
        """
        earlier = {ticket for ticket, _, _ in await self._query(_TICKETS.format(pid=pid))}
        await asyncio.sleep(self._lease_secs / 4)
        later = await self._query(_TICKETS.format(pid=pid))
        return {session_id: last_seq for ticket, session_id, last_seq in later if ticket in earlier}

    async def _until_continued(self, orphans, began):
        if not orphans:
            return
        heads = ", ".join(f"('{session_id}', {last_seq})" for session_id, last_seq in orphans.items())
        if replies := await self._until(_NEXT_REPLIES.format(heads=heads), rows=len(orphans)):
            self.delays[self._fault] += [datetime.fromisoformat(at).timestamp() - began for (at,) in replies]
        else:
            self.violations.append(f"stuck: not all of {heads} went on after the fault {self._fault!r}")

    async def _until(self, sql, rows=1):
        """Its rows, once there are that many. None if patience ends first."""
        deadline = time.monotonic() + self._patience
        while len(found := await self._query(sql)) < rows:
            if time.monotonic() > deadline:
                return None
            await asyncio.sleep(POLL_SECS)
        return found

    async def _query(self, sql):
        return await asyncio.to_thread(query, self._cluster, sql)
