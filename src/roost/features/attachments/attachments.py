"""The bytes of uploads and attachments."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO
from uuid import UUID

from roost.db.database import Database
from roost.features.attachments import attachment_records
from roost.protocol.base import new_id
from roost.protocol.media_types import media_type_of
from roost.protocol.messages import Attachment
from roost.storage.blobs import Blobs
from roost.storage.staging import Draft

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
            await self.blobs.keep(self.database, attachment_records.key(session_id, file.id), draft)
            yield file
        finally:
            await self.database.write(
                lambda tx: attachment_records.discard_unless_added(tx, session_id, file.id)
            )

    async def open(self, session_id: UUID, file: Attachment) -> BinaryIO:
        return await self.blobs.open(attachment_records.key(session_id, file.id))

    async def read(self, session_id: UUID, file: Attachment) -> bytes:
        return await self.blobs.read(attachment_records.key(session_id, file.id))

    async def sweep(self) -> None:
        while due := await self.database.read(attachment_records.due):
            for session_id in due:
                await self.database.write(partial(attachment_records.settle_if_due, session_id=session_id))
