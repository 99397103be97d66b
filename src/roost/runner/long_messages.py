"""Lets the model page through a message that is too long for its window, as through a long result."""

import re
from collections.abc import Awaitable, Callable
from functools import partial

from roost.db.database import Database
from roost.engine.context.window import MESSAGE_ID_PREFIX
from roost.engine.tools import Tool
from roost.engine.turns import Text
from roost.log.reads import message_at
from roost.protocol.base import JsonObject
from roost.settings import Settings
from roost.tools.broker import Outcome
from roost.tools.builtin import long_results
from roost.tools.results import room
from roost.tools.source import CallScope, Failure, Pause

CallTool = Callable[[CallScope, Tool, JsonObject], Awaitable[Outcome | Pause]]

_MESSAGE_ID = re.compile(rf"{MESSAGE_ID_PREFIX}([0-9]{{1,18}})")


def serving(settings: Settings, database: Database, call: CallTool) -> CallTool:
    """`call`, except that it answers the reader's calls for a message from the log."""

    async def served(scope: CallScope, tool: Tool, arguments: JsonObject) -> Outcome | Pause:
        named = tool.server == long_results.SERVER and _MESSAGE_ID.fullmatch(arguments["call_id"])
        if not named:
            return await call(scope, tool, arguments)
        said = await database.read(partial(message_at, session_id=scope.session_id, seq=int(named[1])))
        try:
            if said is None:
                raise Failure("No message has that id. Copy it from the note after the message.")
            page = long_results.page(
                said.message.text, arguments, room(scope, settings.max_tool_result_chars)
            )
        except Failure as failure:
            return Outcome((Text(str(failure)),), is_error=True)
        return Outcome((Text(page),), is_error=False)

    return served
