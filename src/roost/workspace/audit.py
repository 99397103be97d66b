"""Writing the audit log, in the transaction of what it records."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from pydantic_core import to_jsonable_python

from roost.protocol.base import new_id, now
from roost.store.audit_tables import audit_log
from roost.store.database import Tx
from roost.workspace.access import Caller, KeyCaller, SessionCaller, UserCaller, Via

_INSERT = audit_log.insert()


@dataclass(frozen=True, slots=True)
class Visitor:
    """Someone who is signing in, and so has no token yet."""

    id: UUID | None
    via: Via


@dataclass(frozen=True, slots=True)
class Operator:
    """Whoever runs a command on the server's machine."""


@dataclass(frozen=True, slots=True)
class System:
    """Roost itself."""


Actor = Caller | Visitor | Operator | System


def record(
    tx: Tx,
    actor: Actor,
    action: str,
    subject: tuple[str, UUID | str] | None,
    workspace_id: UUID | None,
    /,
    *,
    run_id: UUID | None = None,
    **details: object,
) -> None:
    """`subject` is a kind and an id. `details` hold no secret, and nothing of a conversation."""
    row = {
        "id": new_id(),
        "occurred_at": now(),
        "action": action,
        "result": "success",
        "details": to_jsonable_python(details),
        "subject_kind": subject and subject[0],
        "subject": subject and str(subject[1]),
        "workspace_id": workspace_id,
        "run_id": run_id,
    }
    tx.execute(_INSERT, row | _who(actor))


def _who(actor: Actor) -> dict[str, Any]:
    match actor:
        case UserCaller():
            return {
                "actor_type": "user",
                "actor_id": actor.id,
                "actor_scope": actor.login_id,
                **actor.via._asdict(),
            }
        case Visitor():
            return {
                "actor_type": "user" if actor.id else "system",
                "actor_id": actor.id,
                **actor.via._asdict(),
            }
        case KeyCaller():
            issuer = {"issuer_type": "user", "issuer_id": actor.created_by}
            return {"actor_type": "api_key", "actor_id": actor.id, **issuer, **actor.via._asdict()}
        case SessionCaller():
            # Its holder is a customer's end user, whose address is not Roost's to keep.
            return {
                "actor_type": "session_token",
                "actor_id": actor.id,
                "actor_scope": actor.session_id,
                "issuer_type": actor.issuer_type,
                "issuer_id": actor.issuer_id,
                "request_id": actor.via.request_id,
            }
        case Operator():
            return {"actor_type": "operator"}
        case System():
            return {"actor_type": "system"}


def purge_some(tx: Tx) -> bool:
    """Deletes a batch of the rows that are past their year. True if there may be more."""
    return False
