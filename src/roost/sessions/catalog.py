"""Finding sessions, and describing them."""

from typing import Any
from uuid import UUID

import sqlalchemy as sa

from roost.protocol.base import Page, Switch
from roost.protocol.config import Config
from roost.protocol.sessions import KeyCreator, Session, UserCreator
from roost.store.database import Tx
from roost.store.log import NoSession
from roost.store.paging import PageQuery, page
from roost.store.session_tables import session_labels, sessions
from roost.store.workspace_tables import agent_versions, agents, api_keys, users
from roost.workspace.agents import version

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
)
_ONE = _DESCRIBED.where(sessions.c.id == sa.bindparam("session"))


def get(tx: Tx, session_id: UUID) -> Session:
    row = tx.execute(_ONE, {"session": session_id}).first()
    if row is None:
        raise NoSession
    return _describe(row)


def config(tx: Tx, session_id: UUID) -> Config:
    version_id = tx.scalar(sa.select(sessions.c.agent_version_id).where(sessions.c.id == session_id))
    if version_id is None:
        raise NoSession
    return version(tx, version_id).config


def find(
    tx: Tx, workspace_id: UUID, agent_id: UUID | None, metadata: dict[str, str], query: PageQuery
) -> Page[Session]:
    select = _DESCRIBED.where(sessions.c.workspace_id == workspace_id)
    if agent_id:
        select = select.where(sessions.c.agent_id == agent_id)
    for key, value in metadata.items():
        labelled = sa.select(session_labels.c.session_id).filter_by(key=key, value=value)
        select = select.where(sessions.c.id.in_(labelled))
    return page(tx, select, sessions.c.id, query, _describe)


def _describe(row: sa.Row[Any]) -> Session:
    creator = (
        UserCreator(user_id=row.created_by_user_id, display_name=row.user_name, primary_email=row.email)
        if row.created_by_user_id
        else KeyCreator(api_key_id=row.created_by_key_id, label=row.label)
    )
    attachments = Switch(type="enabled" if row.attachments else "disabled")
    return Session.model_validate({**row._mapping, "created_by": creator, "attachments": attachments})
