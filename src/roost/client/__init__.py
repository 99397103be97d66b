"""The Python client. What is named here, and in `roost.protocol`, is its public API."""

from roost.client.answers import UNSUPPORTED, Allow, Decline, Deny
from roost.client.apps import App
from roost.client.decoding import Unknown, UnknownEvent, as_json
from roost.client.errors import (
    ApiError,
    Conflict,
    Forbidden,
    InternalError,
    InvalidRequest,
    NotFound,
    RoostError,
    RunCancelled,
    RunFailed,
    TooManyRequests,
    Unauthorized,
    UnexpectedAnswer,
    Unreachable,
)
from roost.client.feeds import Feed, Pages
from roost.client.root import AsyncRoost, Roost
from roost.client.runs import Reply, Waiting, text_of
from roost.client.sessions import Session, SessionInfo
from roost.client.streams import Event, Frame
from roost.client.sync_async import Async
from roost.client.tools import Tool, ToolError, tool
from roost.client.transfers import Download
from roost.protocol import events
from roost.protocol.frames import Delta, Discard, Output

AsyncSession = Session[Async]

__all__ = [
    "UNSUPPORTED",
    "Allow",
    "ApiError",
    "App",
    "Async",
    "AsyncRoost",
    "AsyncSession",
    "Conflict",
    "Decline",
    "Delta",
    "Deny",
    "Discard",
    "Download",
    "Event",
    "Feed",
    "Forbidden",
    "Frame",
    "InternalError",
    "InvalidRequest",
    "NotFound",
    "Output",
    "Pages",
    "Reply",
    "Roost",
    "RoostError",
    "RunCancelled",
    "RunFailed",
    "Session",
    "SessionInfo",
    "TooManyRequests",
    "Tool",
    "ToolError",
    "Unauthorized",
    "UnexpectedAnswer",
    "Unknown",
    "UnknownEvent",
    "Unreachable",
    "Waiting",
    "as_json",
    "events",
    "text_of",
    "tool",
]
