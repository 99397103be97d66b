"""The prices that apply to one model call. They are found before the call, outside any write."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.models.tables import model_providers
from roost.protocol.config import Model
from roost.protocol.messages import TokenUsage
from roost.protocol.rates import RuntimeRate, TokenRate
from roost.usage import published_prices, rates, reported_costs

TokenCost = Callable[[TokenUsage], int]
Terms = Sequence[Any]  # a row of `_TERMS`
REMEMBERED_MODELS = 1000
_OPENROUTER = "https://openrouter.ai/"  # which reports the cost of every call, by its documentation

logger = logging.getLogger(__name__)

_TERMS = sa.select(
    sa.select(model_providers.c.base_url).where(model_providers.c.id == sa.bindparam("id")).scalar_subquery(),
    *map(rates.terms_at, ("here", "anywhere", "harness")),
    *reported_costs.TOTALS,
)
_list_prices: dict[tuple[str, str], TokenCost | None] = {}


class Price(NamedTuple):
    cost: int | None
    is_estimate: bool = False


@dataclass(frozen=True, slots=True)
class Tariff:
    provider_id: UUID
    model: Model
    is_platform: bool
    tokens: TokenCost | None
    harness: RuntimeRate | None
    is_own_rate: bool  # `tokens` is the administrator's, and not a list price
    reports_cost: bool
    average: Fraction | None  # what the provider has charged for a token so far

    @property
    def has_price(self) -> bool:
        """Whether a call's cost will be known. Nobody bills the embedded model's."""
        return bool(self.tokens) or self.reports_cost or self.is_platform

    def price(self, tokens: TokenUsage, reported_cost: int | None) -> Price:
        if reported_cost is not None and not self.is_own_rate:
            return Price(reported_cost)
        if self.tokens or self.average is None:
            return Price(self.token_cost(tokens))
        return Price(round(self.average * tokens.total), is_estimate=True)

    def token_cost(self, tokens: TokenUsage) -> int | None:
        """Never raises: the reply is committed with its usage, and must not be lost to a price."""
        try:
            return self.tokens(tokens) if self.tokens else None
        except Exception as error:
            logger.error("A call to %s could not be priced, and is unrated: %r", self.model.model, error)
            return None


def read_terms(tx: Tx, provider_id: UUID, model: Model) -> Terms:
    keys = {
        "id": provider_id,
        "model_name": model.model,
        "here": rates.key("llm_tokens", model.model, provider_id),
        "anywhere": rates.key("llm_tokens", model.model),
        "harness": rates.key("harness_runtime"),
    }
    return tx.execute(_TERMS, keys).one()


async def tariff(provider_id: UUID, model: Model, stored: Terms) -> Tariff:
    base_url, here, anywhere, harness, cost, count = stored
    tokens: TokenCost | None = None
    if terms := here or anywhere:
        tokens = partial(rates.token_cost, TokenRate.model_validate(terms))
    # No hosted provider is reached over plain HTTP, so a server with only local models never loads the list.
    elif base_url and base_url.lower().startswith("https:"):
        tokens = await _list_price(base_url, model.model)
    average = Fraction(cost, count) if count else None
    is_openrouter = model.format == "openai_chat" and (base_url or "").lower().startswith(_OPENROUTER)
    return Tariff(
        provider_id,
        model,
        is_platform=base_url is None,
        tokens=tokens,
        harness=RuntimeRate.model_validate(harness) if harness else None,
        is_own_rate=bool(terms),
        reports_cost=average is not None or is_openrouter,
        average=average,
    )


async def _list_price(base_url: str, model: str) -> TokenCost | None:
    if (base_url, model) not in _list_prices:
        found = await asyncio.to_thread(_look_up, base_url, model)
        if len(_list_prices) >= REMEMBERED_MODELS:
            _list_prices.clear()
        _list_prices[base_url, model] = found
    return _list_prices[base_url, model]


def _look_up(base_url: str, model: str) -> TokenCost | None:
    try:
        found = published_prices.find(base_url, model)
    except Exception as error:
        logger.error("The price of %s could not be looked up, so its calls are unrated: %r", model, error)
        return None
    return partial(published_prices.cost, found) if found else None
