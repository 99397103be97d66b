"""What a session token is shown of a log. Its holder is an end user, and members and API keys are staff.

A view takes an event as it is stored, and parses only those that it may have to change.
"""

import re
from dataclasses import dataclass

from pydantic_core import from_json, to_json

from roost.engine.waits import refusals
from roost.protocol.base import JsonObject
from roost.protocol.sessions import STAFF

# Staff's actions have a name beside the id, as `sent_by` and `sent_by_name`. A token's have only the id.
_NAME_SUFFIX = "_by_name"
_NAME_KEY = f'{_NAME_SUFFIX}":'.encode()
_SENDER_KEY = b',"sent_by":'

# An event of any other type is hidden from `read_messages`, so a new type stays hidden until it is listed.
_MESSAGE_EVENTS = frozenset(
    {
        "session_created",
        "session_display_name_changed",
        "run_queued",
        "run_started",
        "run_completed",
        "run_failed",
        "run_cancelled",
        "message_user",
        "message_assistant",
        "message_attachments_added",
        "approval_requested",
        "approval_resolved",
        "input_requested",
        "input_resolved",
    }
)
_APP_EVENTS = frozenset(
    {
        "client_registered",
        "client_tools_updated",
        "client_left",
        "client_tool_dispatched",
        "client_tool_acked",
        "client_tool_failed",
    }
)
_CHANGED = frozenset({"approval_requested", "context_compacted", "error"})
_CHANGED_FOR_MESSAGES = frozenset({"message_assistant", "approval_resolved", "run_failed"})
RUN_FAILED = "The agent could not finish its reply."
# How an `error` about one of a grant's rules begins. It would tell which calls go unchecked.
_RULE_ERROR = re.compile(r'\S+: The (rule|condition) for "')
RULE_PROBLEM = "The agent's settings have a problem."


@dataclass(frozen=True, slots=True)
class TokenView:
    messages_only: bool  # it has `read_messages` but not `read`
    serves_apps: bool  # an app needs its own calls, whatever else it may read

    def shows(self, type: str) -> bool:
        return not self.messages_only or type in _MESSAGE_EVENTS or (self.serves_apps and type in _APP_EVENTS)

    def body(self, type: str, stored: bytes) -> bytes:
        """The JSON of an event that this view `shows`."""
        if type == "message_user" and (at := stored.rfind(_SENDER_KEY)) > 0:
            # The sender's fields come last, so a long text is not parsed.
            sender = from_json(b"{" + stored[at + 1 :])
            _hide_staff(sender, type)
            return stored[:at] + b"," + to_json(sender)[1:]
        if not (
            type in _CHANGED
            or (self.messages_only and type in _CHANGED_FOR_MESSAGES)
            or _NAME_KEY in stored
            or (type == "tool_result" and refusals.may_be_in(stored))
        ):
            return stored
        event = from_json(stored)
        _hide_staff(event, type)
        if self.messages_only:
            _hide_details(event)
        return to_json(event)


def _hide_staff(event: JsonObject, type: str) -> None:
    names = [key for key in event if key.endswith(_NAME_SUFFIX)]
    for key in names:
        del event[key]
        if (id_key := key.removesuffix("_name")) in event:
            event[id_key] = STAFF
    if names:
        _drop(event, "on_behalf_of", "deny_message")
    match type:
        case "input_resolved" if names and event["resolution"]["type"] == "declined":
            event["resolution"]["data"] = {}
        case "tool_result":
            for data in (block["data"] for block in event["content"] if block["type"] == "text"):
                data["text"] = refusals.removed(data["text"])
        case "approval_requested":
            _drop(event, "condition", "condition_error")  # they would tell how to avoid being checked
        case "error" if _RULE_ERROR.match(event["message"]):
            event["message"] = RULE_PROBLEM
        case "context_compacted":
            event["summary"] = ""  # it restates results, with the reasons in them


def _hide_details(event: JsonObject) -> None:
    """A field that clients require is emptied, and any other is left out."""
    match event["type"]:
        case "message_assistant":
            message = event["message"]
            message["content"] = [block for block in message["content"] if block["type"] == "text"]
            _drop(message, "model")
            _drop(event, "fallback")
        case "approval_requested":
            event.update(server="", tool="", arguments={}, args_hash="")
        case "approval_resolved":
            _drop(event, "arguments", "args_hash")
        case "run_failed":
            event["error"] = RUN_FAILED


def _drop(fields: JsonObject, *keys: str) -> None:
    for key in keys:
        fields.pop(key, None)
