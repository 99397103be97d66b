"""Agents, their versions and their security settings."""

from collections.abc import Callable
from typing import Annotated, TypeVar
from uuid import UUID

from fastapi import Path, Request, Response

from roost.api import responses
from roost.api.auth import Who, workspace_for
from roost.api.idempotency import Done, commit
from roost.api.paging import Paging, Search
from roost.api.responses import json, no_content
from roost.api.services import Use
from roost.protocol.agents import Agent, AgentPatch, AgentSecurity, AgentVersion, NewAgent, NewVersion
from roost.protocol.base import Page
from roost.store.database import Tx
from roost.workspace import agents
from roost.workspace.access import Caller, authorize

T = TypeVar("T")
router = responses.router("/v1/agents", "Agents")


def _permitted(caller: Caller, agent_id: UUID, permission: str, work: Callable[[Tx], T]) -> Callable[[Tx], T]:
    def checked(tx: Tx) -> T:
        authorize(caller, agents.workspace_of(tx, agent_id), permission, "agent")
        return work(tx)

    return checked


@router.get("", response_model=Page[Agent])
async def list_agents(
    request: Request, caller: Who, use: Use, paging: Paging, search: Search = None
) -> Response:
    workspace_id = workspace_for(request, caller, "agent.read")
    return json(await use.database.read(lambda tx: agents.listed(tx, workspace_id, search, paging)))


@router.post("", response_model=Agent, status_code=201)
async def create_agent(request: Request, caller: Who, body: NewAgent) -> Response:
    """The agent has no version until one is published."""
    workspace_id = workspace_for(request, caller, "agent.publish")
    return await commit(
        request, caller, lambda tx: Done(agents.create(tx, caller, workspace_id, body.name), 201)
    )


@router.get("/{agent_id}", response_model=Agent)
async def get_agent(agent_id: UUID, caller: Who, use: Use) -> Response:
    work = _permitted(caller, agent_id, "agent.read", lambda tx: agents.get(tx, agent_id))
    return json(await use.database.read(work))


@router.patch("/{agent_id}", response_model=Agent)
async def update_agent(agent_id: UUID, caller: Who, use: Use, body: AgentPatch) -> Response:
    work = _permitted(
        caller, agent_id, "agent.publish", lambda tx: agents.rename(tx, caller, agent_id, body.name)
    )
    return json(await use.database.write(work))


@router.delete("/{agent_id}", status_code=204)
async def delete_agent(agent_id: UUID, caller: Who, use: Use) -> Response:
    """Also deletes the agent's versions and sessions. Their usage stays."""

    def delete(tx: Tx) -> None:
        use.deleting.agent(tx, caller, agent_id)

    await use.database.write(_permitted(caller, agent_id, "agent.delete", delete))
    return no_content()


@router.get("/{agent_id}/security", response_model=AgentSecurity)
async def get_agent_security(agent_id: UUID, caller: Who, use: Use) -> Response:
    work = _permitted(caller, agent_id, "agent.read", lambda tx: agents.security(tx, agent_id))
    return json(await use.database.read(work))


@router.put("/{agent_id}/security", response_model=AgentSecurity)
async def set_agent_security(agent_id: UUID, caller: Who, use: Use, body: AgentSecurity) -> Response:
    work = _permitted(
        caller, agent_id, "agent.publish", lambda tx: agents.set_security(tx, caller, agent_id, body)
    )
    return json(await use.database.write(work))


@router.get("/{agent_id}/versions", response_model=Page[AgentVersion])
async def list_agent_versions(agent_id: UUID, caller: Who, use: Use, paging: Paging) -> Response:
    work = _permitted(caller, agent_id, "agent.read", lambda tx: agents.versions(tx, agent_id, paging))
    return json(await use.database.read(work))


@router.get("/{agent_id}/versions/{version}", response_model=AgentVersion)
async def get_agent_version(
    agent_id: UUID, version: Annotated[int, Path(ge=1, lt=2**31)], caller: Who, use: Use
) -> Response:
    work = _permitted(
        caller, agent_id, "agent.read", lambda tx: agents.numbered_version(tx, agent_id, version)
    )
    return json(await use.database.read(work))


@router.post("/{agent_id}/versions", response_model=AgentVersion, status_code=201)
async def publish_agent_version(
    agent_id: UUID, request: Request, caller: Who, use: Use, body: NewVersion
) -> Response:
    """New sessions use this version. Existing sessions keep the one they began with."""
    config = body.config()
    workspace_id = await use.database.read(lambda tx: agents.workspace_of(tx, agent_id))
    authorize(caller, workspace_id, "agent.publish", "agent")
    await use.broker.check_config(workspace_id, config)

    def publish(tx: Tx) -> Done:
        version = agents.publish(tx, caller, agent_id, body.model_provider_id, config, body.based_on_version)
        return Done(version, 201)

    return await commit(request, caller, _permitted(caller, agent_id, "agent.publish", publish))
