"""The routes for model providers and the embedded model."""

from typing import Annotated
from uuid import UUID

from fastapi import Query, Request, Response

from roost.db.database import Tx
from roost.http import responses
from roost.http.authentication import CallerDep, UserDep, workspace_for
from roost.http.dependencies import ServicesDep
from roost.http.idempotency import Done, commit
from roost.http.paging import Paging
from roost.http.responses import json, no_content
from roost.identity.callers import Caller, absent, authorize, authorize_in_organization
from roost.models import providers
from roost.models.call import Endpoint
from roost.models.model_check import check_model
from roost.models.provider_calls import Providers
from roost.protocol.errors import Forbidden, NotFound
from roost.protocol.providers import (
    ByokProvider,
    Greeting,
    LocalModelDownload,
    LocalModelStatus,
    NewGreeting,
    NewProvider,
    Provider,
    ProviderPage,
    ProviderPatch,
    ProviderSurvey,
    ProviderTrial,
    ProviderType,
)
from roost.services import Services

router = responses.router("/v1", "Model providers")


def _authorize_change(tx: Tx, caller: Caller, provider_id: UUID) -> None:
    provider = providers.get(tx, provider_id)
    if not isinstance(provider, ByokProvider):
        raise Forbidden("This provider belongs to the server, and cannot be changed through the API.")
    authorize(caller, provider.workspace_id, "model_provider.manage", "model provider")


async def _usable(services: Services, workspace_id: UUID, provider_id: UUID) -> Provider:
    provider = await services.database.read(lambda tx: providers.get(tx, provider_id))
    if isinstance(provider, ByokProvider) and provider.workspace_id != workspace_id:
        raise absent("model provider")
    return provider


@router.get("/model-providers", response_model=ProviderPage)
async def list_model_providers(
    request: Request,
    caller: CallerDep,
    services: ServicesDep,
    paging: Paging,
    only: Annotated[ProviderType | None, Query(alias="type")] = None,
) -> Response:
    workspace_id = workspace_for(request, caller, "model_provider.read")
    return json(await services.database.read(lambda tx: providers.listed(tx, workspace_id, only, paging)))


@router.post("/model-providers", response_model=ByokProvider, status_code=201)
async def create_model_provider(
    request: Request, caller: CallerDep, services: ServicesDep, body: NewProvider
) -> Response:
    workspace_id = workspace_for(request, caller, "model_provider.manage")

    def create(tx: Tx) -> Done:
        services.guard.check_field("base_url", body.base_url)
        return Done(providers.create(tx, caller, services.master_key, workspace_id, body), 201)

    return await commit(request, caller, create)


@router.get("/model-providers/{provider_id}", response_model=Provider)
async def get_model_provider(
    provider_id: UUID, request: Request, caller: CallerDep, services: ServicesDep
) -> Response:
    workspace_id = workspace_for(request, caller, "model_provider.read")
    return json(await _usable(services, workspace_id, provider_id))


@router.get("/model-providers/{provider_id}/models", response_model=ProviderSurvey)
async def list_provider_models(
    provider_id: UUID, request: Request, caller: CallerDep, services: ServicesDep
) -> Response:
    """Asks the provider, so this also tests the connection. A failure to reach it is a 200 with `problem`."""
    workspace_id = workspace_for(request, caller, "model_provider.read")
    return json(
        await services[Providers].list_saved_models(await _usable(services, workspace_id, provider_id))
    )


@router.post("/model-providers/{provider_id}/greetings", response_model=Greeting)
async def greet_model(
    provider_id: UUID, request: Request, caller: CallerDep, services: ServicesDep, body: NewGreeting
) -> Response:
    """Sends a short message and a tool, which are not recorded as usage. The model's failure is a 200.

    The reply has at most 16 tokens, or the `max_tokens` of `settings`.
    """
    provider = await _usable(services, workspace_for(request, caller, "model_provider.manage"), provider_id)
    return json(await check_model(services.database, services[Providers], provider, body))


@router.post("/model-provider-trials", response_model=ProviderSurvey)
async def try_model_provider(
    request: Request, caller: CallerDep, services: ServicesDep, body: ProviderTrial
) -> Response:
    """Tests a connection before it is saved, by asking for the list of models. No model is called."""
    workspace_for(request, caller, "model_provider.manage")
    endpoint = Endpoint(body.base_url, body.base_url, body.api_key or "")
    return json(await services[Providers].list_models(body.format, endpoint))


@router.patch("/model-providers/{provider_id}", response_model=ByokProvider)
async def update_model_provider(
    provider_id: UUID, caller: CallerDep, services: ServicesDep, body: ProviderPatch
) -> Response:
    def change(tx: Tx) -> Provider:
        _authorize_change(tx, caller, provider_id)
        if body.base_url is not None:
            services.guard.check_field("base_url", body.base_url)
        return providers.change(tx, caller, services.master_key, provider_id, body)

    return json(await services.database.write(change))


@router.delete("/model-providers/{provider_id}", status_code=204)
async def delete_model_provider(provider_id: UUID, caller: CallerDep, services: ServicesDep) -> Response:
    """Allowed while agents use it. Their later model calls fail."""

    def delete(tx: Tx) -> None:
        _authorize_change(tx, caller, provider_id)
        providers.delete(tx, caller, provider_id)

    await services.database.write(delete)
    return no_content()


@router.get("/workload-identity", status_code=404)
async def get_workload_identity(request: Request, caller: CallerDep) -> Response:
    """Always 404: this server issues no workload identities."""
    workspace_for(request, caller, "model_provider.read")
    raise NotFound("This server issues no workload identities. Give providers an api_key.")


@router.get("/local-model", response_model=LocalModelStatus)
async def get_local_model(caller: UserDep, services: ServicesDep) -> Response:
    return json(services[Providers].local.status())


@router.post("/local-model/download", response_model=LocalModelStatus, status_code=202)
async def download_local_model(
    caller: CallerDep, services: ServicesDep, body: LocalModelDownload
) -> Response:
    """Begins the download, unless it is under way or done. The model then appears as a platform provider."""
    user = authorize_in_organization(caller, "org.manage")
    services[Providers].local.download(user, body.reference)
    return json(services[Providers].local.status(), 202)
