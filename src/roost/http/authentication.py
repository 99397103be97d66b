"""The caller of a request, and the workspace that it names."""

import time
from typing import Annotated
from uuid import UUID

from fastapi import Depends, Request

from roost.http.dependencies import services_of
from roost.identity.api_keys import KeyUse
from roost.identity.authentication import identify
from roost.identity.callers import Caller, KeyCaller, SessionCaller, UserCaller, Via, authorize
from roost.log import reads
from roost.protocol.errors import Forbidden, InvalidRequest, Unauthorized

WORKSPACE_HEADER = "Kikuvi-Workspace"
NO_WAIT_SECS = 0.002
MAX_USER_AGENT_CHARS = 300


def via_of(request: Request) -> Via:
    user_agent = request.headers.get("user-agent", "")[:MAX_USER_AGENT_CHARS]
    return Via(request.scope["roost.request_id"], request.client and request.client.host, user_agent or None)


async def authenticate(request: Request) -> Caller:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise Unauthorized("Send a token in the header Authorization: Bearer <token>.")
    services, via = services_of(request), via_of(request)
    request.scope["roost.evictions"] = services.live.evictions
    session_id = _session_in_path(request)
    # A route of a session needs its head next, which would otherwise be one more wait for the database.
    caller, request.scope["roost.head"] = await services.database.read(
        lambda tx: (identify(tx, token.strip(), via), session_id and reads.head(tx, session_id)), brief=True
    )
    request.scope["roost.identified_at"] = time.monotonic()
    if isinstance(caller, KeyCaller):
        services[KeyUse].note(caller.id, caller.last_used_at)
    if isinstance(caller, SessionCaller) and "session_id" not in request.path_params:
        raise Unauthorized("A session token opens only the routes of its session.")
    check_workspace_header(request, caller)
    return caller


def _session_in_path(request: Request) -> UUID | None:
    try:
        return UUID(request.path_params.get("session_id", ""))
    except ValueError:
        return None


def may_have_lapsed(request: Request) -> bool:
    """Whether anyone may have lost access since this request's caller was identified."""
    services = services_of(request)
    # Word from another node can be late or lost, so a node trusts its count only if the request did not wait.
    if (
        services.settings.valkey_url
        and time.monotonic() - request.scope["roost.identified_at"] > NO_WAIT_SECS
    ):
        return True
    return bool(request.scope["roost.evictions"] != services.live.evictions)


def check_workspace_header(request: Request, caller: Caller) -> None:
    if not isinstance(caller, UserCaller) and _named_workspace(request) not in (None, caller.workspace_id):
        raise Forbidden(f"{WORKSPACE_HEADER} names a workspace that this token does not belong to.")


def workspace_for(request: Request, caller: Caller, permission: str) -> UUID:
    """The workspace to list or create in, once the caller is known to have `permission` there."""
    workspace_id = _named_workspace(request) if isinstance(caller, UserCaller) else caller.workspace_id
    if workspace_id is None:
        raise InvalidRequest(f"With a user token, name the workspace in the header {WORKSPACE_HEADER}.")
    authorize(caller, workspace_id, permission, "workspace")
    return workspace_id


def _named_workspace(request: Request) -> UUID | None:
    named = request.headers.get(WORKSPACE_HEADER)
    try:
        return None if named is None else UUID(named)
    except ValueError:
        raise InvalidRequest(f"{WORKSPACE_HEADER}: must be a workspace's id, which is a UUID") from None


async def caller_of(request: Request) -> Caller:
    # The route authenticated before it read the body, which a client can send as slowly as it likes.
    if may_have_lapsed(request):
        request.scope["auth"] = await authenticate(request)
    caller: Caller = request.scope["auth"]
    return caller


async def _user(request: Request) -> UserCaller:
    caller = await caller_of(request)
    if not isinstance(caller, UserCaller):
        raise Unauthorized("This route needs a user token.")
    return caller


CallerDep = Annotated[Caller, Depends(caller_of)]
UserDep = Annotated[UserCaller, Depends(_user)]
