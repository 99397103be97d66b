"""The inbox, and the tools that are allowed for the rest of a session."""

from typing import Annotated

from fastapi import Query, Request, Response

from roost.features.inbox import inbox
from roost.http import responses
from roost.http.authentication import CallerDep, workspace_for
from roost.http.dependencies import ServicesDep
from roost.http.session_access import Approving, Reading
from roost.protocol.approvals import Allowance, Allowances, InboxPage
from roost.protocol.sessions import STAFF
from roost.sessions.commands import Sessions

router = responses.router("/v1", "Approvals")


@router.get("/inbox", response_model=InboxPage)
async def list_inbox(
    request: Request,
    caller: CallerDep,
    services: ServicesDep,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    after: Annotated[str | None, Query(description="The `next_cursor` of a page")] = None,
) -> Response:
    """Every approval and form that waits in the workspace, the nearest deadline first.

    A page of large requests may be short.
    """
    workspace_id = workspace_for(request, caller, "session.read")
    return responses.json(await services.database.read(lambda tx: inbox.page(tx, workspace_id, limit, after)))


@router.get("/sessions/{session_id}/allowances", response_model=Allowances)
async def list_allowances(access: Reading, services: ServicesDep) -> Response:
    state = await services.log.load(access.session_id)
    items = [Allowance(id=granted.allowance_id, **dict(granted)) for granted in state.allowances]
    if access.view:
        hidden = {"granted_by": STAFF, "granted_by_name": None, "on_behalf_of": None}
        items = [item.model_copy(update=hidden) for item in items]
    return responses.json(Allowances(items=items))


@router.delete("/sessions/{session_id}/allowances/{allowance_id}", status_code=204)
async def revoke_allowance(access: Approving, services: ServicesDep, allowance_id: str) -> Response:
    """The tool's next call asks again. One that the model has made already goes on."""
    await services[Sessions].revoke(access, allowance_id)
    return responses.no_content()
