"""All the sandboxes of a server: starts them for calls, and suspends and retires them when that is due."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeVar
from uuid import UUID
from weakref import WeakValueDictionary

from roost.db.database import Database, Tx
from roost.features.sandboxes import records
from roost.features.sandboxes.driver import Driver, Instance, SandboxError
from roost.features.sandboxes.lifecycle import Lifecycle, Provision
from roost.features.sandboxes.tarball import Interrupted
from roost.features.sandboxes.workspace_dirs import WorkspaceDirs
from roost.log.rows import NoSession
from roost.protocol.config import SandboxGrant
from roost.protocol.errors import Conflict, NotFound, RoostError
from roost.protocol.sandboxes import Sandbox
from roost.runtime.timers import Job
from roost.settings import Settings

T = TypeVar("T")

RESTARTED = "The sandbox was stopped when the server restarted."
NO_ARCHIVE = "This sandbox has no archive."

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class InUse:
    instance: Instance
    workspace: Path
    _sandbox: Lifecycle

    def take_notice(self) -> str | None:
        """Returns, once, a note for the model if the instance has changed since its last call."""
        notice, self._sandbox.notice = self._sandbox.notice, None
        return notice


class Sandboxes:
    def __init__(
        self, settings: Settings, database: Database, driver: Driver, directories: WorkspaceDirs
    ) -> None:
        self.driver = driver
        self._settings = settings
        self._database = database
        self._directories = directories
        # An entry lasts while its sandbox has an instance, a call or a step to take.
        self._sandboxes: WeakValueDictionary[records.Key, Lifecycle] = WeakValueDictionary()
        self._live: set[Lifecycle] = set()
        self._steps: set[asyncio.Task[Any]] = set()
        self._watches: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def using(
        self, session_id: UUID, grant: SandboxGrant, provision: Provision
    ) -> AsyncIterator[InUse]:
        """Boots, restores or wakes the sandbox, and keeps it running to the end of the block."""
        sandbox = self._sandbox((session_id, grant.name))
        sandbox.calls += 1
        sandbox.touch()
        try:
            instance = sandbox.instance
            if (
                not instance
                or sandbox.status != "running"
                or sandbox.lock.locked()
                or sandbox.interrupt.is_set()
            ):
                try:
                    instance = await self._run_step(
                        sandbox, partial(self._ensure_running, sandbox, grant, provision)
                    )
                except (NoSession, Interrupted):
                    raise SandboxError("The sandbox was shut down.") from None
            yield InUse(instance, self._directories.workspace(sandbox.key), sandbox)
        finally:
            sandbox.calls -= 1
            sandbox.touch()
            self._start_due_step(sandbox)

    async def describe(self, session_id: UUID, grants: Sequence[SandboxGrant]) -> list[Sandbox]:
        described = await self._database.read(lambda tx: records.describe(tx, session_id, grants))
        # The database gets the time of a call only with the next sweep.
        latest = {each.key[1]: each.last_used_at for each in self._live if each.key[0] == session_id}
        return [
            sandbox.model_copy(update={"last_used_at": latest.get(sandbox.name, sandbox.last_used_at)})
            for sandbox in described
        ]

    async def change_status(
        self,
        session_id: UUID,
        name: str,
        status: Literal["suspended", "archived"],
        record: Callable[[Callable[[Tx], bool]], Awaitable[T]],
    ) -> T:
        """Suspends or retires the sandbox now.

        `record` is given a check, which says whether there is anything to do, and runs it in a transaction.
        If it does not run the check, as for a replayed request, nothing is done.
        """
        sandbox = self._sandbox((session_id, name))
        accepted = False

        def accept(tx: Tx) -> bool:
            nonlocal accepted
            if sandbox.calls:
                raise Conflict("A call is using this sandbox. Wait for it, or stop the run.")
            entry = records.find(tx, sandbox.key)
            if entry is None or (status == "suspended" and not sandbox.instance):
                raise Conflict("This sandbox is not running.")
            accepted = entry.status != status
            return accepted

        async def apply() -> T:
            answer = await record(accept)
            if accepted and status == "suspended":
                await self._or_fail(sandbox, sandbox.suspend)
            elif accepted and sandbox.instance:
                await sandbox.retire("The sandbox was retired on request.")
            elif accepted:
                await sandbox.archive()
            return answer

        return await self._run_requested_step(sandbox, apply)

    async def archive(self, session_id: UUID, name: str) -> tuple[str, int]:
        """Returns the archive's blob key and size."""
        entry = await self._database.read(lambda tx: records.find(tx, (session_id, name)))
        if entry is None or entry.archive_key is None or entry.archive_bytes is None:
            raise NotFound(NO_ARCHIVE)
        return entry.archive_key, entry.archive_bytes

    async def delete_archive(self, session_id: UUID, name: str, then: Callable[[Tx, int], object]) -> None:
        """Also deletes files that were kept because they could not be archived."""
        sandbox = self._sandbox((session_id, name))

        def retired(tx: Tx) -> None:
            entry = records.find(tx, sandbox.key)
            if entry and entry.status in records.LIVE:
                raise Conflict(f"This sandbox is {entry.status}. Retire it before deleting its archive.")
            if entry is None or not (entry.archive_key or self._directories.workspace(sandbox.key).exists()):
                raise NotFound(NO_ARCHIVE)

        async def delete() -> None:
            await self._database.read(retired)
            await self._directories.remove(sandbox.key)
            await sandbox.write(lambda tx: then(tx, records.drop_archive(tx, sandbox.key).stored_bytes))

        await self._database.read(retired)  # refuse now, without waiting for the current step
        await self._run_requested_step(sandbox, delete)

    async def recover(self) -> None:
        """Retires, in the background, what the last server left. Call before anything else."""
        for entry in await self._database.write(lambda tx: records.mark_abandoned(tx, RESTARTED)):
            sandbox = self._sandbox(entry.key)
            # Its archive was synced to disk and its directory was not, so after a power cut only the archive
            # can be trusted.
            sandbox.saved = entry.status == "suspended" and not entry.problem
            self._start_step(sandbox, sandbox.archive)

    def jobs(self) -> list[Job]:
        return [Job(self.sweep, on="every worker")]

    async def sweep(self) -> None:
        for sandbox in self._live:
            self._start_due_step(sandbox)
        await self._meter({each.key: each.last_used_at for each in self._live if each.status == "running"})

    async def purge(self, session_id: UUID) -> bool:
        """Ends a deleted session's processes and deletes its files. False if the files must stay for now.

        A backup may be reading them, or a step writing them. This does not wait for the step, which may be
        queued behind other sandboxes' archives, since that would delay other deletions.
        """
        sandboxes = [sandbox for key, sandbox in self._sandboxes.items() if key[0] == session_id]
        for sandbox in sandboxes:
            sandbox.interrupt.set()
        busy = any(sandbox.lock.locked() for sandbox in sandboxes)
        halts = [self._start_step(sandbox, sandbox.halt) for sandbox in sandboxes]
        if busy:
            await asyncio.gather(*(each.instance.stop() for each in sandboxes if each.instance))
            return False
        await asyncio.shield(asyncio.gather(*halts))
        return await self._directories.purge(session_id)

    async def close(self) -> None:
        """Stops the sandboxes. The next start archives them, since a supervisor might not wait that long."""

        async def stop(sandbox: Lifecycle) -> None:
            if sandbox.instance:
                await sandbox.stop(RESTARTED)

        for sandbox in self._sandboxes.values():
            sandbox.interrupt.set()
            self._start_step(sandbox, partial(stop, sandbox))
        for watch in self._watches:
            watch.cancel()
        await asyncio.gather(*self._steps, *self._watches, return_exceptions=True)
        await self.driver.close()

    def _sandbox(self, key: records.Key) -> Lifecycle:
        return self._sandboxes.get(key) or self._sandboxes.setdefault(
            key, Lifecycle(key, partial(self._write, key), self.driver, self._directories)
        )

    async def _write(self, key: records.Key, work: Callable[[Tx], T]) -> T:
        """Every write that a sandbox's steps make to its row goes through here."""
        return await self._database.write(work)

    async def _meter(self, running: Mapping[records.Key, datetime]) -> None:
        if running:
            await self._database.write(lambda tx: records.note_alive(tx, running))
        if await self._database.read(records.any_due):
            await self._database.write(records.meter_due)

    def _start_step(self, sandbox: Lifecycle, step: Callable[[], Awaitable[T]]) -> asyncio.Task[T]:
        async def locked() -> T:
            async with sandbox.lock:
                return await step()

        def finish(task: asyncio.Task[T]) -> None:
            self._steps.discard(task)
            error = None if task.cancelled() else task.exception()
            if error and not isinstance(error, RoostError | SandboxError | Interrupted):
                logger.error("Sandbox %s of session %s failed a step", *sandbox.key[::-1], exc_info=error)

        task = asyncio.create_task(locked())
        self._steps.add(task)
        task.add_done_callback(finish)
        return task

    async def _run_step(self, sandbox: Lifecycle, step: Callable[[], Awaitable[T]]) -> T:
        """Runs the step to its end, even if Stop cancels the caller."""
        return await asyncio.shield(self._start_step(sandbox, step))

    async def _run_requested_step(self, sandbox: Lifecycle, step: Callable[[], Awaitable[T]]) -> T:
        try:
            return await self._run_step(sandbox, step)
        except Interrupted:
            raise Conflict("The sandbox was shut down meanwhile.") from None

    async def _or_fail(self, sandbox: Lifecycle, step: Callable[[], Awaitable[None]]) -> None:
        try:
            await step()
        except SandboxError as error:
            await sandbox.fail(str(error))

    async def _ensure_running(
        self, sandbox: Lifecycle, grant: SandboxGrant, provision: Provision
    ) -> Instance:
        if sandbox.interrupt.is_set():
            raise Interrupted
        if sandbox.instance and sandbox.status != "running":
            await self._or_fail(sandbox, sandbox.resume)
        if sandbox.instance:
            return sandbox.instance
        instance = await sandbox.boot(
            grant.environment.release, provision, partial(self._reserve_slot, sandbox)
        )
        self._track(asyncio.create_task(self._watch(sandbox, instance)))
        return instance

    def _track(self, watch: asyncio.Task[None]) -> None:
        self._watches.add(watch)
        watch.add_done_callback(self._watches.discard)

    async def _watch(self, sandbox: Lifecycle, instance: Instance) -> None:
        problem = await instance.ended()

        async def fail() -> None:
            if sandbox.instance is instance:
                await sandbox.fail(problem)

        self._start_step(sandbox, fail)

    async def _reserve_slot(self, sandbox: Lifecycle) -> Callable[[], None]:
        """Takes a slot among the live sandboxes, retiring the idlest if none is free.

        Returns the function that releases it.
        """

        async def evict(idlest: Lifecycle) -> None:
            if idlest.instance and not idlest.calls and len(self._live) >= most:
                await idlest.retire("The sandbox was retired to make room for another.")

        most = self._settings.max_live_sandboxes
        while len(self._live) >= most:
            idle = [each for each in self._live if not each.calls]
            if not idle:
                raise SandboxError(
                    f"The server has no room for a sandbox: all {most} are busy. Try again soon."
                )
            idlest = min(idle, key=lambda each: (each.lock.locked(), each.last_used_at))
            with suppress(NoSession, Interrupted):
                await self._run_step(idlest, partial(evict, idlest))
        self._live.add(sandbox)
        return partial(self._live.discard, sandbox)

    def _start_due_step(self, sandbox: Lifecycle) -> None:
        async def if_still_due() -> None:
            if step := self._due_step(sandbox):
                await step()

        if not sandbox.lock.locked() and self._due_step(sandbox):
            self._start_step(sandbox, if_still_due)

    def _due_step(self, sandbox: Lifecycle) -> Callable[[], Awaitable[None]] | None:
        if sandbox.calls or not sandbox.instance or sandbox.interrupt.is_set():
            return None
        at = time.monotonic()
        if at - sandbox.booted >= self._settings.sandbox_max_age_secs:
            return partial(sandbox.retire, "The sandbox was retired at its maximum age.")
        idle = at - sandbox.idle_since
        if sandbox.status == "running":
            return (
                partial(self._or_fail, sandbox, sandbox.suspend)
                if idle >= self._settings.sandbox_idle_secs
                else None
            )
        if idle >= self._settings.sandbox_retire_secs:
            return partial(sandbox.retire, "The sandbox was retired after a long pause.")
        return None
