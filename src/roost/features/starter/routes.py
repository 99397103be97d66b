"""The starter agent."""

from fastapi import Request, Response

from roost.db.database import Tx
from roost.features.starter import starter
from roost.http import responses
from roost.http.authentication import CallerDep, workspace_for
from roost.http.dependencies import ServicesDep
from roost.http.idempotency import Done, commit
from roost.models import context_windows, defaults, providers
from roost.models.provider_calls import Providers
from roost.protocol.agents import AgentVersion
from roost.protocol.providers import NewStarter, Provider

router = responses.router("/v1", "Agents")


@router.post("/starter-agents", response_model=AgentVersion, status_code=201)
async def create_starter_agent(
    request: Request, caller: CallerDep, services: ServicesDep, body: NewStarter
) -> Response:
    """Creates an agent with files, Python, forms and example tools, and publishes its first version."""
    workspace_id = workspace_for(request, caller, "agent.publish")

    def provider(tx: Tx) -> Provider:
        providers.format_of(tx, workspace_id, body.model_provider_id)  # refuses another workspace's
        return providers.get(tx, body.model_provider_id)

    window = (
        body.context_window
        or await context_windows.find(services[Providers], await services.database.read(provider), body.model)
        or defaults.ASSUMED_WINDOW
    )
    max_tokens = defaults.default_max_tokens(window, body.max_tokens or defaults.MAX_REPLY_TOKENS)

    def create(tx: Tx) -> Done:
        model_format = providers.format_of(tx, workspace_id, body.model_provider_id)
        model = defaults.model_of(
            model_format, body.model, window, max_tokens=max_tokens, image_input=body.image_input
        )
        binding = starter.Binding(provider_id=body.model_provider_id, model=model)
        version = starter.create(tx, services, caller, workspace_id, binding)
        starter.adopt(tx, workspace_id, version.agent_id)
        return Done(version, 201)

    return await commit(request, caller, create)
