"""Sessions, their tokens, and what can be posted to one."""

from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field, StringConstraints

from roost.protocol.base import DisplayName, Metadata, Switch, Wire

MAX_TEXT_BYTES = 1024 * 1024
WaitingFor = Literal["approval", "input"]


class NewSession(Wire):
    agent_id: UUID
    display_name: DisplayName = ""
    metadata: Metadata = Field(default={})
    vault_ids: list[UUID] = Field(default=[], max_length=10)


class SessionPatch(Wire):
    display_name: DisplayName


class UserCreator(Wire):
    type: Literal["user"] = "user"
    user_id: UUID
    display_name: str | None
    primary_email: str | None


class KeyCreator(Wire):
    type: Literal["api_key"] = "api_key"
    api_key_id: UUID
    label: str


class SessionBase(Wire):
    id: UUID
    workspace_id: UUID
    agent_id: UUID
    agent_version_id: UUID
    display_name: str
    status: Literal["idle", "active"]
    metadata: dict[str, str]
    created_at: datetime


class Session(SessionBase):
    display_name_author: Literal["user", "agent"]
    attachments: Switch
    created_by: Annotated[UserCreator | KeyCreator, Field(discriminator="type")]
    waiting_for: WaitingFor | None
    agent_name: str
    agent_version: int


class Created(SessionBase):
    session_token: str
    session_token_expires_at: datetime


class CreatedReceipt(SessionBase):
    session_token_id: UUID
    session_token_expires_at: datetime


class Token(Wire):
    session_token: str
    expires_at: datetime


class TokenReceipt(Wire):
    id: UUID
    session_id: UUID
    expires_at: datetime


class Input(Wire):
    type: Literal["input"]
    text: str
    upload_ids: list[UUID] = Field(default=[], max_length=20)


class Accepted(Wire):
    outcome: Literal["new_run", "steered"]
    run_id: UUID


class Cancelled(Wire):
    run_id: UUID | None


class Allow(Wire):
    decision: Literal["allow"]


class Deny(Wire):
    decision: Literal["deny"]
    message: Annotated[str, StringConstraints(max_length=65536)] | None = None


Decision = Annotated[Allow | Deny, Field(discriminator="decision")]
