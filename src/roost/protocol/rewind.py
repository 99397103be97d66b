"""Forking a session, and replaying one."""

from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from roost.protocol.base import Closed, DisplayName, JsonObject, Metadata, Wire
from roost.protocol.budgets import Limits, Spending
from roost.protocol.sessions import NewToken

VersionNumber = Annotated[int, Field(strict=True, ge=1, lt=2**31)]


class NewFork(Closed):
    seq: int = Field(
        strict=True, ge=1, lt=2**63 - 1, description="Of a `message_user` or a `message_assistant`"
    )
    text: str | None = Field(default=None, description="In place of the text of that `message_user`")
    agent_version: VersionNumber | None = Field(default=None, description="By default, the original's")
    display_name: DisplayName | None = Field(default=None, description="By default, the original's")
    metadata: Metadata | None = Field(default=None, description="By default, the original's")
    vault_ids: list[UUID] = Field(
        default=[], max_length=10, description="The original's are not carried over"
    )
    budget: Limits | None = None
    session_token: NewToken | None = None


class NewReplay(Closed):
    agent_version: VersionNumber | None = Field(default=None, description="By default, the agent's latest")
    budget: Limits | None = None


class ComparedCall(Wire):
    name: str
    arguments: JsonObject


class ComparedReply(Wire):
    seq: int = Field(description="In its own session")
    text: str
    calls: list[ComparedCall]


class ComparedStep(Wire):
    said: list[str] = Field(description="The messages that came just before these replies")
    original: ComparedReply | None
    replayed: ComparedReply | None
    differs: Literal["calls", "text"] | None = Field(
        description="Null if they agree, or it is too soon to say"
    )


class ComparedSide(Wire):
    session_id: UUID
    agent_version: int
    spent: Spending | None = Field(description="Null for a caller who lacks `usage.read`")


class Comparison(Wire):
    status: Literal["running", "completed", "failed", "cancelled"]
    error: str | None = Field(description="Why it failed")
    original: ComparedSide
    replayed: ComparedSide
    steps: list[ComparedStep]
    parts_at: int | None = Field(description="The index of the first step that differs at all")
    calls_part_at: int | None = Field(description="The index of the first whose tool calls differ")
