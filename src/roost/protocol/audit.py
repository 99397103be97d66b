"""The audit log's entries."""

from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from roost.protocol.base import JsonObject, Wire

AuditResult = Literal["success", "denied"]


class UserActor(Wire):
    type: Literal["user"] = "user"
    user_id: UUID
    grant_id: UUID | None = Field(default=None, description="The sign-in", exclude_if=lambda id: id is None)


class KeyActor(Wire):
    type: Literal["api_key"] = "api_key"
    api_key_id: UUID


class SessionTokenActor(Wire):
    type: Literal["session_token"] = "session_token"
    session_id: UUID
    session_token_id: UUID


class ServerActor(Wire):
    """`operator` ran a command on the server's machine. `system` is Roost itself."""

    type: Literal["operator", "system"]


AuditActor = Annotated[UserActor | KeyActor | SessionTokenActor | ServerActor, Field(discriminator="type")]
AuditIssuer = Annotated[UserActor | KeyActor, Field(discriminator="type")]


class CurrentName(Wire):
    state: Literal["current"] = "current"
    name: str | None


class DeletedName(Wire):
    state: Literal["deleted"] = "deleted"


Named = Annotated[CurrentName | DeletedName, Field(discriminator="state")]


class AuditNames(Wire):
    """What each is called now, rather than at the time."""

    actor: Named | None
    issuer: Named | None
    subject: Named | None
    workspace: Named | None


class AuditEntry(Wire):
    id: UUID
    occurred_at: datetime
    category: str
    action: str
    result: AuditResult
    missing_permission: str | None = Field(description="Why the result is `denied`")
    details: JsonObject
    actor: AuditActor
    issuer: AuditIssuer | None = Field(description="Who made the actor's key or token")
    subject_kind: str | None
    subject: str | None
    workspace_id: UUID | None
    names: AuditNames
    run_id: UUID | None
    request_id: str | None
    ip: str | None
    user_agent: str | None
