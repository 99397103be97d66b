"""What goes into one model call and what comes out, in no provider's format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, Self

import orjson

from roost.engine.tools import Tool
from roost.engine.turns import ReplyPart, Turn
from roost.models.access import PLAIN, Access
from roost.protocol.config import Model
from roost.protocol.events import FailureCode
from roost.protocol.messages import StopReason, TokenUsage


@dataclass(frozen=True, slots=True)
class Endpoint:
    name: str  # the provider's display name, for messages
    base_url: str  # as it is shown: `access` has the hidden values of its query
    api_key: str = field(repr=False)  # may be empty
    access: Access = PLAIN


@dataclass(frozen=True, slots=True)
class Request:
    model: Model
    system_prompt: str | None
    tools: Sequence[Tool]
    # Starts with a `UserTurn`, and ends with one or with `Results`. A `UserTurn` may follow either. No text
    # is blank, no turn or result is empty, and no reply ends in thinking. Calls have valid names.
    turns: Sequence[Turn]
    images: Mapping[str, bytes]  # by SHA-256, for every image in `turns` that is not crowded out
    max_tokens: int  # the model's own, shrunk to the room that is left in its window
    cache_key: str  # the same for all requests of one session
    crowded_out: int = 0  # how many of the oldest images are left out
    earlier: Sequence[orjson.Fragment] = ()  # the turns before `turns`, already encoded


@dataclass(frozen=True, slots=True)
class Answer:
    parts: tuple[ReplyPart, ...]
    stop_reason: StopReason
    refused: frozenset[str] = frozenset()  # the extras that its request went without
    cost: int | None = None  # as the provider reported it, in units of 1e-8 US dollars
    refusal: str = ""  # the reason that came with the stop reason "refusal"


class Watcher(Protocol):
    """Receives a reply as it is written. `index` is the part's position in the final `Answer.parts`."""

    def text(self, index: int, text: str) -> None: ...

    def thinking(self, index: int, text: str) -> None: ...

    def tool_call(self, index: int, name: str, arguments: str) -> None:
        """`name` comes with every piece; `arguments` is the next piece of JSON text."""

    def usage(self, usage: TokenUsage) -> None:
        """The totals so far. Called as soon as they are known, so that a broken call is still counted."""


class UsageWatcher:
    """A `Watcher` that keeps the usage and ignores the reply."""

    tokens = TokenUsage()

    def text(self, index: int, text: str) -> None: ...

    def thinking(self, index: int, text: str) -> None: ...

    def tool_call(self, index: int, name: str, arguments: str) -> None: ...

    def usage(self, usage: TokenUsage) -> None:
        self.tokens = usage


# What may help: the same request later, a shorter one, one without earlier thinking, one that tells the
# model that its reply was missing, or nothing.
Remedy = Literal["retry", "trim", "drop_thinking", "remind", "none"]


class ModelError(Exception):
    """One failed attempt. The message tells a person what to do, and holds no secret."""

    def __init__(
        self,
        code: FailureCode,
        message: str,
        remedy: Remedy = "none",
        retry_after: float | None = None,
        unquoted: str | None = None,
    ) -> None:
        super().__init__(message)
        self.unquoted = unquoted or message  # for the server's log: a provider's words can quote the request
        self.code: FailureCode = code
        self.remedy: Remedy = remedy
        self.retry_after = retry_after
        self.was_given_up = False  # the provider had taken the request, and ran out of time
        self.is_whole_reply = False  # the provider wrote it to its end, so its counts are final

    def detached(self) -> Self:
        """Drops the traceback, which in a variable would make a reference cycle that holds the request."""
        self.__context__ = None
        return self.with_traceback(None)


class TlsError(ModelError):
    """The provider was reached, but no trusted connection could be made."""
