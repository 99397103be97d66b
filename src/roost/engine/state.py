"""A session's state, which `fold` computes from its log."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, ClassVar, NamedTuple, get_args

from roost.engine.dates import Dates
from roost.engine.private_rows import Row
from roost.engine.replay.recording import Recording
from roost.engine.tools import Tool
from roost.engine.turns import Content, Turn, UserTurn
from roost.protocol.base import JsonObject
from roost.protocol.clients import ClientTool, Lifetime
from roost.protocol.events import AllowanceGranted, ToolCall
from roost.protocol.forms import Resolution
from roost.protocol.sessions import WaitingFor

_WAITING_FOR: tuple[WaitingFor, ...] = get_args(WaitingFor)


@dataclass(frozen=True, slots=True)
class Ready:
    """The call may start: it needs no approval, or it has one."""


@dataclass(frozen=True, slots=True)
class Started:
    """The call may have had its effect, so it is never started again."""


@dataclass(frozen=True, slots=True)
class Wait(ABC):
    """The call waits for something outside the run, until a deadline. Each kind has a file in `waits/`."""

    expires_at: datetime

    waiting_for: ClassVar[WaitingFor | None] = None
    """What the session shows to clients meanwhile. With None, it is shown as working."""
    expiry_audit_action: ClassVar[str | None] = None
    """How the audit log records that the deadline passed. With None, it does not."""
    runs_elsewhere: ClassVar[bool] = False
    """The call's work is done outside this run, so `stop` never says that it was not done."""

    @property
    @abstractmethod
    def kind(self) -> str:
        """Stored in the table `waits`, which has one row for each call and kind."""

    @property
    def is_running(self) -> bool:
        """Whether the call's tool keeps running during the wait."""
        return False

    @abstractmethod
    def expire(self, state: "State", call: "Call") -> list[Row]:
        """The rows that end the wait when its deadline has passed."""

    @abstractmethod
    def stop(self, state: "State", call: "Call") -> list[Row]:
        """The rows that end the wait when its run is stopped or fails. They include the call's result."""


@dataclass(frozen=True, slots=True)
class Answered:
    parts: tuple[Content, ...]
    is_error: bool


Stage = Ready | Started | Wait | Answered


@dataclass(frozen=True, slots=True)
class Call:
    id: str
    name: str
    arguments: JsonObject
    stage: Stage
    memo: JsonObject | None = None  # what its tool saved when it paused for a form
    reply: Resolution | None = None  # to its tool's latest form
    is_edited: bool = False  # a person changed the arguments that the model wrote

    @property
    def is_running(self) -> bool:
        """A task is running its tool, unless that task's server has crashed."""
        return isinstance(self.stage, Started) or (isinstance(self.stage, Wait) and self.stage.is_running)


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
    begun: int = 0  # how many of its exchanges have begun
    replies: int = 0  # in the latest exchange
    calls: tuple[ToolCall, ...] = ()  # every call that the replay has made


class State(NamedTuple):
    """Not a dataclass, since a fold copies it for every row, and `dataclasses.replace` is slow."""

    seq: int = 0
    run: Run | None = None
    failed_run_id: str | None = None  # the latest run, if it failed
    summary: tuple[UserTurn, ...] = ()  # one at most, which replaces the turns before the history
    history: tuple[Turn, ...] = ()  # what the model has read and written, and its calls' results
    history_bytes: int = 0  # the sum of those turns' sizes
    unread: tuple[UserTurn, ...] = ()  # accepted messages that the next reply will see
    deferred: tuple[UserTurn, ...] = ()  # later ones, for which that reply has no room
    calls: tuple[Call, ...] = ()  # the last reply's calls, until every one is answered
    tools: tuple[Tool, ...] = ()
    tool_problems: tuple[str, ...] = ()
    apps: tuple[App, ...] = ()  # those that have not left
    app_names: frozenset[str] = frozenset()  # of every app that ever joined
    app_bytes: int = 0  # of all the tools that apps ever declared
    app_changes: int = 0  # how often apps have joined or replaced their tools
    allowances: tuple[AllowanceGranted, ...] = ()
    replay: Replay | None = None
    dates: Dates = Dates()
    has_kept_results: bool = False  # some result or message was cut, and the rest of it can be read
    tokens: int = 0  # the count up to and including the last reply; 0 when unknown
    replied_at: datetime | None = None  # when the last reply was logged
    waited_seq: int = 0  # the last result that was a success and a long time coming
    writers: tuple[tuple[int, int], ...] = ((0, 0),)  # from each seq on, the position of the replies' model

    @property
    def backlog(self) -> tuple[UserTurn, ...]:
        """All the messages that no reply has seen yet."""
        return self.unread + self.deferred

    @property
    def size(self) -> int:
        """Roughly the bytes of memory that it holds. No turn is measured twice."""
        rest = self._replace(summary=(), history=(), unread=(), deferred=())
        return self.history_bytes + sum(turn.size for turn in self.summary + self.backlog) + len(repr(rest))

    def calls_that_are(self, stage: type[Stage]) -> list[Call]:
        return [call for call in self.calls if isinstance(call.stage, stage)]

    def call(self, call_id: str) -> Call | None:
        return next((call for call in self.calls if call.id == call_id), None)

    def tool(self, name: str) -> Tool | None:
        return next((tool for tool in self.tools if tool.name == name), None)

    def is_allowed(self, tool: Tool) -> bool:
        return any((each.server, each.tool) == (tool.server, tool.tool) for each in self.allowances)

    def with_stage(self, call_id: str, stage: Stage, **fields: Any) -> "State":
        """The state in which that call has this stage, and these values in its other fields."""
        calls = (replace(call, stage=stage, **fields) if call.id == call_id else call for call in self.calls)
        return self._replace(calls=tuple(calls))

    @property
    def waits(self) -> list[tuple[Call, Wait]]:
        return [(call, call.stage) for call in self.calls if isinstance(call.stage, Wait)]

    @property
    def waiting_for(self) -> WaitingFor | None:
        """If calls wait for different things, the one that `WaitingFor` lists first."""
        shown = [wait.waiting_for for _, wait in self.waits if wait.waiting_for]
        return min(shown, key=_WAITING_FOR.index, default=None)
