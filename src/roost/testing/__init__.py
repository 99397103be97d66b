"""A scripted model server, for testing agents with no real model.

It speaks the `anthropic`, `openai_responses` and `openai_chat` formats over real HTTP, serves the replies
that a test queued, and refuses requests that the real provider would refuse.
"""

from roost.testing.gate import Gate
from roost.testing.request import Entry, Request
from roost.testing.script import (
    Call,
    Cut,
    Part,
    ProgressUpdate,
    Raw,
    RedactedThinking,
    Repeat,
    Stop,
    StreamError,
    Text,
    Thinking,
    Usage,
)
from roost.testing.server import ScriptedModel

__all__ = [
    "Call",
    "Cut",
    "Entry",
    "Gate",
    "Part",
    "ProgressUpdate",
    "Raw",
    "RedactedThinking",
    "Repeat",
    "Request",
    "ScriptedModel",
    "Stop",
    "StreamError",
    "Text",
    "Thinking",
    "Usage",
]
