"""Agents, their versions and what may reach their sessions."""

import re
from copy import copy
from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, Field, StringConstraints

from roost.protocol.base import NoNul, Wire, omitted
from roost.protocol.config import Config, Fallback, Model, NewModel
from roost.protocol.sessions import Scopes

_ORIGIN = re.compile(r"https?://([\w-]+(\.[\w-]+)*|\[[0-9a-fA-F:.]+\])(:(?P<port>\d{1,5}))?", re.ASCII)


def _exact_origin(origin: str) -> str:
    match = _ORIGIN.fullmatch(origin)
    if origin != "*" and not (match and int(match["port"] or 0) <= 65535):
        raise ValueError('must be "*" or http(s)://host[:port], with no path, trailing slash or wildcard')
    return origin


Origin = Annotated[str, StringConstraints(max_length=2048), AfterValidator(_exact_origin)]
AgentName = Annotated[str, StringConstraints(min_length=1, max_length=200), NoNul]


class NewAgent(Wire):
    name: AgentName


class AgentPatch(Wire):
    name: AgentName


class Agent(Wire):
    id: UUID
    workspace_id: UUID
    name: str
    latest_version: int = Field(default=0, description="0 until a version is published")
    created_at: datetime


class AgentSecurity(Wire):
    allowed_origins: list[Origin] = Field(default=[], max_length=32)
    default_token_scopes: Annotated[
        Scopes | None,
        Field(
            description="Of a new session token that names none. Unset, they are all but `approve` and "
            "`delete`. A PUT without this field leaves it alone, and null unsets it"
        ),
    ] = omitted()


class NewFallback(Fallback):
    model: NewModel  # type: ignore[assignment]


class NewConfig(Config):
    """A config as it is published. The server finds a `context_window` that is left out."""

    model: NewModel  # type: ignore[assignment]
    fallbacks: list[NewFallback] = copy(Config.model_fields["fallbacks"])  # type: ignore[arg-type, assignment]

    def resolved(self, model: Model, fallbacks: list[Fallback]) -> Config:
        fields = {name: getattr(self, name) for name in Config.model_fields}
        fields |= {"model": model, "fallbacks": fallbacks}
        return Config.model_construct(**fields)


class ConfigCheck(NewConfig):
    model_provider_id: UUID


class NewVersion(ConfigCheck):
    based_on_version: Annotated[int, Field(strict=True, ge=0)] | None = Field(
        default=None, description="Refuses with 409 unless this is still the agent's `latest_version`"
    )


class AgentVersion(Wire):
    id: UUID
    agent_id: UUID
    version: int
    model_provider_id: UUID
    config: Config
    created_at: datetime
