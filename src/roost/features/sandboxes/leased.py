"""Sandboxes in a cluster. One is on the worker that has its session's lease, or else only in its archive."""

import asyncio
import logging
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar
from uuid import UUID

from roost.db.database import Database, Tx
from roost.features.sandboxes import lost_workers, records
from roost.features.sandboxes.checkpoints import Checkpoints
from roost.features.sandboxes.driver import Driver, Instance, SandboxError, Spec
from roost.features.sandboxes.lifecycle import Lifecycle, Provision
from roost.features.sandboxes.service import InUse, Sandboxes
from roost.features.sandboxes.tarball import Interrupted
from roost.features.sandboxes.workspace_dirs import WorkspaceDirs
from roost.protocol.config import SandboxGrant
from roost.protocol.errors import Conflict
from roost.runtime.cluster.leases import Hold, Leases, holder
from roost.runtime.shutdown import Shutdown
from roost.runtime.timers import HOUR, Job
from roost.settings import Settings
from roost.storage.blobs import Blobs
from roost.storage.staging import StagingArea

T = TypeVar("T")

MOVED = "The sandbox was moved, because its server shut down."

logger = logging.getLogger(__name__)


class LeasedWorkspaceDirs(WorkspaceDirs):
    """Each server start uses a new directory, since another worker may have changed a workspace."""

    def __init__(
        self, settings: Settings, database: Database, blobs: Blobs, staging: StagingArea, shutdown: Shutdown
    ) -> None:
        super().__init__(settings, database, blobs, staging)
        self._starts = StagingArea(settings.data / "leased")
        self._directory = self._starts.unused_path()
        self._shutdown = shutdown

    def of(self, key: records.Key) -> Path:
        return self._directory / f"{key[0]}.{key[1]}"

    async def clear_leftovers(self) -> None:
        await asyncio.to_thread(self._starts.clear_leftovers)

    def _max_archive_bytes(self) -> int:
        """No limit during shutdown, since this worker could not keep the files of a refused archive."""
        return sys.maxsize if self._shutdown.begun else super()._max_archive_bytes()


class ApiNodeDriver:
    """The driver of an API node, which starts no sandbox and so needs nothing that isolates one."""

    def __init__(self, driver: Driver) -> None:
        self._releases = driver.releases()

    def unavailable(self) -> None:
        return None

    def releases(self) -> frozenset[str]:
        return self._releases

    async def start(self, spec: Spec) -> Instance:
        raise SandboxError("Only a worker starts sandboxes.")

    async def close(self) -> None:
        return None


class LeasedSandboxes(Sandboxes):
    def __init__(
        self,
        settings: Settings,
        database: Database,
        driver: Driver,
        directories: LeasedWorkspaceDirs,
        leases: Leases,
        shutdown: Shutdown,
    ) -> None:
        super().__init__(
            settings, database, ApiNodeDriver(driver) if settings.role == "api" else driver, directories
        )
        self._clear_leftovers = directories.clear_leftovers
        self._leases = leases
        self._shutdown = shutdown
        self._holds: dict[Lifecycle, Hold] = {}  # for sandboxes with an instance or a directory here
        self._checkpoints = Checkpoints(directories, shutdown, settings.sandbox_idle_secs)
        leases.on_new.append(lost_workers.record)

    @asynccontextmanager
    async def using(
        self, session_id: UUID, grant: SandboxGrant, provision: Provision
    ) -> AsyncIterator[InUse]:
        sandbox = self._sandbox((session_id, grant.name))
        await self._checkpoints.before_call(sandbox)
        # If this worker was frozen, a run may arrive before it has learned that it lost the lease.
        hold = self._holds.get(sandbox)
        if hold and not await self._database.read(partial(self._leases.is_valid, hold=hold)):
            await self._leases.catch_up()
        async with super().using(session_id, grant, provision) as in_use:
            self._checkpoints.note_call(sandbox)
            yield in_use

    def run_paused(self, session_id: UUID) -> None:
        """The session's run has ended or begun to wait, so its workspaces are archived if they changed."""
        for sandbox in self._holds:
            if sandbox.key[0] == session_id:
                self._checkpoints.request(sandbox)

    async def change_status(
        self,
        session_id: UUID,
        name: str,
        status: Literal["suspended", "archived"],
        record: Callable[[Callable[[Tx], bool]], Awaitable[T]],
    ) -> T:
        def fenced(accept: Callable[[Tx], bool], tx: Tx) -> bool:
            self._fence(tx, (session_id, name))
            return accept(tx)

        return await super().change_status(
            session_id, name, status, lambda accept: record(partial(fenced, accept))
        )

    async def sweep(self) -> None:
        for sandbox in self._holds:
            self._start_due_step(sandbox)
        self._checkpoints.sweep()
        await super().sweep()

    def jobs(self) -> list[Job]:
        return [*super().jobs(), Job(self.mark_lost), Job(self._clear_leftovers, HOUR, "every node")]

    async def mark_lost(self) -> None:
        """Records the sandboxes of dead workers as lost. One worker does this for the cluster."""
        for session_id in await self._database.read(lost_workers.unrecorded):
            await self._database.write(partial(_record_unless_leased, session_id=session_id))

    async def close(self) -> None:
        """Archives every sandbox now, since the next start does not reuse these directories."""
        self._shutdown.beginning.set()
        if self._holds:
            logger.info("Saving the archives of %d sandboxes", len(self._holds))
        leaving = [
            self._start_step(sandbox, partial(self._hand_over, sandbox))
            for sandbox in self._sandboxes.values()
        ]
        await asyncio.gather(*leaving, return_exceptions=True)
        for sandbox in self._holds:
            logger.error(
                "Sandbox %s of session %s could not be archived. Until the next start, its files are in %s",
                *sandbox.key[::-1],
                self._directories.workspace(sandbox.key),
            )
        await self._checkpoints.close()
        await super().close()

    async def _write(self, key: records.Key, work: Callable[[Tx], T]) -> T:
        def fenced(tx: Tx) -> T:
            self._fence(tx, key)
            return work(tx)

        return await self._database.write(fenced)

    def _fence(self, tx: Tx, key: records.Key) -> None:
        """Raises unless this node may change the sandbox's entry. Call within one of its steps."""
        if hold := self._holds.get(self._sandboxes[key]):
            if not self._leases.is_valid(tx, hold):
                raise Interrupted
        elif _record_unless_leased(tx, key[0]) not in (None, self._leases.node_id):
            raise Conflict("This sandbox's session has just gone to a worker. Try again.")

    async def _meter(self, running: Mapping[records.Key, datetime]) -> None:
        def note_alive(tx: Tx) -> None:
            held = self._leases.held(tx)
            if ours := {key: at for key, at in running.items() if key[0] in held}:
                records.note_alive(tx, ours)

        if running:
            await self._database.write(note_alive, concurrent=True)
        known = lost_workers.known_to(self._leases.node_id)
        if await self._database.read(partial(records.due, only=known)):
            await self._database.write(partial(records.meter_due, only=known))

    async def _ensure_running(
        self, sandbox: Lifecycle, grant: SandboxGrant, provision: Provision
    ) -> Instance:
        if sandbox not in self._holds and not sandbox.interrupt.is_set():
            hold = Hold(
                sandbox.key[0], partial(self._on_lease_lost, sandbox), partial(self._start_due_step, sandbox)
            )
            await self._directories.remove(sandbox.key)  # in case that failed as the last hold ended
            await self._leases.take(hold)
            self._holds[sandbox] = hold
        before = sandbox.instance
        has_kept_files = await asyncio.to_thread(self._directories.workspace(sandbox.key).exists)
        instance = await super()._ensure_running(sandbox, grant, provision)
        if instance is not before:
            await self._checkpoints.begin(sandbox, is_archived=not has_kept_files)
        return instance

    def _start_due_step(self, sandbox: Lifecycle) -> None:
        super()._start_due_step(sandbox)
        self._checkpoints.start_if_due(sandbox)

    def _due_step(self, sandbox: Lifecycle) -> Callable[[], Awaitable[None]] | None:
        if sandbox not in self._holds or sandbox.calls or sandbox.interrupt.is_set():
            return None
        if self._shutdown.begun:
            return partial(self._hand_over, sandbox)
        return super()._due_step(sandbox) if sandbox.instance else partial(self._release, sandbox)

    async def _hand_over(self, sandbox: Lifecycle) -> None:
        if sandbox in self._holds:
            if sandbox.instance:
                await sandbox.stop(MOVED)
            await self._release(sandbox, must_save=True)

    async def _release(self, sandbox: Lifecycle, *, must_save: bool = False) -> None:
        """Releases the lease of a sandbox with no instance, unless it has files that its archive lacks."""
        find = partial(records.find, key=sandbox.key)
        entry = await self._database.read(find)
        if entry and (entry.status in records.LIVE or (must_save and entry.changes == "unsaved")):
            await sandbox.archive()
            entry = await self._database.read(find)
        if entry is None or entry.changes != "unsaved":
            await self._directories.remove(sandbox.key)
            self._leases.end(self._holds.pop(sandbox))

    def _on_lease_lost(self, sandbox: Lifecycle) -> None:
        async def abandon() -> None:
            try:
                await sandbox.halt()
                await self._directories.remove(sandbox.key)
            finally:
                self._holds.pop(sandbox, None)
                sandbox.interrupt.clear()  # a later run may bring the session here again

        sandbox.interrupt.set()
        if sandbox.instance:  # stop it now, since a step may be queued behind other archives
            self._track(asyncio.create_task(sandbox.instance.stop()))
        self._start_step(sandbox, abandon)


def _record_unless_leased(tx: Tx, session_id: UUID) -> UUID | None:
    """Returns the worker that has the lease. If there is none, records the session's sandboxes as lost."""
    if not (worker := holder(tx, session_id)):
        lost_workers.record(tx, session_id)
    return worker
