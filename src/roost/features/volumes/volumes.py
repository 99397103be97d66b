"""Session Volumes: their areas, their quota, and the expiry of `tmp`."""

import asyncio
import logging
import posixpath
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import get_args
from uuid import UUID
from weakref import WeakValueDictionary

from roost.db.database import Database, Tx
from roost.db.faults import StorageFault
from roost.features.volumes import records
from roost.features.volumes.area import Area, Contents
from roost.log import reads
from roost.log.rows import NoSession
from roost.log.tables import purges
from roost.protocol.base import new_id
from roost.protocol.config import Config
from roost.protocol.errors import Forbidden, InvalidRequest, NotFound
from roost.protocol.text import check_length
from roost.protocol.volume import ENTRY_BYTES, AreaName
from roost.settings import Settings
from roost.storage import file_trees
from roost.storage.deletion_hold import is_held
from roost.storage.file_threads import on_file_thread
from roost.storage.reservations import Quota, reserved
from roost.storage.storage import Storage

NO_ROOM = "The Session Volume's quota has no room for this. Delete some files to make room."

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Volume:
    session_id: UUID
    areas: tuple[Area, ...]

    def area(self, name: AreaName) -> Area:
        for area in self.areas:
            if area.name == name:
                return area
        raise InvalidRequest(f"This session's agent does not enable /volume/{name}.")

    def locate(self, path: str) -> tuple[Area, str]:
        """The area of a path as functions write it, and the rest of the path: empty for the area itself."""
        check_length(path, "A path")
        match posixpath.normpath(path).split("/", 3):
            case ["", "volume", "tmp" | "data" as name, *rest]:
                return self.area(name), "".join(rest)
        raise InvalidRequest(f"A path must be under {' or '.join(area.mount for area in self.areas)}.")


@dataclass
class _SharedCount:
    """What the changes of one volume that are under way on this server have written."""

    total: int = 0
    recorded: int = 0  # the part of it that is recorded in the database
    lock: threading.RLock = field(default_factory=threading.RLock)  # calls write on threads


@dataclass(slots=True)
class Change:
    """Counts what one call or request writes. Concurrent changes share the same room."""

    _limit: int  # of the shared total
    _shared: _SharedCount = field(default_factory=_SharedCount)
    written: Contents = field(default_factory=Contents)

    @property
    def room(self) -> int:
        """How much more the quota allows."""
        return max(self._limit - self._shared.total, 0)

    def spend(self, size: int = 0, entries: int = 0) -> None:
        """Call before the write. Raises Forbidden if it does not fit."""
        with self._shared.lock:
            if Contents(size, entries).cost > self.room:
                raise Forbidden(NO_ROOM)
            self.count(size, entries)

    def count(self, size: int = 0, entries: int = 0) -> None:
        """For a write whose room was checked in another way."""
        more = Contents(size, entries)
        with self._shared.lock:
            self.written = self.written.plus(more)
            self._shared.total += more.cost


class Volumes:
    def __init__(self, settings: Settings, database: Database, storage: Storage) -> None:
        self._data = settings.data
        self._directory = storage.volumes
        self._database = database
        self._staging = storage.volume_staging
        self._local_staging = storage.staging
        self._quota = settings.max_volume_bytes
        self._tmp_idle = timedelta(seconds=settings.volume_tmp_idle_secs)
        self._ample_room = min(self._quota // 2, settings.max_function_write_bytes)
        self._shared_counts: WeakValueDictionary[UUID, _SharedCount] = WeakValueDictionary()
        self._walks: WeakValueDictionary[UUID, asyncio.Lock] = WeakValueDictionary()

    def of(self, session_id: UUID, config: Config) -> Volume:
        if not config.functions:
            raise NotFound("This session has no volume, since its agent is granted no function.")
        names: list[AreaName] = ["tmp", "data"] if config.volume.data.type == "enabled" else ["tmp"]
        return Volume(session_id, tuple(self.area(session_id, name) for name in names))

    def area(self, session_id: UUID, name: AreaName) -> Area:
        return Area(name, self._directory / str(session_id) / name, self._staging)

    def walking(self, session_id: UUID) -> asyncio.Lock:
        """Held while a volume is listed or measured, so that a large one takes one thread at a time."""
        return self._walks.setdefault(session_id, asyncio.Lock())

    async def quota_for(self, session_id: UUID, area: Area, path: str) -> Quota:
        """The quota as it applies to an upload to `path`."""
        entries, freed = await on_file_thread(lambda: (area.new_entries(path), area.size_of(path)))

        async def recount() -> int:
            return self._quota - (await self.size(session_id)).at_most

        return Quota(
            "volume",
            session_id,
            room=lambda tx: self._quota - records.size(tx, session_id).at_most,
            refusal=Forbidden(NO_ROOM),
            overhead=entries * ENTRY_BYTES,
            freed=freed,
            recount=recount,
        )

    @asynccontextmanager
    async def changing(
        self,
        volume: Volume,
        *,
        run_id: str | None = None,
        grant: str | None = None,
        tool: str | None = None,
        then: Callable[[Tx], object] | None = None,
        needs_room: bool = True,
    ) -> AsyncIterator[Change]:
        """Wrap every write or deletion in this. Inside it the areas' directories exist.

        What was written is metered however the block ends. On success, `then` runs in that transaction.
        A deletion needs no room, nor does an upload that has reserved its own.
        """
        session_id = volume.session_id
        shared = self._shared_counts.setdefault(session_id, _SharedCount())
        recorded = shared.recorded  # read first, so that a change that ends meanwhile is not missed
        change = Change(recorded + await self._room(session_id) if needs_room else 0, shared)
        # Noted beforehand too, so that files are measured and expire even if the server dies meanwhile.
        await self._database.write(lambda tx: records.note_change(tx, session_id, self._tmp_idle))
        succeeded = False

        def finish(tx: Tx) -> None:
            records.note_change(tx, session_id, self._tmp_idle, change.written.cost)
            records.note_write(tx, session_id, change.written.bytes, run_id=run_id, grant=grant, tool=tool)
            if succeeded and then:
                then(tx)

        try:
            await on_file_thread(self._make, volume)
            yield change
            succeeded = True
        finally:
            try:
                await self._database.write(finish)
                shared.recorded += change.written.cost
            except NoSession:
                if not await self._awaits_backup(session_id):
                    await self.purge(session_id)  # the sweep may have run before this last write
                if succeeded:
                    raise

    @asynccontextmanager
    async def scratch(self) -> AsyncIterator[Volume]:
        """A temporary, empty volume that belongs to no session. It needs no `changing`."""
        root = self._local_staging.unused_path()
        areas = tuple(Area(name, root / name, self._local_staging) for name in get_args(AreaName))
        try:
            for area in areas:
                area.root.mkdir(parents=True)
            yield Volume(new_id(), areas)
        finally:
            await on_file_thread(file_trees.remove, root)

    @asynccontextmanager
    async def copied(self, source_id: UUID, config: Config) -> AsyncIterator[Callable[[Tx, UUID], None]]:
        """Copies the areas that `config` has. The copy is deleted unless it is given to a new session."""
        root, size = self._staging.unused_path(), Contents()
        assigned: set[UUID] = set()

        def assign(tx: Tx, session_id: UUID) -> None:
            assigned.add(session_id)
            destination = self._directory / str(session_id)
            if root.exists():
                file_trees.make(self._directory)
                root.rename(destination)
                file_trees.sync(self._directory)
            if destination.exists():  # also when a cluster tries the transaction again
                records.note_change(tx, session_id, self._tmp_idle, size.cost)
                records.note_write(tx, session_id, size.bytes)

        try:
            for area in self.of(source_id, config).areas if config.functions else ():
                copy = Area(area.name, root / area.name, self._staging, limits_depth=False)
                size = size.plus(await on_file_thread(area.copy_to, copy))
            yield assign
        except Exception:
            for session_id in assigned:
                with suppress(StorageFault):  # then it is unknown whether the commit succeeded
                    if not await self._database.write(partial(reads.head, session_id=session_id)):
                        await self.purge(session_id)
            raise
        finally:
            await on_file_thread(self._staging.destroy, root)

    async def size(self, session_id: UUID) -> records.Size:
        """Measures the volume first, if it has changed."""
        async with self.walking(session_id):
            size = await self._database.read(lambda tx: records.size(tx, session_id))
            return await self._measure(session_id) if size.stale else size

    async def empty(self, session_id: UUID) -> None:
        for name in get_args(AreaName):
            await on_file_thread(self._staging.destroy, self.area(session_id, name).root)

    async def purge(self, session_id: UUID) -> None:
        await on_file_thread(self._staging.destroy, self._directory / str(session_id))

    async def sweep(self) -> None:
        expired, unmeasured = await self._database.read(records.due)
        for action, session_ids in ((self._wipe, expired), (self._measure, unmeasured)):
            for session_id in session_ids:
                try:
                    await action(session_id)
                except OSError:
                    logger.exception("The volume of session %s cannot be swept", session_id)

    async def _room(self, session_id: UUID) -> int:
        """At least this much more fits. Measuring walks every file, so it waits until it matters."""
        size, held = await self._database.read(
            lambda tx: (records.size(tx, session_id), reserved(tx, session_id, "volume"))
        )
        if size.stale and self._quota - held - size.at_most < self._ample_room:
            size = await self.size(session_id)
        return self._quota - held - size.at_most

    def _make(self, volume: Volume) -> None:
        self._staging.require_mount()
        for area in volume.areas:
            file_trees.make(area.root)

    async def _awaits_backup(self, session_id: UUID) -> bool:
        """Whether the sweep is still to purge this deleted session, once a backup has ended."""
        due = purges.select().filter_by(session_id=session_id)
        return is_held(self._data) and bool(await self._database.read(lambda tx: tx.scalar(due)))

    async def _wipe(self, session_id: UUID) -> None:
        trash = self._staging.unused_path()

        def claim(tx: Tx) -> None:
            # Moved inside the transaction, so that no message or upload can come between check and wipe.
            if records.claim_wipe(tx, session_id, self._tmp_idle):
                with suppress(FileNotFoundError):
                    self.area(session_id, "tmp").root.rename(trash)

        await self._database.write(claim)
        await on_file_thread(self._staging.remove, trash)

    async def _measure(self, session_id: UUID) -> records.Size:
        before = await self._database.read(lambda tx: records.size(tx, session_id))
        measured = Contents()
        for name in get_args(AreaName):
            measured = measured.plus(await on_file_thread(self.area(session_id, name).measure))
        await self._database.write(
            lambda tx: records.note_measurement(tx, session_id, before.revision, measured)
        )
        return records.Size(measured.bytes, measured.cost, before.revision, stale=False)
