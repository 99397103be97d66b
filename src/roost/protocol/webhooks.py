"""Webhooks, what they are sent, and their deliveries."""

from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field, StringConstraints

from roost.protocol.base import Closed, DisplayName, NoNul, Wire, omitted
from roost.protocol.events import FailureCode
from roost.protocol.people import Actor

MAX_PER_WORKSPACE = 20

Topic = Literal["approval.requested", "input.requested", "run.completed", "run.failed"]
Topics = Annotated[list[Topic], Field(min_length=1, max_length=16)]
Url = Annotated[str, StringConstraints(min_length=1, max_length=2048), NoNul]
DeliveryStatus = Literal["pending", "delivered", "failed"]


class NewWebhook(Closed):
    url: Url
    events: Topics
    display_name: DisplayName = ""


class WebhookPatch(Closed):
    url: Url | None = None
    events: Topics | None = None
    display_name: DisplayName | None = None
    enabled: bool | None = Field(default=None, strict=True)


class Webhook(Wire):
    id: UUID
    workspace_id: UUID
    url: str
    events: list[Topic]
    display_name: str
    enabled: bool
    created_at: datetime
    owner: Actor | None = Field(default=None, description="Whose removal turns it off")
    api_key_id: UUID | None = Field(default=None, description="The key whose revocation or expiry does too")


class CreatedWebhook(Webhook):
    secret: str = Field(repr=False, description="Signs its deliveries. It is shown only here")


class NoticeData(Wire):
    """It holds nothing that was said. `seq` finds the event in the session's log."""

    workspace_id: UUID
    agent_id: UUID
    session_id: UUID
    metadata: dict[str, str]
    run_id: str
    seq: int
    call_id: str | None = omitted()
    server: str | None = omitted()
    tool: str | None = omitted()
    expires_at: datetime | None = omitted()
    code: FailureCode | None = omitted()


class Notice(Wire):
    """The body of a delivery."""

    type: Topic
    timestamp: datetime
    data: NoticeData


class Attempt(Wire):
    at: datetime
    duration_ms: int
    status: int | None = Field(description="The HTTP status, if there was an answer")
    error: str | None = Field(description="Why there was none")


class Delivery(Wire):
    id: UUID = Field(description="Sent as `webhook-id`")
    notice: Notice
    status: DeliveryStatus
    attempts: list[Attempt] = Field(description="The latest 20, oldest first")
    next_attempt_at: datetime | None
