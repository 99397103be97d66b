"""A route's access to the session in its path, and its writes to that session."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any
from uuid import UUID

from fastapi import Depends, Request, Response

from roost.db.database import Tx
from roost.http.authentication import caller_of
from roost.http.dependencies import services_of
from roost.http.idempotency import Done, commit
from roost.sessions import access as rights
from roost.sessions.access import Access
from roost.sessions.commands import Sessions


def _needs(right: rights.Right) -> Any:
    async def admit(request: Request, session_id: UUID) -> Access:
        caller = await caller_of(request)
        return right.admit(caller, session_id, request.scope["roost.head"])

    return Depends(admit)


Reading = Annotated[Access, _needs(rights.READ)]
ReadingMessages = Annotated[Access, _needs(rights.READ_MESSAGES)]
ReadingFiles = Annotated[Access, _needs(rights.READ_FILES)]
ReadingUsage = Annotated[Access, _needs(rights.READ_USAGE)]
Inspecting = Annotated[Access, _needs(rights.INSPECT)]
Chatting = Annotated[Access, _needs(rights.CHAT)]
Approving = Annotated[Access, _needs(rights.APPROVE)]
Renaming = Annotated[Access, _needs(rights.RENAME)]
Attaching = Annotated[Access, _needs(rights.ATTACH)]
WritingFiles = Annotated[Access, _needs(rights.WRITE_FILES)]
Serving = Annotated[Access, _needs(rights.SERVE_TOOLS)]
MayDelete = Annotated[Access, _needs(rights.DELETE)]
Managing = Annotated[Access, _needs(rights.MANAGE)]


async def append(request: Request, access: Access, work: Callable[[Tx], Done]) -> Response:
    """`commit`, for a POST whose own transaction adds to the session's log."""
    write = partial(services_of(request)[Sessions].write, access)
    return await commit(request, access.caller, work, session_id=access.session_id, write=write)
