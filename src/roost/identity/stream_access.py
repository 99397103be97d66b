"""Ends open streams whose caller has lost access."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Database, Tx
from roost.db.schema import Time
from roost.identity.callers import Caller, KeyCaller, SessionCaller, UserCaller
from roost.identity.session_tokens import ISSUER_HAS_ACCESS
from roost.identity.tables import api_keys, logins, session_tokens, workspace_members
from roost.log.tables import sessions
from roost.protocol.base import now
from roost.runtime.live import Admission, Live

IDS_PER_QUERY = 5000

_NOW = sa.bindparam("now", type_=Time)
# By kind: the other fields of each `Admission` that is still valid. The first is its credential.
_VALID: dict[str, sa.Select[Any, Any, Any]] = {
    "user": sa.select(logins.c.user_id, logins.c.id, workspace_members.c.workspace_id)
    .join(workspace_members, workspace_members.c.user_id == logins.c.user_id)
    .where(logins.c.expires_at > _NOW),
    "api_key": sa.select(api_keys.c.id, sa.null(), api_keys.c.workspace_id).where(
        api_keys.c.revoked_at.is_(None), api_keys.c.expires_at.is_(None) | (api_keys.c.expires_at > _NOW)
    ),
    "session_token": sa.select(session_tokens.c.id, session_tokens.c.issuer_id, sessions.c.workspace_id)
    .join(sessions, sessions.c.id == session_tokens.c.session_id)
    .where(session_tokens.c.expires_at > _NOW, ISSUER_HAS_ACCESS),
}
_IDS = sa.bindparam("ids", expanding=True, type_=sa.Uuid)
_OF_MANY = {kind: each.where(each.selected_columns[0].in_(_IDS)) for kind, each in _VALID.items()}
_OF_ONE = {kind: each.where(each.selected_columns[0] == sa.bindparam("id")) for kind, each in _VALID.items()}


def of(caller: Caller, workspace_id: UUID) -> Admission:
    match caller:
        case UserCaller():
            return Admission("user", caller.id, caller.login_id, workspace_id)
        case KeyCaller():
            return Admission("api_key", caller.id, None, workspace_id)
        case SessionCaller():
            return Admission("session_token", caller.id, caller.issuer_id, workspace_id)


def holds(tx: Tx, admission: Admission) -> bool:
    rows = tx.execute(_OF_ONE[admission.kind], {"id": admission.credential, "now": now()}).all()
    return any(Admission(admission.kind, *row) == admission for row in rows)


def lapsed(tx: Tx, admissions: Collection[Admission]) -> set[Admission]:
    left = set(admissions)
    for kind, valid in _OF_MANY.items():
        ids = list({each.credential for each in admissions if each.kind == kind})
        for start in range(0, len(ids), IDS_PER_QUERY):
            rows = tx.execute(valid, {"ids": ids[start : start + IDS_PER_QUERY], "now": now()})
            left.difference_update(Admission(kind, *row) for row in rows)
    return left


async def end_lapsed_streams(database: Database, live: Live) -> None:
    """Covers the cases that do not call `Live.evict`: expiry, and changes made by another process."""
    if admissions := live.admissions():
        live.cut(await database.read(lambda tx: lapsed(tx, admissions)))
