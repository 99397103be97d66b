"""What providers have charged for a model that has no other price, by their own reports.

A row shows that the model's calls can count against a cost budget. Its average prices a call that ends
before the provider has reported its cost.
"""

from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx, insert_into
from roost.models.tables import model_providers
from roost.usage.tables import reported_costs

_PROVIDER, _MODEL = sa.bindparam("id", type_=sa.Uuid), sa.bindparam("model_name", type_=sa.Text)
_MATCHES = (reported_costs.c.model_provider_id == _PROVIDER) & (reported_costs.c.model == _MODEL)
# The cost and the tokens, with `id` and `model_name` bound. Null if no cost was ever reported.
TOTALS = [sa.select(reported_costs.c[name]).where(_MATCHES).scalar_subquery() for name in ("cost", "tokens")]


def add(tx: Tx, provider_id: UUID, model: str, tokens: int, cost: int) -> None:
    more = (sa.literal(each, sa.BigInteger) for each in (max(tokens, 1), cost))
    unless_deleted = sa.select(model_providers.c.id, sa.literal(model), *more).filter_by(id=provider_id)
    insert = insert_into(tx.dialect, reported_costs).from_select(list(reported_costs.c), unless_deleted)
    sums = {name: reported_costs.c[name] + insert.excluded[name] for name in ("tokens", "cost")}
    tx.execute(insert.on_conflict_do_update(index_elements=list(reported_costs.primary_key), set_=sums))


def forget(tx: Tx, provider_id: UUID) -> None:
    tx.execute(reported_costs.delete().filter_by(model_provider_id=provider_id))
