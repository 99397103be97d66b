"""A session's sandboxes, one for each grant."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from roost.protocol.base import Wire, omitted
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
    last_used_at: datetime | None = omitted()
    archive_bytes: Annotated[int | None, Field(description="Absent if there is no archive")] = omitted()
    archive_refused_bytes: Annotated[
        int | None,
        Field(description="The size of the last snapshot, if it was too large. Its files are kept"),
    ] = omitted()
    archived_at: Annotated[datetime | None, Field(description="When the archive was made")] = omitted()
    problem: Annotated[str | None, Field(description="Why it failed, or why its last snapshot did")] = (
        omitted()
    )


class SandboxList(Wire):
    items: list[Sandbox]
