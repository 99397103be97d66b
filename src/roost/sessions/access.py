"""Who may do what to a session."""

from dataclasses import dataclass
from uuid import UUID

from roost.db.database import Tx
from roost.engine.actor import Actor
from roost.engine.token_view import TokenView
from roost.identity import audit
from roost.identity.callers import Caller, SessionCaller, authorize, is_operator
from roost.identity.session_tokens import ScopeDenied
from roost.log.reads import Head
from roost.log.rows import NoSession
from roost.protocol.api_keys import KeyPermission
from roost.protocol.sessions import Scope


@dataclass(frozen=True, slots=True)
class Access:
    caller: Caller
    workspace_id: UUID
    session_id: UUID
    last_seq: int

    @property
    def view(self) -> TokenView | None:
        """None for a member or a key, who is shown everything as it is stored."""
        if not isinstance(self.caller, SessionCaller):
            return None
        scopes = self.caller.scopes
        return TokenView(messages_only="read" not in scopes, serves_apps="app_tools" in scopes)

    @property
    def actor(self) -> Actor:
        return Actor(str(self.caller.id), self.caller.name)

    def audit(self, tx: Tx, action: str, run_id: UUID | None = None, /, **details: object) -> None:
        subject = ("session", self.session_id)
        audit.record(tx, self.caller, action, subject, self.workspace_id, run_id=run_id, **details)


@dataclass(frozen=True, slots=True)
class Right:
    permission: KeyPermission  # that a key or a user needs
    scope: Scope | None  # that the session's own token needs. None if no token has this right
    narrower: Scope | None = None  # with which a token is let in too, and shown less
    for_operators: bool = False  # who lack `session.manage`

    def admit(self, caller: Caller, session_id: UUID, head: Head | None) -> Access:
        """Raises NoSession for a session that is absent or that the caller cannot see, or else Denied."""
        if head is None or (isinstance(caller, SessionCaller) and caller.session_id != session_id):
            raise NoSession
        if self.scope and isinstance(caller, SessionCaller):
            if self.scope not in caller.scopes and self.narrower not in caller.scopes:
                raise ScopeDenied(self.scope, caller.workspace_id)
        elif not (self.for_operators and is_operator(caller, head.workspace_id)):
            authorize(caller, head.workspace_id, self.permission, "session")
        return Access(caller, head.workspace_id, session_id, head.last_seq)


READ = Right("session.read", "read")
READ_MESSAGES = Right("session.read", "read", "read_messages")  # answer through `Access.view`
READ_FILES = Right("session.read", "read_files")
READ_USAGE = Right("usage.read", None)
INSPECT = Right("session.read", None)
CHAT = Right("session.manage", "chat", for_operators=True)
APPROVE = Right("session.manage", "approve", for_operators=True)
RENAME = Right("session.manage", "rename", for_operators=True)
ATTACH = Right("session.manage", "write_files", for_operators=True)
WRITE_FILES = Right("session.manage", "write_files")
SERVE_TOOLS = Right("session.manage", "app_tools")
DELETE = Right("session.manage", "delete")
MANAGE = Right("session.manage", None)
