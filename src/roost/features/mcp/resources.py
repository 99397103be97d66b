"""The two tools with which the model lists and reads a server's resources."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pydantic import Field
from pydantic_core import to_json

from roost.features.mcp.elicitation import Elicit
from roost.protocol.base import Closed, JsonObject
from roost.protocol.config import McpGrant
from roost.tools.failure import Failure
from roost.tools.source import offer_of

# MCP's own names for the requests. A tool's name should have no slash, so these take none of a server's.
LIST, READ = "resources/list", "resources/read"

_MAX_REMEMBERED_SERVERS = 10_000
_SHOWN = ("uri", "uriTemplate", "name", "title", "mimeType", "size", "description")

# Sends one request. Takes the tool's arguments, and then those of `elicitation.Send`.
SendWith = Callable[[JsonObject, JsonObject, Elicit], Awaitable[JsonObject]]


class _List(Closed):
    """List this server's resources (files and other data), and the templates of URIs for more of them."""

    cursor: str = Field(default="", description="From an earlier result, for more resources")
    template_cursor: str = Field(default="", description="From an earlier result, for more templates")


class _Read(Closed):
    """Read one of this server's resources."""

    uri: str = Field(min_length=1, description="From a link or the list, or a template that you filled in")


OFFERS = (offer_of(LIST, _List), offer_of(READ, _Read))


@dataclass(slots=True)
class Resources:
    """What one session knows of one server's resources.

    The capability alone says little: the Python SDK declares it for every server. So the tools, which cost
    tokens in each request, are offered only once there is something to read.
    """

    is_wanted: bool  # the grant does not deny both tools
    is_found: bool  # the server listed one or linked to one, or a rule names one of the tools
    is_declared: bool = False
    look_after: float = 0  # by the monotonic clock

    @classmethod
    def of(cls, grant: McpGrant) -> "Resources":
        ruled = {rule.name: rule.policy for rule in grant.tools if rule.name in (LIST, READ)}
        policies = {ruled.get(name, grant.default_policy) for name in (LIST, READ)}
        return cls(is_wanted=policies != {"deny"}, is_found=bool(ruled))

    @property
    def is_offered(self) -> bool:
        return self.is_declared and self.is_found


class EmptyServers:
    """The servers that lately listed no resources, so that each new session need not wait to hear it too."""

    def __init__(self) -> None:
        self._look_after: OrderedDict[Hashable, float] = OrderedDict()  # oldest first

    @contextmanager
    def shared_with(self, server: Hashable, known: Resources, *, look_now: bool) -> Iterator[None]:
        """Goes around a listing, which brings `known` up to date."""
        if not look_now:
            known.look_after = max(known.look_after, self._look_after.get(server, 0))
        before = known.look_after
        yield
        if known.look_after == before:
            return
        self._look_after.pop(server, None)
        if not known.is_found:
            self._look_after[server] = known.look_after
        if len(self._look_after) > _MAX_REMEMBERED_SERVERS:
            self._look_after.popitem(last=False)


def has_link(result: JsonObject) -> bool:
    content = result.get("content")
    return isinstance(content, list) and any(
        isinstance(each, dict) and each.get("type") == "resource_link" for each in content
    )


def entries(page: JsonObject) -> list[JsonObject]:
    """The resources or templates of a page, except the pages that an MCP App shows to people."""
    listed = page.get("resources") or page.get("resourceTemplates")
    return [
        each
        for each in (listed if isinstance(listed, list) else ())
        if isinstance(each, dict)
        and isinstance(uri := each.get("uri") or each.get("uriTemplate"), str)
        and not uri.startswith("ui://")
    ]


async def read(send: SendWith, arguments: JsonObject, extra_params: JsonObject, elicit: Elicit) -> JsonObject:
    """Returns the resource in the form of a tool's result."""
    result = await send(arguments, extra_params, elicit)
    if result.get("resultType") == "input_required":
        return result
    if not isinstance(contents := result.get("contents"), list):
        raise Failure("The MCP server's answer holds no resource.")
    return {"content": [{"type": "resource", "resource": each} for each in contents] or ["It is empty."]}


async def listed(send: SendWith, arguments: JsonObject, _: JsonObject, elicit: Elicit) -> JsonObject:
    """Returns a page of each list that has a cursor, or the first of both, in the form of a tool's result."""
    titles = {"cursor": "Resources", "template_cursor": "Templates (RFC 6570)"}
    asked = [key for key in titles if arguments.get(key)] or list(titles)
    texts, failures = [], 0
    for key in asked:
        try:
            page = await send({key: arguments.get(key) or None}, {}, elicit)
            texts.append(await asyncio.to_thread(_page_text, titles[key], key, page))
        except Failure as failure:  # many servers have only one of the lists
            texts.append(f"{titles[key]} could not be listed. {failure}")
            failures += 1
    return {"content": texts, "isError": failures == len(asked)}


TOOLS = {LIST: listed, READ: read}


def _page_text(title: str, key: str, page: JsonObject) -> str:
    lines = [_json({name: each[name] for name in _SHOWN if each.get(name)}) for each in entries(page)]
    cursor = page.get("nextCursor")
    # Before the entries, where it is still seen if the result is cut.
    more = f" (for more, pass {_json({key: cursor})})" if cursor and isinstance(cursor, str) else ""
    return "\n".join([f"{title}{more}:", *(lines or ["None."])])


def _json(value: Any) -> str:
    return to_json(value).decode()
