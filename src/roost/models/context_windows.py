"""Finds the context window of a model that is published without one."""

import asyncio
from uuid import UUID

from roost.db.database import Database, Tx
from roost.models import providers
from roost.models.defaults import with_window
from roost.models.provider_calls import Providers
from roost.protocol.config import Model, NewModel
from roost.protocol.errors import InvalidRequest
from roost.protocol.providers import ByokProvider, Provider, ProviderSurvey
from roost.usage import published_prices


async def resolve(
    database: Database, calls: Providers, workspace_id: UUID, provider_id: UUID, model: NewModel
) -> Model:
    """The model with its window, or `InvalidRequest`."""
    if model.context_window:
        return with_window(model, model.context_window)

    def checked(tx: Tx) -> Provider:
        providers.check_serves(tx, workspace_id, provider_id, model)
        return providers.get(tx, provider_id)

    provider = await database.read(checked)
    survey = await calls.list_saved_models(provider)
    if window := await asyncio.to_thread(window_in, survey, provider, model.model):
        return with_window(model, window)
    why = f"Its list of models could not be read: {survey.problem.message}" if survey.problem else ""
    raise InvalidRequest(
        "model.context_window: is required, because the provider does not say how many tokens "
        f'"{model.model}" holds. {why}'.rstrip()
    )


async def find(calls: Providers, provider: Provider, name: str) -> int | None:
    return await asyncio.to_thread(window_in, await calls.list_saved_models(provider), provider, name)


def window_in(survey: ProviderSurvey, provider: Provider, name: str) -> int | None:
    """The published figure also covers an alias that is not listed, and a provider that has no list."""
    for offered in survey.models:
        if offered.model == name and offered.context_window:
            return offered.context_window
    return (
        published_prices.context_window(provider.base_url, name)
        if isinstance(provider, ByokProvider)
        else None
    )
