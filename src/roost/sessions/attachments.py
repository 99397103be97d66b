"""What other features may ask of attachments. Get them with `services.find`, since a server may lack them."""

from collections.abc import Callable, Collection, Sequence
from typing import BinaryIO, Protocol
from uuid import UUID

from roost.db.database import Tx
from roost.tools.source import CallScope, Output

OpenFile = Callable[[str], tuple[str, BinaryIO]]
"""Opens a path as a model wrote it, and returns its full path too. It may block."""


class AttachmentTools(Protocol):
    """For a tool source that has files of its own."""

    async def open(self, scope: CallScope, id_or_name: str) -> tuple[str, BinaryIO]:
        """Opens one of the session's attachments, and returns its name too."""

    async def attach(self, scope: CallScope, paths: Sequence[str], open_file: OpenFile) -> Output:
        """Attaches the files to the agent's reply: all of them, or none."""


class AttachmentCopies(Protocol):
    """For forks and replays, which get their own copy of each attachment."""

    def blob_key(self, session_id: UUID, attachment_id: UUID) -> str: ...

    def record_copies(self, tx: Tx, source_id: UUID, session_id: UUID, ids: Collection[UUID]) -> None:
        """Call once their blobs have been copied."""
