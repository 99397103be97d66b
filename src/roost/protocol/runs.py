"""What one run used."""

from pydantic import Field

from roost.protocol.base import Wire
from roost.protocol.messages import TokenUsage


class RunUsage(Wire):
    """The sum of the usage rows that name the run."""

    tokens: TokenUsage
    unpriced_tokens: int = Field(description="Input and output that nothing priced, which `cost` leaves out")
    cost: int | None = Field(description="In units of 1e-8 US dollars. Null if no row has a price")
