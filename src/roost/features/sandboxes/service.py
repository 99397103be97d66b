"""All the sandboxes of a server: who may use one now, and when each moves on."""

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
from roost.features.sandboxes.machine import Fit, Machine
from roost.features.sandboxes.tarball import Interrupted
from roost.features.sandboxes.workspace_dirs import WorkspaceDirs
from roost.log.log import NoSession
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
    _machine: Machine

    def take_notice(self) -> str | None:
        """What the model is to be told, once, if this is not the instance that it last used."""
        notice, self._machine.notice = self._machine.notice, None
        return notice


class Sandboxes:
    def __init__(self, settings: Settings, database: Database, driver: Driver, homes: WorkspaceDirs) -> None:
        self.driver = driver
        self._settings = settings
        self._database = database
        self._homes = homes
        # A machine lasts while it has an instance, a call or a step to take.
        self._machines: WeakValueDictionary[records.Key, Machine] = WeakValueDictionary()
        self._live: set[Machine] = set()
        self._steps: set[asyncio.Task[Any]] = set()
        self._watches: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def using(self, session_id: UUID, grant: SandboxGrant, fit: Fit) -> AsyncIterator[InUse]:
        """Boots, restores or wakes the sandbox, and keeps it running to the end of the block."""
        machine = self._machine((session_id, grant.name))
        machine.calls += 1
        machine.touch()
        try:
            instance = machine.instance
            if (
                not instance
                or machine.status != "running"
                or machine.lock.locked()
                or machine.interrupt.is_set()
            ):
                try:
                    instance = await self._step(machine, partial(self._wake, machine, grant, fit))
                except (NoSession, Interrupted):
                    raise SandboxError("The sandbox was shut down.") from None
            yield InUse(instance, self._homes.workspace(machine.key), machine)
        finally:
            machine.calls -= 1
            machine.touch()
            self._tend(machine)

    async def describe(self, session_id: UUID, grants: Sequence[SandboxGrant]) -> list[Sandbox]:
        described = await self._database.read(lambda tx: records.describe(tx, session_id, grants))
        # The ledger hears of a call only with the next sweep.
        latest = {each.key[1]: each.last_used_at for each in self._live if each.key[0] == session_id}
        return [
            sandbox.model_copy(update={"last_used_at": latest.get(sandbox.name, sandbox.last_used_at)})
            for sandbox in described
        ]

    async def order(
        self,
        session_id: UUID,
        name: str,
        status: Literal["suspended", "archived"],
        record: Callable[[Callable[[Tx], bool]], Awaitable[T]],
    ) -> T:
        """Suspends or retires now. `record` commits a check, which says whether there is anything to do.

        If it does not, as for a request that is replayed, nothing is done.
        """
        machine = self._machine((session_id, name))
        accepted = False

        def accept(tx: Tx) -> bool:
            nonlocal accepted
            if machine.calls:
                raise Conflict("A call is using this sandbox. Wait for it, or stop the run.")
            entry = records.find(tx, machine.key)
            if entry is None or (status == "suspended" and not machine.instance):
                raise Conflict("This sandbox is not running.")
            accepted = entry.status != status
            return accepted

        async def obey() -> T:
            answer = await record(accept)
            if accepted and status == "suspended":
                await self._or_fail(machine, machine.suspend)
            elif accepted and machine.instance:
                await machine.retire("The sandbox was retired on request.")
            elif accepted:
                await machine.shelve()
            return answer

        return await self._request(machine, obey)

    async def archive(self, session_id: UUID, name: str) -> tuple[str, int]:
        """Its blob's key, and its size."""
        entry = await self._database.read(lambda tx: records.find(tx, (session_id, name)))
        if entry is None or entry.archive_key is None or entry.archive_bytes is None:
            raise NotFound(NO_ARCHIVE)
        return entry.archive_key, entry.archive_bytes

    async def delete_archive(self, session_id: UUID, name: str, then: Callable[[Tx, int], object]) -> None:
        """Also deletes files that were kept because they could not be archived."""
        machine = self._machine((session_id, name))

        def retired(tx: Tx) -> None:
            entry = records.find(tx, machine.key)
            if entry and entry.status in records.LIVE:
                raise Conflict(f"This sandbox is {entry.status}. Retire it before deleting its archive.")
            if entry is None or not (entry.archive_key or self._homes.workspace(machine.key).exists()):
                raise NotFound(NO_ARCHIVE)

        async def delete() -> None:
            await self._database.read(retired)
            await self._homes.remove(machine.key)
            await machine.write(lambda tx: then(tx, records.drop_archive(tx, machine.key).stored_bytes))

        await self._database.read(retired)  # refused now, not after the step that is under way
        await self._request(machine, delete)

    async def recover(self) -> None:
        """Retires, in the background, what the last server left. Call before anything else."""
        for entry in await self._database.write(lambda tx: records.strand(tx, RESTARTED)):
            machine = self._machine(entry.key)
            # Its archive was synced and its directory was not, so a power cut spares only the archive.
            machine.saved = entry.status == "suspended" and not entry.problem
            self._start(machine, machine.shelve)

    def jobs(self) -> list[Job]:
        return [Job(self.sweep, on="every worker")]

    async def sweep(self) -> None:
        for machine in self._live:
            self._tend(machine)
        await self._meter({each.key: each.last_used_at for each in self._live if each.status == "running"})

    async def purge(self, session_id: UUID) -> bool:
        """The session was deleted, so its processes end. False while its files must stay.

        A backup may be reading them, or a step writing them.
        That step may be waiting behind other sandboxes' archives, and other deletions must not.
        """
        machines = [machine for key, machine in self._machines.items() if key[0] == session_id]
        for machine in machines:
            machine.interrupt.set()
        busy = any(machine.lock.locked() for machine in machines)
        halts = [self._start(machine, machine.halt) for machine in machines]
        if busy:
            await asyncio.gather(*(each.instance.stop() for each in machines if each.instance))
            return False
        await asyncio.shield(asyncio.gather(*halts))
        return await self._homes.purge(session_id)

    async def close(self) -> None:
        """Archiving could outlast a supervisor's patience, so that is left for the next start."""

        async def stop(machine: Machine) -> None:
            if machine.instance:
                await machine.stop(RESTARTED)

        for machine in self._machines.values():
            machine.interrupt.set()
            self._start(machine, partial(stop, machine))
        for watch in self._watches:
            watch.cancel()
        await asyncio.gather(*self._steps, *self._watches, return_exceptions=True)
        await self.driver.close()

    def _machine(self, key: records.Key) -> Machine:
        return self._machines.get(key) or self._machines.setdefault(
            key, Machine(key, partial(self._write, key), self.driver, self._homes)
        )

    async def _write(self, key: records.Key, work: Callable[[Tx], T]) -> T:
        """Every change that a sandbox's steps make to its entry."""
        return await self._database.write(work)

    async def _meter(self, running: Mapping[records.Key, datetime]) -> None:
        if running:
            await self._database.write(lambda tx: records.note_alive(tx, running))
        if await self._database.read(records.any_due):
            await self._database.write(records.meter_due)

    def _start(self, machine: Machine, step: Callable[[], Awaitable[T]]) -> asyncio.Task[T]:
        async def in_turn() -> T:
            async with machine.lock:
                return await step()

        def finish(task: asyncio.Task[T]) -> None:
            self._steps.discard(task)
            error = None if task.cancelled() else task.exception()
            if error and not isinstance(error, RoostError | SandboxError | Interrupted):
                logger.error("Sandbox %s of session %s failed a step", *machine.key[::-1], exc_info=error)

        task = asyncio.create_task(in_turn())
        self._steps.add(task)
        task.add_done_callback(finish)
        return task

    async def _step(self, machine: Machine, step: Callable[[], Awaitable[T]]) -> T:
        """Stop cancels the caller, but a step that is begun is finished."""
        return await asyncio.shield(self._start(machine, step))

    async def _request(self, machine: Machine, step: Callable[[], Awaitable[T]]) -> T:
        try:
            return await self._step(machine, step)
        except Interrupted:
            raise Conflict("The sandbox was shut down meanwhile.") from None

    async def _or_fail(self, machine: Machine, step: Callable[[], Awaitable[None]]) -> None:
        try:
            await step()
        except SandboxError as error:
            await machine.fail(str(error))

    async def _wake(self, machine: Machine, grant: SandboxGrant, fit: Fit) -> Instance:
        if machine.interrupt.is_set():
            raise Interrupted
        if machine.instance and machine.status != "running":
            await self._or_fail(machine, machine.resume)
        if machine.instance:
            return machine.instance
        instance = await machine.boot(grant.environment.release, fit, partial(self._seat, machine))
        self._keep(asyncio.create_task(self._watch(machine, instance)))
        return instance

    def _keep(self, watch: asyncio.Task[None]) -> None:
        self._watches.add(watch)
        watch.add_done_callback(self._watches.discard)

    async def _watch(self, machine: Machine, instance: Instance) -> None:
        problem = await instance.ended()

        async def fail() -> None:
            if machine.instance is instance:
                await machine.fail(problem)

        self._start(machine, fail)

    async def _seat(self, machine: Machine) -> Callable[[], None]:
        async def evict(idlest: Machine) -> None:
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
                await self._step(idlest, partial(evict, idlest))
        self._live.add(machine)
        return partial(self._live.discard, machine)

    def _tend(self, machine: Machine) -> None:
        async def if_still_due() -> None:
            if step := self._due(machine):
                await step()

        if not machine.lock.locked() and self._due(machine):
            self._start(machine, if_still_due)

    def _due(self, machine: Machine) -> Callable[[], Awaitable[None]] | None:
        if machine.calls or not machine.instance or machine.interrupt.is_set():
            return None
        at = time.monotonic()
        if at - machine.booted >= self._settings.sandbox_max_age_secs:
            return partial(machine.retire, "The sandbox was retired at its maximum age.")
        idle = at - machine.idle_since
        if machine.status == "running":
            return (
                partial(self._or_fail, machine, machine.suspend)
                if idle >= self._settings.sandbox_idle_secs
                else None
            )
        if idle >= self._settings.sandbox_retire_secs:
            return partial(machine.retire, "The sandbox was retired after a long pause.")
        return None
