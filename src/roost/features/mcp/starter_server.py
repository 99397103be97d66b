"""The MCP server behind `roost://starter`. It runs in this process, so a first start has tools to show."""

import math
from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from mcp import Client, types
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from roost.engine.tools import Tool
from roost.features.mcp import web_page
from roost.features.mcp.content import read_tool
from roost.features.mcp.elicitation import Elicit
from roost.features.mcp.resources import Resources
from roost.protocol.base import JsonObject
from roost.security.guard import Guard
from roost.tools.failure import Failure
from roost.tools.session_credentials import Credential, Keyring
from roost.tools.source import Catalog


class Starter:
    has_session = False

    def __init__(self, guard: Guard) -> None:
        self._server = _server(guard)

    async def list(
        self, keyring: Keyring, credential: Credential | None, resources: Resources
    ) -> tuple[Catalog, float]:
        async with Client(self._server, cache=None) as client:
            listed = await client.list_tools()
        offers = (read_tool(tool.model_dump(by_alias=True)) for tool in listed.tools)
        return Catalog(tuple(offer for offer in offers if offer)), math.inf

    async def call(
        self,
        tool: Tool,
        arguments: JsonObject,
        credential: Credential | None,
        extra_params: JsonObject,
        elicit: Elicit,
    ) -> JsonObject:
        async with Client(self._server, cache=None, validate_tool_results=False) as client:
            result = await client.call_tool(tool.tool, arguments)
        return result.model_dump(by_alias=True)

    async def end(self) -> None:
        """It keeps nothing about a session."""


def _server(guard: Guard) -> MCPServer:
    server = MCPServer("starter", log_level=None)

    @server.tool(structured_output=False)
    def current_time(
        timezone: Annotated[str, Field(description="An IANA time zone, such as Asia/Tokyo")] = "UTC",
    ) -> str:
        """Get the current date and time in a time zone."""
        try:
            now = datetime.now(ZoneInfo(timezone))
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ToolError(f"{timezone!r} is not a time zone. Use a name such as Asia/Tokyo.") from None
        return f"It is {now:%A, %Y-%m-%d %H:%M:%S} in {timezone} (UTC{now:%z})."

    @server.tool(structured_output=False)
    async def read_web_page(
        url: Annotated[str, Field(description="The page's https:// address")],
    ) -> list[types.ContentBlock]:
        """Read a web page, or a document on the web."""
        try:
            return await web_page.read(url, guard)
        except Failure as failure:
            raise ToolError(str(failure)) from None

    return server
