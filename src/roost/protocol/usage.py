"""Usage rows and reports. Every cost is a whole number of 1e-8 US dollars."""

from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import ConfigDict, Field

from roost.protocol.base import Wire, omitted

COST_PER_DOLLAR = 10**8

Kind = Literal[
    "llm_tokens", "harness_runtime", "sandbox_runtime", "function_runtime", "storage", "volume_write"
]
StorageSubject = Literal["archive", "volume", "attachment"]
BucketWidth = Literal["all", "1d", "1h"]
Cost = Annotated[int, Field(description="In units of 1e-8 US dollars")]


class AnthropicTokens(Wire):
    input_tokens: int = Field(description="Leaves out the two cache counts")
    output_tokens: int
    cache_creation_input_tokens: int
    cache_read_input_tokens: int


class OpenAITokens(Wire):
    input_tokens: int = Field(description="Includes the two cache counts")
    output_tokens: int = Field(description="Includes reasoning")
    cached_input_tokens: int
    cache_write_input_tokens: int
    reasoning_output_tokens: int


class AnthropicCount(Wire):
    format: Literal["anthropic"]
    usage: AnthropicTokens


class OpenAICount(Wire):
    format: Literal["openai_responses"] = Field(description="Also for `openai_chat`, which counts alike")
    usage: OpenAITokens


class _Resource(Wire):
    session_id: UUID


class LlmTokens(_Resource):
    kind: Literal["llm_tokens"]
    run_id: UUID
    model_call_id: UUID
    model: str
    model_provider_id: UUID
    provider_owner: Literal["platform", "workspace"]
    usage: AnthropicCount | OpenAICount = Field(discriminator="format")


class HarnessRuntime(_Resource):
    kind: Literal["harness_runtime"]
    run_id: UUID
    harness: str
    duration_ms: int


class SandboxRuntime(_Resource):
    model_config = ConfigDict(serialize_by_alias=True)

    kind: Literal["sandbox_runtime"]
    sandbox_class: str = Field(alias="class")
    duration_ms: int


class FunctionRuntime(_Resource):
    kind: Literal["function_runtime"]
    run_id: UUID
    grant: str
    tool: str
    elapsed_ms: int


class Storage(_Resource):
    kind: Literal["storage"]
    subject: StorageSubject
    bytes: int
    duration_ms: int


class VolumeWrite(_Resource):
    kind: Literal["volume_write"]
    bytes: int
    run_id: UUID | None
    grant: str | None
    tool: str | None


class UsageEvent(Wire):
    id: UUID
    workspace_id: UUID
    agent_id: UUID
    occurred_at: datetime
    recorded_at: datetime
    accounted_at: datetime = Field(description="`occurred_at`, or later if that time was already finalized")
    adjusts: UUID | None = None
    billing: Literal["rated", "unrated"]
    cost: Cost | None
    estimated: bool | None = omitted()  # true if Roost estimated its tokens or its cost
    metadata: dict[str, str]
    resource: LlmTokens | HarnessRuntime | SandboxRuntime | FunctionRuntime | Storage | VolumeWrite = Field(
        discriminator="kind"
    )


class _Sparse(Wire):
    """A field that was not set is left out of the JSON."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=False)


class TokensByFormat(_Sparse):
    anthropic: AnthropicTokens | None = None
    openai_responses: OpenAITokens | None = None


class UsageAmount(_Sparse):
    """Has the one measure of its kind, and `cost` if it is rated."""

    cost: Cost | None = None
    tokens: TokensByFormat | None = None
    estimated_tokens: int | None = Field(default=None, description="Of the calls whose usage is an estimate")
    duration_ms: int | None = None
    byte_hours: int | None = None
    bytes: int | None = None


class UsageSplit(_Sparse):
    rated: UsageAmount | None = None
    unrated: UsageAmount | None = None


class UsageSum(_Sparse):
    cost: Cost
    llm_tokens: UsageSplit | None = None
    harness_runtime: UsageSplit | None = None
    sandbox_runtime: UsageSplit | None = None
    function_runtime: UsageSplit | None = None
    storage: UsageSplit | None = None
    volume_write: UsageSplit | None = None


class ReportedAgent(Wire):
    name: str | None = Field(description="For a deleted agent, a name that it had when this usage arose")
    deleted: bool


class ReportRow(_Sparse):
    """Has only the dimensions that were grouped by. `agent` comes with `agent_id`."""

    starting_at: datetime
    ending_at: datetime
    usage: UsageSum
    kind: Kind | None = None
    model: str | None = None
    model_provider_id: UUID | None = None
    session_id: UUID | None = None
    workspace_id: UUID | None = None
    agent_id: UUID | None = None
    agent: ReportedAgent | None = None
    metadata: dict[str, str | None] | None = None


class UsageReport(Wire):
    items: list[ReportRow]
    next_cursor: str | None
    finalized_before: datetime = Field(description="A row that ends by this time will never change")
