"""An app's long result is kept as a file before it is logged, so that the model can page through it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from uuid import UUID
from weakref import WeakValueDictionary

from roost.db.database import Database
from roost.engine.waits import apps
from roost.log.log import Log
from roost.protocol.clients import ClientResult
from roost.protocol.events import KeptResult
from roost.sessions import queries
from roost.sessions.access import Access
from roost.settings import Settings
from roost.storage.blobs import Blobs
from roost.tools.results import excerpted
from roost.tools.source import Scope

_answering: WeakValueDictionary[tuple[UUID, str], asyncio.Lock] = WeakValueDictionary()


@dataclass(frozen=True, slots=True)
class AppResults:
    settings: Settings
    database: Database
    log: Log
    blobs: Blobs

    @asynccontextmanager
    async def fitted(
        self, access: Access, app_id: UUID, call_id: str, given: ClientResult
    ) -> AsyncIterator[tuple[ClientResult, KeptResult | None]]:
        """What to log. Log it inside the block, or a second result could replace the first one's file."""
        session_id, text, kept = access.session_id, given.text, None
        async with _answering.setdefault((session_id, call_id), asyncio.Lock()):
            if apps.awaits(await self.log.load(session_id), str(app_id), call_id):
                config = await self.database.read(lambda tx: queries.config(tx, session_id))
                scope = Scope(session_id, access.workspace_id, config)
                text, kept = await excerpted(text, scope, call_id, self.blobs, self.settings)
            yield given.model_copy(update={"text": text}), kept
