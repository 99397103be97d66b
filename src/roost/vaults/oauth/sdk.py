"""Requests to authorization servers, made by the MCP SDK through the guard.

Slow to import: see `authorization_server.load_sdk`.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import timedelta
from typing import get_args

import httpx2
from mcp.client.oauth import (
    AuthorizationServerMetadata,
    Challenge,
    Discovery,
    OAuthError,
    OAuthSteps,
    OAuthUnavailableError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    StepContext,
)
from pydantic import ValidationError

from roost.protocol.base import JsonObject, now
from roost.protocol.oauth import AuthMethod
from roost.protocol.vaults import OAuthPayload, Refresh
from roost.security.guard import Guard, Refused
from roost.security.transport import GuardedTransport, TooLarge, Unreachable
from roost.settings import Settings
from roost.vaults.oauth import client_metadata
from roost.vaults.oauth.authorization_server import (
    TIMEOUT_SECS,
    AuthorizationRequest,
    ClientIdentity,
    OAuthFailure,
    Outage,
    Refusal,
)
from roost.vaults.oauth.scopes import union

MAX_ANSWER_BYTES = 128 * 1024
_LONGEST_LIFE_SECS = 10 * 365 * 86400
_MAX_ISSUER_SEGMENTS = 4
_STEPS = OAuthSteps()
_USE_A_CLIENT = "Register an OAuth client with it yourself, and connect with that."
_NEEDS_A_DOCUMENT = (
    "The authorization server wants a client ID metadata document. For that, Roost needs an https "
    "--public-url, and a redirect_uri that is the console's or is in ROOST_OAUTH_REDIRECT_URIS. "
    "Or register an OAuth client with it yourself, and connect with that."
)

# The SDK's own messages give advice about its settings, which nobody who calls Roost can follow.
_PROBLEMS = {
    "metadata_not_found": "No OAuth metadata was found for the MCP server. Check its URL.",
    "resource_mismatch": "The MCP server's OAuth metadata describes another server.",
    "issuer_mismatch": "The authorization server's metadata names another issuer.",
    "invalid_url": "The OAuth metadata holds a URL that is not http or https.",
    "unsafe_url": "The OAuth metadata holds a URL that is private, ambiguous or not https.",
    "invalid_response": "The server's answer lacks something that OAuth requires.",
}
# Only these values of `error` are shown. Any other is the server's own text, which may echo a secret.
_STANDARD_ERRORS = (
    "access_denied",
    "invalid_client",
    "invalid_client_metadata",
    "invalid_grant",
    "invalid_redirect_uri",
    "invalid_request",
    "invalid_scope",
    "invalid_target",
    "unauthorized_client",
    "unsupported_grant_type",
)


def scopes_needed(response: httpx2.Response) -> list[str]:
    """The scopes that a 403 with `insufficient_scope` names."""
    challenge = Challenge.from_response(response, server_url="")
    return union(challenge.scopes) if challenge and challenge.insufficient_scope else []


async def discover(
    guard: Guard,
    settings: Settings,
    target: str,
    redirect_uri: str,
    kept: Sequence[str],
    exactly: list[str] | None,
) -> AuthorizationRequest:
    """Finds an MCP server's authorization server, and gets a client id for it.

    It asks for the scopes that the server suggests and those `kept`, unless `exactly` is given.
    """
    async with _step_context(guard, target, redirect_uri) as context:
        found = await _STEPS.discover(context)
        server = found.authorization_server
        if not server.authorization_endpoint or "S256" not in server.code_challenge_methods_supported:
            raise OAuthFailure(
                "The authorization server does not offer the authorization code flow with PKCE."
            )
        try:
            for endpoint in (server.authorization_endpoint, server.token_endpoint):
                guard.check_url(endpoint)
        except Refused as refused:
            raise OAuthFailure(f"An endpoint of the authorization server cannot be used. {refused}") from None
        scopes = union(await _STEPS.select_scopes(context, found), kept) if exactly is None else exactly
        if server.client_id_metadata_document_supported:
            can_register = server.registration_endpoint is not None
            url = await client_metadata.client_id(settings, redirect_uri, can_register=can_register)
            if url is None and not can_register:
                raise OAuthFailure(_NEEDS_A_DOCUMENT)
            context = replace(context, client_metadata_url=url)
        client = await _STEPS.get_client(context, found, scopes)
    # RFC 7591 makes Basic the default.
    method = (client.token_endpoint_auth_method or "client_secret_basic") if client.client_secret else "none"
    if method not in get_args(AuthMethod):
        raise OAuthFailure(
            f"The authorization server wants a kind of authentication Roost lacks. {_USE_A_CLIENT}"
        )
    identity = ClientIdentity(
        token_endpoint=server.token_endpoint,
        client_id=client.client_id,
        method=method,
        client_secret=client.client_secret,
        resource=found.resource,
    )
    return AuthorizationRequest(
        identity=identity,
        authorization_endpoint=server.authorization_endpoint,
        scopes=scopes,
        params=_consent_params(scopes),
        issuer=server.issuer,
        iss_required=server.authorization_response_iss_parameter_supported,
    )


async def for_mcp_server(guard: Guard, target: str, request: AuthorizationRequest) -> AuthorizationRequest:
    """Adds what an MCP server's metadata says to the request of an OAuth client, whose endpoints stay.

    Many servers that need such a client publish no usable metadata, so none is required.
    """
    token_endpoint = httpx2.URL(request.identity.token_endpoint)
    async with _step_context(guard, target) as context:
        found, is_the_clients = await _discover_for_client(context, token_endpoint)
        suggested = await _STEPS.select_scopes(context, found) if found else []
    changes: JsonObject = {}
    if not (request.identity.resource or request.omits_resource):
        resource = found.resource if found else str(httpx2.URL(target))
        changes["identity"] = request.identity.model_copy(update={"resource": resource})
    if found and is_the_clients:
        server = found.authorization_server
        # Some servers, such as Entra ID, support PKCE and list no methods.
        if "S256" not in (server.code_challenge_methods_supported or ["S256"]):
            raise OAuthFailure("The authorization server does not offer PKCE with S256.")
        changes["issuer"] = server.issuer
        changes["iss_required"] = server.authorization_response_iss_parameter_supported
        if not request.scopes:
            changes |= {"scopes": suggested, "params": _consent_params(suggested) | request.params}
    elif found and _is_elsewhere(found.authorization_server, token_endpoint):
        raise OAuthFailure(
            f"It uses the authorization server {found.authorization_server.issuer[:200]}, "
            "and this OAuth client has the endpoints of another."
        )
    return request.model_copy(update=changes)


async def _discover_for_client(
    context: StepContext, token_endpoint: httpx2.URL
) -> tuple[Discovery | None, bool]:
    """Returns the authorization server with this endpoint and True, or else the first listed and False."""
    first: Discovery | None = None
    outage: OAuthError | None = None
    # An MCP server may list several. The SDK takes the first, or the one that a client names as its issuer.
    for issuer in (None, *_possible_issuers(token_endpoint)):
        client = RegisteredClient(issuer=issuer, client_id="unused") if issuer else None
        try:
            found = await _STEPS.discover(replace(context, settings=replace(context.settings, client=client)))
        except OAuthUnavailableError as error:
            outage = error
            continue
        except OAuthError:
            continue
        published = httpx2.URL(found.authorization_server.token_endpoint)
        if published.copy_with(query=None) == token_endpoint.copy_with(query=None):
            return found, True
        first = first or found
    if outage and not first:
        raise outage
    return first, False


def _possible_issuers(endpoint: httpx2.URL) -> Iterator[str]:
    segments = endpoint.path.split("/")[1:-1][:_MAX_ISSUER_SEGMENTS]
    for count in range(len(segments) + 1):
        yield "/".join([f"{endpoint.scheme}://{endpoint.netloc.decode()}", *segments[:count]])


def _is_elsewhere(server: AuthorizationServerMetadata, token_endpoint: httpx2.URL) -> bool:
    """Compares hosts only, since one service may have an endpoint for each tenant and one for all."""
    # RFC 8414 requires this field. It is absent where the SDK found no metadata and guessed the endpoints.
    published = "response_types_supported" in server.model_dump()
    return published and httpx2.URL(server.token_endpoint).netloc != token_endpoint.netloc


def _consent_params(scopes: Sequence[str]) -> dict[str, str]:
    """OpenID Connect ignores offline_access unless consent is asked for."""
    return {"prompt": "consent"} if "offline_access" in scopes else {}


async def redeem(
    guard: Guard, identity: ClientIdentity, code: str, verifier: str, redirect_uri: str, *, keep_secret: bool
) -> tuple[OAuthPayload, Sequence[str]]:
    """Also returns the granted scopes, if the answer names them.

    `keep_secret` is for a client that Roost registered, whose secret is kept nowhere else.
    """
    auth = identity.model_dump(include={"method", "client_secret"}) if keep_secret else {"method": "none"}
    renewal = identity.model_dump(include={"token_endpoint", "client_id", "resource"})
    form = {"code": code, "code_verifier": verifier, "redirect_uri": redirect_uri}
    return await _tokens(guard, identity, "authorization_code", form, renewal | {"token_endpoint_auth": auth})


async def refresh(guard: Guard, identity: ClientIdentity, stored: Refresh) -> OAuthPayload:
    form = {"refresh_token": stored.refresh_token, "scope": stored.scope or None}
    payload, _ = await _tokens(guard, identity, "refresh_token", form, stored.model_dump())
    return payload


async def _tokens(
    guard: Guard,
    identity: ClientIdentity,
    grant_type: str,
    form: Mapping[str, str | None],
    renewal: JsonObject,
) -> tuple[OAuthPayload, Sequence[str]]:
    """`renewal` holds the fields of a `Refresh`. Its refresh token, if any, stays unless a new one comes."""
    issuer = identity.token_endpoint  # the SDK only checks that the client's and the server's are alike
    server = AuthorizationServerMetadata(issuer=issuer, token_endpoint=identity.token_endpoint)
    client = RegisteredClient(
        issuer=issuer,
        client_id=identity.client_id,
        client_secret=identity.client_secret,
        token_endpoint_auth_method=identity.method,
    )
    asked_at = now()
    async with _step_context(guard, issuer) as context:
        found = Discovery(authorization_server=server, resource="")
        tokens = await _STEPS.request_tokens(
            context, found, client, (), grant_type=grant_type, resource=identity.resource, **form
        )
    life = tokens.expires_at and min(tokens.expires_at - tokens.issued_at, _LONGEST_LIFE_SECS)
    refresh_token = tokens.refresh_token or renewal.get("refresh_token")
    try:
        payload = OAuthPayload(
            auth_scheme="oauth",
            access_token=tokens.access_token,
            expires_at=None if life is None else asked_at + timedelta(seconds=round(life)),
            refresh=Refresh(**renewal | {"refresh_token": refresh_token}) if refresh_token else None,
        )
    except ValidationError:
        raise Outage("The authorization server gave a token or a client ID that is too long.") from None
    return payload, tokens.scopes


@asynccontextmanager
async def _step_context(
    guard: Guard, url: str, redirect_uri: str | None = None
) -> AsyncIterator[StepContext]:
    def http() -> httpx2.AsyncClient:
        transport = GuardedTransport(guard, MAX_ANSWER_BYTES)
        return httpx2.AsyncClient(transport=transport, trust_env=False, headers={"user-agent": "roost"})

    # The guard decides where plain HTTP may go.
    settings = ServerSettings(
        redirect_uri=redirect_uri, allow_fixed_redirect_uri=True, allow_insecure_http=True
    )
    try:
        async with asyncio.timeout(TIMEOUT_SECS):
            yield StepContext(
                server_url=url,
                settings=settings,
                client_name=client_metadata.CLIENT_NAME,
                http_client_factory=http,
            )
    except TimeoutError:
        raise Outage(f"The server did not answer within {TIMEOUT_SECS} seconds.") from None
    except OAuthError as error:
        raise _explained(error) from None


def _explained(error: OAuthError) -> OAuthFailure:
    if isinstance(error.__cause__, Unreachable | TooLarge):
        return Outage(str(error.__cause__))
    if isinstance(error, PreRegistrationRequiredError):
        return OAuthFailure(f"The authorization server does not let Roost register itself. {_USE_A_CLIENT}")
    if error.reason in _PROBLEMS:
        return Outage(_PROBLEMS[error.reason])
    if error.response is None:
        return Outage("The connection to the server was lost.")
    status = error.response.status_code
    outage = Outage(f"The server gave no usable answer (HTTP {status}).")
    if isinstance(error, OAuthUnavailableError):
        return outage
    if error.error_code in _STANDARD_ERRORS:
        return Refusal(error.error_code)
    # A proxy's error page, even in JSON, does not mean that the authorization server refused the grant.
    in_json = "json" in error.response.headers.get("content-type", "")
    refused = status in (200, 400, 401) if error.error_code else in_json and status in (400, 401)
    return Refusal(f"HTTP {status}") if refused else outage
