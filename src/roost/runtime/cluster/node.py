"""This worker's row in `nodes`. The worker counts as alive for as long as it renews that lease."""

import asyncio
import logging
import os
import socket
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from uuid import UUID, uuid4

import sqlalchemy as sa

from roost.db.database import Tx
from roost.db.faults import StorageFault
from roost.db.shared_database import SharedDatabase
from roost.runtime.cluster.tables import nodes

RETRY_SECS = 0.2
TIMER_SLACK_SECS = 0.005  # uvloop rounds its timers, so one can end early

_ALWAYS = sa.true()

logger = logging.getLogger(__name__)


class Node:
    def __init__(self, database: SharedDatabase, lease_secs: float) -> None:
        self.id = uuid4()
        self.lease_secs = lease_secs
        # Called when it finds that it was taken for dead. It has lost its runs and leases by then.
        self.on_lapse: list[Callable[[], object]] = []
        self._database = database
        self._steady_since = self._renewed_at = time.monotonic()

    async def join(self) -> None:
        name = f"{socket.gethostname()}:{os.getpid()}"
        entry = nodes.insert().values(id=self.id, name=name, alive_at=sa.func.clock_timestamp())
        await self._database.urgently(lambda tx: tx.execute(entry).close())

    async def renew(self) -> None:
        renewal = nodes.update().where(nodes.c.id == self.id).values(alive_at=sa.func.clock_timestamp())
        while True:
            try:
                is_listed = await self._database.urgently(lambda tx: tx.execute(renewal).rowcount)
                break
            except StorageFault:  # try again soon: after an outage, recovery counts from the first renewal
                self._renewed_at = -self.lease_secs
                await asyncio.sleep(RETRY_SECS)
        if time.monotonic() - self._renewed_at > self.lease_secs / 2:
            self._steady_since = time.monotonic()
        self._renewed_at = time.monotonic()
        if not is_listed:
            logger.warning("This worker was silent for longer than its lease, and has lost its runs")
            for lapse in self.on_lapse:
                lapse()
            await self.join()

    @property
    def may_remove_others(self) -> bool:
        """True once this worker has renewed its own lease, with no gap, for as long as a lease lasts.

        After an outage of the database every lease looks lapsed, and the others need time to renew theirs.
        """
        now = time.monotonic()
        return now - self._steady_since >= self.lease_secs and now - self._renewed_at < self.lease_secs / 2

    async def remove_dead(self, *, within_secs: float) -> None:
        """Waits for a removal that is due `within_secs`, so that its runs need not wait for the next call."""
        if (until_steady := self._steady_since + self.lease_secs - time.monotonic()) < within_secs:
            await asyncio.sleep(until_steady + TIMER_SLACK_SECS)
        left = nodes.c.alive_at + timedelta(seconds=self.lease_secs) - sa.func.clock_timestamp()
        soon = timedelta(seconds=min(within_secs, self.lease_secs / 4))
        ending = sa.select(nodes.c.id, nodes.c.name, left).where(left < soon).order_by(nodes.c.alive_at)
        found = await self._database.read(lambda tx: tx.execute(ending).all())
        found_at = time.monotonic()
        for node_id, name, wait in found:
            await asyncio.sleep(found_at + wait.total_seconds() - time.monotonic())
            if_lapsed = partial(remove, node_id=node_id, only_if=left < timedelta(0))
            if self.may_remove_others and await self._database.write(if_lapsed, concurrent=True):
                logger.warning("Worker %s has not renewed its lease. Its runs go to the others", name)


def remove(tx: Tx, node_id: UUID, only_if: sa.ColumnElement[bool] = _ALWAYS) -> bool:
    """The leases of its sessions are deleted with it."""
    return tx.execute(nodes.delete().where(nodes.c.id == node_id, only_if)).rowcount == 1
