"""Archives a sandbox that goes on running, so that a worker's death loses little of its workspace."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

from roost.db.database import Tx
from roost.features.sandboxes import records, tarball
from roost.features.sandboxes.driver import SandboxError
from roost.features.sandboxes.machine import Machine
from roost.features.sandboxes.tarball import Interrupted
from roost.features.sandboxes.workspace_dirs import AT_ONCE, WorkspaceDirs
from roost.log.log import NoSession
from roost.runtime.shutdown import Shutdown

T = TypeVar("T")

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class _Progress:
    archived: bytes | None = None  # the fingerprint of the files that the archive has, if that is known
    used_at: float | None = None  # of the first call since the files were last compared with it
    wanted: bool = False  # a run has ended or begun to wait since
    refused: bool = False  # the last snapshot could not be saved
    seen: bytes | None = None  # the fingerprint at the last comparison
    task: asyncio.Task[None] | None = None
    packed: asyncio.Event | None = None  # of an overdue checkpoint, which new calls wait for

    def let_calls_in(self) -> None:
        if self.packed:
            self.packed.set()


@dataclass(frozen=True, slots=True)
class _Condition:
    is_set: Callable[[], bool]


class Checkpoints:
    """One is taken after each run, in the background, if a file has changed.

    Processes are frozen only while the files are packed, and a new call cancels the packing. So that
    steady use cannot put it off for ever, one is also taken `overdue_secs` after a call, and calls
    wait for that.
    """

    def __init__(self, homes: WorkspaceDirs, shutdown: Shutdown, overdue_secs: float) -> None:
        self._homes = homes
        self._shutdown = shutdown
        self._overdue_secs = overdue_secs
        self._progress: dict[Machine, _Progress] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        # Not that of other archives, which is taken under a machine's lock. This one is taken before it.
        self._turns = asyncio.Semaphore(AT_ONCE)

    async def begin(self, machine: Machine, *, is_archived: bool) -> None:
        """Call after a boot, before the first command. `is_archived` says that no file needs saving."""
        archived = await self._fingerprint(machine) if is_archived else None
        self._progress[machine] = _Progress(archived)

    async def before_call(self, machine: Machine) -> None:
        if (progress := self._progress.get(machine)) and progress.packed:
            await progress.packed.wait()

    def note_call(self, machine: Machine) -> None:
        if (progress := self._progress.get(machine)) and progress.used_at is None:
            progress.used_at = time.monotonic()

    def want(self, machine: Machine) -> None:
        if progress := self._progress.get(machine):
            progress.wanted = True
            self.tend(machine)

    def tend(self, machine: Machine) -> None:
        if not machine.instance:
            self._progress.pop(machine, None)
        progress = self._progress.get(machine)
        if progress and machine.status == "suspended":  # which has saved its files
            progress.used_at = None
        if not progress or progress.task or machine.calls or not self._is_running(machine):
            return
        if progress.wanted or self._is_overdue(progress):
            # Calls never wait for a workspace that will probably be refused again.
            progress.packed = asyncio.Event() if self._is_overdue(progress) and not progress.refused else None
            progress.task = asyncio.create_task(self._take(machine, progress))
            self._tasks.add(progress.task)
            progress.task.add_done_callback(self._tasks.discard)

    def sweep(self) -> None:
        for machine in list(self._progress):
            self.tend(machine)

    async def close(self) -> None:
        await asyncio.gather(*self._tasks)

    def _is_running(self, machine: Machine) -> bool:
        return machine.status == "running" and not (machine.interrupt.is_set() or self._shutdown.begun)

    def _is_overdue(self, progress: _Progress) -> bool:
        return progress.used_at is not None and time.monotonic() - progress.used_at >= self._overdue_secs

    async def _fingerprint(self, machine: Machine) -> bytes | None:
        """None if a command has made a folder unreadable, which freezing it puts right."""
        with suppress(OSError):
            return await asyncio.to_thread(tarball.fingerprint, self._homes.workspace(machine.key))
        return None

    async def _take(self, machine: Machine, progress: _Progress) -> None:
        began, is_settled = time.monotonic(), False
        try:
            async with self._turns:
                progress.wanted = False
                found = await self._fingerprint(machine)
                is_saved = found is not None and found == progress.archived
                was_refused = progress.refused and found == progress.seen and not self._is_overdue(progress)
                if not (is_saved or was_refused):
                    await self._save(machine, progress)
                progress.seen, is_settled = found, is_saved or not progress.refused
        except (Interrupted, NoSession):
            return
        except SandboxError:
            pass  # the instance has ended, and the step that notes that saves its files
        except Exception:
            logger.exception("Sandbox %s of session %s could not be archived", *machine.key[::-1])
        finally:
            progress.task = None
            progress.let_calls_in()
        progress.used_at = None if is_settled and machine.idle_since < began else time.monotonic()

    async def _save(self, machine: Machine, progress: _Progress) -> None:
        instance, saves, packed = machine.instance, machine.saves, None

        def is_outdated() -> bool:
            return machine.instance is not instance or machine.saves != saves or not self._is_running(machine)

        @asynccontextmanager
        async def frozen() -> AsyncIterator[None]:
            nonlocal packed
            async with machine.lock:
                if not instance or machine.calls or is_outdated():
                    raise Interrupted
                await instance.suspend()
                try:
                    yield
                    packed = await self._fingerprint(machine)
                finally:
                    await instance.resume()
            progress.let_calls_in()

        async def write(work: Callable[[Tx], T]) -> T:
            def while_running(tx: Tx) -> T:
                result = work(tx)
                records.change(tx, machine.key, changes="unsaved")  # any process may write at any time
                return result

            async with machine.lock:
                if is_outdated():
                    raise Interrupted
                return await machine.write(while_running)

        interrupt = _Condition(lambda: is_outdated() or machine.calls > 0)
        progress.refused = not await self._homes.save(machine.key, interrupt, write, frozen())
        if not progress.refused:
            progress.archived = packed
