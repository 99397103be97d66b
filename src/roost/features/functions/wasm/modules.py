"""Sends MCP requests to WebAssembly modules. Compiles them when needed, and runs them on a thread pool."""

import asyncio
import concurrent.futures
import math
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from uuid import UUID
from weakref import WeakValueDictionary

from roost.db.database import Database
from roost.features.functions.package import Call, Clock
from roost.features.functions.wasm import executor, mcp_messages
from roost.features.functions.wasm.compile_cache import CompileCache
from roost.features.functions.wasm.http import GuestHttp
from roost.features.functions.wasm.run import Mount, Run, StaleCompilation
from roost.features.functions.wasm.write_quota import WriteQuota
from roost.features.volumes.volumes import Change, Volumes
from roost.packages import catalog
from roost.protocol.base import JsonObject
from roost.protocol.errors import InvalidRequest
from roost.protocol.packages import FunctionTool
from roost.security.guard import Guard
from roost.settings import Settings
from roost.storage.staging import StagingArea
from roost.tools.failure import Failure
from roost.tools.network_policy import NetworkPolicy

PUBLISH_SECS = 5  # from the inspection of an upload until its version has a row


@dataclass(frozen=True, slots=True)
class ModuleFiles:
    name: str
    module: Path
    sha256: str
    assets: Path | None


class Modules:
    def __init__(self, settings: Settings, staging: StagingArea, volumes: Volumes, guard: Guard) -> None:
        self._settings = settings
        self._volumes = volumes
        self._guard = guard
        self._no_assets = settings.data.absolute() / "empty"
        self._no_assets.mkdir(exist_ok=True)
        self._cache = CompileCache(settings.data / "compiled", staging, settings.function_compile_secs)
        self._uploaded_at: dict[str, float] = {}  # by digest. Infinite while it is being inspected
        self._versions: dict[str, UUID] = {}  # by digest, one version that has the module
        self._threads = concurrent.futures.ThreadPoolExecutor(settings.max_concurrent_functions, "functions")
        self._slots = asyncio.Semaphore(settings.max_concurrent_functions)
        self._shares: WeakValueDictionary[UUID | None, asyncio.Semaphore] = WeakValueDictionary()

    async def inspect(self, name: str, module: Path, sha256: str, assets: Path | None) -> list[FunctionTool]:
        """The tools of an uploaded module, which gets an empty volume and no network."""
        self._uploaded_at[sha256] = math.inf
        try:
            return await self._inspect(name, module, sha256, assets)
        finally:
            self._uploaded_at[sha256] = time.monotonic()

    async def sweep(self, database: Database) -> None:
        """Removes the compiled code of deleted functions."""
        since = time.monotonic() - PUBLISH_SECS
        self._uploaded_at = {sha256: at for sha256, at in self._uploaded_at.items() if at > since}
        if not (digests := [each for each in self._cache.digests() if each not in self._uploaded_at]):
            return
        self._versions = await database.read(partial(catalog.versions_with, digests, self._versions))
        for sha256 in set(digests) - self._versions.keys() - self._uploaded_at.keys():
            await asyncio.to_thread(self._cache.path(sha256).unlink, missing_ok=True)

    async def _inspect(self, name: str, module: Path, sha256: str, assets: Path | None) -> list[FunctionTool]:
        clock = Clock(self._settings.function_list_secs)
        # Many packages share a module, such as an interpreter.
        shared = self._cache.path(sha256).exists()
        async with self._volumes.scratch() as volume:
            change = Change(self._settings.max_volume_bytes)
            call = Call(
                tool="",
                arguments={},
                volume=volume,
                change=change,
                clock=clock,
                network_policy=NetworkPolicy(self._guard),
                room=0,
            )
            try:
                async with clock.limit:
                    return await self._tools(ModuleFiles(name, module, sha256, assets), call)
            except Failure as failure:
                reason = str(failure)[:1000]
            except TimeoutError:
                reason = f"It did not list its tools within {clock.secs:g} seconds."
        if not shared:
            self._cache.path(sha256).unlink(missing_ok=True)
        log = str(call.log).strip()[-1000:]
        raise InvalidRequest(f"module.wasm: {reason}" + (f" Its log ends: {log}" if log else ""))

    async def request(self, files: ModuleFiles, call: Call, method: str, params: JsonObject) -> JsonObject:
        """One request to a fresh instance. Raises Failure."""
        message = mcp_messages.request(method, params)
        for _ in range(2):
            with suppress(StaleCompilation):
                return await self._run(files, call, message)
            with call.clock.paused():
                await self._cache.compile(files.module, files.sha256)
        return await self._run(files, call, message)

    async def close(self) -> None:
        await self._cache.close()
        self._threads.shutdown(wait=False)

    async def _tools(self, files: ModuleFiles, call: Call) -> list[FunctionTool]:
        revisions = (await self.request(files, call, "server/discover", {})).get("supportedVersions")
        if not isinstance(revisions, list) or mcp_messages.REVISION not in revisions:
            raise Failure(f"It does not support revision {mcp_messages.REVISION} of MCP.")
        tools: dict[str, FunctionTool] = {}
        params: JsonObject = {}
        while True:
            page = await self.request(files, call, "tools/list", params)
            for tool in await asyncio.to_thread(mcp_messages.tools, page.get("tools"), len(tools)):
                if tools.setdefault(tool.name, tool) is not tool:
                    raise Failure(f'Two of its tools are named "{tool.name}".')
            if not page.get("nextCursor"):
                break
            params = {"cursor": page["nextCursor"]}
        if not tools:
            raise Failure("It lists no tools.")
        return list(tools.values())

    async def _run(self, files: ModuleFiles, call: Call, message: bytes) -> JsonObject:
        mounts = [Mount(files.assets or self._no_assets, "/package", False)]
        mounts += [Mount(area.root, area.mount, True) for area in call.volume.areas]
        async with self._slot(call):
            quota = WriteQuota(self._settings, call.change.room)
            http = GuestHttp(call, quota, self._settings.max_function_output_bytes)
            run = Run(
                name=files.name,
                compiled=self._cache.path(files.sha256),
                stdin=message,
                mounts=mounts,
                quota=quota,
                log=call.log,
                http=http.answer,
                max_memory_bytes=self._settings.max_function_memory_bytes,
                max_output_bytes=self._settings.max_function_output_bytes,
            )
            running = asyncio.wrap_future(self._threads.submit(_execute, run))
            try:
                return await asyncio.shield(running)
            finally:
                run.halt("The call was ended.")
                try:
                    # Wait for the thread, so that nothing is written after the call.
                    await asyncio.gather(http.close(), running, return_exceptions=True)
                finally:
                    call.change.count(*quota.written)

    @asynccontextmanager
    async def _slot(self, call: Call) -> AsyncIterator[None]:
        """Waits for a thread.

        One session may use half of them, and so may all trials and uploads together.
        """
        half = max(self._settings.max_concurrent_functions // 2, 1)
        share = self._shares.setdefault(call.session_id, asyncio.Semaphore(half))
        async with AsyncExitStack() as held:
            with call.clock.paused():
                await held.enter_async_context(share)
                await held.enter_async_context(self._slots)
            yield


def _execute(run: Run) -> JsonObject:
    executor.execute(run)
    return mcp_messages.result(run.stdout)
