"""Checks a model with one short call. A list of models proves neither the key nor its credit."""

import asyncio

from roost.db.database import Database
from roost.engine.tools import Tool
from roost.engine.turns import Text, UserTurn
from roost.models import context_windows
from roost.models.call import ModelError, Request, UsageWatcher
from roost.models.defaults import ASSUMED_WINDOW, model_of, with_window
from roost.models.provider_calls import Providers
from roost.protocol.config import Model
from roost.protocol.errors import InvalidRequest
from roost.protocol.providers import Greeting, GreetingFailure, NewGreeting, Provider
from roost.usage import reported_costs

MAX_TOKENS = 16  # the least that OpenAI's Responses API takes
TIMEOUT_SECS = 60  # a local server loads its model first
PROMPT_TOKENS = 1024  # ample for the message and the tool, in any chat template

# Some models answer a plain message, and refuse every request that has tools.
_TOOL = Tool(
    server="builtin:check",
    tool="look_up",
    model_name="look_up",
    description="Looks up a word. It is not needed for this message.",
    parameters={"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]},
    policy="allow",
)


async def check_model(
    database: Database, providers: Providers, provider: Provider, new: NewGreeting
) -> Greeting:
    """A cost that the provider reports is recorded, which lets the model run under a cost budget."""
    watcher, provider_id, model = UsageWatcher(), provider.id, await _model(providers, provider, new)
    request = Request(
        model=model,
        system_prompt=None,
        tools=(_TOOL,),
        turns=[UserTurn(0, (Text("Say OK."),))],
        images={},
        max_tokens=min(model.max_tokens, max(model.context_window - PROMPT_TOKENS, MAX_TOKENS)),
        cache_key=str(provider_id),
    )
    try:
        async with asyncio.timeout(TIMEOUT_SECS):
            answer = await providers.call(await providers.connection(provider_id), request, watcher)
    except ModelError as error:
        if error.code == "output_limit":  # the request was taken, and the model began to call the tool
            return Greeting(failure=None)
        return Greeting(failure=GreetingFailure(code=error.code, message=str(error)))
    except TimeoutError:
        message = f"The model did not answer within {TIMEOUT_SECS} seconds."
        return Greeting(failure=GreetingFailure(code="provider_unavailable", message=message))
    if (cost := answer.cost) is not None:
        await database.write(
            lambda tx: reported_costs.add(tx, provider_id, new.model, watcher.tokens.total, cost)
        )
    return Greeting(failure=None)


async def _model(providers: Providers, provider: Provider, new: NewGreeting) -> Model:
    """An agent's own `max_tokens` is kept: a provider can refuse it, and a thinking budget must fit in it."""
    if new.settings is None:
        return model_of(provider.format, new.model, ASSUMED_WINDOW, max_tokens=MAX_TOKENS)
    if new.settings.format != provider.format:
        raise InvalidRequest(f'settings.format: must be "{provider.format}", the format of the provider')
    window = new.settings.context_window or await context_windows.find(providers, provider, new.model)
    return with_window(new.settings, window or new.settings.max_tokens + PROMPT_TOKENS)
