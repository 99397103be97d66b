"""Limits on what a session, or a workspace in a month, may spend."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from roost.protocol.base import Closed, Wire

Limit = Annotated[int, Field(strict=True, ge=0, lt=2**53)]


class Limits(Closed):
    """Null is no limit."""

    tokens: Limit | None = Field(default=None, description="Input and output, cached input included")
    cost: Limit | None = Field(default=None, description="In units of 1e-8 US dollars")
    model_calls: Limit | None = None


class Spending(Wire):
    tokens: int = 0
    cost: int = Field(default=0, description="Of all usage that has a price, in units of 1e-8 US dollars")
    model_calls: int = 0


class Budget(Wire):
    limits: Limits
    spent: Spending | None = Field(description="Null for a caller who lacks `usage.read`")
    resets_at: datetime | None = Field(description="For a workspace, when the month ends in UTC")
