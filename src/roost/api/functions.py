"""Functions: WebAssembly packages that a workspace uploads, and those that come with Roost."""

from functools import partial

from fastapi import Response

from roost.api import packages, responses
from roost.api.auth import Who
from roost.api.responses import json
from roost.api.services import Services, Use
from roost.protocol.errors import Unauthorized
from roost.protocol.packages import FunctionContents, FunctionManifest, PlatformPackages
from roost.workspace.access import SessionCaller
from roost.workspace.packages import function_bundle
from roost.workspace.packages.catalog import FUNCTION

router = responses.router("/v1/functions", "Functions")


# Before the routes that would take "platform" for an id.
@router.get("/platform", response_model=PlatformPackages)
async def list_platform_packages(caller: Who, use: Use) -> Response:
    """The packages that any agent can be granted without an upload."""
    if isinstance(caller, SessionCaller):
        raise Unauthorized("A session token cannot do this. Use an API key or a user token.")
    return json(PlatformPackages(packages=[package.manifest for package in use.functions.platform.values()]))


async def _examine(use: Services, upload: packages.Upload) -> FunctionContents:
    limit = use.settings.max_function_bytes
    read = await upload.read(partial(function_bundle.read, max_bytes=limit))
    name, module = read.declared.name, read.module
    assets = read.directory / function_bundle.ASSETS if read.assets else None
    tools = await use.functions.modules.inspect(name, module.source, module.sha256, assets)
    return FunctionContents(
        manifest=FunctionManifest(name=name, description=read.declared.description, functions=tools),
        module_sha256=module.sha256,
        module_bytes=module.size,
        assets=read.assets,
    )


packages.add_routes(router, packages.Intake(FUNCTION, lambda settings: settings.max_function_bytes, _examine))
