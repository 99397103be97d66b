"""What an agent could be granted, for whoever writes its config."""

from typing import Annotated
from uuid import UUID

from pydantic import Field

from roost.protocol.base import Closed, Wire


class GrantOptions(Wire):
    local_mcp_urls: list[str] = Field(description="The MCP servers that Roost itself runs")
    sandbox_releases: list[str]
    sandbox_problem: str | None = Field(description="Why this server cannot run sandboxes, if it cannot")


class NewMcpListing(Closed):
    url: Annotated[str, Field(min_length=1, max_length=2048)]
    vault_id: UUID | None = Field(default=None, description="Its credential for `url` is sent")


class ListedTool(Wire):
    name: str
    description: str


class McpListing(Wire):
    tools: list[ListedTool]
    problems: list[str] = Field(description="Why a tool, or all of them, would be missing from a session")
