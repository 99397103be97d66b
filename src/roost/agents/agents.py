"""Agents, their security settings, and the versions published for them."""

from dataclasses import replace
from typing import Any, NamedTuple
from uuid import UUID

import sqlalchemy as sa

from roost.agents import fallbacks
from roost.agents.tables import agent_versions, agents
from roost.db.database import Tx
from roost.db.paging import PageQuery, matching, page
from roost.identity import audit
from roost.identity.audit import Principal
from roost.identity.callers import absent
from roost.log.deletions import SESSION_IS_KEPT, is_kept
from roost.log.reads import how_many_fit
from roost.log.tables import sessions
from roost.models import providers
from roost.packages import pins
from roost.protocol.agents import Agent, AgentSecurity, AgentVersion
from roost.protocol.base import Page, new_id, now
from roost.protocol.config import Config
from roost.protocol.errors import Conflict
from roost.protocol.sessions import Scope

_KEPT = is_kept(agents.c.id)
_AGENT = agents.select().where(agents.c.id == sa.bindparam("id"), _KEPT)
_ACCESS = sa.select(agents.c.workspace_id, agents.c.default_token_scopes).where(
    agents.c.id == sa.bindparam("id"), _KEPT
)
_VERSION = agent_versions.select().where(agent_versions.c.id == sa.bindparam("id"))
_CURRENT_VERSION = (
    agent_versions.select()
    .where(agent_versions.c.agent_id == sa.bindparam("id"))
    .order_by(agent_versions.c.version.desc())
    .limit(1)
)
_DEFAULT_PORTS = {"http": 80, "https": 443}
_ALLOWED_ORIGINS = (
    sa.select(agents.c.allowed_origins)
    .join(sessions, sessions.c.agent_id == agents.c.id)
    .where(sessions.c.id == sa.bindparam("session"), SESSION_IS_KEPT)
)
_SECURITY_ACTIONS = {"allowed_origins": "agent_origins_set", "default_token_scopes": "agent_token_scopes_set"}


class AgentAccess(NamedTuple):
    workspace_id: UUID
    default_token_scopes: list[Scope] | None


def create(tx: Tx, actor: Principal, workspace_id: UUID, name: str) -> Agent:
    agent = Agent(id=new_id(), workspace_id=workspace_id, name=name, created_at=now())
    tx.execute(agents.insert().values(allowed_origins=[], **agent.model_dump()))
    audit.record(tx, actor, "agent_created", ("agent", agent.id), workspace_id)
    return agent


def access_to(tx: Tx, agent_id: UUID) -> AgentAccess:
    return AgentAccess(*_found(tx.execute(_ACCESS, {"id": agent_id}).first()))


def workspace_of(tx: Tx, agent_id: UUID) -> UUID:
    return access_to(tx, agent_id).workspace_id


def get(tx: Tx, agent_id: UUID) -> Agent:
    return _agent(_found(tx.execute(_AGENT, {"id": agent_id}).first()))


def listed(tx: Tx, workspace_id: UUID, search: str | None, query: PageQuery) -> Page[Agent]:
    select = agents.select().where(
        agents.c.workspace_id == workspace_id, matching(search, agents.c.name, agents.c.id), _KEPT
    )
    return page(tx, select, agents.c.id, query, _agent)


def rename(tx: Tx, actor: Principal, agent_id: UUID, name: str) -> Agent:
    agent = _agent(_update(tx, agent_id, name=name))
    audit.record(tx, actor, "agent_renamed", ("agent", agent_id), agent.workspace_id)
    return agent


def security(tx: Tx, agent_id: UUID) -> AgentSecurity:
    row = _found(tx.execute(_AGENT, {"id": agent_id}).first())
    return AgentSecurity.model_validate(row, from_attributes=True)


def set_security(tx: Tx, actor: Principal, agent_id: UUID, new: AgentSecurity) -> AgentSecurity:
    """Changes the fields that are given. With none, it empties the origins, as the protocol says."""
    given = new.model_fields_set or {"allowed_origins"}
    row = _update(tx, agent_id, **{name: getattr(new, name) for name in given})
    for name, action in _SECURITY_ACTIONS.items():
        if name in given:
            audit.record(
                tx, actor, action, ("agent", agent_id), row.workspace_id, **{name: getattr(new, name)}
            )
    return AgentSecurity.model_validate(row, from_attributes=True)


def allows_origin(tx: Tx, session_id: UUID, origin: str) -> bool:
    """Whether a web page from `origin` may call the session's routes."""
    allowed = tx.scalar(_ALLOWED_ORIGINS, {"session": session_id}) or ()
    return "*" in allowed or origin in map(_as_browsers_send, allowed)


def _as_browsers_send(entry: str) -> str:
    return entry.lower().removesuffix(f":{_DEFAULT_PORTS[entry.partition(':')[0]]}")


def publish(
    tx: Tx,
    actor: Principal,
    agent_id: UUID,
    model_provider_id: UUID,
    config: Config,
    based_on: int | None = None,
) -> AgentVersion:
    # The update locks the agent's row, so concurrent publishes get consecutive numbers.
    agent = _update(tx, agent_id, latest_version=agents.c.latest_version + 1)
    if based_on not in (None, latest := agent.latest_version - 1):
        raise Conflict(f"This is based on version {based_on}, but the agent's latest is {latest}.")
    providers.check_serves(tx, agent.workspace_id, model_provider_id, config.model)
    fallbacks.check(tx, agent.workspace_id, model_provider_id, config)
    published = AgentVersion(
        id=new_id(),
        agent_id=agent_id,
        version=agent.latest_version,
        model_provider_id=model_provider_id,
        config=config,
        created_at=now(),
    )
    tx.execute(agent_versions.insert().values({**dict(published), "config": config.model_dump_json()}))
    pins.grant(tx, agent.workspace_id, published.id, config)
    details = published.model_dump(include={"agent_id", "version", "model_provider_id"})
    audit.record(tx, actor, "agent_published", ("agent_version", published.id), agent.workspace_id, **details)
    return published


def versions(tx: Tx, agent_id: UUID, query: PageQuery) -> Page[AgentVersion]:
    """A page ends early if its configs are large."""
    version_id, of_agent = agent_versions.c.id, agent_versions.c.agent_id == agent_id
    measured = sa.select(version_id, sa.func.length(agent_versions.c.config).label("size")).where(of_agent)
    sizes = page(tx, measured, version_id, query, lambda row: row.size).items
    if (fitting := how_many_fit(sizes[::-1] if query.before else sizes)) < len(sizes):
        query = replace(query, limit=fitting)
    return page(tx, agent_versions.select().where(of_agent), version_id, query, _version)


def current_version(tx: Tx, agent_id: UUID) -> AgentVersion | None:
    row = tx.execute(_CURRENT_VERSION, {"id": agent_id}).first()
    return None if row is None else _version(row)


def numbered_version(tx: Tx, agent_id: UUID, number: int) -> AgentVersion:
    select = agent_versions.select().filter_by(agent_id=agent_id, version=number)
    return _version(_found(tx.execute(select).first(), "agent version"))


def version(tx: Tx, version_id: UUID) -> AgentVersion:
    return _version(_found(tx.execute(_VERSION, {"id": version_id}).first(), "agent version"))


def _update(tx: Tx, agent_id: UUID, **values: Any) -> Any:
    update = agents.update().where(agents.c.id == agent_id).values(values).returning(agents)
    return _found(tx.execute(update).first())


def _found(row: Any, what: str = "agent") -> Any:
    if row is None:
        raise absent(what)
    return row


def _agent(row: Any) -> Agent:
    return Agent.model_validate(row, from_attributes=True)


def _version(row: Any) -> AgentVersion:
    return AgentVersion.model_validate({**row._mapping, "config": Config.model_validate_json(row.config)})
