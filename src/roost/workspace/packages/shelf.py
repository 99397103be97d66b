"""The versions that sessions use, and their files as directories."""

import asyncio
from pathlib import Path
from uuid import UUID

from roost.store import trees
from roost.store.blobs import Blobs
from roost.store.database import Database
from roost.store.drafts import Drafts
from roost.workspace.access import absent
from roost.workspace.packages import archive, pins
from roost.workspace.packages.catalog import Kind, Stored, V


class Shelf:
    def __init__(self, database: Database, blobs: Blobs, drafts: Drafts) -> None:
        self._database = database
        self._blobs = blobs
        self._drafts = drafts
        self._unpacked: dict[str, asyncio.Task[Path]] = {}

    async def pinned(self, kind: Kind[V], session_id: UUID, grant_name: str) -> Stored[V]:
        return await self._database.read(lambda tx: pins.pinned(tx, kind, session_id, grant_name))

    async def directory(self, bundle: str) -> Path:
        """The bundle's files, which callers share and must not change."""
        task = self._unpacked.get(bundle)
        if task is None or (task.done() and task.exception()):
            task = self._unpacked[bundle] = asyncio.create_task(asyncio.to_thread(self._unpack, bundle))
        return await asyncio.shield(task)

    def _unpack(self, bundle: str) -> Path:
        packed, draft = self._blobs.path(bundle), self._drafts.unused_path()
        # Beside the archive, so that it is deleted with it.
        directory = packed.with_suffix(".files")
        # The files are not synced, so what an earlier server left may not be whole.
        self._drafts.destroy(directory)
        try:
            archive.unpack(packed, draft)
            return draft.rename(directory)
        except FileNotFoundError:
            raise absent("package") from None
        finally:
            trees.remove(draft)
