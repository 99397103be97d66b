"""Whether a load balancer should send this server requests."""

import asyncio
from uuid import UUID

from roost.db.database import Database
from roost.db.faults import StorageFault
from roost.log import reads
from roost.runtime.shutdown import Shutdown

TIMEOUT_SECS = 2


class Readiness:
    def __init__(self, database: Database, shutdown: Shutdown) -> None:
        self._database = database
        self._shutdown = shutdown
        self._reading: asyncio.Task[str | None] | None = None

    async def why_not_ready(self) -> str | None:
        """None if the server is ready."""
        if self._shutdown.begun:
            return "The server is shutting down."
        # Probes share one read, so that they do not pile up while the database hangs.
        if self._reading is None or self._reading.done():
            self._reading = asyncio.create_task(self._read())
        reading = self._reading
        await asyncio.wait([reading], timeout=TIMEOUT_SECS)
        return reading.result() if reading.done() else "The database does not answer."

    async def _read(self) -> str | None:
        try:
            await self._database.read(lambda tx: reads.head(tx, UUID(int=0)))
        except StorageFault as fault:
            return str(fault)
        return None
