"""What one model call will be priced by. It is settled before the call, outside any write."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from uuid import UUID

import sqlalchemy as sa

from roost.protocol.config import Model
from roost.protocol.messages import TokenUsage
from roost.protocol.rates import RuntimeRate, TokenRate
from roost.store.database import Database
from roost.store.prepared import Prepared
from roost.store.workspace_tables import model_providers
from roost.workspace.usage import rates

TokenCost = Callable[[TokenUsage], int]
REMEMBERED_MODELS = 1000

logger = logging.getLogger(__name__)

_TERMS = Prepared(
    sa.select(
        sa.select(model_providers.c.base_url)
        .where(model_providers.c.id == sa.bindparam("id"))
        .scalar_subquery(),
        *map(rates.terms_at, ("here", "anywhere", "harness")),
    )
)
_list_prices: dict[tuple[str, str], TokenCost | None] = {}


@dataclass(frozen=True, slots=True)
class Tariff:
    provider_id: UUID
    model: Model
    is_platform: bool
    tokens: TokenCost | None
    harness: RuntimeRate | None

    def token_cost(self, tokens: TokenUsage) -> int | None:
        """Never raises: the reply is committed with its usage, and must not be lost to a price."""
        try:
            return self.tokens(tokens) if self.tokens else None
        except Exception as error:
            logger.error("A call to %s could not be priced, and is unrated: %r", self.model.model, error)
            return None


async def tariff(database: Database, provider_id: UUID, model: Model) -> Tariff:
    keys = {
        "id": provider_id,
        "here": rates.key("llm_tokens", model.model, provider_id),
        "anywhere": rates.key("llm_tokens", model.model),
        "harness": rates.key("harness_runtime"),
    }
    base_url, here, anywhere, harness = await database.look_up(lambda tx: tx.first(_TERMS, keys))
    tokens: TokenCost | None = None
    if terms := here or anywhere:
        tokens = partial(rates.token_cost, TokenRate.model_validate(terms))
    # No hosted provider is reached over plain HTTP, so a server with only local models never loads the list.
    elif base_url and base_url.lower().startswith("https:"):
        tokens = await _list_price(base_url, model.model)
    harness_rate = RuntimeRate.model_validate(harness) if harness else None
    return Tariff(provider_id, model, base_url is None, tokens, harness_rate)


async def _list_price(base_url: str, model: str) -> TokenCost | None:
    if (base_url, model) not in _list_prices:
        found = await asyncio.to_thread(_look_up, base_url, model)
        if len(_list_prices) >= REMEMBERED_MODELS:
            _list_prices.clear()
        _list_prices[base_url, model] = found
    return _list_prices[base_url, model]


def _look_up(base_url: str, model: str) -> TokenCost | None:
    try:
        from roost.workspace.usage import list_prices

        found = list_prices.find(base_url, model)
    except Exception as error:
        logger.error("The price of %s could not be looked up, so its calls are unrated: %r", model, error)
        return None
    return partial(list_prices.cost, found) if found else None
