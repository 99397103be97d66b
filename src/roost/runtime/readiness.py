"""Whether a load balancer should send this server requests."""

import asyncio
from uuid import UUID

from roost.runtime.hand_over import HandOver
from roost.store import log_reads
from roost.store.database import Database
from roost.store.faults import StorageFault

PATIENCE_SECS = 2


class Readiness:
    def __init__(self, database: Database, hand_over: HandOver) -> None:
        self._database = database
        self._hand_over = hand_over
        self._reading: asyncio.Task[str | None] | None = None

    async def obstacle(self) -> str | None:
        """Why not, or None if it is ready."""
        if self._hand_over.begun:
            return "The server is shutting down."
        # Probes share one read, or a database that hangs would have them queue up behind it.
        if self._reading is None or self._reading.done():
            self._reading = asyncio.create_task(self._read())
        reading = self._reading
        await asyncio.wait([reading], timeout=PATIENCE_SECS)
        return reading.result() if reading.done() else "The database does not answer."

    async def _read(self) -> str | None:
        try:
            await self._database.read(lambda tx: log_reads.head(tx, UUID(int=0)))
        except StorageFault as fault:
            return str(fault)
        return None
