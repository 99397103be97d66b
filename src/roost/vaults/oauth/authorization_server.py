"""What Roost sends to an authorization server, and the ways in which a request can fail."""

import asyncio
import importlib

from pydantic import BaseModel, ConfigDict, Field

from roost.protocol.oauth import AuthMethod

TIMEOUT_SECS = 30  # for one whole discovery or token request


class OAuthFailure(Exception):
    """There is no token to send. The message is for people and models, and quotes no secret."""


class Outage(OAuthFailure):
    """A server was out of reach, or gave no clear answer. Trying again may work."""


class Refusal(OAuthFailure):
    def __init__(self, reason: str) -> None:
        super().__init__(f"The authorization server refused ({reason}).")
        self.reason = reason


class ClientIdentity(BaseModel):
    """Roost's client id and secret at one authorization server."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    token_endpoint: str
    client_id: str
    method: AuthMethod
    client_secret: str | None = Field(default=None, repr=False)
    resource: str | None = None


class AuthorizationRequest(BaseModel):
    """The page at which a person gives consent, and the scopes that are asked for."""

    identity: ClientIdentity
    authorization_endpoint: str
    scopes: list[str]
    params: dict[str, str]
    omits_resource: bool = False  # the OAuth client's authorization server rejects that parameter
    issuer: str | None = None
    iss_required: bool = False  # the server says that it always sends `iss`
    client_scopes: list[str] = []  # those of `scopes` that are set on the OAuth client


async def load_sdk() -> None:
    """Await this before importing `sdk`. The MCP SDK is heavy, and would block the event loop as it loads."""
    await asyncio.to_thread(importlib.import_module, "roost.vaults.oauth.sdk")
