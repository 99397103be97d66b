"""Asks WebAssembly modules questions, on threads of their own."""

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
from roost.features.functions.wasm import messages
from roost.features.functions.wasm.cache import Cache
from roost.features.functions.wasm.http import Http
from roost.features.functions.wasm.run import Mount, Run, Stale
from roost.features.functions.wasm.write_quota import Allowance
from roost.features.volumes.volumes import Change, Volumes
from roost.packages import catalog
from roost.protocol.base import JsonObject
from roost.protocol.errors import InvalidRequest
from roost.protocol.packages import FunctionTool
from roost.security.guard import Guard
from roost.settings import Settings
from roost.storage.staging import Drafts
from roost.tools.network_policy import Reach
from roost.tools.source import Failure

PUBLISH_SECS = 5  # from the inspection of an upload until its version has a row


@dataclass(frozen=True, slots=True)
class Code:
    name: str
    module: Path
    sha256: str
    assets: Path | None


class Modules:
    def __init__(self, settings: Settings, drafts: Drafts, volumes: Volumes, guard: Guard) -> None:
        self._settings = settings
        self._volumes = volumes
        self._guard = guard
        self._no_assets = settings.data.absolute() / "empty"
        self._no_assets.mkdir(exist_ok=True)
        self._cache = Cache(settings.data / "compiled", drafts, settings.function_compile_secs)
        self._uploaded_at: dict[str, float] = {}  # by digest. Infinite while it is being inspected
        self._versions: dict[str, UUID] = {}  # by digest, one version that has the module
        self._threads = concurrent.futures.ThreadPoolExecutor(settings.max_concurrent_functions, "functions")
        self._turns = asyncio.Semaphore(settings.max_concurrent_functions)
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
        shared = self._cache.path(sha256).exists()  # many packages are one interpreter, with other assets
        async with self._volumes.scratch() as volume:
            change = Change(self._settings.max_volume_bytes)
            call = Call(
                tool="",
                arguments={},
                volume=volume,
                change=change,
                clock=clock,
                reach=Reach(self._guard),
                room=0,
            )
            try:
                async with clock.limit:
                    return await self._tools(Code(name, module, sha256, assets), call)
            except Failure as failure:
                reason = str(failure)[:1000]
            except TimeoutError:
                reason = f"It did not list its tools within {clock.secs:g} seconds."
        if not shared:
            self._cache.path(sha256).unlink(missing_ok=True)
        log = str(call.log).strip()[-1000:]
        raise InvalidRequest(f"module.wasm: {reason}" + (f" Its log ends: {log}" if log else ""))

    async def ask(self, code: Code, call: Call, method: str, params: JsonObject) -> JsonObject:
        """One request to a fresh instance. Raises Failure."""
        request = messages.request(method, params)
        for _ in range(2):
            with suppress(Stale):
                return await self._run(code, call, request)
            with call.clock.paused():
                await self._cache.compile(code.module, code.sha256)
        return await self._run(code, call, request)

    async def close(self) -> None:
        await self._cache.close()
        self._threads.shutdown(wait=False)

    async def _tools(self, code: Code, call: Call) -> list[FunctionTool]:
        revisions = (await self.ask(code, call, "server/discover", {})).get("supportedVersions")
        if not isinstance(revisions, list) or messages.REVISION not in revisions:
            raise Failure(f"It does not support revision {messages.REVISION} of MCP.")
        tools: dict[str, FunctionTool] = {}
        params: JsonObject = {}
        while True:
            page = await self.ask(code, call, "tools/list", params)
            for tool in await asyncio.to_thread(messages.tools, page.get("tools"), len(tools)):
                if tools.setdefault(tool.name, tool) is not tool:
                    raise Failure(f'Two of its tools are named "{tool.name}".')
            if not page.get("nextCursor"):
                break
            params = {"cursor": page["nextCursor"]}
        if not tools:
            raise Failure("It lists no tools.")
        return list(tools.values())

    async def _run(self, code: Code, call: Call, request: bytes) -> JsonObject:
        mounts = [Mount(code.assets or self._no_assets, "/package", False)]
        mounts += [Mount(area.root, area.mount, True) for area in call.volume.areas]
        async with self._turn(call):
            allowance = Allowance(self._settings, call.change.room)
            http = Http(call, allowance, self._settings.max_function_output_bytes)
            run = Run(
                name=code.name,
                compiled=self._cache.path(code.sha256),
                stdin=request,
                mounts=mounts,
                allowance=allowance,
                log=call.log,
                http=http.answer,
                max_memory_bytes=self._settings.max_function_memory_bytes,
                max_output_bytes=self._settings.max_function_output_bytes,
            )
            running = asyncio.wrap_future(self._threads.submit(_perform, run))
            try:
                return await asyncio.shield(running)
            finally:
                run.halt("The call was ended.")
                try:
                    # Waited for, so that nothing is written after the call.
                    await asyncio.gather(http.close(), running, return_exceptions=True)
                finally:
                    call.change.count(*allowance.written)

    @asynccontextmanager
    async def _turn(self, call: Call) -> AsyncIterator[None]:
        """A session may take half of the threads, as may all trials and uploads together."""
        half = max(self._settings.max_concurrent_functions // 2, 1)
        share = self._shares.setdefault(call.session_id, asyncio.Semaphore(half))
        async with AsyncExitStack() as held:
            with call.clock.paused():
                await held.enter_async_context(share)
                await held.enter_async_context(self._turns)
            yield


def _perform(run: Run) -> JsonObject:
    from roost.features.functions.wasm import machine

    machine.perform(run)
    return messages.result(run.stdout)
