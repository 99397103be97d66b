"""Functions: WebAssembly packages that a workspace uploads, and those that come with Roost."""

from functools import partial

from fastapi import Request, Response

from roost.db.database import Tx
from roost.features.functions import function_bundle, trial
from roost.features.functions.source import Functions
from roost.features.volumes.volumes import Volumes
from roost.http import responses
from roost.http.authentication import CallerDep, workspace_for
from roost.http.dependencies import ServicesDep
from roost.http.responses import json
from roost.identity import audit
from roost.identity.callers import Caller, SessionCaller
from roost.packages import catalog
from roost.packages import routes as packages
from roost.packages.catalog import FUNCTION, Stored
from roost.protocol.base import JsonObject
from roost.protocol.config import Pinned, PlatformSource, WorkspaceSource
from roost.protocol.errors import InvalidRequest, Unauthorized
from roost.protocol.function_trials import NewTrial, Trial
from roost.protocol.packages import FunctionContents, FunctionManifest, FunctionVersion, PlatformPackages
from roost.services import Services
from roost.tools.checks.checker import RequestChecker
from roost.tools.failure import Failure

router = responses.router("/v1", "Functions")


# This comes before the routes that would read "platform" as an id.
@router.get("/functions/platform", response_model=PlatformPackages)
async def list_platform_packages(caller: CallerDep, services: ServicesDep) -> Response:
    """The packages that any agent can be granted without an upload."""
    if isinstance(caller, SessionCaller):
        raise Unauthorized("A session token cannot do this. Use an API key or a user token.")
    return json(
        PlatformPackages(packages=[package.manifest for package in services[Functions].platform.values()])
    )


async def _examine(services: Services, upload: packages.Upload) -> FunctionContents:
    limit = services.settings.max_function_bytes
    read = await upload.read(partial(function_bundle.read, max_bytes=limit))
    name, module = read.declared.name, read.module
    assets = read.directory / function_bundle.ASSETS if read.assets else None
    tools = await services[Functions].modules.inspect(name, module.source, module.sha256, assets)
    return FunctionContents(
        manifest=FunctionManifest(name=name, description=read.declared.description, functions=tools),
        module_sha256=module.sha256,
        module_bytes=module.size,
        assets=read.assets,
    )


packages.add_routes(
    router, packages.UploadRules(FUNCTION, lambda settings: settings.max_function_bytes, _examine)
)


def _audited_version(
    tx: Tx, caller: Caller, source: WorkspaceSource, details: JsonObject
) -> Stored[FunctionVersion]:
    package = catalog.authorized(tx, caller, FUNCTION, source.function_id, "function.manage")
    number = source.version.number if isinstance(source.version, Pinned) else package.latest_version
    subject = ("function", package.id)
    audit.record(tx, caller, "function_tried", subject, package.workspace_id, version=number, **details)
    return catalog.version(tx, FUNCTION, package, number)


@router.post("/function-trials", response_model=Trial)
async def try_function(
    request: Request, caller: CallerDep, services: ServicesDep, body: NewTrial
) -> Response:
    """Calls one tool on a scratch volume, with no credentials. A call that fails is a 200 with `is_error`.

    No result is kept, so a repeated request calls the tool again.
    """
    workspace_id = workspace_for(request, caller, "function.manage")
    source = body.source
    details: JsonObject = {"tool": body.tool, "network": body.network.type}
    if isinstance(source, PlatformSource):
        try:
            package = services[Functions].platform_package(source)
        except Failure as failure:
            raise InvalidRequest(f"source: {failure}") from None
        details["package"] = source.package
        await services.database.write(
            lambda tx: audit.record(tx, caller, "function_tried", None, workspace_id, **details)
        )
    else:
        stored = await services.database.write(lambda tx: _audited_version(tx, caller, source, details))
        package = await services[Functions].workspace_package(stored)
    checker = RequestChecker(workspace_id)
    return json(
        await trial.run(
            package, body, checker, services.settings, services[Volumes], services[Functions].guard
        )
    )
