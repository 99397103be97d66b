"""A person's files, from their upload to the message that carries them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from uuid import UUID

from roost.db.database import Tx
from roost.engine.turns import Image
from roost.features.attachments import attachment_records
from roost.features.attachments.attachments import Attachments
from roost.log import reads
from roost.protocol.attachments import Upload
from roost.protocol.base import now
from roost.protocol.messages import Attachment
from roost.protocol.volume import ENTRY_BYTES
from roost.sessions import queries
from roost.sessions.access import Access
from roost.settings import Settings
from roost.storage.reservations import Quota
from roost.tools.documents import formats
from roost.tools.results import shown_image
from roost.tools.source import Scope


@dataclass(frozen=True, slots=True)
class Uploads:
    settings: Settings
    attachments: Attachments

    def quota(self, session_id: UUID) -> Quota:
        most = self.settings.max_attachment_bytes
        room = partial(attachment_records.room, session_id=session_id, quota=most)
        return Quota("attachments", session_id, room, attachment_records.no_room(most), overhead=ENTRY_BYTES)

    def add(self, tx: Tx, access: Access, file: Attachment) -> Upload:
        quota = self.quota(access.session_id)
        if file.bytes + quota.overhead > quota.room(tx):
            raise quota.refusal
        upload = Upload(**dict(file), expires_at=now() + timedelta(seconds=self.settings.upload_expiry_secs))
        attachment_records.add(tx, access.session_id, file, "user", upload.expires_at)
        access.audit(tx, "attachment_uploaded", bytes=file.bytes)
        return upload

    def consume(self, tx: Tx, session_id: UUID, upload_ids: Sequence[UUID]) -> list[Attachment]:
        return attachment_records.consume(tx, session_id, upload_ids)

    async def images(self, access: Access, upload_ids: Sequence[UUID]) -> dict[UUID, Image]:
        """Stores what the model will see of the images among them. One that cannot be shown is left out."""
        if not upload_ids:
            return {}
        database, blobs, session_id = self.attachments.database, self.attachments.blobs, access.session_id
        files, config = await database.read(
            lambda tx: (
                attachment_records.waiting(tx, session_id, upload_ids),
                queries.config(tx, session_id),
            )
        )
        scope, shown = Scope(session_id, access.workspace_id, config), {}
        try:
            for file in files:
                if file.media_type.startswith("image/") and file.bytes <= formats.MAX_BYTES:
                    data = await self.attachments.read(session_id, file)
                    if isinstance(image := await shown_image(data, scope, blobs), Image):
                        shown[file.id] = image
        finally:
            if shown and not await database.read(lambda tx: reads.head(tx, session_id)):
                await blobs.purge(session_id)  # it was deleted meanwhile, and may have been purged already
        return shown
