"""The MCP messages that pass over a guest's stdin and stdout."""

import json
import re
from typing import Any

import orjson
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json

from roost.protocol.base import JsonObject
from roost.protocol.packages import FunctionTool
from roost.tools.failure import Failure

REVISION = "2026-07-28"
MAX_TOOLS = 1000
MAX_SCHEMA_BYTES = 64 * 1024

_LEVELS_AROUND_A_SCHEMA = 32  # more nesting than any row or response adds
_ID = 1  # each run gets one request
_META = {
    "io.modelcontextprotocol/protocolVersion": REVISION,
    "io.modelcontextprotocol/clientCapabilities": {},
}


class _Tool(BaseModel):
    name: str = Field(min_length=1, max_length=256, pattern=r"^[^\x00-\x1f]+$")
    description: str = Field(default="", max_length=1024)
    inputSchema: JsonObject  # noqa: N815
    outputSchema: JsonObject | None = None  # noqa: N815


def request(method: str, params: JsonObject) -> bytes:
    message = {"jsonrpc": "2.0", "id": _ID, "method": method, "params": {**params, "_meta": _META}}
    return json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode(errors="replace") + b"\n"


def result(stdout: bytes | bytearray) -> JsonObject:
    answer = None
    for line in re.finditer(rb"\S[^\n]*", stdout):
        try:
            message = orjson.loads(line[0])
        except ValueError:
            message = None
        if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
            shown = line[0][:200].decode(errors="replace")
            raise Failure(f"The function wrote a line to stdout that is not a JSON-RPC message: {shown!r}.")
        if "method" not in message and message.get("id") in (_ID, None):
            answer = answer or message
    match answer:
        case {"error": {"code": code, "message": text}}:
            raise Failure(f"The function answered with the error {code}: {text}")
        case {"result": dict(found)}:
            return found
    raise Failure("The function ended without a result.")


def tools(listed: Any, earlier: int) -> list[FunctionTool]:
    if not isinstance(listed, list):
        raise Failure("Its answer to tools/list has no list of tools.")
    if earlier + len(listed) > MAX_TOOLS:
        raise Failure(f"It lists more than {MAX_TOOLS:,} tools.")
    return [_tool(number, each) for number, each in enumerate(listed, earlier + 1)]


def _tool(number: int, listed: Any) -> FunctionTool:
    try:
        tool = _Tool.model_validate(listed)
    except ValidationError as invalid:
        first = invalid.errors()[0]
        where = "".join(f", {part}" for part in first["loc"])
        raise Failure(f"Tool {number}{where}: {first['msg']}.") from None
    try:
        size = max(_size(tool.inputSchema), _size(tool.outputSchema))
    except (TypeError, ValueError):
        raise Failure(f'A schema of the tool "{tool.name}" is nested too deeply.') from None
    if size > MAX_SCHEMA_BYTES:
        raise Failure(f'A schema of the tool "{tool.name}" is larger than {MAX_SCHEMA_BYTES:,} bytes.')
    return FunctionTool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.inputSchema,
        output_schema=tool.outputSchema or {},
    )


def _size(schema: JsonObject | None) -> int:
    """Raises unless the schema can be encoded and parsed again.

    The parser allows less depth than the encoder.
    """
    text = orjson.dumps(schema)
    from_json(b"[" * _LEVELS_AROUND_A_SCHEMA + text + b"]" * _LEVELS_AROUND_A_SCHEMA)
    return len(text)
