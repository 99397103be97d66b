"""Where sandboxes' files are: in a directory of the host while in use, and otherwise in an archive."""

import asyncio
import tarfile
import threading
import zlib
from contextlib import AbstractAsyncContextManager
from datetime import timedelta
from pathlib import Path
from typing import BinaryIO
from uuid import UUID

from roost.db.database import Database, Writing
from roost.db.faults import FilesFault
from roost.features.sandboxes import records, tarball
from roost.features.sandboxes.driver import SandboxError
from roost.features.sandboxes.records import Key
from roost.protocol.base import new_id
from roost.protocol.errors import NotFound
from roost.settings import Settings
from roost.storage import file_trees
from roost.storage.blobs import Blobs, discard, session_key
from roost.storage.deletion_hold import is_held
from roost.storage.staging import StagingArea

AT_ONCE = 2  # packs, and as many unpacks. More would take all the server's file threads
LINK_MARGIN = timedelta(seconds=10)  # a download link may be made just as its archive is replaced


class WorkspaceDirs:
    """A workspace that is in its directory is never older than its archive."""

    def __init__(self, settings: Settings, database: Database, blobs: Blobs, staging: StagingArea) -> None:
        self._directory = settings.data.absolute() / "sandboxes"
        self._settings = settings
        self._database = database
        self._blobs = blobs
        self._staging = staging
        self._packing = asyncio.Semaphore(AT_ONCE)
        self._unpacking = asyncio.Semaphore(AT_ONCE)

    def of(self, key: Key) -> Path:
        return self._directory / str(key[0]) / key[1]

    def workspace(self, key: Key) -> Path:
        return self.of(key) / "workspace"

    async def prepare(self, key: Key, archive: str | None, interrupt: threading.Event) -> bool:
        """Puts the workspace in its directory. False if it is a new, empty one."""
        workspace = self.workspace(key)
        if await asyncio.to_thread(workspace.exists):
            return True
        if archive is None:
            await asyncio.to_thread(file_trees.make, workspace)
            return False
        try:
            async with self._unpacking:
                await asyncio.to_thread(self._restore, await self._blobs.open(archive), workspace, interrupt)
        except (OSError, ValueError, EOFError, NotFound, FilesFault, tarfile.TarError, zlib.error) as error:
            raise SandboxError(f"The sandbox's archive cannot be restored: {_cause(error)}.") from None
        return True

    async def save(
        self,
        key: Key,
        interrupt: tarball.Interrupt,
        write: Writing,
        packing: AbstractAsyncContextManager[object] | None = None,
    ) -> bool:
        """True if the archive now has all the files. If not, the sandbox's entry says why.

        `packing` is held while the files are read, and not while the archive is stored.
        """
        if not await asyncio.to_thread(self.workspace(key).exists):
            return True
        refused = None
        try:
            await self._save(key, interrupt, write, packing or self._packing)
        except tarball.TooLarge as error:
            refused, cause = error.size, "it is too large"
        except (OSError, ValueError, FilesFault) as error:
            cause = _cause(error)
        else:
            return True
        problem = f"/workspace cannot be archived: {cause}. Its files are kept on the server."
        await write(lambda tx: records.change(tx, key, archive_refused_bytes=refused, problem=problem))
        return False

    async def remove(self, key: Key) -> None:
        await asyncio.to_thread(self._destroy, self.of(key))

    async def purge(self, session_id: UUID) -> bool:
        """False while a backup may need the session's files."""
        if is_held(self._settings.data):
            return False
        await asyncio.to_thread(self._destroy, self._directory / str(session_id))
        return True

    def _max_archive_bytes(self) -> int:
        return self._settings.max_sandbox_archive_bytes

    async def _save(
        self,
        key: Key,
        interrupt: tarball.Interrupt,
        write: Writing,
        packing: AbstractAsyncContextManager[object],
    ) -> None:
        blob = session_key(key[0], "archives", new_id())
        with self._staging.new() as staged:
            async with packing:
                await asyncio.to_thread(self._pack, key, staged.file, interrupt)
            size = staged.size
            await self._blobs.keep(self._database, blob, staged)
        link_lifetime = timedelta(seconds=self._settings.download_link_secs) + LINK_MARGIN
        try:
            await write(lambda tx: records.note_archive(tx, key, blob, size, link_lifetime))
        except tarball.Interrupted:  # it is out of date, and a deleted session may have been purged already
            await self._database.write(lambda tx: discard(tx, blob))
            raise

    def _pack(self, key: Key, file: BinaryIO, interrupt: tarball.Interrupt) -> None:
        tarball.pack(
            self.workspace(key),
            file,
            max_packed=self._max_archive_bytes(),
            max_unpacked=2 * self._settings.max_sandbox_disk_bytes,
            interrupt=interrupt,
        )

    def _restore(self, archive: BinaryIO, workspace: Path, interrupt: threading.Event) -> None:
        staged = self._staging.unused_path()
        try:
            with archive:
                staged.mkdir()
                tarball.unpack(archive, staged, interrupt)
            # Sync first. Otherwise a power cut could leave empty files, which would count as newer than the
            # archive and replace it.
            file_trees.sync_all(staged)
            file_trees.make(workspace.parent)
            staged.rename(workspace)
        finally:
            self._destroy(staged)

    def _destroy(self, folder: Path) -> None:
        file_trees.unlock(folder)
        self._staging.destroy(folder)


def _cause(error: Exception) -> str:
    """Leaves out the path that an OSError may name, since it is the host's."""
    return (error.strerror if isinstance(error, OSError) and error.strerror else str(error)).rstrip(".")
