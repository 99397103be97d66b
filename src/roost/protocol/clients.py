"""Apps that join a session to offer tools of their own. On the wire, an app is a client."""

from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field, StrictBool, StringConstraints

from roost.protocol.base import PortableObject, Wire


class Never(Wire):
    type: Literal["never"]


class Seconds(Wire):
    seconds: Annotated[int, Field(strict=True, ge=5, le=3600)]


class Ttl(Wire):
    type: Literal["ttl"]
    data: Seconds


Lifetime = Annotated[Never | Ttl, Field(discriminator="type")]


class ClientTool(Wire):
    name: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
    description: Annotated[str, StringConstraints(max_length=4096)]
    parameters: PortableObject


class ClientTools(Wire):
    tools: list[ClientTool] = Field(max_length=64)


class NewClient(Wire):
    name: Annotated[str, StringConstraints(pattern=r"^[a-z0-9-]{1,32}$")]
    lifetime: Lifetime
    tools: list[ClientTool] = Field(default=[], max_length=64)


class Lease(Wire):
    expires_at: datetime | None


class Registered(Lease):
    id: UUID
    name: str


class ClientResult(Wire):
    text: Annotated[str, StringConstraints(max_length=65536)]
    is_error: StrictBool = False
