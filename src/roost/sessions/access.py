"""A caller's admission to one session."""

from dataclasses import dataclass
from uuid import UUID

from roost.db.database import Tx
from roost.engine.actor import Actor
from roost.engine.token_view import TokenView
from roost.identity import audit
from roost.identity.callers import Caller, SessionCaller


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
