"""Model providers."""

from typing import Annotated
from uuid import UUID

from fastapi import Query, Request, Response

from roost.api import responses
from roost.api.auth import Who, workspace_for
from roost.api.idempotency import Done, commit
from roost.api.paging import Paging
from roost.api.responses import json, no_content
from roost.api.services import Services, Use
from roost.models.call import Endpoint
from roost.protocol.errors import Forbidden, NotFound
from roost.protocol.providers import (
    ByokProvider,
    Greeting,
    NewGreeting,
    NewProvider,
    Provider,
    ProviderPage,
    ProviderPatch,
    ProviderSurvey,
    ProviderTrial,
    ProviderType,
)
from roost.sessions.greeting import greet
from roost.store.database import Tx
from roost.workspace import providers, urls
from roost.workspace.access import Caller, absent, authorize

router = responses.router("/v1", "Model providers")


def _authorize_change(tx: Tx, caller: Caller, provider_id: UUID) -> None:
    provider = providers.get(tx, provider_id)
    if not isinstance(provider, ByokProvider):
        raise Forbidden("This provider belongs to the server, and cannot be changed through the API.")
    authorize(caller, provider.workspace_id, "model_provider.manage", "model provider")


async def _usable(use: Services, workspace_id: UUID, provider_id: UUID) -> Provider:
    provider = await use.database.read(lambda tx: providers.get(tx, provider_id))
    if isinstance(provider, ByokProvider) and provider.workspace_id != workspace_id:
        raise absent("model provider")
    return provider


@router.get("/model-providers", response_model=ProviderPage)
async def list_model_providers(
    request: Request,
    caller: Who,
    use: Use,
    paging: Paging,
    only: Annotated[ProviderType | None, Query(alias="type")] = None,
) -> Response:
    workspace_id = workspace_for(request, caller, "model_provider.read")
    return json(await use.database.read(lambda tx: providers.listed(tx, workspace_id, only, paging)))


@router.post("/model-providers", response_model=ByokProvider, status_code=201)
async def create_model_provider(request: Request, caller: Who, use: Use, body: NewProvider) -> Response:
    workspace_id = workspace_for(request, caller, "model_provider.manage")

    def create(tx: Tx) -> Done:
        urls.check(use.guard, "base_url", body.base_url)
        return Done(providers.create(tx, caller, use.master_key, workspace_id, body), 201)

    return await commit(request, caller, create)


@router.get("/model-providers/{provider_id}", response_model=Provider)
async def get_model_provider(provider_id: UUID, request: Request, caller: Who, use: Use) -> Response:
    workspace_id = workspace_for(request, caller, "model_provider.read")
    return json(await _usable(use, workspace_id, provider_id))


@router.get("/model-providers/{provider_id}/models", response_model=ProviderSurvey)
async def list_provider_models(provider_id: UUID, request: Request, caller: Who, use: Use) -> Response:
    """Asks the provider, so this also tests the connection. A failure to reach it is a 200 with `problem`."""
    workspace_id = workspace_for(request, caller, "model_provider.read")
    return json(await use.providers.survey_saved(await _usable(use, workspace_id, provider_id)))


@router.post("/model-providers/{provider_id}/greetings", response_model=Greeting)
async def greet_model(
    provider_id: UUID, request: Request, caller: Who, use: Use, body: NewGreeting
) -> Response:
    """Asks a model for at most 16 tokens, which are not recorded as usage. Its failure is a 200."""
    provider = await _usable(use, workspace_for(request, caller, "model_provider.manage"), provider_id)
    return json(await greet(use.database, use.providers, provider.id, provider.format, body.model))


@router.post("/model-provider-trials", response_model=ProviderSurvey)
async def try_model_provider(request: Request, caller: Who, use: Use, body: ProviderTrial) -> Response:
    """Tests a connection before it is saved, by asking for the list of models. No model is called."""
    workspace_for(request, caller, "model_provider.manage")
    endpoint = Endpoint(body.base_url, body.base_url, body.api_key or "")
    return json(await use.providers.survey(body.format, endpoint))


@router.patch("/model-providers/{provider_id}", response_model=ByokProvider)
async def update_model_provider(provider_id: UUID, caller: Who, use: Use, body: ProviderPatch) -> Response:
    def change(tx: Tx) -> Provider:
        _authorize_change(tx, caller, provider_id)
        if body.base_url is not None:
            urls.check(use.guard, "base_url", body.base_url)
        return providers.change(tx, caller, use.master_key, provider_id, body)

    return json(await use.database.write(change))


@router.delete("/model-providers/{provider_id}", status_code=204)
async def delete_model_provider(provider_id: UUID, caller: Who, use: Use) -> Response:
    """Allowed while agents use it. Their later model calls fail."""

    def delete(tx: Tx) -> None:
        _authorize_change(tx, caller, provider_id)
        providers.delete(tx, caller, provider_id)

    await use.database.write(delete)
    return no_content()


@router.get("/workload-identity", status_code=404)
async def get_workload_identity(request: Request, caller: Who) -> Response:
    """Always 404: this server issues no workload identities."""
    workspace_for(request, caller, "model_provider.read")
    raise NotFound("This server issues no workload identities. Give providers an api_key.")
