"""How Roost proves itself to a model provider. Each `New…` type holds secrets, which are never read back."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from roost.protocol.base import Wire, omitted

Cloud = Literal["azure", "bedrock", "vertex"]

_FEDERATED = ("aws_web_identity", "anthropic_workload_identity", "openai_workload_identity")
_HEADER_NAME = re.compile(r"[a-z0-9!#$%&'*+.^_`|~-]{1,256}")
_OWN_HEADERS = re.compile(
    r"host|connection|keep-alive|te|trailer|upgrade|expect|(accept|transfer)-encoding|(content|proxy)-.*"
)


def _fits_a_header(key: str) -> str:
    if not (key.isascii() and key.isprintable()):
        raise ValueError("must be one line of printable ASCII, because it is sent as an HTTP header")
    return key


def _with_valid_names(headers: dict[str, str]) -> dict[str, str]:
    lowered = {name.lower(): value for name, value in headers.items()}
    if len(lowered) < len(headers):
        raise ValueError("must not name a header twice")
    for name in lowered:
        if not _HEADER_NAME.fullmatch(name):  # not quoted: it may be a whole line, with its secret
            raise ValueError("each name must be an HTTP header's name, with no space or colon")
        if _OWN_HEADERS.fullmatch(name):
            raise ValueError(f'must not hold "{name}", which belongs to the connection or the body')
    return lowered


def _refuse_federated(auth: Any) -> Any:
    if isinstance(auth, dict) and auth.get("type") in _FEDERATED:
        raise ValueError(
            f'this server does not support "{auth["type"]}"; use the type "api_key", "aws_access_key" '
            'or "server_identity"'
        )
    return auth


ProviderKey = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=16384),
    AfterValidator(_fits_a_header),
]
ProviderHeaders = Annotated[dict[str, ProviderKey], Field(max_length=16), AfterValidator(_with_valid_names)]
AwsRegion = Annotated[str, StringConstraints(max_length=32, pattern=r"^[a-z]+(-[a-z]+)+-[0-9]+$")]
_Id = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=128, pattern=r"^[A-Za-z0-9][A-Za-z0-9.-]*$")
]


class NewKeyAuth(Wire):
    type: Literal["api_key"]
    api_key: ProviderKey = Field(repr=False)


class NewAwsAuth(Wire):
    """For Bedrock. `region` is needed only if the base URL's host does not name it."""

    type: Literal["aws_access_key"]
    access_key_id: _Id
    secret_access_key: ProviderKey = Field(repr=False)
    session_token: ProviderKey | None = Field(default=None, repr=False)
    region: AwsRegion | None = None


class ServiceAccountKey(Wire):
    """A service account's key file, as Google issues it. No URL in it is ever requested.

    Google's other credential files can name files to read and programs to run, so they are refused.
    """

    type: Literal["service_account"]
    client_email: Annotated[str, StringConstraints(max_length=320, pattern=r"^[!-~]+@[!-~]+$")]
    private_key: Annotated[str, StringConstraints(max_length=4096)] = Field(repr=False)
    private_key_id: _Id | None = None
    token_uri: (
        Literal["https://oauth2.googleapis.com/token", "https://accounts.google.com/o/oauth2/token"] | None
    ) = None
    universe_domain: Literal["googleapis.com"] | None = None
    project_id: str | None = Field(default=None, exclude=True)
    client_id: str | None = Field(default=None, exclude=True)
    auth_uri: str | None = Field(default=None, exclude=True)
    auth_provider_x509_cert_url: str | None = Field(default=None, exclude=True)
    client_x509_cert_url: str | None = Field(default=None, exclude=True)


class NewGoogleAuth(Wire):
    """For Vertex AI."""

    type: Literal["google_service_account"]
    service_account: ServiceAccountKey


class NewAzureAuth(Wire):
    """For Azure, as an application that is registered in Microsoft Entra ID."""

    type: Literal["azure_client_secret"]
    tenant_id: _Id
    client_id: _Id
    client_secret: ProviderKey = Field(repr=False)


class ServerIdentityAuth(Wire):
    """The server's own cloud identity, for a base URL in ROOST_SERVER_IDENTITY_URLS. `region` is for AWS."""

    type: Literal["server_identity"]
    region: AwsRegion | None = omitted()


class KeyAuth(Wire):
    type: Literal["api_key"] = "api_key"


class AwsAuth(Wire):
    type: Literal["aws_access_key"]
    access_key_id: str
    region: str | None = omitted()


class GoogleAuth(Wire):
    type: Literal["google_service_account"]
    client_email: str


class AzureAuth(Wire):
    type: Literal["azure_client_secret"]
    tenant_id: str
    client_id: str


CloudAuth = NewAwsAuth | NewGoogleAuth | NewAzureAuth | ServerIdentityAuth
NewAuth = Annotated[NewKeyAuth | CloudAuth, Field(discriminator="type"), BeforeValidator(_refuse_federated)]
Auth = Annotated[KeyAuth | AwsAuth | GoogleAuth | AzureAuth | ServerIdentityAuth, Field(discriminator="type")]
