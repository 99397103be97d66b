"""What a log adds up to."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from roost.engine.replay.recording import Recording
from roost.engine.tools import Tool
from roost.engine.turns import Content, Turn, UserTurn
from roost.protocol.base import JsonObject
from roost.protocol.clients import ClientTool, Lifetime
from roost.protocol.events import AllowanceGranted, ClientToolAcked, ToolCall
from roost.protocol.forms import Form, Resolution
from roost.protocol.sessions import WaitingFor


@dataclass(frozen=True, slots=True)
class Ready:
    """Free to run, or allowed."""


@dataclass(frozen=True, slots=True)
class AwaitingApproval:
    expires_at: datetime


@dataclass(frozen=True, slots=True)
class Started:
    """It may have had its effect, so it is never started again."""


@dataclass(frozen=True, slots=True)
class AwaitingInput:
    """A form is open. The reply is the agent's result, or goes to the tool that asked."""

    form: Form
    expires_at: datetime
    asker: Literal["agent", "running tool", "paused tool"] = "agent"


@dataclass(frozen=True, slots=True)
class Dispatched:
    """An app has been told to run it."""

    app_id: str
    expires_at: datetime
    ack: ClientToolAcked | None = None


@dataclass(frozen=True, slots=True)
class Answered:
    parts: tuple[Content, ...]
    is_error: bool


Stage = Ready | AwaitingApproval | Started | AwaitingInput | Dispatched | Answered


@dataclass(frozen=True, slots=True)
class Call:
    id: str
    name: str
    arguments: JsonObject
    stage: Stage
    memo: JsonObject | None = None  # what its tool left when it paused for a form
    reply: Resolution | None = None  # to its tool's latest form
    is_edited: bool = False  # a person changed the arguments that the model wrote

    @property
    def is_running(self) -> bool:
        """Some task is at work on it, unless that task's server has crashed."""
        stage = self.stage
        return isinstance(stage, Started) or (
            isinstance(stage, AwaitingInput) and stage.asker == "running tool"
        )


@dataclass(frozen=True, slots=True)
class App:
    id: str
    name: str
    lifetime: Lifetime
    tools: tuple[ClientTool, ...]
    size: int  # of its tools, in bytes

    @property
    def server(self) -> str:
        return f"client:{self.name}"


@dataclass(frozen=True, slots=True)
class Run:
    id: str
    started: bool = False
    model_calls: int = 0  # replies and summaries


@dataclass(frozen=True, slots=True)
class Replay:
    recording: Recording
    begun: int = 0  # how many of its exchanges
    replies: int = 0  # in the latest of those
    calls: tuple[ToolCall, ...] = ()  # all that were made


@dataclass(frozen=True, slots=True)
class State:
    seq: int = 0
    run: Run | None = None
    failed_run_id: str | None = None  # the latest run, if it failed
    summary: tuple[UserTurn, ...] = ()  # one at most, which stands in for the turns before the history
    history: tuple[Turn, ...] = ()  # what the model has read and written, and the results it is owed
    history_bytes: int = 0  # the sum of those turns' sizes
    unread: tuple[UserTurn, ...] = ()  # accepted messages that the next reply will see
    deferred: tuple[UserTurn, ...] = ()  # later ones, for which that reply has no room
    calls: tuple[Call, ...] = ()  # the last reply's calls, until every one is answered
    tools: tuple[Tool, ...] = ()
    tool_problems: tuple[str, ...] = ()
    apps: tuple[App, ...] = ()  # those that are live
    app_names: frozenset[str] = frozenset()  # all that were ever given
    app_bytes: int = 0  # of all the tools that apps ever declared
    app_changes: int = 0  # how often apps have joined or replaced their tools
    allowances: tuple[AllowanceGranted, ...] = ()
    replay: Replay | None = None
    has_kept_results: bool = False  # some result or message was cut, and the rest of it can be read
    tokens: int = 0  # the count up to and with the last reply; 0 when unknown

    @property
    def backlog(self) -> tuple[UserTurn, ...]:
        """All the messages that no reply has seen yet."""
        return self.unread + self.deferred

    @property
    def size(self) -> int:
        """About the bytes that it holds. No turn is measured twice."""
        rest = replace(self, summary=(), history=(), unread=(), deferred=())
        return self.history_bytes + sum(said.size for said in self.summary + self.backlog) + len(repr(rest))

    def calls_that_are(self, stage: type[Stage]) -> list[Call]:
        return [call for call in self.calls if isinstance(call.stage, stage)]

    def call(self, call_id: str) -> Call | None:
        return next((call for call in self.calls if call.id == call_id), None)

    def tool(self, name: str) -> Tool | None:
        return next((tool for tool in self.tools if tool.name == name), None)

    def is_allowed(self, tool: Tool) -> bool:
        return any((each.server, each.tool) == (tool.server, tool.tool) for each in self.allowances)

    @property
    def waiting_for(self) -> WaitingFor | None:
        if self.calls_that_are(AwaitingApproval):
            return "approval"
        return "input" if self.calls_that_are(AwaitingInput) else None
