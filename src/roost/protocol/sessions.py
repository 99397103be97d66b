"""Sessions, their tokens, and what can be posted to one."""

from datetime import datetime
from functools import cache
from importlib.resources import files
from typing import Annotated, Literal, get_args
from uuid import UUID

from pydantic import AfterValidator, Field, StringConstraints

from roost.protocol.attachments import MAX_PER_MESSAGE
from roost.protocol.base import Closed, DisplayName, Metadata, NoNul, PortableObject, Switch, Wire, omitted
from roost.protocol.budgets import Limits

MAX_TEXT_BYTES = 1024 * 1024
MAX_TOKEN_SECS = 30 * 24 * 3600
WaitingFor = Literal["approval", "input"]
SessionState = Literal["idle", "working", "waiting"]
Scope = Literal[
    "read", "read_messages", "chat", "approve", "app_tools", "read_files", "write_files", "rename", "delete"
]
Scopes = Annotated[list[Scope], Field(min_length=1), AfterValidator(lambda given: list(dict.fromkeys(given)))]
DEFAULT_SCOPES: tuple[Scope, ...] = tuple(s for s in get_args(Scope) if s not in ("approve", "delete"))
STAFF = "staff"  # what a session token is shown in place of the id of a member or an API key


# Closed, because a misspelt `scopes` would otherwise give a token more than was meant.
class NewToken(Closed):
    ttl_seconds: int | None = Field(
        default=None, ge=1, le=MAX_TOKEN_SECS, strict=True, description="By default, the server's setting"
    )
    scopes: Scopes | None = Field(
        default=None,
        description="By default, the agent's `default_token_scopes`, or else all but `approve` and `delete`",
    )


def _known_zone(name: str) -> str:
    if name not in _zones():
        raise ValueError('must be the name of an IANA time zone, such as "Asia/Tokyo"')
    return name


@cache
def _zones() -> frozenset[str]:
    """Those of the package tzdata, so that every node knows the zone, and a backup opens on any machine."""
    return frozenset(files("tzdata").joinpath("zones").read_text().split())


class NewSession(Wire):
    agent_id: UUID
    display_name: DisplayName = ""
    metadata: Metadata = Field(default={})
    vault_ids: list[UUID] = Field(default=[], max_length=10)
    session_token: NewToken | None = Field(default=None, description="Limits the token in the answer")
    budget: Limits | None = None
    timezone: Annotated[str, AfterValidator(_known_zone)] | None = Field(
        default=None, description="In which the model is told the date. By default, UTC"
    )


class SessionPatch(Wire):
    display_name: DisplayName


class UserCreator(Wire):
    type: Literal["user"] = "user"
    user_id: UUID
    display_name: str | None
    primary_email: str | None


class KeyCreator(Wire):
    type: Literal["api_key"] = "api_key"
    api_key_id: UUID
    label: str


Creator = Annotated[UserCreator | KeyCreator, Field(discriminator="type")]
HIDDEN_CREATOR = KeyCreator(api_key_id=UUID(int=0), label=STAFF)  # for a session token


class SessionBase(Wire):
    id: UUID
    workspace_id: UUID
    agent_id: UUID
    agent_version_id: UUID
    display_name: str
    status: Literal["idle", "active"]
    metadata: dict[str, str]
    created_at: datetime


class Session(SessionBase):
    display_name_author: Literal["user", "agent"]
    attachments: Switch
    created_by: Creator
    waiting_for: WaitingFor | None
    agent_name: str
    agent_version: int
    forked_from: UUID | None = omitted()
    replay_of: UUID | None = omitted()


class WaitingCount(Wire):
    count: int = Field(description="Sessions that wait for an approval or for the answer to a form")


class CreatedReceipt(SessionBase):
    session_token_id: UUID
    session_token_expires_at: datetime


class Created(CreatedReceipt):
    session_token: str = Field(repr=False)


class TokenReceipt(Wire):
    id: UUID
    session_id: UUID
    expires_at: datetime
    scopes: list[Scope]


class Token(TokenReceipt):
    session_token: str = Field(repr=False)


class SessionToken(TokenReceipt):
    created_at: datetime
    created_by: Creator


class Input(Wire):
    type: Literal["input"]
    text: str
    upload_ids: list[UUID] = Field(default=[], max_length=MAX_PER_MESSAGE)


class Accepted(Wire):
    outcome: Literal["new_run", "steered"]
    run_id: UUID


class Cancelled(Wire):
    run_id: UUID | None


OnBehalfOf = Annotated[
    Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), NoNul] | None,
    Field(description="The person for whom a backend decides. It is recorded, and not checked"),
]


class Allow(Wire):
    decision: Literal["allow"]
    arguments: PortableObject | None = Field(default=None, description="To run with, in place of the model's")
    scope: Literal["call", "session"] = Field(
        default="call", description="With `session`, the tool's later calls in this session do not ask"
    )
    on_behalf_of: OnBehalfOf = None

    @property
    def is_plain(self) -> bool:
        return self.arguments is None and self.scope == "call"


class Deny(Wire):
    decision: Literal["deny"]
    message: Annotated[str, StringConstraints(max_length=65536)] | None = None
    on_behalf_of: OnBehalfOf = None


Decision = Annotated[Allow | Deny, Field(discriminator="decision")]
