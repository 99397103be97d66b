"""What is asked of an MCP server, and what it may ask in return, whatever carries the messages."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from mcp import MCPError, types
from mcp.shared.inbound import find_invalid_x_mcp_header
from pydantic_core import to_json

from roost.engine.tools import Tool
from roost.features.mcp.content import read_tool
from roost.features.mcp.elicitation import Elicit
from roost.protocol.base import JsonObject
from roost.tools.keyring import Keyring
from roost.tools.source import MAX_SCHEMA_BYTES, Catalog, Failure, Offer

MAX_LISTED_TOOLS = 1000
MAX_PAGES = 100
MAX_LISTED_BYTES = 8 * 1024 * 1024  # of descriptions and schemas
_LARGE_OFFER_BYTES = 2000  # after reading one, other sessions get a turn
_MAX_FRESH_SECS = 300
_UNCHANGING_FRESH_SECS = 10

Greeting = types.DiscoverResult | types.InitializeResult

# These would log servers' URLs and answers, which can hold secrets. Failures go to the session's log.
for _name in ("client", "mcp.client", "mcp.shared", "httpx2", "httpcore2"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


class Declined(Failure):
    """The server's own error, which says all that is known."""


def quoted(error: MCPError, status: int = 200) -> str:
    code = f"HTTP {status}" if status >= 300 else f"error {error.code}"
    details = f" Details: {to_json(error.data).decode()}" if error.data else ""
    return f"The MCP server answered with {code}: {error.message.rstrip('.')}.{details}"


def is_ignored(message: types.JSONRPCMessage) -> bool:
    """Roost acts on no other notice, and the SDK would spend a task on each."""
    return isinstance(message, types.JSONRPCNotification) and message.method != "notifications/cancelled"


async def no_call_is_open(params: JsonObject) -> JsonObject:
    raise Failure("Roost shows a form only during a tool call.")


def client_options(elicit: Elicit = no_call_is_open) -> dict[str, Any]:
    async def callback(_: object, params: types.ElicitRequestParams) -> types.ElicitResult | types.ErrorData:
        try:
            asked = params.model_dump(by_alias=True, mode="json", exclude_none=True)
            return types.ElicitResult.model_validate(await elicit(asked))
        except Failure as failure:
            return types.ErrorData(code=types.INVALID_PARAMS, message=str(failure))
        except Exception:  # the SDK would send the server the exception's text
            return types.ErrorData(code=types.INTERNAL_ERROR, message="Roost could not show the form.")

    return {
        "client_info": types.Implementation(name="roost", version="1"),
        "elicitation_callback": callback,
        "elicitation_capabilities": types.ElicitationCapability(form=types.FormElicitationCapability()),
    }


def call_request(tool: Tool, arguments: JsonObject, more: JsonObject) -> types.CallToolRequest:
    params = {"name": tool.tool, "arguments": arguments, **more}
    return types.CallToolRequest(params=types.CallToolRequestParams.model_validate(params))


def checked(result: JsonObject, greeting: Greeting) -> JsonObject:
    kind = result.get("resultType")
    if kind not in (None, "complete", "input_required"):
        raise Failure(f"The MCP server gave a kind of result that Roost does not know: {kind!r}.")
    # An older server would take a call that is sent again, with answers, for a new one.
    if kind == "input_required" and not isinstance(greeting, types.DiscoverResult):
        raise Failure(
            "The tool stopped to ask for more input, in a way that its version of MCP does not have."
        )
    return result


async def list_tools(
    ask: Callable[[types.ClientRequest], Awaitable[JsonObject]], greeting: Greeting, keyring: Keyring
) -> tuple[Catalog, float]:
    """The server's tools, and for how many seconds they need not be asked for again."""
    found: list[Offer | str] = []  # a tool, or why one was left out
    first: list[Offer | str] | None = None
    cursor: str | None = None
    followed: set[int] = set()  # hashes, since a cursor may be of any size
    fresh_secs: float = _MAX_FRESH_SECS
    bytes_left = MAX_LISTED_BYTES
    while True:
        params = None if cursor is None else types.PaginatedRequestParams(cursor=cursor)
        # An empty cursor is a cursor. A server that means the end by it refuses it, or starts again.
        try:
            page = await ask(types.ListToolsRequest(params=params))
        except Declined:
            if cursor == "":
                return _catalog(found, complete=True), fresh_secs
            raise
        if not isinstance(page.get("tools"), list):
            raise Failure("The MCP server's answer holds no list of tools.")
        redactor, listed = keyring.redactor, page["tools"][: MAX_LISTED_TOOLS + 1]
        if redactor:  # here, since they are cut short and kept
            listed = await asyncio.to_thread(redactor.definition, listed)
        read: list[Offer | str] = []
        for entry in listed:
            read.append(offer := _offer(entry, greeting))
            size = len(offer.schema) + len(offer.description) if isinstance(offer, Offer) else 0
            if (bytes_left := bytes_left - size) < 0:
                return _catalog([*found, *read[:-1]], complete=False), min(
                    fresh_secs, _fresh_secs(greeting, page)
                )
            if size > _LARGE_OFFER_BYTES:
                await asyncio.sleep(0)
        if cursor == "" and read and read == first:
            return _catalog(found, complete=True), fresh_secs
        first = read if first is None else first
        found += read
        fresh_secs = min(fresh_secs, _fresh_secs(greeting, page))
        if not isinstance(cursor := page.get("nextCursor"), str):
            return _catalog(found, complete=True), fresh_secs
        if hash(cursor) in followed or len(followed) + 1 >= MAX_PAGES or len(found) >= MAX_LISTED_TOOLS:
            return _catalog(found, complete=cursor == "" and not read), fresh_secs
        followed.add(hash(cursor))


def _offer(entry: Any, greeting: Greeting) -> Offer | str:
    offer = read_tool(entry)
    if offer is None:
        return "A tool with no name was left out."
    if (
        isinstance(greeting, types.DiscoverResult)
        and len(offer.schema) <= MAX_SCHEMA_BYTES  # a larger one is left out anyway
        and b"x-mcp-header" in offer.schema
        and find_invalid_x_mcp_header(entry["inputSchema"])
    ):
        return f"The tool {offer.name[:80]!r} was left out. It has an invalid x-mcp-header."
    return offer


def _catalog(found: list[Offer | str], *, complete: bool) -> Catalog:
    kept = dict.fromkeys(found[:MAX_LISTED_TOOLS])
    problems = [each for each in kept if isinstance(each, str)]
    if not complete or len(found) > MAX_LISTED_TOOLS:
        problems.insert(0, "Its list of tools is too long or never ends. Only the start was read.")
    return Catalog(tuple(each for each in kept if isinstance(each, Offer)), tuple(problems))


def _fresh_secs(greeting: Greeting, page: JsonObject) -> float:
    if isinstance(greeting, types.DiscoverResult):
        ttl = page.get("ttlMs")
        return ttl / 1000 if isinstance(ttl, int) and ttl < 2**53 else 0
    # Such a server announces changes on a stream that Roost does not hold open, so it is always asked.
    tools = greeting.capabilities.tools
    return 0 if tools and tools.list_changed else _UNCHANGING_FRESH_SECS
