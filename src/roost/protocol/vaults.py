"""Vaults and their credentials. A secret can be written and never read."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal, Self, TypeVar
from uuid import UUID

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BeforeValidator,
    Field,
    StringConstraints,
    field_validator,
    model_validator,
)

from roost.protocol.base import Closed, DisplayName, Metadata, NoNul, Wire, omitted

T = TypeVar("T")
Status = Literal["active", "reconnect_required"]
CredentialProtocol = Literal["mcp", "http"]

_ORIGIN = re.compile(r"(https?)://([\w-]+(?:\.[\w-]+)*|\[[0-9a-f:.]+\])(?::(\d{1,5}))?/?", re.ASCII)
_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_CONNECTION_HEADERS = re.compile(
    r"host|content-length|transfer-encoding|connection|keep-alive|te|trailer|upgrade|proxy-.*"
)
_MCP_HEADERS = re.compile(
    r"accept|accept-encoding|content-type|last-event-id|mcp-(session-id|protocol-version|method|name|param-.*)"
)


def normal_origin(origin: str) -> str:
    """Lowercase, with no default port and no trailing slash. Raises ValueError."""
    match = _ORIGIN.fullmatch(origin.lower())
    if not match or not 0 < int(match[3] or 1) <= 65535:
        raise ValueError("must be https://host[:port], with no path, query, fragment or user name")
    scheme, host, port = match.groups()
    usual = port is None or int(port) == (443 if scheme == "https" else 80)
    return f"{scheme}://{host}" if usual else f"{scheme}://{host}:{int(port)}"


def _distinct(origins: list[str]) -> list[str]:
    if len(set(origins)) < len(origins):
        raise ValueError("names an origin more than once")
    return origins


def _header_name(name: str) -> str:
    if not _HEADER_NAME.fullmatch(name):
        raise ValueError("must be an HTTP header name, such as x-api-key")
    if _CONNECTION_HEADERS.fullmatch(name.lower()):
        raise ValueError("belongs to the connection, so a credential cannot set it")
    return name.lower()


def _header_value(value: str) -> str:
    if not re.fullmatch(r"[\t -~]+", value) or value != value.strip():
        raise ValueError("must be one line of printable ASCII, with no blank at either end")
    return value


def _without_scheme(token: str) -> str:
    """A token is often copied together with the word that goes before it in the header."""
    return re.sub(r"(?i)^bearer +", "", token)


ExternalId = Annotated[str, StringConstraints(min_length=1, max_length=255), NoNul]
Target = Annotated[str, StringConstraints(min_length=1, max_length=2048), NoNul]
Origin = Annotated[str, StringConstraints(max_length=2048), AfterValidator(normal_origin)]
Origins = Annotated[list[Origin], Field(min_length=1, max_length=16), AfterValidator(_distinct)]
# Stripped, since a secret that is read from a file or pasted tends to bring a line ending along.
_Token = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=16384)]
Token = Annotated[_Token, AfterValidator(_header_value), AfterValidator(_without_scheme)]
ClientSecret = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1024)]


class NewVault(Wire):
    display_name: DisplayName
    external_id: ExternalId | None = Field(default=None, description="Your own id, unique in the workspace")
    metadata: Metadata = Field(default={})


class VaultPatch(Wire):
    """An absent field is left alone. Null clears `external_id`, and `metadata` is replaced whole."""

    display_name: DisplayName | None = None
    external_id: ExternalId | None = None
    metadata: Metadata | None = None

    @field_validator("display_name", "metadata")
    @classmethod
    def _not_null(cls, value: T | None) -> T:
        if value is None:
            raise ValueError("must not be null")
        return value


class Vault(Wire):
    id: UUID
    workspace_id: UUID
    display_name: str
    external_id: str | None
    metadata: dict[str, str]
    created_at: datetime


class CreatedId(Wire):
    id: UUID


class TokenEndpointAuth(Wire):
    """`type` is accepted in place of `method`."""

    method: Literal["none", "client_secret_post", "client_secret_basic"]
    client_secret: ClientSecret | None = Field(default=None, repr=False)

    @model_validator(mode="after")
    def _has_its_secret(self) -> Self:
        if self.method != "none" and self.client_secret is None:
            raise ValueError(f"{self.method} needs a client_secret")
        return self


def _either_tag(auth: Any) -> Any:
    if isinstance(auth, dict) and "type" in auth and auth.get("method", auth["type"]) == auth["type"]:
        return {"method" if name == "type" else name: value for name, value in auth.items()}
    return auth


class Refresh(Wire):
    token_endpoint: Target
    client_id: str = Field(min_length=1, max_length=2048)
    refresh_token: _Token = Field(repr=False)
    scope: str | None = Field(default=None, max_length=16448)
    token_endpoint_auth: Annotated[TokenEndpointAuth, BeforeValidator(_either_tag)]
    resource: Target | None = Field(default=None, description="Sent with each refresh (RFC 8707)")


class BearerPayload(Wire):
    auth_scheme: Literal["static_bearer"]
    token: Token = Field(repr=False)


class OAuthPayload(Wire):
    auth_scheme: Literal["oauth"]
    access_token: Token = Field(repr=False)
    expires_at: AwareDatetime | None = None
    refresh: Refresh | None = None


class Header(Wire):
    name: Annotated[str, StringConstraints(min_length=1, max_length=256), AfterValidator(_header_name)]
    value: Annotated[str, StringConstraints(min_length=1, max_length=8192), AfterValidator(_header_value)] = (
        Field(repr=False)
    )


class HeaderPayload(Wire):
    auth_scheme: Literal["header"]
    headers: list[Header] = Field(min_length=1, max_length=16)

    @field_validator("headers")
    @classmethod
    def _each_once(cls, headers: list[Header]) -> list[Header]:
        if len({header.name for header in headers}) < len(headers):
            raise ValueError("names a header more than once")
        return headers


Payload = Annotated[BearerPayload | OAuthPayload | HeaderPayload, Field(discriminator="auth_scheme")]


def check_mcp_headers(payload: Payload) -> None:
    """Raises ValueError for a header that would replace one of MCP's own."""
    for header in payload.headers if isinstance(payload, HeaderPayload) else ():
        if _MCP_HEADERS.fullmatch(header.name):
            raise ValueError(f"the header {header.name} belongs to MCP, so a credential cannot set it")


class NewMcpCredential(Wire):
    protocol: Literal["mcp"]
    display_name: DisplayName
    target: Target = Field(description="The MCP server's URL, exactly as an agent's config has it")
    payload: Payload

    @field_validator("payload")
    @classmethod
    def _fits_mcp(cls, payload: Payload) -> Payload:
        check_mcp_headers(payload)
        return payload

    @property
    def places(self) -> list[str]:
        return [self.target]


class NewHttpCredential(Wire):
    protocol: Literal["http"]
    display_name: DisplayName
    origins: Origins
    payload: HeaderPayload

    @property
    def places(self) -> list[str]:
        return self.origins


NewCredential = Annotated[NewMcpCredential | NewHttpCredential, Field(discriminator="protocol")]


class CredentialPatch(Closed):
    """An absent or null field is left alone. Where a credential is sent cannot be changed."""

    display_name: DisplayName | None = None
    payload: Payload | None = None


class _Credential(Wire):
    id: UUID
    vault_id: UUID
    display_name: str
    status: Status
    # Set if the credential is still sent, but its server refused a request for lack of a scope.
    reconnect_reason: Literal["insufficient_scope"] | None = omitted()
    oauth_client_id: UUID | None
    created_at: datetime
    replaced_at: datetime | None
    last_used_at: datetime | None = Field(description="When a run last sent it, to within a minute")

    @model_validator(mode="before")
    @classmethod
    def _with_its_reason(cls, stored: Any) -> Any:
        """Clients reject a status that they do not know, so the third stored one is shown as a reason."""
        if isinstance(stored, dict) and stored.get("status") == "insufficient_scope":
            return stored | {"status": "reconnect_required", "reconnect_reason": "insufficient_scope"}
        return stored


class HeaderName(Wire):
    name: str


class McpCredential(_Credential):
    protocol: Literal["mcp"]
    auth_scheme: Literal["static_bearer", "oauth", "header"]
    target: str
    headers: list[HeaderName] | None = omitted()  # with the scheme "header" only


class HttpCredential(_Credential):
    protocol: Literal["http"]
    auth_scheme: Literal["header", "oauth"]
    origins: list[str]
    headers: list[HeaderName]


Credential = Annotated[McpCredential | HttpCredential, Field(discriminator="protocol")]


class CredentialPage(Wire):
    items: list[Credential]
    next_cursor: str | None
    prev_cursor: str | None
