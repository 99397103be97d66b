"""The administrator's rate table, and the cost of a quantity at a rate."""

from fractions import Fraction
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from pydantic import TypeAdapter

from roost.db.database import Tx
from roost.db.paging import PageQuery, page
from roost.identity.callers import absent
from roost.models.tables import model_providers
from roost.protocol.base import Page, new_id, now
from roost.protocol.errors import InvalidRequest
from roost.protocol.messages import TokenUsage
from roost.protocol.rates import Rate, RuntimeRate, SandboxRate, StorageRate, Terms, TokenRate, WriteRate
from roost.protocol.usage import Kind
from roost.usage.tables import rates

HOUR_MS = 3_600_000
GIB = 2**30
TERMS: TypeAdapter[Terms] = TypeAdapter(Terms)


def key(kind: Kind, name: str | None = None, provider_id: UUID | None = None) -> str:
    return f"{kind}/{provider_id or ''}/{(name or '').lower()}"


def terms_at(parameter: str) -> sa.ScalarSelect[Any]:
    """The terms of the rate whose key is bound to `parameter`, or null."""
    return sa.select(rates.c.terms).where(rates.c.key == sa.bindparam(parameter)).scalar_subquery()


_NARROWEST = sa.select(terms_at("narrow"), terms_at("wide"))


def find(tx: Tx, kind: Kind, name: str | None = None) -> Terms | None:
    narrow, wide = tx.execute(_NARROWEST, {"narrow": key(kind, name), "wide": key(kind)}).one()
    return TERMS.validate_python(narrow or wide) if narrow or wide else None


def cost(terms: Terms | None, quantity: int) -> int | None:
    """`quantity` is in milliseconds, bytes or byte-milliseconds."""
    match terms:
        case RuntimeRate() | SandboxRate():
            return round(Fraction(quantity * terms.per_hour, HOUR_MS))
        case StorageRate():
            return round(Fraction(quantity * terms.per_gib_month, GIB * 30 * 24 * HOUR_MS))
        case WriteRate():
            return round(Fraction(quantity * terms.per_gib, GIB))
        case _:
            return None


def token_cost(rate: TokenRate, tokens: TokenUsage) -> int:
    prices = rate.per_million_tokens
    millionths = (
        tokens.input_tokens * prices.input
        + tokens.cache_read_tokens * (prices.input if prices.cache_read is None else prices.cache_read)
        + tokens.cache_write_tokens * (prices.input if prices.cache_write is None else prices.cache_write)
        + tokens.output_tokens * prices.output
    )
    return round(Fraction(millionths, 10**6))


def listed(tx: Tx, query: PageQuery) -> Page[Rate]:
    return page(tx, rates.select(), rates.c.id, query, _rate)


def put(tx: Tx, terms: Terms) -> Rate:
    """Replaces the rate that applies to the same things, if there is one."""
    if isinstance(terms, TokenRate) and terms.model_provider_id:
        provider = sa.exists().where(model_providers.c.id == terms.model_provider_id)
        if not tx.scalar(sa.select(provider)):
            raise InvalidRequest("model_provider_id: there is no such model provider")
    values = {"key": _key_of(terms), "terms": terms.model_dump(mode="json"), "updated_at": now()}
    tx.insert_if_absent(rates, {"id": new_id(), **values})
    update = rates.update().where(rates.c.key == values["key"]).values(values)
    return _rate(tx.execute(update.returning(rates)).one())


def delete(tx: Tx, rate_id: UUID) -> Rate:
    row = tx.execute(rates.delete().where(rates.c.id == rate_id).returning(rates)).first()
    if row is None:
        raise absent("rate")
    return _rate(row)


def _key_of(terms: Terms) -> str:
    match terms:
        case TokenRate():
            return key(terms.kind, terms.model, terms.model_provider_id)
        case SandboxRate():
            return key(terms.kind, terms.sandbox_class)
        case StorageRate():
            return key(terms.kind, terms.subject)
        case RuntimeRate() | WriteRate():
            return key(terms.kind)


def _rate(row: Any) -> Rate:
    return Rate.model_validate(row._mapping)
