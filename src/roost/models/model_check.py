"""Checks a model with the shortest possible call. A list of models proves neither the key nor its credit."""

import asyncio
from uuid import UUID

from roost.db.database import Database
from roost.engine.turns import Text, UserTurn
from roost.models.call import ModelError, Request, UsageWatcher
from roost.models.defaults import ASSUMED_WINDOW, model_of
from roost.models.provider_calls import Providers
from roost.protocol.config import Format
from roost.protocol.providers import Greeting, GreetingFailure
from roost.usage import reported_costs

MAX_TOKENS = 16  # the least that OpenAI's Responses API takes
TIMEOUT_SECS = 60  # a local server loads its model first


async def check_model(
    database: Database, providers: Providers, provider_id: UUID, format: Format, model: str
) -> Greeting:
    """A cost that the provider reports is recorded, which lets the model run under a cost budget."""
    watcher = UsageWatcher()
    request = Request(
        model=model_of(format, model, ASSUMED_WINDOW, max_tokens=MAX_TOKENS),
        system_prompt=None,
        tools=(),
        turns=[UserTurn(0, (Text("Say OK."),))],
        images={},
        max_tokens=MAX_TOKENS,
        cache_key=str(provider_id),
    )
    try:
        async with asyncio.timeout(TIMEOUT_SECS):
            answer = await providers.call(await providers.connection(provider_id), request, watcher)
    except ModelError as error:
        return Greeting(failure=GreetingFailure(code=error.code, message=str(error)))
    except TimeoutError:
        message = f"The model did not answer within {TIMEOUT_SECS} seconds."
        return Greeting(failure=GreetingFailure(code="provider_unavailable", message=message))
    if (cost := answer.cost) is not None:
        await database.write(
            lambda tx: reported_costs.add(tx, provider_id, model, watcher.tokens.total, cost)
        )
    return Greeting(failure=None)
