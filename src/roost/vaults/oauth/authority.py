"""What Roost tells an authorization server, and how the asking can fail."""

import asyncio
import importlib

from pydantic import BaseModel, ConfigDict, Field

from roost.protocol.oauth import AuthMethod

LIMIT_SECS = 30  # for one discovery or one token request, whole


class Unusable(Exception):
    """There is no token to send. The message is for people and models, and quotes no secret."""


class Outage(Unusable):
    """A server was out of reach, or gave no clear answer. Trying again may work."""


class Refusal(Unusable):
    def __init__(self, reason: str) -> None:
        super().__init__(f"The authorization server refused ({reason}).")
        self.reason = reason


class Party(BaseModel):
    """Roost, as one authorization server knows it."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    token_endpoint: str
    client_id: str
    method: AuthMethod
    client_secret: str | None = Field(default=None, repr=False)
    resource: str | None = None


class Offer(BaseModel):
    """Where a person gives consent, and to what."""

    party: Party
    authorization_endpoint: str
    scopes: list[str]
    params: dict[str, str]
    issuer: str | None = None


async def load() -> None:
    """Await this before importing `sdk`, which would hold up the event loop for half a second."""
    await asyncio.to_thread(importlib.import_module, "roost.vaults.oauth.sdk")
