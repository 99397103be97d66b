"""A session's tokens."""

from uuid import UUID

from fastapi import Request, Response

from roost.agents import agents
from roost.db.database import Tx
from roost.http import responses
from roost.http.dependencies import ServicesDep
from roost.http.idempotency import Done, commit
from roost.http.paging import Paging
from roost.http.session_access import Managing
from roost.identity import session_tokens
from roost.protocol.base import Page
from roost.protocol.sessions import NewToken, SessionToken, Token, TokenReceipt
from roost.sessions import queries

router = responses.router("/v1/sessions/{session_id}/tokens", "Sessions")


@router.get("", response_model=Page[SessionToken])
async def list_session_tokens(access: Managing, services: ServicesDep, paging: Paging) -> Response:
    """An expired token is listed for one more day."""
    return responses.json(
        await services.database.read(lambda tx: session_tokens.listed(tx, access.session_id, paging))
    )


@router.post("", status_code=201, response_model=Token, responses={200: {"model": TokenReceipt}})
async def create_session_token(
    request: Request, access: Managing, services: ServicesDep, new: NewToken | None = None
) -> Response:
    """The token works only while the key or the member that mints it has access.

    It can read only if they can: `read`, `read_messages` and `read_files` also need `session.read`.
    """
    caller, workspace_id, asked = access.caller, access.workspace_id, new or NewToken()
    secs = asked.ttl_seconds or services.settings.session_token_secs

    def mint(tx: Tx) -> Done:
        agent = agents.access_to(tx, queries.get(tx, access.session_id).agent_id)
        scopes = session_tokens.scopes_within_issuers(caller, workspace_id, asked, agent.default_token_scopes)
        token = session_tokens.mint(tx, caller, workspace_id, access.session_id, scopes, secs)
        return Done(token, 201, replay=TokenReceipt(**dict(token)))

    return await commit(request, caller, mint, session_id=access.session_id)


@router.delete("/{token_id}", status_code=204)
async def revoke_session_token(access: Managing, services: ServicesDep, token_id: UUID) -> Response:
    """Also ends the token's open streams."""

    def revoke(tx: Tx) -> None:
        session_tokens.revoke(tx, access.caller, access.workspace_id, access.session_id, token_id)
        services.live.evict(tx, token_id)

    await services.database.write(revoke)
    return responses.no_content()
