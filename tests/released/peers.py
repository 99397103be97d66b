"""The model and the MCP server of a released data directory, which has their URLs stored."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from roost.testing import ScriptedModel
from support.booking import book
from support.mcp_server import McpServer

# Below the range from which the system hands out free ports.
MODEL_PORT, MCP_PORT = 28461, 28462
MODEL_KEY, MCP_TOKEN = "throw-away-model-key", "throw-away-mcp-token"


class _Crm(McpServer):
    def _start(self, port):
        super()._start(MCP_PORT)


def _booking(params):
    """In the SDK's place, which seals its request state under a key that only one process has."""
    if params["name"] != "book":
        return None
    if params.get("requestState") == "table 7":
        guests = params["inputResponses"]["party"]["content"]["guests"]
        return {"resultType": "complete", "content": [{"type": "text", "text": f"Booked for {guests}."}]}
    schema = {"type": "object", "properties": {"guests": {"type": "integer"}}}
    asks = {"method": "elicitation/create", "params": {"message": "How many?", "requestedSchema": schema}}
    return {"resultType": "input_required", "inputRequests": {"party": asks}, "requestState": "table 7"}


@contextmanager
def peers():
    """Each lets in only the secret that was stored. Tests take turns, since the ports are fixed."""
    with (
        FileLock(Path(tempfile.gettempdir(), "roost-released-ports.lock")),
        ScriptedModel(port=MODEL_PORT, name="released-model", api_key=MODEL_KEY) as model,
        _Crm() as mcp,
    ):
        mcp.tokens = {MCP_TOKEN}
        mcp.sdk.tool()(book)
        mcp.answer("tools/call", _booking)
        yield model, mcp
