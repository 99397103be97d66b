"""Reserves room in a quota before an upload is written, so that parallel uploads cannot exceed it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Literal
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Database, Tx
from roost.db.faults import StorageFault
from roost.log import reads
from roost.log.rows import NoSession
from roost.protocol.attachments import MAX_PER_MESSAGE
from roost.protocol.base import new_id, now
from roost.protocol.errors import RoostError, TooManyRequests
from roost.settings import MIB
from roost.storage.tables import reservations

MAX_UPLOADS = MAX_PER_MESSAGE  # at once, so that a message's files can all go up together
LIFETIME = timedelta(seconds=20)
RENEW_SECS = 5
MAX_AHEAD_BYTES = 64 * MIB

QuotaName = Literal["volume", "attachments"]


@dataclass(frozen=True, slots=True)
class Quota:
    """One of a session's quotas, as it applies to one new file."""

    name: QuotaName
    session_id: UUID
    room: Callable[[Tx], int]  # what the stored files leave. It may raise a refusal of its own
    refusal: RoostError
    overhead: int  # what the file costs besides its bytes
    freed: int = 0  # by the file that it replaces
    recount: Callable[[], Awaitable[int]] | None = None  # measures `room`, if that is an estimate


def too_many_uploads() -> TooManyRequests:
    return TooManyRequests(f"{MAX_UPLOADS} uploads are already under way. Try again when one has ended.")


def reserved(tx: Tx, session_id: UUID, quota: QuotaName) -> int:
    total = sa.select(sa.func.sum(reservations.c.bytes)).filter_by(session_id=session_id, quota=quota)
    return int(tx.scalar(total.where(reservations.c.expires_at > now())) or 0)


class _NoRoom(Exception):
    def __init__(self, *, is_full: bool) -> None:
        self.is_full = is_full  # even without the other reservations


class Reservation:
    def __init__(self, database: Database, quota: Quota) -> None:
        self._database = database
        self._quota = quota
        self._key = {"session_id": quota.session_id, "id": new_id()}
        self._size = -1  # of the largest file that it has room for
        self._has_row = False

    async def cover(self, size: int, *, may_grow: bool = False) -> None:
        """Raises unless a file of `size` bytes fits. With `may_grow` it takes more, to save later writes."""
        if size <= self._size:
            return
        take = partial(self._take, size=size, ahead=min(size, MAX_AHEAD_BYTES) if may_grow else 0)
        quota = self._quota
        if quota.recount:
            with suppress(_NoRoom):
                self._size = await self._database.write(take)
                return
            if size + quota.overhead > await quota.recount() + quota.freed:
                raise quota.refusal
        try:
            self._size = await self._database.write(take)
        except _NoRoom as short:
            # If it fitted when measured, another write has come since, and the estimate may count that twice.
            if short.is_full and not quota.recount:
                raise quota.refusal from None
            raise TooManyRequests(
                "Uploads that are under way hold the rest of the quota. Try again."
            ) from None

    def release(self, tx: Tx) -> None:
        """Call in the transaction that records the file, so that it is never counted twice."""
        tx.execute(reservations.delete().filter_by(**self._key))
        tx.after_commit(self._forget)

    def _forget(self) -> None:
        self._has_row = False

    def _take(self, tx: Tx, size: int, ahead: int) -> int:
        quota, column = self._quota, reservations.c
        if not reads.head(tx, quota.session_id):
            raise NoSession
        own = column.session_id == quota.session_id
        tx.execute(
            reservations.delete().where(own, (column.expires_at <= now()) | (column.id == self._key["id"]))
        )
        others = tx.execute(reservations.select().where(own)).all()
        if len(others) >= MAX_UPLOADS:
            raise too_many_uploads()
        spare = quota.room(tx) + quota.freed - quota.overhead - size
        if spare < 0:
            raise _NoRoom(is_full=True)
        spare -= sum(row.bytes for row in others if row.quota == quota.name)
        if spare < 0:
            raise _NoRoom(is_full=False)
        size += min(ahead, spare)
        row = {"quota": quota.name, "bytes": size + quota.overhead, "expires_at": now() + LIFETIME}
        tx.execute(reservations.insert(), self._key | row)
        self._has_row = True
        return size

    @asynccontextmanager
    async def held(self) -> AsyncIterator["Reservation"]:
        """What `cover` takes inside the block is kept until its end."""
        renewing = asyncio.create_task(self._keep_renewed())
        try:
            yield self
        finally:
            renewing.cancel()
            if self._has_row:
                with suppress(StorageFault):  # it expires
                    await self._database.write(self.release)

    async def _keep_renewed(self) -> None:
        def renew(tx: Tx) -> int:
            renewal = reservations.update().filter_by(**self._key).values(expires_at=now() + LIFETIME)
            return tx.execute(renewal).rowcount

        while True:
            await asyncio.sleep(RENEW_SECS)
            with suppress(StorageFault):
                if not await self._database.write(renew):
                    self._size = -1  # it expired and another upload removed it, so the room is taken anew
