"""A caller's admission to one session."""

from dataclasses import dataclass
from uuid import UUID

from roost.store.database import Tx
from roost.workspace import audit
from roost.workspace.access import Caller


@dataclass(frozen=True, slots=True)
class Access:
    caller: Caller
    workspace_id: UUID
    session_id: UUID
    last_seq: int

    def audit(self, tx: Tx, action: str, run_id: UUID | None = None, /, **details: object) -> None:
        subject = ("session", self.session_id)
        audit.record(tx, self.caller, action, subject, self.workspace_id, run_id=run_id, **details)
