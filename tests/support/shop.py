"""An MCP server whose tool takes a number."""

import pytest

from support.mcp_server import McpServer


@pytest.fixture
def shop():
    with McpServer() as server:

        @server.sdk.tool()
        async def refund(yen: int, to: list[str] | None = None) -> str:
            """Refund an order."""
            return f"Refunded {yen}."

        yield server


def refunds(shop, when=None):
    """A grant in which a refund needs approval."""
    rule = {"name": "refund", "policy": "require_approval"} | ({"when": when} if when else {})
    return {"name": "shop", "url": shop.url, "default_policy": "allow", "tools": [rule]}
