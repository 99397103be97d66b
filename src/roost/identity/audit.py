"""Writing the audit log, in the transaction of what it records."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from pydantic_core import to_jsonable_python

from roost.db.database import Tx
from roost.db.prepared import Prepared
from roost.db.schema import EPOCH, MILLISECOND
from roost.identity.callers import Caller, Denied, KeyCaller, SessionCaller, UserCaller, Via
from roost.identity.tables import DENIED, audit_log
from roost.protocol.base import new_id, now

RETENTION = timedelta(days=366)
PURGE_BATCH = 1000
REPEATS_WITHIN = timedelta(minutes=10)
MAX_DENIED_SUBJECTS = 20

_INSERT = Prepared(audit_log.insert())
_TIME_SHIFT = 80  # a UUIDv7 begins with its 48 bits of milliseconds

# How the actions of each category begin. All others are "management".
_SESSION = (
    "session",
    "child_session_",
    "message_",
    "run_",
    "approval_",
    "input_",
    "volume_",
    "attachment_",
    "sandbox_",
    "vault_credential_used",
)
_AUTHENTICATION = ("login", "logout", "password_", "access_token_", "refresh_token_", "authorization_code_")

Subject = tuple[str, UUID | str]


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


Principal = Caller | Visitor | Operator | System


def record(
    tx: Tx,
    actor: Principal,
    action: str,
    subject: Subject | None,
    workspace_id: UUID | None,
    /,
    *,
    run_id: UUID | None = None,
    **details: object,
) -> None:
    """`subject` is a kind and an id. `details` hold no secret, and nothing of a conversation."""
    outcome = {"result": "success", "details": to_jsonable_python(details), "run_id": run_id}
    tx.run(_INSERT, _action_columns(action, subject, workspace_id) | _actor_columns(actor) | outcome)


def record_denial(tx: Tx, caller: Caller, action: str, subject: Subject | None, denied: Denied) -> None:
    """A refusal that repeats a recent one is counted in that one's row."""
    column = audit_log.c
    recent = tx.execute(
        sa.select(column.id, column.subject, column.details)
        .filter_by(actor_id=caller.id, action=action, missing_permission=denied.permission)
        .where(DENIED, column.workspace_id == denied.workspace_id)
        .where(column.id.between(first_id_at(now() - REPEATS_WITHIN), new_id()))
    ).all()
    if len(recent) >= MAX_DENIED_SUBJECTS:  # or trying one id after another would still fill the log
        subject = None
    for row in recent:
        if row.subject == (subject and str(subject[1])):
            details = to_jsonable_python({"count": row.details.get("count", 1) + 1, "last_at": now()})
            tx.execute(audit_log.update().where(column.id == row.id).values(details=details))
            return
    outcome = {"result": "denied", "details": {}, "missing_permission": denied.permission}
    tx.run(_INSERT, _action_columns(action, subject, denied.workspace_id) | _actor_columns(caller) | outcome)


def _action_columns(action: str, subject: Subject | None, workspace_id: UUID | None) -> dict[str, Any]:
    entry_id = new_id()
    return {
        "id": entry_id,
        "occurred_at": EPOCH + (entry_id.int >> _TIME_SHIFT) * MILLISECOND,
        "category": _category(action),
        "action": action,
        "subject_kind": subject and subject[0],
        "subject": subject and str(subject[1]),
        "workspace_id": workspace_id,
    }


def _category(action: str) -> str:
    if action.startswith(_SESSION):
        return "session"
    return "authentication" if action.startswith(_AUTHENTICATION) else "management"


def _actor_columns(actor: Principal) -> dict[str, Any]:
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
            # Its holder is a customer's end user, so the IP address is not recorded.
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


def first_id_at(time: datetime) -> UUID:
    """Entries from `time` on have this id or a greater one, so the primary key is an index of time too."""
    rounded_up = -((EPOCH - time) // MILLISECOND)
    return UUID(int=max(rounded_up, 0) << _TIME_SHIFT)


def purge_some(tx: Tx) -> bool:
    """Deletes a batch of the rows that are past their year. True if there may be more."""
    old = sa.select(audit_log.c.id).where(audit_log.c.id < first_id_at(now() - RETENTION)).limit(PURGE_BATCH)
    return tx.execute(audit_log.delete().where(audit_log.c.id.in_(old))).rowcount == PURGE_BATCH
