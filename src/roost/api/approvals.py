"""The inbox, and the tools that are allowed for the rest of a session."""

from typing import Annotated

from fastapi import Query, Request, Response

from roost.api import responses
from roost.api.auth import Who, workspace_for
from roost.api.services import Use
from roost.api.session_access import Approving, Reading
from roost.protocol.approvals import Allowance, Allowances, InboxPage
from roost.protocol.sessions import STAFF
from roost.sessions import inbox

router = responses.router("/v1", "Approvals")


@router.get("/inbox", response_model=InboxPage)
async def list_inbox(
    request: Request,
    caller: Who,
    use: Use,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    after: Annotated[str | None, Query(description="The `next_cursor` of a page")] = None,
) -> Response:
    """Every approval and form that waits in the workspace, the nearest deadline first.

    A page of large requests may be short.
    """
    workspace_id = workspace_for(request, caller, "session.read")
    return responses.json(await use.database.read(lambda tx: inbox.page(tx, workspace_id, limit, after)))


@router.get("/sessions/{session_id}/allowances", response_model=Allowances)
async def list_allowances(access: Reading, use: Use) -> Response:
    state = await use.sessions.log.load(access.session_id)
    items = [Allowance(id=granted.allowance_id, **dict(granted)) for granted in state.allowances]
    if access.view:
        hidden = {"granted_by": STAFF, "granted_by_name": None, "on_behalf_of": None}
        items = [item.model_copy(update=hidden) for item in items]
    return responses.json(Allowances(items=items))


@router.delete("/sessions/{session_id}/allowances/{allowance_id}", status_code=204)
async def revoke_allowance(access: Approving, use: Use, allowance_id: str) -> Response:
    """The tool's next call asks again. One that the model has made already goes on."""
    await use.sessions.write(access, lambda tx: use.sessions.revoke(tx, access, allowance_id))
    return responses.no_content()
