"""Sessions."""

from functools import partial
from typing import Annotated
from uuid import UUID

from fastapi import Query, Request, Response

from roost.agents import agents
from roost.db.database import Tx
from roost.http import responses
from roost.http.authentication import CallerDep, workspace_for
from roost.http.dependencies import ServicesDep
from roost.http.idempotency import Done, commit
from roost.http.paging import MetadataFilter, Paging
from roost.http.session_access import MayDelete, ReadingMessages, Renaming
from roost.identity import session_tokens
from roost.identity.callers import Caller
from roost.protocol.base import NoNul, Page
from roost.protocol.sessions import (
    Created,
    CreatedReceipt,
    NewSession,
    NewToken,
    Session,
    SessionBase,
    SessionPatch,
    SessionState,
    WaitingCount,
)
from roost.services import Services
from roost.sessions import queries
from roost.sessions.commands import Sessions
from roost.sessions.deletion.deleting import Deleting

router = responses.router("/v1/sessions", "Sessions")


@router.get("", response_model=Page[Session])
async def list_sessions(
    request: Request,
    caller: CallerDep,
    services: ServicesDep,
    paging: Paging,
    metadata: MetadataFilter,
    agent_id: UUID | None = None,
    created_by: Annotated[UUID | None, Query(description="The id of a user or of an API key")] = None,
    state: Annotated[SessionState | None, Query(description="`waiting` is for a person")] = None,
    search: Annotated[
        Annotated[str, NoNul] | None,
        Query(min_length=1, max_length=200, description="Part of the display name, or a whole id"),
    ] = None,
) -> Response:
    """Filter by metadata with `metadata[key]=value`."""
    workspace_id = workspace_for(request, caller, "session.read")
    filters = queries.Filters(agent_id, created_by, state, search, metadata)
    return responses.json(
        await services.database.read(lambda tx: queries.find(tx, workspace_id, filters, paging))
    )


@router.get("/waiting-count", response_model=WaitingCount)
async def count_waiting_sessions(request: Request, caller: CallerDep, services: ServicesDep) -> Response:
    """Cheap enough to ask every few seconds, however many sessions there are."""
    workspace_id = workspace_for(request, caller, "session.read")
    count = await services.database.read(lambda tx: queries.count_waiting(tx, workspace_id))
    return responses.json(WaitingCount(count=count))


@router.post("", status_code=201, response_model=Created, responses={200: {"model": CreatedReceipt}})
async def create_session(
    request: Request, caller: CallerDep, services: ServicesDep, new: NewSession
) -> Response:
    """A replay under the same `Idempotency-Key` answers 200, without the session token."""
    workspace_id = workspace_for(request, caller, "session.create")

    def create(tx: Tx) -> Done:
        session = services[Sessions].create(tx, caller, workspace_id, new)
        return created(tx, services, caller, session, new.session_token)

    return await commit(request, caller, create, write=partial(services.database.write, concurrent=True))


def created(
    tx: Tx,
    services: Services,
    caller: Caller,
    session: SessionBase,
    asked: NewToken | None,
) -> Done:
    """The answer for a new session, with its first token."""
    asked, agent = asked or NewToken(), agents.access_to(tx, session.agent_id)
    scopes = session_tokens.scopes_for(asked, agent.default_token_scopes)
    secs = asked.ttl_seconds or services.settings.session_token_secs
    token = session_tokens.mint(tx, caller, session.workspace_id, session.id, scopes, secs)
    receipt = CreatedReceipt(
        **dict(session), session_token_id=token.id, session_token_expires_at=token.expires_at
    )
    return Done(Created(**dict(receipt), session_token=token.session_token), 201, replay=receipt)


@router.get("/{session_id}", response_model=Session)
async def get_session(access: ReadingMessages, services: ServicesDep) -> Response:
    return responses.json(await services.database.read(lambda tx: queries.shown(tx, access)))


@router.patch("/{session_id}", response_model=Session)
async def rename_session(access: Renaming, services: ServicesDep, patch: SessionPatch) -> Response:
    return responses.json(await services[Sessions].rename(access, patch.display_name))


@router.delete("/{session_id}", status_code=204)
async def delete_session(access: MayDelete, services: ServicesDep) -> Response:
    """Stops the run, closes the streams, and deletes the log and the files. Usage stays."""
    await services[Deleting].session(access)
    return Response(status_code=204)
