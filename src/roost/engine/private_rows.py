"""Rows of the log that are never sent to clients. They hold what a run needs in order to resume."""

from typing import Annotated, Literal

from pydantic import Field

from roost.engine.replay.recording import Recording
from roost.engine.tools import Tool
from roost.protocol.base import JsonObject, Wire, omitted
from roost.protocol.budgets import Spending
from roost.protocol.events import AnyEvent, Logged, MessageUser


class Record(Logged):
    """Takes a seq like any event, but is never sent."""


class ToolsListed(Record):
    type: Literal["tools_listed"] = "tools_listed"
    tools: tuple[Tool, ...]
    problems: tuple[str, ...]


class KeptPart(Wire):
    provider_id: str | None = omitted()
    name: str | None = omitted()
    opaque: JsonObject | None = omitted()


class ReplyKept(Record):
    """What the provider needs back with the `message_assistant` just before it: one part for each block."""

    type: Literal["reply_kept"] = "reply_kept"
    parts: tuple[KeptPart, ...]


class RequestVaried(Record):
    """How the request for the `message_assistant` just after it differed from what its state would give."""

    type: Literal["request_varied"] = "request_varied"
    max_tokens: int
    refused: tuple[str, ...]  # the extras that were left out
    built_at_seq: int | None = omitted()  # the state that it was built from, if that is past its `seen_seq`


class CallStarted(Record):
    type: Literal["call_started"] = "call_started"
    call_id: str


class CallPaused(Record):
    """The form just before it comes from a running tool. `memo` is what the tool needs to be called again."""

    type: Literal["call_paused"] = "call_paused"
    call_id: str
    memo: JsonObject | None


class ThinkingDropped(Record):
    """The provider refused its own earlier blocks, so they are no longer sent."""

    type: Literal["thinking_dropped"] = "thinking_dropped"
    position: int | None = omitted()  # of the one model that this is about, if the agent has fallbacks


class InputWithheld(Record):
    """A content filter refused what was new in a request, and would refuse every later one that held it."""

    type: Literal["input_withheld"] = "input_withheld"
    through_seq: int


class ModelReminded(Record):
    """The model is sent this note after the input that it has yet to answer."""

    type: Literal["model_reminded"] = "model_reminded"
    text: str


class InputDeferred(Record):
    """The next reply has no room for the messages from this seq on. Later replies read them."""

    type: Literal["input_deferred"] = "input_deferred"
    from_seq: int


class InputRestored(Record):
    """A whole copy of an unread message, to replace the excerpt that the state holds."""

    type: Literal["input_restored"] = "input_restored"
    message: MessageUser


class InputCut(Record):
    """These unread messages were cut to fit the window. The model is told how to read the rest."""

    type: Literal["input_cut"] = "input_cut"
    seqs: tuple[int, ...]


class ReplayPlanned(Record):
    """The session is a replay. It has all that it needs of its original, which may be deleted."""

    type: Literal["replay_planned"] = "replay_planned"
    recording: Recording
    agent_version: int  # the original's
    spent: Spending  # likewise


class ExchangeBegun(Record):
    """The next messages are the recording's next exchange."""

    type: Literal["exchange_begun"] = "exchange_begun"


Row = (
    AnyEvent
    | ToolsListed
    | ReplyKept
    | RequestVaried
    | CallStarted
    | CallPaused
    | ThinkingDropped
    | InputWithheld
    | ModelReminded
    | InputDeferred
    | InputRestored
    | InputCut
    | ReplayPlanned
    | ExchangeBegun
)
TaggedRow = Annotated[Row, Field(discriminator="type")]
