"""The interface between the broker and a source of tools."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Protocol, TypeVar
from uuid import UUID

import orjson
from pydantic import BaseModel

from roost.engine.replies import Verdict
from roost.engine.state import State
from roost.engine.tools import Tool
from roost.engine.turns import Content
from roost.protocol.base import JsonObject
from roost.protocol.config import Config, PolicyGrant
from roost.protocol.events import KeptResult
from roost.protocol.forms import Form, Resolution
from roost.tools.checks.checker import Checker
from roost.tools.session_credentials import Keyring
from roost.usage.record import Account

Grant = TypeVar("Grant", bound=PolicyGrant)

MAX_NAME_CHARS = 256
MAX_DESCRIPTION_CHARS = 8000
MAX_SCHEMA_BYTES = 100_000
MAX_SHARED_BYTES = 256 * 1024  # of what is cached for all sessions, and so outlives them

ALLOW_ALL = PolicyGrant(name="all", default_policy="allow")
UNKNOWN = "The outcome is unknown: the tool may or may not have done its work."


@dataclass(frozen=True, slots=True)
class Scope:
    """The session for which tools are listed."""

    session_id: UUID
    workspace_id: UUID
    config: Config
    keyring: Keyring = field(default_factory=Keyring)
    is_preview: bool = False  # the tools are listed outside any session

    @property
    def can_see(self) -> bool:
        return self.config.model.image_input != "unsupported"


@dataclass(frozen=True, slots=True, kw_only=True)
class CallScope(Scope):
    """What a source may use during one call."""

    account: Account
    run_id: UUID
    call_id: str
    # Shows a form and waits. A source that can return a `Pause` instead holds nothing while it waits.
    ask: Callable[[Form], Awaitable[Resolution]]
    resumed: tuple[JsonObject, Resolution] | None = None  # the memo of its `Pause`, and the reply
    # Shows output, already redacted, to live readers. The flag says that output was skipped before this text.
    show: Callable[[str, bool], None] = lambda text, after_gap: None


@dataclass(frozen=True, slots=True)
class Offer:
    """A tool as its source describes it."""

    name: str
    description: str
    schema: bytes  # JSON, not checked yet


@cache
def offer_of(name: str, arguments: type[BaseModel]) -> Offer:
    """Describes a tool by the model of its arguments, whose docstring says what the tool does."""
    schema = arguments.model_json_schema()
    for part in (schema, *schema["properties"].values()):
        del part["title"]
    description = schema.pop("description")
    return Offer(name, description, orjson.dumps(schema))


@dataclass(frozen=True, slots=True)
class Catalog:
    """The tools of one grant, and why any are missing."""

    offers: tuple[Offer, ...]
    problems: tuple[str, ...] = ()
    instructions: str | None = None  # on how to use them, from an MCP server. Already cut to its limit


@dataclass(frozen=True, slots=True)
class Output:
    """A result of any size. A piece of bytes is an image, not checked yet."""

    pieces: Sequence[str | bytes]
    is_error: bool = False
    # Roost's own texts, after the pieces. They may hold staff's reasons, which a session token's view hides
    # by finding their first words. So they are never cut, and never saved in a file.
    notes: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Pause:
    """The tool has a question, and asks to be called again with the reply."""

    form: Form
    memo: JsonObject


@dataclass(frozen=True, slots=True)
class Outcome:
    """A result as it is logged and given to the model."""

    content: tuple[Content, ...]
    is_error: bool
    kept: KeptResult | None = None


@dataclass(frozen=True, slots=True)
class Listing:
    """A session's tools, and why any are missing."""

    tools: tuple[Tool, ...]  # including those whose policy is deny
    problems: tuple[str, ...]


class Source(Protocol[Grant]):
    """A source of tools. Most define only `kind`, `grants`, `list` and `call`.

    The broker handles names, policies, schemas, a call's time limit, redaction and a result's size.
    A source must not cut a text short unless it has redacted it: half of a secret would not be found.
    """

    kind: str  # the start of a handle: "mcp" in "mcp:crm"
    has_time_limit: bool = True  # whether `tool_timeout_secs` applies to its calls

    # Tools that an agent is granted

    def grants(self, config: Config) -> Sequence[Grant]:
        return ()

    def check(self, grant: Grant) -> None:
        """Raises Failure for a grant that can never work. Does no I/O."""
        return

    async def check_in_workspace(self, workspace_id: UUID, checker: Checker, grant: Grant) -> None:
        """The part of `check` that depends on the workspace, or waits for the checker."""
        return

    async def list(self, scope: Scope, grant: Grant) -> Catalog:
        """Called for each grant when a run starts."""
        return Catalog(())

    # Tools that depend on the session's state, and need no grant

    async def update_listing(self, session_id: UUID, state: State, listing: Listing) -> Listing:
        """Called before every reply, to add such tools or to replace those that it added before."""
        return listing

    def has_added(self, tool: Tool) -> bool:
        """Whether the tool came from `update_listing`. Its grant is then `ALLOW_ALL`."""
        return False

    # Calls

    async def verdict(self, checker: Checker, grant: Grant, arguments: JsonObject) -> Verdict | None:
        """Called before a call is logged, if its arguments fit the schema.

        A text refuses the call, and a form is shown in place of running it. None lets it proceed.
        """
        return None

    async def answer_fault(self, checker: Checker, grant: Grant, widget_id: str, value: Any) -> str | None:
        """Why the value is no valid answer to a custom widget in one of its forms, or None if it is."""
        return None

    async def call(
        self, scope: CallScope, grant: Grant, tool: Tool, arguments: JsonObject
    ) -> Output | Pause | Outcome:
        """An `Outcome` is neither redacted nor cut, so it is only for text that the log already holds."""
        ...

    # Cleaning up

    def forget(self, session_id: UUID) -> None:
        """The session was deleted."""
        return

    async def close(self) -> None:
        """The server is stopping."""
        return
