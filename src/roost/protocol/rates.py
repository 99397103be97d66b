"""The administrator's rate table."""

from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import ConfigDict, Field, StringConstraints

from roost.protocol.base import Closed, NoNul, Wire
from roost.protocol.usage import COST_PER_DOLLAR, StorageSubject

Price = Annotated[
    int, Field(strict=True, ge=0, le=10_000 * COST_PER_DOLLAR, description="In units of 1e-8 US dollars")
]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=256), NoNul]


class TokenPrices(Closed):
    """A cache price that is null is the price of input."""

    input: Price
    output: Price
    cache_read: Price | None = None
    cache_write: Price | None = None


class TokenRate(Closed):
    kind: Literal["llm_tokens"]
    model: Name = Field(description="The whole name, in either case")
    model_provider_id: UUID | None = Field(default=None, description="Null for every provider")
    per_million_tokens: TokenPrices


class RuntimeRate(Closed):
    kind: Literal["harness_runtime", "function_runtime"]
    per_hour: Price


class SandboxRate(Closed):
    model_config = ConfigDict(serialize_by_alias=True)

    kind: Literal["sandbox_runtime"]
    sandbox_class: Name | None = Field(default=None, alias="class", description="Null for every class")
    per_hour: Price


class StorageRate(Closed):
    kind: Literal["storage"]
    subject: StorageSubject | None = Field(default=None, description="Null for every subject")
    per_gib_month: Price = Field(description="A month is 30 days")


class WriteRate(Closed):
    kind: Literal["volume_write"]
    per_gib: Price


Terms = Annotated[
    TokenRate | RuntimeRate | SandboxRate | StorageRate | WriteRate, Field(discriminator="kind")
]


class Rate(Wire):
    id: UUID
    terms: Terms
    updated_at: datetime
