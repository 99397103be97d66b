"""Requests to authorization servers, made by the MCP SDK through the guard.

Slow to import: see `authorization_server.load_sdk`.
"""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import get_args

import httpx2
from mcp.client.oauth import (
    AuthorizationServerMetadata,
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
from roost.vaults.oauth.authorization_server import (
    TIMEOUT_SECS,
    AuthorizationRequest,
    ClientIdentity,
    OAuthFailure,
    Outage,
    Refusal,
)

MAX_ANSWER_BYTES = 128 * 1024
_LONGEST_LIFE_SECS = 10 * 365 * 86400
_STEPS = OAuthSteps()
_USE_A_CLIENT = "Register an OAuth client with it yourself, and connect with that."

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


async def discover(guard: Guard, target: str, redirect_uri: str) -> AuthorizationRequest:
    """Finds an MCP server's authorization server, and registers with it."""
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
        scopes = await _STEPS.select_scopes(context, found)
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
    # OpenID Connect ignores offline_access unless consent is asked for.
    params = {"resource": found.resource} | ({"prompt": "consent"} if "offline_access" in scopes else {})
    return AuthorizationRequest(
        identity=identity,
        authorization_endpoint=server.authorization_endpoint,
        scopes=scopes,
        params=params,
        issuer=server.issuer,
    )


async def redeem(
    guard: Guard, identity: ClientIdentity, code: str, verifier: str, redirect_uri: str, *, keep_secret: bool
) -> OAuthPayload:
    """`keep_secret` is for a client that Roost registered, whose secret is kept nowhere else."""
    auth = identity.model_dump(include={"method", "client_secret"}) if keep_secret else {"method": "none"}
    renewal = identity.model_dump(include={"token_endpoint", "client_id", "resource"})
    form = {"code": code, "code_verifier": verifier, "redirect_uri": redirect_uri}
    return await _tokens(guard, identity, "authorization_code", form, renewal | {"token_endpoint_auth": auth})


async def refresh(guard: Guard, identity: ClientIdentity, stored: Refresh) -> OAuthPayload:
    form = {"refresh_token": stored.refresh_token, "scope": stored.scope or None}
    return await _tokens(guard, identity, "refresh_token", form, stored.model_dump())


async def _tokens(
    guard: Guard,
    identity: ClientIdentity,
    grant_type: str,
    form: Mapping[str, str | None],
    renewal: JsonObject,
) -> OAuthPayload:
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
        return OAuthPayload(
            auth_scheme="oauth",
            access_token=tokens.access_token,
            expires_at=None if life is None else asked_at + timedelta(seconds=round(life)),
            refresh=Refresh(**renewal | {"refresh_token": refresh_token}) if refresh_token else None,
        )
    except ValidationError:
        raise Outage("The authorization server gave a token or a client ID that is too long.") from None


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
                server_url=url, settings=settings, client_name="Roost", http_client_factory=http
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
