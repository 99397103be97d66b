"""A lock across tasks and processes, held as a row so that no transaction stays open."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from uuid import UUID

from roost.db.database import Database, Tx
from roost.protocol.base import new_id, now
from roost.vaults.oauth.authorization_server import TIMEOUT_SECS
from roost.vaults.tables import oauth_leases as leases

# Longer than a token request can take, so only the lease of a dead process runs out.
TERM = timedelta(seconds=TIMEOUT_SECS + 10)
_POLL_SECS = 0.1


@asynccontextmanager
async def lease(database: Database, subject_id: UUID) -> AsyncIterator[None]:
    """Waits for the lease. Read again afterwards, since the last holder may have changed the data."""
    holder = new_id()

    def take(tx: Tx) -> bool:
        tx.execute(leases.delete().where(leases.c.expires_at <= now()))
        row = {"subject_id": subject_id, "holder": holder, "expires_at": now() + TERM}
        return tx.insert_if_absent(leases, row)

    try:
        while not await database.write(take):  # noqa: ASYNC110  # the holder may be another process
            await asyncio.sleep(_POLL_SECS)
        yield
    finally:
        await database.write(lambda tx: tx.execute(leases.delete().filter_by(holder=holder)).close())
