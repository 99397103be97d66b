"""Who may do what to the session in a route's path."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated
from uuid import UUID

from fastapi import Depends, Request, Response

from roost.db.database import Tx
from roost.http.authentication import caller_of
from roost.http.dependencies import services_of
from roost.http.idempotency import Done, commit
from roost.identity.callers import SessionCaller, authorize, is_operator
from roost.identity.session_tokens import ScopeDenied
from roost.log.log import NoSession
from roost.log.reads import Head
from roost.protocol.api_keys import KeyPermission
from roost.protocol.sessions import Scope
from roost.sessions.access import Access
from roost.sessions.commands import Sessions


@dataclass(frozen=True, slots=True)
class _Needs:
    permission: KeyPermission  # of a key or a user
    scope: Scope | None  # of the session's own token. None if no token will do
    narrower: Scope | None = None  # with which a token is let in too, and shown less
    for_operators: bool = False  # who lack `session.manage`

    async def __call__(self, request: Request, session_id: UUID) -> Access:
        caller = await caller_of(request)
        head: Head | None = request.scope["roost.head"]
        if head is None or (isinstance(caller, SessionCaller) and caller.session_id != session_id):
            raise NoSession
        if self.scope and isinstance(caller, SessionCaller):
            if self.scope not in caller.scopes and self.narrower not in caller.scopes:
                raise ScopeDenied(self.scope, caller.workspace_id)
        elif not (self.for_operators and is_operator(caller, head.workspace_id)):
            authorize(caller, head.workspace_id, self.permission, "session")
        return Access(caller, head.workspace_id, session_id, head.last_seq)


Reading = Annotated[Access, Depends(_Needs("session.read", "read"))]
Chatting = Annotated[Access, Depends(_Needs("session.manage", "chat", for_operators=True))]
Approving = Annotated[Access, Depends(_Needs("session.manage", "approve", for_operators=True))]
# A route that takes this must answer through `Access.view`.
ReadingMessages = Annotated[Access, Depends(_Needs("session.read", "read", "read_messages"))]
Serving = Annotated[Access, Depends(_Needs("session.manage", "app_tools"))]
ReadingFiles = Annotated[Access, Depends(_Needs("session.read", "read_files"))]
WritingFiles = Annotated[Access, Depends(_Needs("session.manage", "write_files"))]
Attaching = Annotated[Access, Depends(_Needs("session.manage", "write_files", for_operators=True))]
Renaming = Annotated[Access, Depends(_Needs("session.manage", "rename", for_operators=True))]
MayDelete = Annotated[Access, Depends(_Needs("session.manage", "delete"))]
Inspecting = Annotated[Access, Depends(_Needs("session.read", None))]
ReadingUsage = Annotated[Access, Depends(_Needs("usage.read", None))]
Managing = Annotated[Access, Depends(_Needs("session.manage", None))]


async def append(request: Request, access: Access, work: Callable[[Tx], Done]) -> Response:
    """`commit`, for a POST that adds to the session's log."""
    write = partial(services_of(request)[Sessions].write, access)
    return await commit(request, access.caller, work, session_id=access.session_id, write=write)
