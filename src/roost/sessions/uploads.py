"""A person's files, from their upload to the message that carries them."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from uuid import UUID

from roost.engine.turns import Image
from roost.protocol.attachments import Upload
from roost.protocol.base import now
from roost.protocol.messages import Attachment
from roost.protocol.volume import ENTRY_BYTES
from roost.sessions import catalog
from roost.sessions.access import Access
from roost.settings import Settings
from roost.store import log_reads
from roost.store.database import Tx
from roost.tools.documents import reading
from roost.tools.results import shown_image
from roost.tools.source import Scope
from roost.workspace import attachment_ledger as ledger
from roost.workspace.attachments import Attachments
from roost.workspace.reservations import Quota

# The earlier request's connection may be dead, and clients give an attempt 60 seconds.
WAIT_FOR_EARLIER_SECS = 30


@dataclass(frozen=True, slots=True)
class Uploads:
    settings: Settings
    attachments: Attachments
    _arriving: dict[tuple[UUID, str], asyncio.Event] = field(default_factory=dict)

    @asynccontextmanager
    async def after_earlier(self, session_id: UUID, idempotency_key: str | None) -> AsyncIterator[None]:
        """Waits for an upload under the same key. If both run after all, the receipt admits only one."""
        if idempotency_key is None:
            yield
            return
        key, ended = (session_id, idempotency_key), asyncio.Event()
        earlier, self._arriving[key] = self._arriving.get(key), ended
        try:
            if earlier:
                with suppress(TimeoutError):
                    await asyncio.wait_for(earlier.wait(), WAIT_FOR_EARLIER_SECS)
            yield
        finally:
            ended.set()
            if self._arriving.get(key) is ended:
                del self._arriving[key]

    def quota(self, session_id: UUID) -> Quota:
        most = self.settings.max_attachment_bytes
        room = partial(ledger.room, session_id=session_id, quota=most)
        return Quota("attachments", session_id, room, ledger.no_room(most), overhead=ENTRY_BYTES)

    def add(self, tx: Tx, access: Access, file: Attachment) -> Upload:
        quota = self.quota(access.session_id)
        if file.bytes + quota.overhead > quota.room(tx):
            raise quota.refusal
        upload = Upload(**dict(file), expires_at=now() + timedelta(seconds=self.settings.upload_expiry_secs))
        ledger.add(tx, access.session_id, file, "user", upload.expires_at)
        access.audit(tx, "attachment_uploaded", bytes=file.bytes)
        return upload

    async def images(self, access: Access, upload_ids: Sequence[UUID]) -> dict[UUID, Image]:
        """Stores what the model will see of the images among them. One that cannot be shown is left out."""
        if not upload_ids:
            return {}
        database, blobs, session_id = self.attachments.database, self.attachments.blobs, access.session_id
        files, config = await database.read(
            lambda tx: (ledger.waiting(tx, session_id, upload_ids), catalog.config(tx, session_id))
        )
        scope, shown = Scope(session_id, access.workspace_id, config), {}
        try:
            for file in files:
                if file.media_type.startswith("image/") and file.bytes <= reading.MAX_BYTES:
                    data = await self.attachments.read(session_id, file)
                    if isinstance(image := await shown_image(data, scope, blobs), Image):
                        shown[file.id] = image
        finally:
            if shown and not await database.read(lambda tx: log_reads.head(tx, session_id)):
                await blobs.purge(session_id)  # it was deleted meanwhile, and may have been purged already
        return shown
