"""Reading the audit log."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.db.paging import PageQuery, page
from roost.identity import audit_names
from roost.identity.audit import RETENTION, first_id_at
from roost.identity.tables import DENIED, NOT_A_MESSAGE, audit_log
from roost.protocol.audit import (
    AuditActor,
    AuditEntry,
    AuditNames,
    AuditResult,
    KeyActor,
    ServerActor,
    SessionTokenActor,
    UserActor,
)
from roost.protocol.base import Page, now

# Each entry under its actor and under its issuer, so that the two indexes are merged in order. With OR, or
# with a condition inside either half, all that a busy key ever did would be sorted for each page.
_BY_PARTY = sa.union_all(
    sa.select(audit_log, audit_log.c.actor_id.label("party")),
    sa.select(audit_log, audit_log.c.issuer_id.label("party")),
).subquery()


@dataclass(frozen=True, slots=True)
class Filters:
    since: datetime | None = None
    until: datetime | None = None
    category: str | None = None
    action: str | None = None
    result: AuditResult | None = None
    actor_id: UUID | None = None
    workspace_id: UUID | None = None
    subject: str | None = None


def listed(tx: Tx, terms: audit_names.AuditTerms, filters: Filters, query: PageQuery) -> Page[AuditEntry]:
    log: Any = _BY_PARTY if filters.actor_id else audit_log
    found = page(tx, _matching(log, filters), log.c.id, query, lambda row: row)
    names = audit_names.look_up(tx, terms, {each for row in found.items for each in _mentioned(row).values()})
    entries = [
        AuditEntry.model_validate(
            {
                **row._mapping,
                "actor": _actor(row.actor_type, row.actor_id, row.actor_scope),
                "issuer": row.issuer_type and _actor(row.issuer_type, row.issuer_id, None),
                "names": AuditNames(**{role: names.get(each) for role, each in _mentioned(row).items()}),
            }
        )
        for row in found.items
    ]
    return Page(items=entries, next_cursor=found.next_cursor, prev_cursor=found.prev_cursor)


def _matching(log: sa.FromClause, filters: Filters) -> sa.Select[*tuple[Any, ...]]:
    column, oldest = log.c, now() - RETENTION
    select = log.select().where(column.id >= first_id_at(max(filters.since or oldest, oldest)))
    if filters.until:
        select = select.where(column.id < first_id_at(filters.until))
    if filters.actor_id:
        select = select.where(column.party == filters.actor_id)
    for name in ("category", "action", "result", "workspace_id", "subject"):
        if (wanted := getattr(filters, name)) is not None:
            select = select.where(column[name] == wanted)
    if filters.action not in (None, "message_sent") or filters.category not in (None, "session"):
        select = select.where(NOT_A_MESSAGE)
    if filters.result == "denied":
        select = select.where(DENIED)
    return select


def _mentioned(row: Any) -> dict[str, audit_names.Reference]:
    return {
        "actor": (row.actor_type, str(row.actor_id or "")),
        "issuer": (row.issuer_type or "", str(row.issuer_id or "")),
        "subject": (row.subject_kind or "", row.subject or ""),
        "workspace": ("workspace", str(row.workspace_id or "")),
    }


def _actor(kind: Any, actor_id: UUID, scope: Any) -> AuditActor:
    match kind:
        case "user":
            return UserActor(user_id=actor_id, grant_id=scope)
        case "api_key":
            return KeyActor(api_key_id=actor_id)
        case "session_token":
            return SessionTokenActor(session_id=scope, session_token_id=actor_id)
        case _:
            return ServerActor(type=kind)
