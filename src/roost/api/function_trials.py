"""Trying a function before an agent is granted it."""

from fastapi import Request, Response

from roost.api import responses
from roost.api.auth import Who, workspace_for
from roost.api.responses import json
from roost.api.services import Use
from roost.protocol.base import JsonObject
from roost.protocol.config import Pinned, PlatformSource, WorkspaceSource
from roost.protocol.errors import InvalidRequest
from roost.protocol.function_trials import NewTrial, Trial
from roost.protocol.packages import FunctionVersion
from roost.store.database import Tx
from roost.tools.checker import Checker
from roost.tools.functions import trial
from roost.tools.source import Failure
from roost.workspace import audit
from roost.workspace.access import Caller
from roost.workspace.packages import catalog
from roost.workspace.packages.catalog import FUNCTION, Stored

router = responses.router("/v1", "Functions")


def _version(tx: Tx, caller: Caller, source: WorkspaceSource, details: JsonObject) -> Stored[FunctionVersion]:
    package = catalog.authorized(tx, caller, FUNCTION, source.function_id, "function.manage")
    number = source.version.number if isinstance(source.version, Pinned) else package.latest_version
    subject = ("function", package.id)
    audit.record(tx, caller, "function_tried", subject, package.workspace_id, version=number, **details)
    return catalog.version(tx, FUNCTION, package, number)


@router.post("/function-trials", response_model=Trial)
async def try_function(request: Request, caller: Who, use: Use, body: NewTrial) -> Response:
    """Calls one tool on a scratch volume, with no credentials. A call that fails is a 200 with `is_error`.

    No result is kept, so a repeated request calls the tool again.
    """
    workspace_id = workspace_for(request, caller, "function.manage")
    source = body.source
    details: JsonObject = {"tool": body.tool, "network": body.network.type}
    if isinstance(source, PlatformSource):
        try:
            package = use.functions.of_platform(source)
        except Failure as failure:
            raise InvalidRequest(f"source: {failure}") from None
        details["package"] = source.package
        await use.database.write(
            lambda tx: audit.record(tx, caller, "function_tried", None, workspace_id, **details)
        )
    else:
        stored = await use.database.write(lambda tx: _version(tx, caller, source, details))
        package = await use.functions.of_workspace(stored)
    checker = Checker(workspace_id)
    return json(await trial.run(package, body, checker, use.settings, use.volumes, use.functions.guard))
