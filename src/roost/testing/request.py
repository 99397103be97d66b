"""A request as a test sees it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from roost.protocol.base import JsonObject
from roost.protocol.config import Format

Entry = (
    tuple[Literal["user", "assistant", "thinking", "result", "image"], str] | tuple[Literal["call"], str, Any]
)


@dataclass(slots=True)
class Request:
    """One request for a reply.

    `system`, `tools` (their names) and `transcript` (one entry for each block) read the same in every
    format. In a refused request they hold what was read before the fault.
    """

    format: Format
    headers: Mapping[str, str] = field(repr=False)
    body: JsonObject = field(repr=False)
    system: str | None = None
    tools: list[str] = field(default_factory=list)
    transcript: list[Entry] = field(default_factory=list)

    def _instruct(self, text: str) -> None:
        self.system = text if self.system is None else f"{self.system}\n\n{text}"
