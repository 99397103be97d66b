"""Stores a session's attachments, from a file's upload to the message that carries it."""

from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import BinaryIO
from uuid import UUID

from roost.db.database import Database, Tx
from roost.engine.turns import Image
from roost.features.attachments import records
from roost.log import reads
from roost.protocol.attachments import Upload
from roost.protocol.base import new_id, now
from roost.protocol.media_types import media_type_of
from roost.protocol.messages import Attachment
from roost.protocol.volume import ENTRY_BYTES
from roost.sessions import queries
from roost.sessions.access import Access
from roost.sessions.attachments import AttachmentCopies
from roost.settings import Settings
from roost.storage.blobs import Blobs
from roost.storage.reservations import Quota
from roost.storage.staging import StagedFile
from roost.tools.documents import kinds
from roost.tools.results import shown_image
from roost.tools.source import Scope

SWEEP_SECS = 60


@dataclass(frozen=True, slots=True)
class Attachments(AttachmentCopies):
    settings: Settings
    database: Database
    blobs: Blobs

    @asynccontextmanager
    async def storing(self, session_id: UUID, name: str, staged: StagedFile) -> AsyncIterator[Attachment]:
        """Stores the file as a blob, which is removed again unless the block commits `records.add`."""
        file = Attachment(id=new_id(), name=name, media_type=media_type_of(name), bytes=staged.size)
        try:
            await self.blobs.keep(self.database, records.key(session_id, file.id), staged)
            yield file
        finally:
            await self.database.write(lambda tx: records.discard_unless_added(tx, session_id, file.id))

    async def open(self, session_id: UUID, file: Attachment) -> BinaryIO:
        return await self.blobs.open(records.key(session_id, file.id))

    async def read(self, session_id: UUID, file: Attachment) -> bytes:
        return await self.blobs.read(records.key(session_id, file.id))

    def upload_quota(self, session_id: UUID) -> Quota:
        most = self.settings.max_attachment_bytes
        room = partial(records.room, session_id=session_id, quota=most)
        return Quota("attachments", session_id, room, records.no_room(most), overhead=ENTRY_BYTES)

    def add_upload(self, tx: Tx, access: Access, file: Attachment) -> Upload:
        quota = self.upload_quota(access.session_id)
        if file.bytes + quota.overhead > quota.room(tx):
            raise quota.refusal
        upload = Upload(**dict(file), expires_at=now() + timedelta(seconds=self.settings.upload_expiry_secs))
        records.add(tx, access.session_id, file, "user", upload.expires_at)
        access.audit(tx, "attachment_uploaded", bytes=file.bytes)
        return upload

    def consume(self, tx: Tx, session_id: UUID, upload_ids: Sequence[UUID]) -> list[Attachment]:
        return records.consume(tx, session_id, upload_ids)

    async def images(self, access: Access, upload_ids: Sequence[UUID]) -> dict[UUID, Image]:
        """Stores what the model will see of the images among them. One that cannot be shown is left out."""
        if not upload_ids:
            return {}
        database, blobs, session_id = self.database, self.blobs, access.session_id
        files, config = await database.read(
            lambda tx: (
                records.unsent(tx, session_id, upload_ids),
                queries.config(tx, session_id),
            )
        )
        scope, shown = Scope(session_id, access.workspace_id, config), {}
        try:
            for file in files:
                if file.media_type.startswith("image/") and file.bytes <= kinds.MAX_BYTES:
                    data = await self.read(session_id, file)
                    if isinstance(image := await shown_image(data, scope, blobs), Image):
                        shown[file.id] = image
        finally:
            if shown and not await database.read(lambda tx: reads.head(tx, session_id)):
                await blobs.purge(session_id)  # it was deleted meanwhile, and may have been purged already
        return shown

    def blob_key(self, session_id: UUID, attachment_id: UUID) -> str:
        return records.key(session_id, attachment_id)

    def record_copies(self, tx: Tx, source_id: UUID, session_id: UUID, ids: Collection[UUID]) -> None:
        records.copy(tx, source_id, session_id, ids)

    async def sweep(self) -> None:
        """Deletes expired uploads, and records the storage that attachments have used."""
        while due := await self.database.read(records.due):
            for session_id in due:
                await self.database.write(partial(records.settle_if_due, session_id=session_id))
