"""The MCP requests that Roost sends and answers, over HTTP or stdio."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from mcp import ClientSession, MCPError, types
from mcp.shared.inbound import find_invalid_x_mcp_header
from pydantic import ValidationError
from pydantic_core import to_json

from roost.engine.tools import Tool
from roost.features.mcp.content import is_for_model, read_tool
from roost.features.mcp.elicitation import Elicit
from roost.features.mcp.resources import LIST, READ, Resources, entries
from roost.protocol.base import JsonObject
from roost.tools.failure import Failure
from roost.tools.session_credentials import Keyring
from roost.tools.source import MAX_SCHEMA_BYTES, Catalog, Offer

MAX_LISTED_TOOLS = 1000
MAX_PAGES = 100
MAX_INSTRUCTIONS_CHARS = 8000
MAX_LISTED_BYTES = 8 * 1024 * 1024  # of descriptions and schemas
_LARGE_OFFER_BYTES = 2000  # after one this large, yield to the event loop
_MAX_FRESH_SECS = 300
_UNCHANGING_FRESH_SECS = 10
_LOOK_FOR_RESOURCES_SECS = 2

HandshakeResult = types.DiscoverResult | types.InitializeResult
Send = Callable[[types.ClientRequest], Awaitable[JsonObject]]

_raw_result: ContextVar[JsonObject] = ContextVar("raw_result")

# These would log servers' URLs and answers, which can hold secrets. Failures go to the session's log.
for _name in ("client", "mcp.client", "mcp.shared", "httpx2", "httpcore2"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


class ServerError(Failure):
    """An error that the server itself returned. The outcome is known, so no warning is added."""


def describe_error(error: MCPError, status: int = 200) -> str:
    code = f"HTTP {status}" if status >= 300 else f"error {error.code}"
    details = f" Details: {to_json(error.data).decode()}" if error.data else ""
    return f"The MCP server answered with {code}: {error.message.rstrip('.')}.{details}"


def is_ignored(message: types.JSONRPCMessage) -> bool:
    """Roost acts only on cancellations. The SDK would start a task for every other notification."""
    return isinstance(message, types.JSONRPCNotification) and message.method != "notifications/cancelled"


async def refuse_outside_call(params: JsonObject) -> JsonObject:
    raise Failure("Roost shows a form only during a tool call.")


def client_options(elicit: Elicit = refuse_outside_call) -> dict[str, Any]:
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


async def keep_result(message: Any, call_next: Callable[[Any], Awaitable[JsonObject]]) -> JsonObject:
    """The SDK middleware that `send_for_raw_result` needs."""
    _raw_result.set(result := await call_next(message))
    return result


async def send_for_raw_result(session: ClientSession, request: types.ClientRequest) -> JsonObject:
    _raw_result.set({})
    with suppress(ValidationError):  # the SDK rejects a whole result for one bad item
        await session.send_request(request, types.Result)
    return _raw_result.get()


def call_request(tool: Tool, arguments: JsonObject, extra_params: JsonObject) -> types.ClientRequest:
    if tool.tool == READ:
        asked = {"uri": arguments["uri"], **extra_params}
        return types.ReadResourceRequest(params=types.ReadResourceRequestParams.model_validate(asked))
    if tool.tool == LIST:
        ((key, cursor),) = arguments.items()
        page = types.PaginatedRequestParams(cursor=cursor) if cursor else None
        return (types.ListResourcesRequest if key == "cursor" else types.ListResourceTemplatesRequest)(
            params=page
        )
    params = {"name": tool.tool, "arguments": arguments, **extra_params}
    return types.CallToolRequest(params=types.CallToolRequestParams.model_validate(params))


def check_result_type(result: JsonObject, handshake: HandshakeResult) -> JsonObject:
    kind = result.get("resultType")
    if kind not in (None, "complete", "input_required"):
        raise Failure(f"The MCP server gave a kind of result that Roost does not know: {kind!r}.")
    # An older server would treat a call that is sent again with answers as a new call.
    if kind == "input_required" and not isinstance(handshake, types.DiscoverResult):
        raise Failure(
            "The tool stopped to ask for more input, in a way that its version of MCP does not have."
        )
    return result


async def read_catalog(
    keyring: Keyring, resources: Resources, send: Send, handshake: HandshakeResult
) -> tuple[Catalog, float]:
    """Returns the server's tools and instructions, and how many seconds they may be cached.

    Brings `resources` up to date.
    """
    resources.is_declared = handshake.capabilities.resources is not None
    try:
        catalog, fresh_secs = await list_tools(send, handshake, keyring)
    except ServerError:
        if handshake.capabilities.tools is not None or not resources.is_declared:
            raise
        catalog, fresh_secs = Catalog(()), _UNCHANGING_FRESH_SECS  # it has only resources
    is_due = resources.is_wanted and not resources.is_found and time.monotonic() >= resources.look_after
    if resources.is_declared and is_due:
        resources.is_found = await _may_have_resources(send)
        resources.look_after = time.monotonic() + _MAX_FRESH_SECS
    instructions = (handshake.instructions or "").strip()
    if instructions and keyring.redactor:
        instructions = await asyncio.to_thread(keyring.redactor.text, instructions)
    if len(instructions) > MAX_INSTRUCTIONS_CHARS:
        instructions = instructions[:MAX_INSTRUCTIONS_CHARS] + " […]"
    return Catalog(catalog.offers, catalog.problems, instructions or None), fresh_secs


async def _may_have_resources(send: Send) -> bool:
    """True also if a list is slow or fails. The tools are then offered, and a call to them says why."""
    with suppress(TimeoutError, Failure):
        async with asyncio.timeout(_LOOK_FOR_RESOURCES_SECS):
            for request in (types.ListResourcesRequest(), types.ListResourceTemplatesRequest()):
                with suppress(ServerError):  # such as for a method that it does not have
                    page = await send(request)
                    if page.get("nextCursor") or entries(page):
                        return True
        return False
    return True


async def list_tools(send: Send, handshake: HandshakeResult, keyring: Keyring) -> tuple[Catalog, float]:
    """Returns the server's tools, and how many seconds they may be cached."""
    found: list[Offer | str] = []  # a tool, or why one was left out
    first: list[Offer | str] | None = None
    cursor: str | None = None
    followed: set[int] = set()  # hashes, since a cursor may be of any size
    fresh_secs: float = _MAX_FRESH_SECS
    bytes_left = MAX_LISTED_BYTES
    while True:
        params = None if cursor is None else types.PaginatedRequestParams(cursor=cursor)
        # An empty cursor is valid, so it is sent. A server that meant "no more pages" then refuses it, or
        # returns the first page again.
        try:
            page = await send(types.ListToolsRequest(params=params))
        except ServerError:
            if cursor == "":
                return _catalog(found, complete=True), fresh_secs
            raise
        if not isinstance(page.get("tools"), list):
            raise Failure("The MCP server's answer holds no list of tools.")
        redactor, listed = keyring.redactor, page["tools"][: MAX_LISTED_TOOLS + 1]
        if redactor:  # now, before they are cut short and cached
            listed = await asyncio.to_thread(redactor.definition, listed)
        read: list[Offer | str] = []
        for entry in filter(is_for_model, listed):
            read.append(offer := _offer(entry, handshake))
            size = len(offer.schema) + len(offer.description) if isinstance(offer, Offer) else 0
            if (bytes_left := bytes_left - size) < 0:
                return _catalog([*found, *read[:-1]], complete=False), min(
                    fresh_secs, _fresh_secs(handshake, page)
                )
            if size > _LARGE_OFFER_BYTES:
                await asyncio.sleep(0)
        if cursor == "" and read and read == first:
            return _catalog(found, complete=True), fresh_secs
        first = read if first is None else first
        found += read
        fresh_secs = min(fresh_secs, _fresh_secs(handshake, page))
        if not isinstance(cursor := page.get("nextCursor"), str):
            return _catalog(found, complete=True), fresh_secs
        if hash(cursor) in followed or len(followed) + 1 >= MAX_PAGES or len(found) >= MAX_LISTED_TOOLS:
            return _catalog(found, complete=cursor == "" and not read), fresh_secs
        followed.add(hash(cursor))


def _offer(entry: Any, handshake: HandshakeResult) -> Offer | str:
    offer = read_tool(entry)
    if offer is None:
        return "A tool with no name was left out."
    if offer.name in (LIST, READ):
        return f"The tool {offer.name!r} was left out. Roost uses that name for the server's resources."
    if (
        isinstance(handshake, types.DiscoverResult)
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


def _fresh_secs(handshake: HandshakeResult, page: JsonObject) -> float:
    if isinstance(handshake, types.DiscoverResult):
        ttl = page.get("ttlMs")
        return ttl / 1000 if isinstance(ttl, int) and ttl < 2**53 else 0
    # A server with `list_changed` announces changes on a stream that Roost does not keep open, so its list is
    # never cached.
    tools = handshake.capabilities.tools
    return 0 if tools and tools.list_changed else _UNCHANGING_FRESH_SECS
