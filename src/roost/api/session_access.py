"""Who may do what to the session in a route's path."""

from dataclasses import dataclass
from typing import Annotated
from uuid import UUID

from fastapi import Depends

from roost.api.auth import Who
from roost.api.services import Use
from roost.sessions.access import Access
from roost.store import log_reads
from roost.store.log import NoSession
from roost.workspace.access import SessionCaller, authorize


@dataclass(frozen=True, slots=True)
class _Needs:
    permission: str
    own_token: bool = True

    async def __call__(self, session_id: UUID, caller: Who, services: Use) -> Access:
        by_token = self.own_token and isinstance(caller, SessionCaller)
        head = await services.database.read(lambda tx: log_reads.head(tx, session_id))
        if head is None or (isinstance(caller, SessionCaller) and caller.session_id != session_id):
            raise NoSession
        workspace_id, last_seq = head
        if not by_token:
            authorize(caller, workspace_id, self.permission, "session")
        return Access(caller, workspace_id, session_id, last_seq)


Reading = Annotated[Access, Depends(_Needs("session.read"))]
Managing = Annotated[Access, Depends(_Needs("session.manage"))]
Minting = Annotated[Access, Depends(_Needs("session.manage", own_token=False))]
