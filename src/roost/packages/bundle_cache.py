"""Finds the package versions that a session uses, and unpacks their files into directories."""

import asyncio
import time
from pathlib import Path
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Database
from roost.identity.callers import absent
from roost.packages import archive, pins
from roost.packages.catalog import Kind, Stored, V
from roost.packages.tables import package_versions
from roost.settings import Settings
from roost.storage import file_trees
from roost.storage.blob_folder import UNPACKED
from roost.storage.blobs import Blobs
from roost.storage.file_threads import on_file_thread
from roost.storage.staging import StagingArea

SWEEP_SECS = 60


class BundleCache:
    """A bundle is unpacked beside its archive, and deleted with it.

    Where the archives are not in the data directory, it is unpacked in `bundles/`, which `sweep` clears.
    """

    def __init__(self, settings: Settings, database: Database, blobs: Blobs, staging: StagingArea) -> None:
        self._database = database
        self._blobs = blobs
        self._staging = staging
        self._is_cache = settings.blob_url is not None
        self._directory = settings.data.absolute() / ("bundles" if self._is_cache else "blobs")
        # A sandbox keeps its skills mounted for as long as it lives.
        self._in_use_secs = settings.sandbox_max_age_secs + 2 * settings.tool_timeout_secs
        self._unpacked: dict[str, asyncio.Task[Path]] = {}
        self._asked_at: dict[str, float] = {}
        if self._is_cache:
            staging.destroy(self._directory)
            self._directory.mkdir()

    async def pinned(self, kind: Kind[V], session_id: UUID, grant_name: str) -> Stored[V]:
        return await self._database.read(lambda tx: pins.pinned(tx, kind, session_id, grant_name))

    async def directory(self, bundle: str) -> Path:
        """The bundle's files, which callers share and must not change."""
        self._asked_at[bundle] = time.monotonic()
        task = self._unpacked.get(bundle)
        if task is None or (task.done() and task.exception()):
            task = self._unpacked[bundle] = asyncio.create_task(on_file_thread(self._unpack, bundle))
        return await asyncio.shield(task)

    async def sweep(self) -> None:
        """Removes the copies of deleted packages, and those that nothing can be using any more."""
        unpacked = [bundle for bundle, task in self._unpacked.items() if task.done()]
        if not (unpacked and self._is_cache):
            return
        stored = sa.select(package_versions.c.bundle_key).where(package_versions.c.bundle_key.in_(unpacked))
        kept = await self._database.read(lambda tx: set(tx.execute(stored).scalars()))
        for bundle in unpacked:
            idle = time.monotonic() - self._asked_at[bundle] > self._in_use_secs
            if (idle or bundle not in kept) and self._unpacked[bundle].done():
                del self._asked_at[bundle]
                if not (task := self._unpacked.pop(bundle)).exception():
                    # Renamed first, since the bundle may be needed again while it is being deleted.
                    trash = task.result().rename(self._staging.unused_path())
                    await on_file_thread(file_trees.remove, trash)

    def _unpack(self, bundle: str) -> Path:
        path = self._directory / (Path(bundle).name if self._is_cache else bundle)
        directory, staged = path.with_suffix(UNPACKED), self._staging.unused_path()
        # The files are not synced to disk, so a copy left by an earlier server may be incomplete.
        self._staging.destroy(directory)
        try:
            archive.unpack(self._blobs.store.open(bundle), staged)
            return staged.rename(directory)
        except FileNotFoundError:
            raise absent("package") from None
        finally:
            file_trees.remove(staged)
