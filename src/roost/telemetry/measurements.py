"""What is measured. No field can hold what a person, a model or a tool wrote."""

from typing import Literal, NamedTuple
from uuid import UUID

from roost.protocol.config import Model
from roost.protocol.events import FailureCode
from roost.protocol.messages import StopReason, TokenUsage

ModelOutcome = Literal["ok", "cancelled"] | FailureCode
ToolOutcome = Literal["ok", "error", "paused", "cancelled"]


class RequestAnswered(NamedTuple):
    method: str
    route: str  # its pattern, since a path can hold a signed link or a file's name
    status: int
    secs: float  # until the headers, so that a stream does not count as slow


class RunEnded(NamedTuple):
    session_id: UUID
    run_id: str
    outcome: Literal["completed", "failed", "cancelled"]
    code: FailureCode | None
    secs: float


class ModelCalled(NamedTuple):
    model: Model
    max_tokens: int
    outcome: ModelOutcome
    stop_reason: StopReason | None
    tokens: TokenUsage
    first_chunk_secs: float | None
    secs: float


class ToolCalled(NamedTuple):
    source: str  # its kind, such as "mcp"
    name: str
    call_id: str
    outcome: ToolOutcome
    secs: float


class RunTotals(NamedTuple):
    input_tokens: int  # cached ones included
    output_tokens: int
    workspace_id: UUID | None = None  # these three are unknown once the session is deleted
    agent_id: UUID | None = None
    agent_name: str | None = None
