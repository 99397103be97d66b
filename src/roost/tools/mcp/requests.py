"""What is asked of an MCP server, and what it may ask in return, whatever carries the messages."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from mcp import types
from mcp.shared.inbound import find_invalid_x_mcp_header

from roost.engine.tools import Tool
from roost.protocol.base import JsonObject
from roost.tools.keyring import Keyring
from roost.tools.mcp.content import read_tool
from roost.tools.mcp.elicitation import Elicit
from roost.tools.source import Catalog, Failure

MAX_LISTED_TOOLS = 1000
MAX_PAGES = 100
_MAX_FRESH_SECS = 300
_UNCHANGING_FRESH_SECS = 10

Greeting = types.DiscoverResult | types.InitializeResult

# These would log servers' URLs and answers, which can hold secrets. Failures go to the session's log.
for _name in ("client", "mcp.client", "mcp.shared", "httpx2", "httpcore2"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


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
    """An older server would take a call that is sent again, with answers, for a new one."""
    if result.get("resultType") == "input_required" and not isinstance(greeting, types.DiscoverResult):
        raise Failure(
            "The tool stopped to ask for more input, in a way that its version of MCP does not have."
        )
    return result


async def list_tools(
    ask: Callable[[types.ClientRequest], Awaitable[JsonObject]], greeting: Greeting, keyring: Keyring
) -> tuple[Catalog, float]:
    """The server's tools, and for how many seconds they need not be asked for again."""
    entries: list[Any] = []
    cursors: list[str] = []
    fresh_secs: float = _MAX_FRESH_SECS
    while True:
        params = types.PaginatedRequestParams(cursor=cursors[-1]) if cursors else None
        page = await ask(types.ListToolsRequest(params=params))
        if not isinstance(page.get("tools"), list):
            raise Failure("The MCP server's answer holds no list of tools.")
        redactor, listed = keyring.redactor, page["tools"]  # redacted here, since they are cut short and kept
        entries += await asyncio.to_thread(redactor.json, listed) if redactor else listed
        fresh_secs = min(fresh_secs, _fresh_secs(greeting, page))
        cursor = page.get("nextCursor")
        finished = not cursor or not isinstance(cursor, str)
        if finished or cursor in cursors or len(cursors) + 1 >= MAX_PAGES or len(entries) >= MAX_LISTED_TOOLS:
            complete = finished and len(entries) <= MAX_LISTED_TOOLS
            return _catalog(entries[:MAX_LISTED_TOOLS], greeting, complete), fresh_secs
        cursors.append(str(cursor))


def _catalog(entries: list[Any], greeting: Greeting, complete: bool) -> Catalog:
    offers = []
    problems = [] if complete else ["Its list of tools is too long or never ends. Only the start was read."]
    for entry in entries:
        offer = read_tool(entry)
        if offer is None:
            problems.append("A tool with no name was left out.")
        elif (
            isinstance(greeting, types.DiscoverResult)
            and b"x-mcp-header" in offer.schema
            and find_invalid_x_mcp_header(entry["inputSchema"])
        ):
            problems.append(f"The tool {offer.name[:80]!r} was left out. It has an invalid x-mcp-header.")
        else:
            offers.append(offer)
    return Catalog(tuple(dict.fromkeys(offers)), tuple(dict.fromkeys(problems)))


def _fresh_secs(greeting: Greeting, page: JsonObject) -> float:
    if isinstance(greeting, types.DiscoverResult):
        ttl = page.get("ttlMs")
        return ttl / 1000 if isinstance(ttl, int) and ttl < 2**53 else 0
    # Such a server announces changes on a stream that Roost does not hold open, so it is always asked.
    tools = greeting.capabilities.tools
    return 0 if tools and tools.list_changed else _UNCHANGING_FRESH_SECS
