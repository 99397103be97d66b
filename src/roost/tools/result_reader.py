"""The tool with which an agent reads the rest of a result, or of a message, that was cut."""

import asyncio
import re
from dataclasses import dataclass
from functools import partial
from uuid import UUID

import orjson

from roost.db.database import Database
from roost.engine.context.window import MESSAGE_ID_PREFIX
from roost.engine.state import State
from roost.engine.tools import Tool
from roost.engine.turns import Text
from roost.log.reads import message_at
from roost.protocol.base import JsonObject
from roost.protocol.config import PolicyGrant
from roost.protocol.errors import NotFound
from roost.settings import Settings
from roost.storage.blobs import Blobs
from roost.tools import long_results, results
from roost.tools.failure import Failure
from roost.tools.listing import MAX_TOOLS, make_tool
from roost.tools.source import CallScope, Listing, Offer, Outcome, Output, Source

_MESSAGE_ID = re.compile(rf"{MESSAGE_ID_PREFIX}([0-9]{{1,18}})")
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
_TOOL = make_tool(
    "builtin:results", Offer("read", _PURPOSE, orjson.dumps(_SCHEMA)), long_results.READER, "allow", _SCHEMA
)


@dataclass(frozen=True)
class ResultReader(Source[PolicyGrant]):
    settings: Settings
    database: Database
    blobs: Blobs
    kind = "builtin"
    has_time_limit = False  # it reads only Roost's own storage

    async def update_listing(self, session_id: UUID, state: State, listing: Listing) -> Listing:
        """Offered from the session's first cut on, and never removed, so the list changes once at most."""
        if not state.has_kept_results or _TOOL in listing.tools:
            return listing
        if sum(tool.policy != "deny" and not tool.from_app for tool in listing.tools) >= MAX_TOOLS:
            return listing
        return Listing((*listing.tools, _TOOL), listing.problems)

    def has_added(self, tool: Tool) -> bool:
        return tool.server == _TOOL.server

    async def call(
        self, scope: CallScope, grant: PolicyGrant, tool: Tool, arguments: JsonObject
    ) -> Output | Outcome:
        room = results.room(scope, self.settings.max_tool_result_chars)
        if message_id := _MESSAGE_ID.fullmatch(arguments["call_id"]):
            text = await self._message(scope.session_id, int(message_id[1]))
            return Outcome((Text(_page(text, arguments, room)),), is_error=False)
        data = await self._result(scope.session_id, arguments["call_id"])
        return Output([await asyncio.to_thread(lambda: _page(data.decode(), arguments, room))])

    async def _message(self, session_id: UUID, seq: int) -> str:
        event = await self.database.read(partial(message_at, session_id=session_id, seq=seq))
        if event is None:
            raise Failure("No message has that id. Copy it from the note after the message.")
        return event.message.text

    async def _result(self, session_id: UUID, call_id: str) -> bytes:
        try:
            return await self.blobs.read(long_results.key(session_id, call_id))
        except NotFound:
            raise Failure("No result is kept under that call_id. Copy it from the mark at the cut.") from None


def _page(text: str, arguments: JsonObject, room: int) -> str:
    start, find, size = int(arguments.get("offset", 0)), arguments.get("find", ""), max(room - _NOTE_CHARS, 1)
    if start >= len(text):
        raise Failure(f"The result has {len(text)} characters, so offset {start} is past its end.")
    if (found := text.find(find, start)) < 0:
        return f"[That text is not in the result from offset {start} on.]"
    start = max(start, found - min(_LEAD_CHARS, size // 4))
    end = min(start + size, len(text))
    more = f"For more, read again with offset={end}." if end < len(text) else "That is the end."
    return f"{text[start:end]}\n[Characters {start} to {end} of {len(text)}. {more}]"
