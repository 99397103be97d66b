"""Archives a sandbox while it keeps running, so that a worker's death loses little of its workspace."""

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
from roost.features.sandboxes.lifecycle import Lifecycle
from roost.features.sandboxes.tarball import Interrupted
from roost.features.sandboxes.workspace_dirs import AT_ONCE, WorkspaceDirs
from roost.log.rows import NoSession
from roost.runtime.shutdown import Shutdown

T = TypeVar("T")

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class _Progress:
    archived: bytes | None = None  # the fingerprint of the files that the archive has, if that is known
    used_at: float | None = None  # when the first call came since the files were last compared with it
    wanted: bool = False  # a run has ended or begun to wait since that comparison
    refused: bool = False  # the last snapshot could not be saved
    seen: bytes | None = None  # the fingerprint at the last comparison
    task: asyncio.Task[None] | None = None
    packed: asyncio.Event | None = None  # for an overdue checkpoint: new calls wait until it is set

    def release_calls(self) -> None:
        if self.packed:
            self.packed.set()


@dataclass(frozen=True, slots=True)
class _Condition:
    is_set: Callable[[], bool]


class Checkpoints:
    """Takes a checkpoint after each run, in the background, if a file has changed.

    Processes are frozen only while the files are packed, and a new call cancels the packing. Steady use could
    delay it for ever, so one is also taken `overdue_secs` after a call, and calls wait for that one.
    """

    def __init__(self, directories: WorkspaceDirs, shutdown: Shutdown, overdue_secs: float) -> None:
        self._directories = directories
        self._shutdown = shutdown
        self._overdue_secs = overdue_secs
        self._progress: dict[Lifecycle, _Progress] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        # Separate from the semaphore of `WorkspaceDirs`, which is taken under a sandbox's lock. This one is
        # taken before the lock.
        self._slots = asyncio.Semaphore(AT_ONCE)

    async def begin(self, sandbox: Lifecycle, *, is_archived: bool) -> None:
        """Call after a boot, before the first command. `is_archived` says that no file needs saving."""
        archived = await self._fingerprint(sandbox) if is_archived else None
        self._progress[sandbox] = _Progress(archived)

    async def before_call(self, sandbox: Lifecycle) -> None:
        if (progress := self._progress.get(sandbox)) and progress.packed:
            await progress.packed.wait()

    def note_call(self, sandbox: Lifecycle) -> None:
        if (progress := self._progress.get(sandbox)) and progress.used_at is None:
            progress.used_at = time.monotonic()

    def request(self, sandbox: Lifecycle) -> None:
        if progress := self._progress.get(sandbox):
            progress.wanted = True
            self.start_if_due(sandbox)

    def start_if_due(self, sandbox: Lifecycle) -> None:
        if not sandbox.instance:
            self._progress.pop(sandbox, None)
        progress = self._progress.get(sandbox)
        if progress and sandbox.status == "suspended":  # suspending has saved its files
            progress.used_at = None
        if not progress or progress.task or sandbox.calls or not self._is_running(sandbox):
            return
        if progress.wanted or self._is_overdue(progress):
            # Calls never wait for a workspace that will probably be refused again.
            progress.packed = asyncio.Event() if self._is_overdue(progress) and not progress.refused else None
            progress.task = asyncio.create_task(self._take(sandbox, progress))
            self._tasks.add(progress.task)
            progress.task.add_done_callback(self._tasks.discard)

    def sweep(self) -> None:
        for sandbox in list(self._progress):
            self.start_if_due(sandbox)

    async def close(self) -> None:
        await asyncio.gather(*self._tasks)

    def _is_running(self, sandbox: Lifecycle) -> bool:
        return sandbox.status == "running" and not (sandbox.interrupt.is_set() or self._shutdown.begun)

    def _is_overdue(self, progress: _Progress) -> bool:
        return progress.used_at is not None and time.monotonic() - progress.used_at >= self._overdue_secs

    async def _fingerprint(self, sandbox: Lifecycle) -> bytes | None:
        """None if a command has made a folder unreadable. Suspending the sandbox restores the access."""
        with suppress(OSError):
            return await asyncio.to_thread(tarball.fingerprint, self._directories.workspace(sandbox.key))
        return None

    async def _take(self, sandbox: Lifecycle, progress: _Progress) -> None:
        began, is_settled = time.monotonic(), False
        try:
            async with self._slots:
                progress.wanted = False
                found = await self._fingerprint(sandbox)
                is_saved = found is not None and found == progress.archived
                was_refused = progress.refused and found == progress.seen and not self._is_overdue(progress)
                if not (is_saved or was_refused):
                    await self._save(sandbox, progress)
                progress.seen, is_settled = found, is_saved or not progress.refused
        except (Interrupted, NoSession):
            return
        except SandboxError:
            pass  # the instance has ended, and the step that handles that saves its files
        except Exception:
            logger.exception("Sandbox %s of session %s could not be archived", *sandbox.key[::-1])
        finally:
            progress.task = None
            progress.release_calls()
        progress.used_at = None if is_settled and sandbox.idle_since < began else time.monotonic()

    async def _save(self, sandbox: Lifecycle, progress: _Progress) -> None:
        instance, saves, packed = sandbox.instance, sandbox.saves, None

        def is_outdated() -> bool:
            return sandbox.instance is not instance or sandbox.saves != saves or not self._is_running(sandbox)

        @asynccontextmanager
        async def frozen() -> AsyncIterator[None]:
            nonlocal packed
            async with sandbox.lock:
                if not instance or sandbox.calls or is_outdated():
                    raise Interrupted
                await instance.suspend()
                try:
                    yield
                    packed = await self._fingerprint(sandbox)
                finally:
                    await instance.resume()
            progress.release_calls()

        async def write(work: Callable[[Tx], T]) -> T:
            def while_running(tx: Tx) -> T:
                result = work(tx)
                records.change(tx, sandbox.key, changes="unsaved")  # any process may write at any time
                return result

            async with sandbox.lock:
                if is_outdated():
                    raise Interrupted
                return await sandbox.write(while_running)

        interrupt = _Condition(lambda: is_outdated() or sandbox.calls > 0)
        progress.refused = not await self._directories.save(sandbox.key, interrupt, write, frozen())
        if not progress.refused:
            progress.archived = packed
