"""API keys, and the permissions that one can carry."""

from datetime import UTC, datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import AfterValidator, AwareDatetime, Field

from roost.protocol.base import DisplayName, Wire
from roost.protocol.people import Actor

KeyPermission = Literal[
    "workspace.read",
    "agent.read",
    "agent.publish",
    "agent.delete",
    "vault.read",
    "vault.manage",
    "credential.read",
    "credential.manage",
    "session.create",
    "session.read",
    "session.manage",
    "skill.read",
    "skill.manage",
    "function.read",
    "function.manage",
    "model_provider.read",
    "model_provider.manage",
    "usage.read",
]


def _as_stored(time: datetime) -> datetime:
    try:
        return time.astimezone(UTC).replace(microsecond=time.microsecond // 1000 * 1000)
    except OverflowError:
        raise ValueError("must be within the years 1 to 9999 in UTC") from None


class NewApiKey(Wire):
    label: DisplayName
    permissions: list[KeyPermission] = Field(min_length=1)
    expires_at: Annotated[AwareDatetime, AfterValidator(_as_stored)] | None = None


class ApiKeyReceipt(Wire):
    id: UUID
    label: str
    prefix: str
    permissions: list[KeyPermission]
    created_at: datetime
    expires_at: datetime | None


class CreatedApiKey(ApiKeyReceipt):
    secret: str = Field(repr=False)


class ApiKey(ApiKeyReceipt):
    created_by: Actor
    owner: Actor | None = Field(
        description="Whose removal revokes it. Null if its maker left before an upgrade"
    )
    last_used_at: datetime | None = Field(description="May be up to a minute behind")
    revoked_at: datetime | None
