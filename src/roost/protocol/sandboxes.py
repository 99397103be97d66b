"""A session's sandboxes, one for each grant."""

from datetime import datetime
from typing import Literal

from pydantic import ConfigDict, Field

from roost.protocol.base import Wire
from roost.protocol.config import Allowlist, Environment, Network

SandboxStatus = Literal["dormant", "provisioning", "running", "draining", "suspended", "archived", "failed"]

SANDBOX_CLASS = "standard"


class Sandbox(Wire):
    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    name: str
    status: SandboxStatus
    sandbox_class: str = Field(default=SANDBOX_CLASS, alias="class")
    environment: Environment
    network: Network | Allowlist = Field(discriminator="type")
    created_at: datetime
    last_used_at: datetime | None = None
    archive_bytes: int | None = Field(default=None, description="Null if there is no archive")
    archive_refused_bytes: int | None = Field(
        default=None, description="The size of the last snapshot, if it was too large. Its files are kept"
    )
    archived_at: datetime | None = Field(default=None, description="When the archive was made")
    problem: str | None = Field(default=None, description="Why it failed, or why its last snapshot did")


class SandboxList(Wire):
    items: list[Sandbox]
