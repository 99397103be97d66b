"""Collects the files that a log refers to, and copies them to a new session."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from uuid import UUID

from roost.db.database import Tx
from roost.engine.private_rows import Row
from roost.protocol import events
from roost.protocol.messages import Block, ImageBlock
from roost.sessions.attachments import AttachmentCopies
from roost.storage import blobs
from roost.storage.blobs import Blobs
from roost.storage.file_threads import on_file_thread
from roost.tools import long_results


@dataclass(slots=True)
class SessionFiles:
    source_id: UUID
    attachment_copies: AttachmentCopies | None
    images: set[str] = field(default_factory=set)
    attachments: set[UUID] = field(default_factory=set)
    results: set[str] = field(default_factory=set)

    def collecting(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            self.collect(row)
            yield row

    def collect(self, row: Row) -> None:
        if isinstance(row, events.MessageUser | events.AttachmentsAdded):
            self.attachments.update(each.id for each in row.attachments)
        if isinstance(row, events.MessageUser):
            self._collect_images(row.message.content)
        if isinstance(row, events.ToolResult):
            self._collect_images(row.content)
            self.results.update([row.call_id] if row.kept else [])

    async def copy(self, files: Blobs, session_id: UUID) -> None:
        """Copies the blobs. The session must be staged, so that they are purged unless it is kept."""
        for pair in zip(self._keys(self.source_id), self._keys(session_id), strict=True):
            with suppress(FileNotFoundError):  # the original has lost it too
                await on_file_thread(files.store.copy, *pair)

    def confirm(self, tx: Tx, session_id: UUID) -> None:
        """Records the copies. Call once the new session has its row, and the source is known to exist."""
        if self.attachments and self.attachment_copies:
            self.attachment_copies.record_copies(tx, self.source_id, session_id, self.attachments)

    def _collect_images(self, blocks: Iterable[Block]) -> None:
        self.images.update(block.data.sha256 for block in blocks if isinstance(block, ImageBlock))

    def _keys(self, session_id: UUID) -> list[str]:
        copies = self.attachment_copies
        return [
            *(blobs.image_key(session_id, sha256) for sha256 in self.images),
            *(copies.blob_key(session_id, each) for each in self.attachments if copies),
            *(long_results.key(session_id, call_id) for call_id in self.results),
        ]
