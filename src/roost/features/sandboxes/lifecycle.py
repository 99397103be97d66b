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
from roost.log.rows import NoSession
from roost.protocol.base import now
from roost.protocol.sandboxes import SandboxStatus
from roost.tools.failure import Failure

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Resources:
    """What an instance gets from outside: the skills' directories, and the proxy's socket."""

    read_only: Mapping[str, Path]
    proxy: Path | None


# Takes the sandbox's directory. It is entered before an instance starts, and left after that has stopped.
Provision = Callable[[Path], AbstractAsyncContextManager[Resources]]


class Lifecycle:
    """Each step is taken under `lock`, in a task that nothing cancels."""

    def __init__(self, key: records.Key, write: Writing, driver: Driver, directories: WorkspaceDirs) -> None:
        self.key = key
        self.lock = asyncio.Lock()
        self.interrupt = threading.Event()  # set when its session, its lease or the server ends
        self.status: SandboxStatus = "dormant"  # without an instance, only the database has the status
        self.instance: Instance | None = None
        self.calls = 0  # that are using it, or waiting to
        self.notice: str | None = None
        self.last_used_at = now()
        self.booted = self.idle_since = time.monotonic()
        self.saved = False  # whether its archive has all its files
        self.saves = 0  # saves begun by its steps. Each outdates a checkpoint in progress
        self._stack = AsyncExitStack()
        self.write = write
        self._driver = driver
        self._directories = directories

    def touch(self) -> None:
        self.last_used_at, self.idle_since = now(), time.monotonic()

    async def boot(
        self, release: str, provision: Provision, reserve_slot: Callable[[], Awaitable[Callable[[], None]]]
    ) -> Instance:
        """`reserve_slot` waits until another instance may start, and returns what releases the slot."""
        self._stack.callback(await reserve_slot())
        try:
            return await self._boot(release, provision)
        except (NoSession, Interrupted):
            await self.halt()
            raise
        except Exception as error:
            await self.halt()
            problem = str(error)
            if not isinstance(error, SandboxError | Failure):
                logger.exception("Sandbox %s of session %s cannot start", self.key[1], self.key[0])
                problem = "The sandbox cannot start. The server's log says why."
            await self._set_status("failed", problem=problem)
            raise SandboxError(problem) from None

    async def _boot(self, release: str, provision: Provision) -> Instance:
        self.status, self.saved = "provisioning", False
        entry = await self.write(lambda tx: records.begin(tx, self.key))
        has_files = await self._directories.prepare(self.key, entry.archive_key, self.interrupt)
        home = self._directories.of(self.key)
        resources = await self._stack.enter_async_context(provision(home))
        self.instance = await self._driver.start(Spec(release, home, resources.read_only, resources.proxy))
        self._stack.push_async_callback(self.instance.stop)
        self.booted = time.monotonic()
        if entry.notice:
            self.notice = (
                f"{entry.notice} It has started anew, so earlier processes are gone, "
                f"as are files outside /workspace. {_describe_workspace(entry, has_files)}"
            )
        await self._set_status(
            "running", notice=None, problem=None, changes="unsaved", last_used_at=self.last_used_at
        )
        return self.instance

    async def resume(self) -> None:
        assert self.instance
        self.saved = False
        await self.instance.resume()
        await self._set_status("running", changes="unsaved", last_used_at=self.last_used_at)

    async def suspend(self) -> None:
        assert self.instance
        await self._set_status("draining", last_used_at=self.last_used_at)
        await self.instance.suspend()
        self.saved = await self._save()
        self.idle_since = time.monotonic()
        await self._set_status("suspended")

    async def retire(self, notice: str) -> None:
        await self.stop(notice)
        await self.archive()

    async def fail(self, problem: str) -> None:
        await self.stop(f"The sandbox failed. {problem}")
        await self._save()
        # The directory stays, since the call that saw it fail may still be copying a file.
        await self._set_status("failed", problem=problem)

    async def stop(self, notice: str) -> None:
        """Leaves it draining. `archive` finishes the work, now or when the server next starts."""
        try:
            await self._set_status("draining", notice=notice, last_used_at=self.last_used_at)
        finally:
            await self.halt()

    async def archive(self) -> None:
        if self.saved or await self._save():
            await self._directories.remove(self.key)
        await self._set_status("archived")

    async def halt(self) -> None:
        self.instance, self.status = None, "draining"
        await self._stack.aclose()

    async def _save(self) -> bool:
        self.saves += 1
        return await self._directories.save(self.key, self.interrupt, self.write)

    async def _set_status(self, status: SandboxStatus, **values: object) -> None:
        self.status = status
        await self.write(lambda tx: records.change(tx, self.key, status=status, **values))


def _describe_workspace(entry: records.Entry, has_files: bool) -> str:
    if entry.changes != "lost":
        return "/workspace has its files." if has_files else "/workspace is empty: its archive was deleted."
    if entry.archived_at is None:
        return "/workspace is empty: its files were lost."
    return (
        f"/workspace is as it was saved at {entry.archived_at:%Y-%m-%d %H:%M:%S} UTC. "
        "Later changes to it were lost, so check it before you rely on earlier results."
    )
