"""Trying one tool of a function, outside any session."""

from typing import Annotated, Literal

from pydantic import Field

from roost.protocol.base import Closed, NoNul, PortableObject, Wire
from roost.protocol.config import Allowlist, Network, PlatformSource, WorkspaceSource


class NewTrial(Closed):
    source: Annotated[PlatformSource | WorkspaceSource, Field(discriminator="type")]
    tool: Annotated[str, Field(max_length=256), NoNul]
    arguments: PortableObject = Field(default={})
    files: dict[str, str] = Field(
        default={},
        max_length=100,
        description="Text files to put on the scratch volume first, by path, such as /volume/tmp/a.csv",
    )
    network: Annotated[Network | Allowlist, Field(discriminator="type")] = Network(type="none")
    timeout_secs: Annotated[int, Field(strict=True, ge=1, le=300)] | None = None


class TrialText(Wire):
    type: Literal["text"] = "text"
    text: str


class TrialImage(Wire):
    type: Literal["image"] = "image"
    media_type: str
    data: str = Field(description="Base64")


class Trial(Wire):
    content: list[Annotated[TrialText | TrialImage, Field(discriminator="type")]]
    is_error: bool
    log: str = Field(description="The end of what the function wrote to stderr")
    duration_ms: int
