"""A shop's CRM as an MCP server. The bearer token decides whose orders it shows."""

import argparse
import socket

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

ORDERS = {
    "demo-token-acme": {1042: "Anvil, delivered"},
    "demo-token-globex": {2077: "Teapot, shipped"},
}

crm = MCPServer("crm", log_level="WARNING")


def orders_of(caller: Context) -> dict[int, str]:
    token = (caller.headers or {}).get("authorization", "").removeprefix("Bearer ")
    if token not in ORDERS:
        raise ToolError("This token belongs to no customer.")
    return ORDERS[token]


@crm.tool()
def list_orders(caller: Context) -> str:
    """List the customer's orders."""
    return "\n".join(f"{number}: {order}" for number, order in orders_of(caller).items())


@crm.tool()
def refund(number: int, caller: Context) -> str:
    """Refund one of the customer's orders."""
    if orders_of(caller).pop(number, None) is None:
        raise ToolError(f"This customer has no order {number}.")
    return f"Order {number} is refunded."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8801)
    with socket.create_server(("127.0.0.1", parser.parse_args().port)) as listener:
        print(f"The CRM is at http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
        uvicorn.Server(uvicorn.Config(crm.streamable_http_app(), log_level="warning")).run([listener])


if __name__ == "__main__":
    main()
