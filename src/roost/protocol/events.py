"""The events of a session's log."""

from datetime import UTC, datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from roost.protocol.base import JsonObject, Wire, omitted
from roost.protocol.clients import ClientTool, Lifetime
from roost.protocol.forms import Form, Resolution
from roost.protocol.messages import Attachment, Block, Message, StopReason, Timing, TokenUsage


class Logged(Wire):
    """A row of the log. The append path sets `seq` and `created_at`."""

    seq: int = 0
    created_at: datetime = datetime.fromtimestamp(0, UTC)
    type: str


class InRun(Logged):
    run_id: str


class SessionCreated(Logged):
    type: Literal["session_created"] = "session_created"
    agent_id: UUID
    agent_version_id: UUID
    timezone: str | None = omitted()


class SessionRenamed(Logged):
    type: Literal["session_display_name_changed"] = "session_display_name_changed"
    display_name: str
    author: Literal["user", "agent"]


class SessionForked(Logged):
    """What comes before this was copied from another session, whose volume was copied as it was then."""

    type: Literal["session_forked"] = "session_forked"
    from_session_id: UUID
    from_seq: int
    from_agent_version_id: UUID = Field(description="Under which the last of the copied events were logged")
    logged_in_session_id: UUID | None = omitted()  # if that session had them as copies too
    forked_by: str
    forked_by_name: str | None = omitted()


class RunQueued(InRun):
    type: Literal["run_queued"] = "run_queued"
    retry_of: str | None = omitted()
    retried_by: str | None = omitted()
    retried_by_name: str | None = omitted()


class RunStarted(InRun):
    type: Literal["run_started"] = "run_started"


class RunCompleted(InRun):
    type: Literal["run_completed"] = "run_completed"


FailureCode = Literal[
    "provider_auth",
    "provider_quota",
    "provider_rate_limited",
    "provider_unavailable",
    "provider_unreachable",
    "provider_refused",
    "provider_missing",
    "content_refused",
    "safety_stop",
    "model_not_found",
    "bad_reply",
    "output_limit",
    "context_overflow",
    "model_call_limit",
    "tool_loop",
    "budget_reached",
    "rate_missing",
    "storage",
    "restored",
    "internal",
]


class RunFailed(InRun):
    type: Literal["run_failed"] = "run_failed"
    error: str
    code: FailureCode


class RunCancelled(InRun):
    type: Literal["run_cancelled"] = "run_cancelled"
    cancelled_by: str | None = omitted()
    cancelled_by_name: str | None = omitted()


class MessageUser(InRun):
    type: Literal["message_user"] = "message_user"
    message: Message
    source: Literal["client", "steer"]
    attachments: list[Attachment] = Field(default=[])
    sent_by: str | None = omitted()
    sent_by_name: str | None = omitted()


PassedOverCode = Literal[FailureCode, "images_unsupported"]


class PassedOver(Wire):
    """A model that comes earlier in the agent's order, and why it was not used."""

    model_provider_id: UUID
    model: str
    code: PassedOverCode
    message: str


class FallbackUsed(Wire):
    """One of the agent's fallbacks wrote this, in place of its first model."""

    index: int = Field(description="In `config.fallbacks`, from 0")
    model_provider_id: UUID
    model: str
    passed_over: list[PassedOver] = Field(description="The first model, and then each earlier fallback")


class MessageAssistant(InRun):
    type: Literal["message_assistant"] = "message_assistant"
    message: Message
    seen_seq: int = Field(description="The model had read every message up to this seq, and none after it")
    usage: TokenUsage
    stop_reason: StopReason
    timing: Timing
    fallback: FallbackUsed | None = omitted()


class ToolCall(InRun):
    type: Literal["tool_call"] = "tool_call"
    call_id: str
    name: str
    arguments: JsonObject
    waived_by: Literal["allowance", "condition"] | None = omitted()  # why it did not ask for approval


class KeptResult(Wire):
    """The text that a result is an excerpt of. `GET /v1/sessions/{id}/results/{call_id}` gives it."""

    bytes: int
    whole: bool = Field(description="False if only its start was kept")


class ToolResult(InRun):
    type: Literal["tool_result"] = "tool_result"
    call_id: str
    content: list[Block]
    is_error: bool
    kept: KeptResult | None = omitted()


class ApprovalRequested(InRun):
    type: Literal["approval_requested"] = "approval_requested"
    call_id: str
    server: str
    tool: str
    arguments: JsonObject
    args_hash: str
    expires_at: datetime
    condition: str | None = omitted()  # of the tool's rule
    condition_error: str | None = omitted()  # why that gave neither true nor false


class ApprovalResolved(InRun):
    type: Literal["approval_resolved"] = "approval_resolved"
    call_id: str
    decision: Literal["allow", "deny"]
    deny_message: str | None = omitted()
    resolved_by: str | None = omitted()
    resolved_by_name: str | None = omitted()
    on_behalf_of: str | None = omitted()  # the person for whom a backend decided
    arguments: JsonObject | None = omitted()  # what runs, if the person changed them
    args_hash: str | None = omitted()  # of those


class AllowanceGranted(Logged):
    """The tool's later calls in this session run without approval."""

    type: Literal["allowance_granted"] = "allowance_granted"
    allowance_id: str
    server: str
    tool: str
    granted_by: str
    granted_by_name: str | None = omitted()
    on_behalf_of: str | None = omitted()


class AllowanceRevoked(Logged):
    type: Literal["allowance_revoked"] = "allowance_revoked"
    allowance_id: str
    server: str
    tool: str
    revoked_by: str
    revoked_by_name: str | None = omitted()


class AttachmentsAdded(InRun):
    type: Literal["message_attachments_added"] = "message_attachments_added"
    call_id: str
    attachments: list[Attachment]


class InputRequested(InRun):
    type: Literal["input_requested"] = "input_requested"
    call_id: str
    request: Form
    expires_at: datetime


class InputResolved(InRun):
    type: Literal["input_resolved"] = "input_resolved"
    call_id: str
    resolution: Resolution
    resolved_by: str | None = omitted()
    resolved_by_name: str | None = omitted()


class ClientRegistered(Logged):
    type: Literal["client_registered"] = "client_registered"
    client_id: str
    name: str
    lifetime: Lifetime
    tools: list[ClientTool]


class ClientToolsUpdated(Logged):
    type: Literal["client_tools_updated"] = "client_tools_updated"
    client_id: str
    tools: list[ClientTool]


LeavingReason = Literal["departed", "timed_out"]


class ClientLeft(Logged):
    type: Literal["client_left"] = "client_left"
    client_id: str
    reason: LeavingReason


class ClientToolDispatched(InRun):
    type: Literal["client_tool_dispatched"] = "client_tool_dispatched"
    call_id: str
    client_id: str
    tool: str
    arguments: JsonObject
    expires_at: datetime = Field(description="The ack is due by then")


class ClientToolAcked(InRun):
    type: Literal["client_tool_acked"] = "client_tool_acked"
    call_id: str
    client_id: str
    expires_at: datetime = Field(description="The result is due by then")


ClientFailure = Literal["client_gone", "ack_timeout", "result_timeout", "run_gone"]


class ClientToolFailed(InRun):
    type: Literal["client_tool_failed"] = "client_tool_failed"
    call_id: str
    client_id: str
    reason: ClientFailure


class CompactionStarted(InRun):
    """The model is summarizing. `context_compacted` follows, unless that fails or is interrupted."""

    type: Literal["compaction_started"] = "compaction_started"


class ContextCompacted(InRun):
    """The model is sent a summary in place of the oldest turns. The log keeps them all."""

    type: Literal["context_compacted"] = "context_compacted"
    through_seq: int = Field(description="The last turn that the summary stands in for")
    summary: str = Field(description="It replaces any earlier summary")
    model_call_id: str
    usage: TokenUsage
    fallback: FallbackUsed | None = omitted()


class ContextTrimmed(InRun):
    """The conversation outgrew the model's window, so the model is sent less. The log keeps it all."""

    type: Literal["context_trimmed"] = "context_trimmed"
    through_seq: int = Field(description="Turns up to this seq are no longer sent")
    max_chars: int = Field(description="Longer texts among the rest are sent as an excerpt")


class Problem(InRun):
    """Something went wrong that does not end the run."""

    type: Literal["error"] = "error"
    message: str


AnyEvent = (
    SessionCreated
    | SessionRenamed
    | SessionForked
    | RunQueued
    | RunStarted
    | RunCompleted
    | RunFailed
    | RunCancelled
    | MessageUser
    | MessageAssistant
    | ToolCall
    | ToolResult
    | ApprovalRequested
    | ApprovalResolved
    | AllowanceGranted
    | AllowanceRevoked
    | AttachmentsAdded
    | InputRequested
    | InputResolved
    | ClientRegistered
    | ClientToolsUpdated
    | ClientLeft
    | ClientToolDispatched
    | ClientToolAcked
    | ClientToolFailed
    | CompactionStarted
    | ContextCompacted
    | ContextTrimmed
    | Problem
)
Event = Annotated[AnyEvent, Field(discriminator="type")]


class EventPage(Wire):
    items: list[Event]
    next_cursor: int | None
