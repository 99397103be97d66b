"""The bytes of uploads and attachments."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO
from uuid import UUID

from roost.protocol.base import new_id
from roost.protocol.media_types import media_type_of
from roost.protocol.messages import Attachment
from roost.store.blobs import Blobs
from roost.store.database import Database
from roost.store.drafts import Draft
from roost.workspace import attachment_ledger as ledger

SWEEP_SECS = 60


@dataclass(frozen=True, slots=True)
class Attachments:
    database: Database
    blobs: Blobs

    @asynccontextmanager
    async def keeping(self, session_id: UUID, name: str, draft: Draft) -> AsyncIterator[Attachment]:
        """Stores the draft. It is removed again unless the block commits `ledger.add`."""
        file = Attachment(id=new_id(), name=name, media_type=media_type_of(name), bytes=draft.size)
        try:
            await self.blobs.keep(self.database, ledger.key(session_id, file.id), draft)
            yield file
        finally:
            await self.database.write(lambda tx: ledger.discard_unless_added(tx, session_id, file.id))

    async def open(self, session_id: UUID, file: Attachment) -> BinaryIO:
        return await self.blobs.open(ledger.key(session_id, file.id))

    async def read(self, session_id: UUID, file: Attachment) -> bytes:
        return await self.blobs.read(ledger.key(session_id, file.id))

    async def sweep(self) -> None:
        while due := await self.database.read(ledger.due):
            for session_id in due:
                await self.database.write(partial(ledger.settle_if_due, session_id=session_id))
