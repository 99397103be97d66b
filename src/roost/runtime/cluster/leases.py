"""Which worker has a session's processes and files. The session's runs go to it for as long as it does.

Only the worker that is running the session can take its lease, so both are always on the same worker.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Database, Tx
from roost.db.faults import StorageFault
from roost.log.rows import NoSession
from roost.log.tables import sessions
from roost.protocol.errors import Conflict
from roost.runtime.cluster import tickets
from roost.runtime.cluster.tables import leases, nodes
from roost.runtime.shutdown import Shutdown


class NotHere(Conflict):
    def __init__(self) -> None:
        super().__init__("The session has passed to another worker.")


@dataclass(eq=False, slots=True)
class Hold:
    """One reason for this worker to keep a session's lease."""

    session_id: UUID
    on_loss: Callable[[], object]  # the session was deleted, or this worker was taken for dead
    on_leaving: Callable[[], object]  # called repeatedly once shutdown has begun
    granted: bool = False
    lost: bool = False


class Leases:
    """Taking and giving up rely on `Database.write`, which runs this node's writes in their order."""

    def __init__(self, database: Database, node_id: UUID, shutdown: Shutdown) -> None:
        self.node_id = node_id
        # Called when a session that had no lease gets one, to clean up after an earlier worker.
        self.on_new: list[Callable[[Tx, UUID], object]] = []
        self._database = database
        self._shutdown = shutdown
        self._holds: dict[UUID, set[Hold]] = {}  # an empty set is a lease that is still to be given up
        self._kept: dict[UUID, Hold] = {}

    async def take(self, hold: Hold) -> None:
        """Raises `NotHere`, `NoSession` or `StorageFault`."""
        self._holds.setdefault(hold.session_id, set()).add(hold)
        try:
            await self._database.write(partial(self._take, session_id=hold.session_id))
            if hold.lost:
                raise NotHere
        except BaseException:
            self.end(hold)
            raise
        hold.granted = True

    def end(self, hold: Hold) -> None:
        self._holds.get(hold.session_id, set()).discard(hold)

    @asynccontextmanager
    async def holding(
        self, session_id: UUID, on_loss: Callable[[], object], on_leaving: Callable[[], object]
    ) -> AsyncIterator[None]:
        await self.take(hold := Hold(session_id, on_loss, on_leaving))
        try:
            yield
        finally:
            self.end(hold)

    async def keep(self, session_id: UUID, on_loss: Callable[[], object]) -> None:
        """Holds the lease until `let_go` or shutdown. It is for state in memory, which needs no saving.

        If the lease cannot be taken now, the caller goes on without it.
        """
        if session_id in self._kept:
            return
        hold = self._kept[session_id] = Hold(session_id, on_loss, partial(self.let_go, session_id))
        try:
            with suppress(NotHere, NoSession, StorageFault):
                await self.take(hold)
        finally:
            if not hold.granted and self._kept.get(session_id) is hold:
                self.let_go(session_id)

    def let_go(self, session_id: UUID) -> None:
        if hold := self._kept.pop(session_id, None):
            self.end(hold)

    def is_valid(self, tx: Tx, hold: Hold) -> bool:
        """Whether the hold still has its lease. In a write, the lease then cannot end before `tx` does.

        A worker that was taken for dead may have taken the lease again, but its earlier holds stay lost.
        """
        return holder(tx, hold.session_id) == self.node_id and not hold.lost

    def held(self, tx: Tx) -> set[UUID]:
        return set(tx.execute(sa.select(leases.c.session_id).filter_by(node_id=self.node_id)).scalars())

    def lose(self, session_id: UUID) -> None:
        for hold in list(self._holds.get(session_id, ())):
            self._lose(hold)

    def lose_all(self) -> None:
        for session_id in list(self._holds):
            self.lose(session_id)

    async def catch_up(self) -> None:
        """Finds the leases that have ended, in case the bus has lost the message."""
        if granted := [hold for holds in self._holds.values() for hold in holds if hold.granted]:
            held = await self._database.read(self.held)
            for hold in granted:
                if hold.session_id not in held:
                    self._lose(hold)

    async def give_up_unused(self) -> None:
        if self._shutdown.begun:
            for hold in [hold for holds in self._holds.values() for hold in holds]:
                hold.on_leaving()
        if unused := [session_id for session_id, holds in self._holds.items() if not holds]:
            for session_id in unused:
                del self._holds[session_id]
            try:
                await self._database.write(partial(self._give_up, session_ids=unused))
            except Exception:
                for session_id in unused:
                    self._holds.setdefault(session_id, set())
                raise

    def _lose(self, hold: Hold) -> None:
        if hold in self._holds.get(hold.session_id, ()):
            self.end(hold)
            hold.lost = True
            hold.on_loss()

    def _take(self, tx: Tx, session_id: UUID) -> None:
        if not _lock(tx, session_id):
            raise NoSession
        if (leased_to := holder(tx, session_id)) == self.node_id:
            return
        ticket = tickets.holder(tx, session_id)
        runs_here = ticket and ticket.taken and ticket.node_id == self.node_id
        if leased_to or not runs_here or not tx.scalar(sa.select(nodes.c.id).filter_by(id=self.node_id)):
            raise NotHere
        for clean_up in self.on_new:
            clean_up(tx, session_id)
        tx.execute(leases.insert().values(session_id=session_id, node_id=self.node_id))

    def _give_up(self, tx: Tx, session_ids: list[UUID]) -> None:
        for session_id in session_ids:
            _lock(tx, session_id)
            tx.execute(leases.delete().filter_by(session_id=session_id, node_id=self.node_id))
            ticket = tickets.holder(tx, session_id)
            if ticket and ticket.node_id == self.node_id and not ticket.taken:  # it is in this worker's queue
                tickets.reissue(tx, {session_id: ticket}, after_crash=False)


def holder(tx: Tx, session_id: UUID) -> UUID | None:
    found = sa.select(leases.c.node_id).filter_by(session_id=session_id)
    return tx.execute(found.with_for_update(read=True, key_share=True)).scalar()


def _lock(tx: Tx, session_id: UUID) -> bool:
    found = sa.select(sessions.c.id).filter_by(id=session_id).with_for_update(key_share=True)
    return tx.scalar(found) is not None
