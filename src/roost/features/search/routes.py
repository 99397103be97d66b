"""Searching a workspace's conversations."""

from typing import Annotated

from fastapi import Query, Request, Response

from roost.features.search import queries
from roost.http import responses
from roost.http.authentication import CallerDep, workspace_for
from roost.http.dependencies import ServicesDep
from roost.protocol.search import Hits

router = responses.router("/v1", "Sessions")


@router.get("/search", response_model=Hits)
async def search_messages(
    request: Request,
    caller: CallerDep,
    services: ServicesDep,
    q: Annotated[
        str, Query(min_length=1, max_length=200, description='Words, or "a phrase". All must be there')
    ],
    limit: Annotated[int, Query(ge=1, le=200)] = 20,
    after: Annotated[int | None, Query(ge=1, le=queries.NEWEST, description="A page's `next_cursor`")] = None,
) -> Response:
    """What people and the agent said, newest first, in either case and either width."""
    workspace_id = workspace_for(request, caller, "session.read")
    return responses.json(
        await services.database.read(lambda tx: queries.find(tx, workspace_id, q, limit, after))
    )
