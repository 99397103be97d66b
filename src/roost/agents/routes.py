"""Agents, their versions and their security settings."""

from collections.abc import Callable
from typing import Annotated, TypeVar
from uuid import UUID

from fastapi import Path, Request, Response

from roost.agents import agents, fallbacks
from roost.db.database import Tx
from roost.http import responses
from roost.http.authentication import CallerDep, workspace_for
from roost.http.dependencies import ServicesDep
from roost.http.idempotency import Done, commit, was_answered
from roost.http.paging import Paging, Search
from roost.http.responses import json, no_content
from roost.identity.callers import Caller, authorize
from roost.models import context_windows, providers
from roost.models.provider_calls import Providers
from roost.packages import pins
from roost.protocol.agents import (
    Agent,
    AgentPatch,
    AgentSecurity,
    AgentVersion,
    ConfigCheck,
    NewAgent,
    NewVersion,
)
from roost.protocol.base import Page
from roost.protocol.config import Config
from roost.protocol.errors import Conflict, InvalidRequest
from roost.services import Services
from roost.sessions.attachments import AttachmentTools
from roost.sessions.deletion.deleting import Deleting
from roost.tools.broker import Broker

T = TypeVar("T")
router = responses.router("/v1/agents", "Agents")
check_router = responses.router("/v1", "Agents")


def _authorized(
    caller: Caller, agent_id: UUID, permission: str, work: Callable[[Tx], T]
) -> Callable[[Tx], T]:
    def checked(tx: Tx) -> T:
        authorize(caller, agents.workspace_of(tx, agent_id), permission, "agent")
        return work(tx)

    return checked


async def _check_grants(services: Services, workspace_id: UUID, config: Config) -> None:
    """Refuses a config that asks for what this server does not have."""
    if config.attachments.type == "enabled" and not services.find(AttachmentTools):
        raise InvalidRequest("attachments: this server has no attachments, so they cannot be enabled.")
    await services[Broker].check_config(workspace_id, config)


async def _resolved(services: Services, workspace_id: UUID, new: ConfigCheck) -> Config:
    model = await context_windows.resolve(
        services.database, services[Providers], workspace_id, new.model_provider_id, new.model
    )
    return new.resolved(model)


def _answer_is_gone(tx: Tx) -> Done:
    raise Conflict("The earlier answer to this Idempotency-Key has just expired. Send the request again.")


@router.get("", response_model=Page[Agent])
async def list_agents(
    request: Request, caller: CallerDep, services: ServicesDep, paging: Paging, search: Search = None
) -> Response:
    workspace_id = workspace_for(request, caller, "agent.read")
    return json(await services.database.read(lambda tx: agents.listed(tx, workspace_id, search, paging)))


@router.post("", response_model=Agent, status_code=201)
async def create_agent(request: Request, caller: CallerDep, body: NewAgent) -> Response:
    """The agent has no version until one is published."""
    workspace_id = workspace_for(request, caller, "agent.publish")
    return await commit(
        request, caller, lambda tx: Done(agents.create(tx, caller, workspace_id, body.name), 201)
    )


@router.get("/{agent_id}", response_model=Agent)
async def get_agent(agent_id: UUID, caller: CallerDep, services: ServicesDep) -> Response:
    work = _authorized(caller, agent_id, "agent.read", lambda tx: agents.get(tx, agent_id))
    return json(await services.database.read(work))


@router.patch("/{agent_id}", response_model=Agent)
async def update_agent(
    agent_id: UUID, caller: CallerDep, services: ServicesDep, body: AgentPatch
) -> Response:
    work = _authorized(
        caller, agent_id, "agent.publish", lambda tx: agents.rename(tx, caller, agent_id, body.name)
    )
    return json(await services.database.write(work))


@router.delete("/{agent_id}", status_code=204)
async def delete_agent(agent_id: UUID, caller: CallerDep, services: ServicesDep) -> Response:
    """Also deletes the agent's versions and sessions. Their usage stays."""

    def delete(tx: Tx) -> None:
        services[Deleting].agent(tx, caller, agent_id)

    await services.database.write(_authorized(caller, agent_id, "agent.delete", delete))
    return no_content()


@router.get("/{agent_id}/security", response_model=AgentSecurity)
async def get_agent_security(agent_id: UUID, caller: CallerDep, services: ServicesDep) -> Response:
    work = _authorized(caller, agent_id, "agent.read", lambda tx: agents.security(tx, agent_id))
    return json(await services.database.read(work))


@router.put("/{agent_id}/security", response_model=AgentSecurity)
async def set_agent_security(
    agent_id: UUID, caller: CallerDep, services: ServicesDep, body: AgentSecurity
) -> Response:
    work = _authorized(
        caller, agent_id, "agent.publish", lambda tx: agents.set_security(tx, caller, agent_id, body)
    )
    return json(await services.database.write(work))


@router.get("/{agent_id}/versions", response_model=Page[AgentVersion])
async def list_agent_versions(
    agent_id: UUID, caller: CallerDep, services: ServicesDep, paging: Paging
) -> Response:
    work = _authorized(caller, agent_id, "agent.read", lambda tx: agents.versions(tx, agent_id, paging))
    return json(await services.database.read(work))


@router.get("/{agent_id}/versions/{version}", response_model=AgentVersion)
async def get_agent_version(
    agent_id: UUID, version: Annotated[int, Path(ge=1, lt=2**31)], caller: CallerDep, services: ServicesDep
) -> Response:
    work = _authorized(
        caller, agent_id, "agent.read", lambda tx: agents.numbered_version(tx, agent_id, version)
    )
    return json(await services.database.read(work))


@router.post("/{agent_id}/versions", response_model=AgentVersion, status_code=201)
async def publish_agent_version(
    agent_id: UUID, request: Request, caller: CallerDep, services: ServicesDep, body: NewVersion
) -> Response:
    """New sessions use this version. Existing sessions keep the one they began with."""
    workspace_id = await services.database.read(lambda tx: agents.workspace_of(tx, agent_id))
    authorize(caller, workspace_id, "agent.publish", "agent")
    if await was_answered(request, caller):  # the provider may not list the model any more
        return await commit(request, caller, _answer_is_gone)
    config = await _resolved(services, workspace_id, body)
    await _check_grants(services, workspace_id, config)

    def publish(tx: Tx) -> Done:
        version = agents.publish(tx, caller, agent_id, body.model_provider_id, config, body.based_on_version)
        return Done(version, 201)

    return await commit(request, caller, _authorized(caller, agent_id, "agent.publish", publish))


@check_router.post("/config-checks", status_code=204)
async def check_config(
    request: Request, caller: CallerDep, services: ServicesDep, body: ConfigCheck
) -> Response:
    """Refuses what publishing would refuse, and changes nothing."""
    workspace_id = workspace_for(request, caller, "agent.publish")
    config = await _resolved(services, workspace_id, body)
    await _check_grants(services, workspace_id, config)

    def check(tx: Tx) -> None:
        providers.check_serves(tx, workspace_id, body.model_provider_id, config.model)
        fallbacks.check(tx, workspace_id, body.model_provider_id, config)
        pins.check(tx, workspace_id, config)

    await services.database.read(check)
    return no_content()
