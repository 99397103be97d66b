"""What the broker asks of a source of tools."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Protocol, TypeVar
from uuid import UUID

import orjson
from pydantic import BaseModel

from roost.engine.tools import Tool
from roost.protocol.base import JsonObject
from roost.protocol.config import Config, PolicyGrant
from roost.protocol.forms import Form, Resolution
from roost.tools.checks.checker import Checker
from roost.tools.failure import Failure as Failure
from roost.tools.keyring import Keyring
from roost.usage import Account

Grant = TypeVar("Grant", bound=PolicyGrant)

MAX_NAME_CHARS = 256
MAX_DESCRIPTION_CHARS = 8000
MAX_SCHEMA_BYTES = 100_000
MAX_SHARED_BYTES = 256 * 1024  # of what is cached for all sessions, and so outlives them

UNKNOWN = "The outcome is unknown: the tool may or may not have done its work."


@dataclass(frozen=True, slots=True)
class Scope:
    session_id: UUID
    workspace_id: UUID
    config: Config
    keyring: Keyring = field(default_factory=Keyring)
    is_preview: bool = False  # then there is no such session


@dataclass(frozen=True, slots=True, kw_only=True)
class CallScope(Scope):
    account: Account
    run_id: UUID
    call_id: str
    # Shows a form and waits. A source that can return a `Pause` instead holds nothing while it waits.
    ask: Callable[[Form], Awaitable[Resolution]]
    resumed: tuple[JsonObject, Resolution] | None = None  # the memo of its `Pause`, and the reply
    # Shows output, already redacted, to whoever watches. True says that some was skipped before this text.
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
    offers: tuple[Offer, ...]
    problems: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Output:
    """A result of any size. Bytes are what the source takes for an image."""

    pieces: Sequence[str | bytes]
    is_error: bool = False
    # Roost's own, after the pieces. They may hold staff's reasons, which a session token's view finds by
    # their first words, so they are never cut, and never saved in a file.
    notes: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Pause:
    """The tool has a question, and asks to be called again with the reply."""

    form: Form
    memo: JsonObject


class Source(Protocol[Grant]):
    """The broker sees to names, policies, schemas, a call's time limit, redaction and a result's size.

    A source must not cut a text short unless it has redacted it: half of a secret would not be found.
    """

    kind: str  # the start of a handle: "mcp" in "mcp:crm"

    def grants(self, config: Config) -> Sequence[Grant]: ...

    def check(self, grant: Grant) -> None:
        """Raises Failure for a grant that can never work. Does no I/O."""

    async def check_in(self, workspace_id: UUID, checker: Checker, grant: Grant) -> None:
        """The part of `check` that depends on the workspace, or waits for the checker."""
        return

    async def list(self, scope: Scope, grant: Grant) -> Catalog: ...

    async def call(
        self, scope: CallScope, grant: Grant, tool: Tool, arguments: JsonObject
    ) -> Output | Pause: ...

    def forget(self, session_id: UUID) -> None:
        """The session was deleted."""
        return

    async def close(self) -> None:
        """The server is stopping."""
        return
