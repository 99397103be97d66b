"""The whole of a result that was cut: keeping it, and the tool with which the agent reads on."""

import asyncio
import re
from functools import cache
from uuid import UUID
from weakref import WeakValueDictionary

import orjson

from roost.engine.state import State
from roost.engine.tools import Tool
from roost.protocol.base import JsonObject
from roost.protocol.errors import NotFound
from roost.storage.blobs import Blobs, session_key
from roost.storage.file_threads import on_file_thread
from roost.tools.listing import MAX_TOOLS, Listing, make_tool
from roost.tools.source import Failure, Offer, Output

SERVER = "builtin:results"
READER = "builtin__results__read"

_NOTE_CHARS = 200
_LEAD_CHARS = 200  # shown before what was searched for
_PURPOSE = "Read a page of an earlier tool result that was cut because it was too long."
_SCHEMA = {
    "type": "object",
    "properties": {
        "call_id": {"type": "string", "description": "As given where the result was cut."},
        "offset": {"type": "integer", "minimum": 0, "description": "How many characters to skip."},
        "find": {"type": "string", "description": "Skip on to the next place that has this exact text."},
    },
    "required": ["call_id"],
}

# Calls that end together must not each be given the same room. A session's calls all run on one node.
_measuring: WeakValueDictionary[UUID, asyncio.Lock] = WeakValueDictionary()


def with_reader(listing: Listing, state: State) -> Listing:
    """Offered from a session's first cut result on, and for good: so the tool list changes once at most."""
    if not state.has_kept_results or _reader() in listing.tools:
        return listing
    if sum(tool.policy != "deny" and not tool.from_app for tool in listing.tools) >= MAX_TOOLS:
        return listing
    return Listing((*listing.tools, _reader()), listing.problems)


def key(session_id: UUID, call_id: str) -> str:
    if not re.fullmatch(r"[0-9a-z_]{1,64}", call_id):
        raise NotFound("That is not a call's id.")
    return session_key(session_id, "results", call_id)


async def keep(blobs: Blobs, session_id: UUID, call_id: str, data: bytes, quota: int) -> int:
    """Returns how many of the first bytes of the text the session's quota had room for."""
    async with _measuring.setdefault(session_id, asyncio.Lock()):
        room = quota - sum((await blobs.sizes(session_key(session_id, "results"))).values())
        if len(data) > room:
            data = await asyncio.to_thread(lambda: data[: max(room, 0)].decode(errors="ignore").encode())
        if data:
            await on_file_thread(blobs.store.put, key(session_id, call_id), data)
    return len(data)


async def read(blobs: Blobs, session_id: UUID, arguments: JsonObject, room: int) -> Output:
    try:
        data = await blobs.read(key(session_id, arguments["call_id"]))
    except NotFound:
        raise Failure("No result is kept under that call_id. Copy it from the mark at the cut.") from None
    return Output([await asyncio.to_thread(lambda: page(data.decode(), arguments, room))])


def page(text: str, arguments: JsonObject, room: int) -> str:
    start, find, size = int(arguments.get("offset", 0)), arguments.get("find", ""), max(room - _NOTE_CHARS, 1)
    if start >= len(text):
        raise Failure(f"The result has {len(text)} characters, so offset {start} is past its end.")
    if (found := text.find(find, start)) < 0:
        return f"[That text is not in the result from offset {start} on.]"
    start = max(start, found - min(_LEAD_CHARS, size // 4))
    end = min(start + size, len(text))
    more = f"For more, read again with offset={end}." if end < len(text) else "That is the end."
    return f"{text[start:end]}\n[Characters {start} to {end} of {len(text)}. {more}]"


@cache
def _reader() -> Tool:
    return make_tool(SERVER, Offer("read", _PURPOSE, orjson.dumps(_SCHEMA)), READER, "allow", _SCHEMA)
