"""OAuth clients, and the requests by which a credential is connected and checked."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit
from uuid import UUID

from pydantic import AfterValidator, AnyHttpUrl, Field, StringConstraints, model_validator

from roost.protocol.base import DisplayName, NoNul, Wire, omitted
from roost.protocol.vaults import ClientSecret, Origins

AuthMethod = Literal["none", "client_secret_post", "client_secret_basic"]
CheckResult = Literal["connected", "rejected", "reconnect_required"]
_RESERVED_PARAMS = (
    "response_type",
    "client_id",
    "redirect_uri",
    "state",
    "code_challenge",
    "code_challenge_method",
    "scope",
)


def _absolute(url: str) -> str:
    if "#" in url:
        raise ValueError("must have no fragment")
    if re.search(r"[\s\\{}]", url) or not url.isprintable():
        raise ValueError("must have no spaces, backslashes, braces or control characters")
    try:
        AnyHttpUrl(url)
        parts = urlsplit(url)
        if not parts.hostname:
            raise ValueError(url)
    except ValueError:
        raise ValueError("must be an absolute URL that begins with https:// or http://") from None
    if "@" in parts.netloc:
        raise ValueError("must have no user name or password")
    return url


def _scope(scope: str) -> str:
    if not re.fullmatch(r"[!#-\[\]-~]+", scope):
        raise ValueError("must be printable ASCII with no space, quotation mark or backslash")
    return scope


def _unreserved(name: str) -> str:
    if name in _RESERVED_PARAMS:
        raise ValueError(f"{name} is set by Roost")
    return name


def _distinct(items: list[Any]) -> list[Any]:
    names = [getattr(item, "name", item) for item in items]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"has {repeated[0]} more than once")
    return items


class PublicAuth(Wire):
    method: Literal["none"]


class SecretAuth(Wire):
    method: Literal["client_secret_post", "client_secret_basic"]
    client_secret: ClientSecret = Field(repr=False)


class AuthorizationParam(Wire):
    name: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9._~-]{1,64}$"), AfterValidator(_unreserved)]
    value: Annotated[str, StringConstraints(max_length=512), NoNul]


# Kept as it was given, since it will be compared letter by letter.
ExactUrl = Annotated[str, StringConstraints(min_length=1, max_length=2048), AfterValidator(_absolute)]
Endpoint = Annotated[ExactUrl, AfterValidator(lambda url: str(AnyHttpUrl(url)))]
ClientAuth = Annotated[PublicAuth | SecretAuth, Field(discriminator="method")]
Scope = Annotated[str, StringConstraints(min_length=1, max_length=256), AfterValidator(_scope)]
Scopes = Annotated[list[Scope], Field(max_length=64), AfterValidator(_distinct)]
AuthorizationParams = Annotated[list[AuthorizationParam], Field(max_length=16), AfterValidator(_distinct)]


class NewOAuthClient(Wire):
    display_name: DisplayName
    authorization_endpoint: Endpoint
    token_endpoint: Endpoint
    client_id: Annotated[str, StringConstraints(min_length=1, max_length=512), NoNul]
    token_endpoint_auth: ClientAuth
    scopes: Scopes = Field(default=[])
    authorization_params: AuthorizationParams = Field(default=[])


class OAuthClientPatch(Wire):
    """A field that is given is replaced whole. An absent or null one is left alone."""

    display_name: DisplayName | None = None
    token_endpoint_auth: ClientAuth | None = None
    scopes: Scopes | None = None
    authorization_params: AuthorizationParams | None = None

    @model_validator(mode="before")
    @classmethod
    def _keeps_its_identity(cls, given: Any) -> Any:
        # Otherwise whoever may edit a client could have its secret and its users' tokens sent to themselves.
        for name in ("authorization_endpoint", "token_endpoint", "client_id"):
            if isinstance(given, dict) and name in given:
                raise ValueError(f"{name} cannot be changed; create another OAuth client")
        return given


class OAuthClient(Wire):
    id: UUID
    workspace_id: UUID
    display_name: str
    authorization_endpoint: str
    token_endpoint: str
    client_id: str
    token_endpoint_auth_method: AuthMethod
    scopes: list[str]
    authorization_params: list[AuthorizationParam]
    created_at: datetime
    updated_at: datetime


class OAuthClientPage(Wire):
    items: list[OAuthClient]
    next_cursor: str | None
    prev_cursor: str | None


class Reconnect(Wire):
    redirect_uri: ExactUrl
    scopes: Scopes | None = Field(default=None, description="Ask for exactly these, not for Roost's choice")


class McpStart(Reconnect):
    protocol: Literal["mcp"]
    display_name: DisplayName
    target: ExactUrl
    oauth_client_id: UUID | None = Field(default=None, description="Without it, Roost registers itself")

    @property
    def places(self) -> list[str]:
        return [self.target]


class HttpStart(Reconnect):
    protocol: Literal["http"]
    display_name: DisplayName
    origins: Origins
    oauth_client_id: UUID

    @property
    def places(self) -> list[str]:
        return self.origins


Start = Annotated[McpStart | HttpStart, Field(discriminator="protocol")]


class StartedEarlier(Wire):
    """What a replay gives. The URL holds the state, which is not stored."""

    expires_at: datetime


class Started(StartedEarlier):
    authorization_url: str
    # Show an `error` from the redirect only if its `iss` is `issuer`, or is absent and not required.
    issuer: str | None = omitted()
    iss_required: Literal[True] | None = omitted()


class Completion(Wire):
    """What the authorization server added to the redirect URI."""

    state: str = Field(min_length=1, max_length=512, repr=False)
    code: str = Field(min_length=1, max_length=8192, repr=False)
    iss: str | None = Field(default=None, max_length=2048)


class Checked(Wire):
    result: CheckResult
