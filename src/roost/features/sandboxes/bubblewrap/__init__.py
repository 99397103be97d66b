"""Sandboxes made of Linux namespaces, by bubblewrap. See docs/guides/sandboxes.md."""

import asyncio
import marshal
import os
import platform
import re
import shutil
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from roost.features.sandboxes.bubblewrap import cgroup
from roost.features.sandboxes.bubblewrap.instance import AgentProcess, BubblewrapInstance
from roost.features.sandboxes.bubblewrap.layout import HOST_RELEASE, PROXY_PORT, Layout, environment
from roost.features.sandboxes.driver import Instance, SandboxError, Spec
from roost.settings import Settings


class Bubblewrap:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._probing = threading.Lock()
        self._probed = self._closed = False
        self._unavailable: str | None = None
        self._cgroups: Path | None = None
        self._starting: set[asyncio.Task[Instance]] = set()
        self._live: set[Instance] = set()

    def unavailable(self) -> str | None:
        with self._probing:
            if not self._probed:
                self._unavailable, self._probed = self._probe(), True
        return self._unavailable

    def releases(self) -> frozenset[str]:
        return frozenset({HOST_RELEASE, *self._settings.sandbox_releases})

    async def start(self, spec: Spec) -> Instance:
        if self._closed:
            raise SandboxError("The server is stopping.")
        abandoned = asyncio.Event()
        starting = asyncio.create_task(self._start(spec, abandoned))
        self._starting.add(starting)
        starting.add_done_callback(self._starting.discard)
        try:
            return await asyncio.shield(starting)
        except asyncio.CancelledError:  # the thread cannot be interrupted, so stop what it starts
            abandoned.set()
            with suppress(SandboxError):
                await (await asyncio.shield(starting)).stop()
            raise

    async def close(self) -> None:
        self._closed = True
        await asyncio.gather(*self._starting, return_exceptions=True)
        await asyncio.gather(*(instance.stop() for instance in self._live))

    async def _start(self, spec: Spec, abandoned: asyncio.Event) -> Instance:
        if reason := await asyncio.to_thread(self.unavailable):
            raise SandboxError(reason)
        agent = await asyncio.to_thread(self._boot, spec)
        instance = BubblewrapInstance(agent, spec.proxy, self._settings.max_sandbox_output_bytes)
        self._live.add(instance)
        instance.task.add_done_callback(lambda _: self._live.discard(instance))
        if abandoned.is_set():
            await instance.stop()
        return instance

    def _probe(self) -> str | None:
        if platform.system() != "Linux" or platform.machine() not in ("x86_64", "aarch64"):
            return f"Sandboxes need Linux on x86-64 or ARM64, and this server runs on {platform.platform()}."
        # Before 5.14, the limit on processes counted all the user's sandboxes together.
        if [int(part) for part in re.findall(r"\d+", platform.release())[:2]] < [5, 14]:
            return f"Sandboxes need Linux 5.14 or later, and this server runs {platform.release()}."
        if not shutil.which("bwrap"):
            return "Sandboxes need bubblewrap, and bwrap is not on the server's PATH."
        try:
            self._cgroups = cgroup.prepare(self._settings)
        except OSError as error:
            return (
                f"ROOST_SANDBOX_CGROUP must be an empty cgroup v2 with memory and pids controllers: {error}."
            )
        with tempfile.TemporaryDirectory() as home:
            try:
                self._boot(Spec(HOST_RELEASE, Path(home), {}, None)).end()
            except SandboxError as error:
                return f"{error} Sandboxes need bubblewrap 0.8 or later, and unprivileged user namespaces."
        return None

    def _boot(self, spec: Spec) -> AgentProcess:
        agent = None
        try:
            plan = self._plan(spec)
            self._prepare(spec.home / "workspace")
            agent = AgentProcess(cgroup.Cgroup(self._cgroups) if self._cgroups else None)
            if agent.cgroup:
                agent.cgroup.create(self._settings, agent.process.pid)
            agent.boot(plan)
        except OSError as error:
            stderr = agent.end() if agent else ""
            cause = error if error.filename or not stderr else stderr
            raise SandboxError(f"The sandbox could not start: {cause}.") from error
        return agent

    def _prepare(self, workspace: Path) -> None:
        workspace.parent.mkdir(0o700, parents=True, exist_ok=True)
        workspace.mkdir(exist_ok=True)
        if os.geteuid() == 0:
            uid = self._settings.sandbox_uid
            os.chown(workspace, uid, uid)
            # Only a command nests so deeply, and its files have the right owner.
            with suppress(RecursionError):
                for _, directories, files, fd in os.fwalk(workspace):
                    for name in directories + files:
                        if os.stat(name, dir_fd=fd, follow_symlinks=False).st_uid != uid:
                            os.chown(name, uid, uid, dir_fd=fd, follow_symlinks=False)

    def _plan(self, spec: Spec) -> bytes:
        settings, layout = self._settings, Layout(self._settings, spec)
        return marshal.dumps(
            {
                "bwrap": shutil.which("bwrap") or "bwrap",
                "uid": settings.sandbox_uid,
                "options": layout.options,
                "sources": layout.sources,
                "files": layout.files,
                "environment": environment(spec),
                "port": PROXY_PORT if spec.proxy else None,
                "limits": {
                    "processes": settings.max_sandbox_processes,
                    "memory": settings.max_sandbox_memory_bytes,
                    "file": settings.max_sandbox_file_bytes,
                    "disk": settings.max_sandbox_disk_bytes,
                },
            }
        )
