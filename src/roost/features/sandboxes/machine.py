"""One sandbox, and the steps between its statuses."""

import asyncio
import logging
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

from roost.db.database import Writing
from roost.features.sandboxes import records
from roost.features.sandboxes.driver import Driver, Instance, SandboxError, Spec
from roost.features.sandboxes.tarball import Interrupted
from roost.features.sandboxes.workspace_dirs import WorkspaceDirs
from roost.log.log import NoSession
from roost.protocol.base import now
from roost.protocol.sandboxes import SandboxStatus
from roost.tools.source import Failure

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Fittings:
    read_only: Mapping[str, Path]
    proxy: Path | None


# Given the sandbox's home. It is entered before an instance starts, and left once that has stopped.
Fit = Callable[[Path], AbstractAsyncContextManager[Fittings]]


class Machine:
    """Each step is taken under `lock`, in a task that nothing cancels."""

    def __init__(self, key: records.Key, write: Writing, driver: Driver, homes: WorkspaceDirs) -> None:
        self.key = key
        self.lock = asyncio.Lock()
        self.interrupt = threading.Event()  # set when its session, its lease or the server ends
        self.status: SandboxStatus = "dormant"  # while there is no instance, only the ledger knows
        self.instance: Instance | None = None
        self.calls = 0  # that are using it, or waiting to
        self.notice: str | None = None
        self.last_used_at = now()
        self.booted = self.idle_since = time.monotonic()
        self.saved = False  # whether its archive has all its files
        self.saves = 0  # begun by its steps, each of which outdates a checkpoint that is being stored
        self._held = AsyncExitStack()
        self.write = write
        self._driver = driver
        self._homes = homes

    def touch(self) -> None:
        self.last_used_at, self.idle_since = now(), time.monotonic()

    async def boot(
        self, release: str, fit: Fit, seat: Callable[[], Awaitable[Callable[[], None]]]
    ) -> Instance:
        """`seat` waits for room among the live instances, and returns what gives it up."""
        self._held.callback(await seat())
        try:
            return await self._boot(release, fit)
        except (NoSession, Interrupted):
            await self.halt()
            raise
        except Exception as error:
            await self.halt()
            problem = str(error)
            if not isinstance(error, SandboxError | Failure):
                logger.exception("Sandbox %s of session %s cannot start", self.key[1], self.key[0])
                problem = "The sandbox cannot start. The server's log says why."
            await self._become("failed", problem=problem)
            raise SandboxError(problem) from None

    async def _boot(self, release: str, fit: Fit) -> Instance:
        self.status, self.saved = "provisioning", False
        entry = await self.write(lambda tx: records.begin(tx, self.key))
        has_files = await self._homes.prepare(self.key, entry.archive_key, self.interrupt)
        home = self._homes.of(self.key)
        fittings = await self._held.enter_async_context(fit(home))
        self.instance = await self._driver.start(Spec(release, home, fittings.read_only, fittings.proxy))
        self._held.push_async_callback(self.instance.stop)
        self.booted = time.monotonic()
        if entry.notice:
            self.notice = (
                f"{entry.notice} It has started anew, so earlier processes are gone, "
                f"as are files outside /workspace. {_files(entry, has_files)}"
            )
        await self._become(
            "running", notice=None, problem=None, changes="unsaved", last_used_at=self.last_used_at
        )
        return self.instance

    async def resume(self) -> None:
        assert self.instance
        self.saved = False
        await self.instance.resume()
        await self._become("running", changes="unsaved", last_used_at=self.last_used_at)

    async def suspend(self) -> None:
        assert self.instance
        await self._become("draining", last_used_at=self.last_used_at)
        await self.instance.suspend()
        self.saved = await self._save()
        self.idle_since = time.monotonic()
        await self._become("suspended")

    async def retire(self, notice: str) -> None:
        await self.stop(notice)
        await self.shelve()

    async def fail(self, problem: str) -> None:
        await self.stop(f"The sandbox failed. {problem}")
        await self._save()
        # The directory stays, since the call that saw it fail may still be copying a file.
        await self._become("failed", problem=problem)

    async def stop(self, notice: str) -> None:
        """Leaves it draining, for `shelve` to finish: now, or when the server next starts."""
        try:
            await self._become("draining", notice=notice, last_used_at=self.last_used_at)
        finally:
            await self.halt()

    async def shelve(self) -> None:
        if self.saved or await self._save():
            await self._homes.remove(self.key)
        await self._become("archived")

    async def halt(self) -> None:
        self.instance, self.status = None, "draining"
        await self._held.aclose()

    async def _save(self) -> bool:
        self.saves += 1
        return await self._homes.save(self.key, self.interrupt, self.write)

    async def _become(self, status: SandboxStatus, **values: object) -> None:
        self.status = status
        await self.write(lambda tx: records.change(tx, self.key, status=status, **values))


def _files(entry: records.Entry, has_files: bool) -> str:
    if entry.changes != "lost":
        return "/workspace has its files." if has_files else "/workspace is empty: its archive was deleted."
    if entry.archived_at is None:
        return "/workspace is empty: its files were lost."
    return (
        f"/workspace is as it was saved at {entry.archived_at:%Y-%m-%d %H:%M:%S} UTC. "
        "Later changes to it were lost, so check it before you rely on earlier results."
    )
