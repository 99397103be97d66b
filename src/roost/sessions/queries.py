"""Finding sessions, and describing them."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from roost.agents.agents import version
from roost.agents.tables import agent_versions, agents
from roost.db.database import Tx
from roost.db.paging import PageQuery, page
from roost.identity.tables import api_keys, users
from roost.log.deletions import SESSION_IS_KEPT
from roost.log.rows import NoSession
from roost.log.tables import fold_name, session_labels, sessions, waits
from roost.protocol.base import Page, Switch
from roost.protocol.config import Config
from roost.protocol.sessions import HIDDEN_CREATOR, KeyCreator, Session, SessionState, UserCreator
from roost.sessions.access import Access

_DESCRIBED = (
    sa.select(
        sessions,
        agents.c.name.label("agent_name"),
        agent_versions.c.version.label("agent_version"),
        users.c.display_name.label("user_name"),
        users.c.email,
        api_keys.c.label,
    )
    .join(agents, agents.c.id == sessions.c.agent_id)
    .join(agent_versions, agent_versions.c.id == sessions.c.agent_version_id)
    .outerjoin(users, users.c.id == sessions.c.created_by_user_id)
    .outerjoin(api_keys, api_keys.c.id == sessions.c.created_by_key_id)
    .where(SESSION_IS_KEPT)
)
_ONE = _DESCRIBED.where(sessions.c.id == sa.bindparam("session"))
# A run either has a step to take or has an open wait. Both are indexed already, whereas an index of
# `status` would be written twice in every turn.
_IN_A_RUN = sa.union_all(
    sa.select(sessions.c.id).where(sessions.c.runnable == sa.true()).correlate(None),
    sa.select(waits.c.session_id).where(waits.c.expires_at > datetime.fromtimestamp(0, UTC)),
)


@dataclass(frozen=True, slots=True)
class Filters:
    agent_id: UUID | None
    created_by: UUID | None
    state: SessionState | None
    search: str | None
    metadata: dict[str, str]


def get(tx: Tx, session_id: UUID) -> Session:
    row = tx.execute(_ONE, {"session": session_id}).first()
    if row is None:
        raise NoSession
    return _describe(row)


def shown(tx: Tx, access: Access) -> Session:
    """A session token is not told who created its session."""
    session = get(tx, access.session_id)
    return session.model_copy(update={"created_by": HIDDEN_CREATOR}) if access.view else session


def config(tx: Tx, session_id: UUID) -> Config:
    version_id = tx.scalar(sa.select(sessions.c.agent_version_id).where(sessions.c.id == session_id))
    if version_id is None:
        raise NoSession
    return version(tx, version_id).config


def find(tx: Tx, workspace_id: UUID, filters: Filters, query: PageQuery) -> Page[Session]:
    select = _DESCRIBED.where(sessions.c.workspace_id == workspace_id)
    if filters.agent_id:
        select = select.where(sessions.c.agent_id == filters.agent_id)
    if filters.created_by:
        select = select.where(_started_by(tx, filters.created_by))
    if filters.state:
        select = select.where(_in_state(workspace_id, filters.state))
    if filters.search:
        select = select.where(_named(filters.search))
    for key, value in filters.metadata.items():
        labelled = sa.select(session_labels.c.session_id).filter_by(key=key, value=value)
        select = select.where(sessions.c.id.in_(labelled))
    return page(tx, select, sessions.c.id, query, _describe)


def count_waiting(tx: Tx, workspace_id: UUID) -> int:
    return tx.execute(sa.select(sa.func.count()).select_from(_waiting(workspace_id).subquery())).scalar_one()


def count_open_runs(tx: Tx) -> dict[str, int]:
    """In every workspace, by state."""
    select = sa.select(sessions.c.waiting_for.is_(None), sa.func.count()).where(sessions.c.id.in_(_IN_A_RUN))
    counts = dict(tx.execute(select.group_by(sessions.c.waiting_for.is_(None))).tuples().all())
    return {"working": counts.get(True, 0), "waiting": counts.get(False, 0)}


def _waiting(workspace_id: UUID) -> sa.Select[UUID]:
    waiting = sessions.c.workspace_id == workspace_id, sessions.c.waiting_for.is_not(None)
    return sa.select(sessions.c.id).where(*waiting, SESSION_IS_KEPT).correlate(None)


def _in_state(workspace_id: UUID, state: SessionState) -> sa.ColumnElement[bool]:
    match state:
        case "idle":
            return sessions.c.status == "idle"
        case "working":
            return sessions.c.id.in_(_IN_A_RUN) & sessions.c.waiting_for.is_(None)
        case "waiting":
            return sessions.c.id.in_(_waiting(workspace_id))


def _started_by(tx: Tx, starter: UUID) -> sa.ColumnElement[bool]:
    # An OR of the two columns could not be read from an index in order.
    is_user = tx.scalar(sa.select(users.c.id).where(users.c.id == starter))
    return (sessions.c.created_by_user_id if is_user else sessions.c.created_by_key_id) == starter


def _named(search: str) -> sa.ColumnElement[bool]:
    named = sessions.c.folded_name.contains(fold_name(search), autoescape=True)
    with suppress(ValueError):
        return named | (sessions.c.id == UUID(search))
    return named


def _describe(row: sa.Row[Any]) -> Session:
    creator = (
        UserCreator(user_id=row.created_by_user_id, display_name=row.user_name, primary_email=row.email)
        if row.created_by_user_id
        else KeyCreator(api_key_id=row.created_by_key_id, label=row.label)
    )
    attachments = Switch(type="enabled" if row.attachments else "disabled")
    return Session.model_validate({**row._mapping, "created_by": creator, "attachments": attachments})
