"""The tool source `fn`: the packages that a workspace uploaded, and those that come with Roost."""

from collections.abc import Mapping, Sequence

import orjson

from roost.db.database import Database
from roost.engine.tools import Tool
from roost.features.functions import platform
from roost.features.functions.package import Call, Clock, Package
from roost.features.functions.wasm.modules import ModuleFiles, Modules
from roost.features.functions.wasm.package import WasmPackage
from roost.features.volumes.volumes import Volumes
from roost.packages.bundle_cache import BundleCache
from roost.packages.catalog import FUNCTION, Stored
from roost.protocol.base import JsonObject
from roost.protocol.config import Config, FunctionGrant, PlatformSource
from roost.protocol.packages import FunctionVersion
from roost.security.guard import Guard
from roost.settings import Settings
from roost.storage.staging import StagingArea
from roost.tools import network_policy, results
from roost.tools.documents.reader import Documents
from roost.tools.failure import Failure
from roost.tools.network_policy import NetworkPolicy
from roost.tools.source import CallScope, Catalog, Offer, Output, Scope, Source
from roost.usage.record import record_function_runtime

DEFAULT_TIMEOUT_SECS = 60


class Functions(Source[FunctionGrant]):
    kind = "fn"

    def __init__(
        self,
        settings: Settings,
        database: Database,
        staging: StagingArea,
        bundle_cache: BundleCache,
        volumes: Volumes,
        guard: Guard,
        documents: Documents,
    ) -> None:
        self._settings = settings
        self._database = database
        self._bundle_cache = bundle_cache
        self._volumes = volumes
        self.guard = guard
        self.platform: Mapping[str, Package] = platform.packages(settings, documents)
        self.modules = Modules(settings, staging, volumes, guard)

    def grants(self, config: Config) -> Sequence[FunctionGrant]:
        return config.functions

    def check(self, grant: FunctionGrant) -> None:
        if isinstance(grant.source, PlatformSource):
            self.platform_package(grant.source)
        network_policy.check(self.guard, grant)

    async def list(self, scope: Scope, grant: FunctionGrant) -> Catalog:
        if isinstance(grant.source, PlatformSource):
            manifest = self.platform_package(grant.source).manifest
        else:
            manifest = (
                await self._bundle_cache.pinned(FUNCTION, scope.session_id, grant.name)
            ).version.manifest
        return Catalog(
            tuple(
                Offer(each.name, each.description, orjson.dumps(each.input_schema))
                for each in manifest.functions
            )
        )

    async def call(self, scope: CallScope, grant: FunctionGrant, tool: Tool, arguments: JsonObject) -> Output:
        if isinstance(grant.source, PlatformSource):
            package = self.platform_package(grant.source)
        else:
            package = await self.workspace_package(
                await self._bundle_cache.pinned(FUNCTION, scope.session_id, grant.name)
            )
        volume = self._volumes.of(scope.session_id, scope.config)
        run_id = str(scope.run_id)
        async with self._volumes.changing(volume, run_id=run_id, grant=grant.name, tool=tool.tool) as change:
            call = Call(
                tool=tool.tool,
                arguments=arguments,
                session_id=scope.session_id,
                workspace_id=scope.workspace_id,
                can_see=scope.can_see,
                volume=volume,
                change=change,
                clock=Clock(grant.timeout_secs or DEFAULT_TIMEOUT_SECS),
                network_policy=NetworkPolicy(
                    self.guard, grant.network, grant.http_credentials, scope.keyring
                ),
                room=results.room(scope, self._settings.max_tool_result_chars),
            )
            try:
                return await run_with_timeout(package, call)
            finally:
                elapsed_ms = call.clock.elapsed_ms
                await self._database.write(
                    lambda tx: record_function_runtime(
                        tx,
                        scope.account,
                        run_id=run_id,
                        grant=grant.name,
                        tool=tool.tool,
                        elapsed_ms=elapsed_ms,
                    )
                )

    async def close(self) -> None:
        await self.modules.close()

    def platform_package(self, source: PlatformSource) -> Package:
        if source.package not in self.platform:
            offered = ", ".join(self.platform)
            raise Failure(f'There is no platform package "{source.package}". This server has: {offered}.')
        return self.platform[source.package]

    async def workspace_package(self, stored: Stored[FunctionVersion]) -> Package:
        directory = await self._bundle_cache.directory(stored.bundle)
        manifest = stored.version.manifest
        assets = directory / "assets" if stored.version.assets else None
        files = ModuleFiles(manifest.name, directory / "module.wasm", stored.version.module_sha256, assets)
        return WasmPackage(manifest, files, self.modules)


async def run_with_timeout(package: Package, call: Call) -> Output:
    try:
        async with call.clock.limit:
            return await package.call(call)
    except TimeoutError:
        raise Failure(
            f"The function did not finish within its limit of {call.clock.secs:g} s and was ended."
            " What it had done by then stays done."
        ) from None
