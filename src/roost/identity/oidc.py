"""The exchange with an OpenID Connect provider."""

import functools
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import httpx2

from roost.identity import oidc_email
from roost.protocol.base import Wire
from roost.security.guard import Guard
from roost.security.proxies import Proxies
from roost.security.transport import GuardedTransport
from roost.settings import Settings

TIMEOUT_SECS = 10
MAX_ANSWER_BYTES = 4 * 1024 * 1024

logger = logging.getLogger(__name__)


class UpstreamFailed(Exception):
    """The cause is in the log, since only an administrator can act on it."""


class Attempt(Wire):
    """What must be remembered while the browser is at the provider."""

    redirect_uri: str
    nonce: str
    code_verifier: str


@dataclass(frozen=True, slots=True)
class Identity:
    issuer: str
    subject: str
    verified_email: str | None
    name: str | None


async def begin(settings: Settings, redirect_uri: str) -> tuple[str, str, Attempt]:
    """Returns where to send the browser, the `state` that it will bring back, and what to remember."""
    with _logging_failure():
        made = await _client(settings).create_authorization_url(redirect_uri)
    return made["url"], made["state"], Attempt(redirect_uri=redirect_uri, **made)


async def identify(settings: Settings, attempt: Attempt, code: str, error: str) -> Identity:
    """`code` or `error` is what the browser brought back."""
    client = _client(settings)
    with _logging_failure():
        if error:
            raise ValueError(f"the provider answered {error}")
        token = await client.fetch_access_token(
            attempt.redirect_uri, code=code, code_verifier=attempt.code_verifier
        )
        claims = profile = token["userinfo"] = await client.parse_id_token(token, attempt.nonce)
        if claims is None:
            raise ValueError("the provider sent no ID token")
        # The standard lets a provider keep the address out of the ID token. Entra has no more to tell.
        is_complete = {"email", "email_verified"} <= claims.keys() or oidc_email.is_entra(claims)
        if not is_complete and "userinfo_endpoint" in client.server_metadata:
            profile = await client.userinfo(token=token)
    email = oidc_email.verified_email(claims, profile, settings.oidc_trusted_domains)
    return Identity(claims["iss"], str(claims["sub"]), email, profile.get("name"))


class _Transport(httpx2.AsyncBaseTransport):
    """Keeps no connection, because Authlib closes it after each request while other sign-ins go on."""

    def __init__(self, issuer: str) -> None:
        # The operator chose the provider, so it may be at any address, and under a name only a proxy knows.
        allowed = ["0.0.0.0/0", "::/0", httpx2.URL(issuer).netloc.decode()]
        self._guard = Guard(allowed, proxies=Proxies.from_environment(trusted=True))

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        async with GuardedTransport(self._guard, MAX_ANSWER_BYTES) as transport:
            response = await transport.handle_async_request(request)
            await response.aread()
            return response


@contextmanager
def _logging_failure() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Authlib lets through those of HTTP, JSON and JOSE, as well as its own
        logger.warning(
            "Single sign-on failed at the provider: %s: %r", type(error).__name__, str(error)[:500]
        )
        raise UpstreamFailed from None


def _client(settings: Settings) -> Any:
    secret = settings.oidc_client_secret.get_secret_value() if settings.oidc_client_secret else None
    return _registered(settings.oidc_issuer or "", settings.oidc_client_id, secret)


@functools.cache
def _registered(issuer: str, client_id: str | None, secret: str | None) -> Any:
    """Cached, because the client remembers the provider's metadata and keys."""
    from authlib.integrations.starlette_client import OAuth  # heavy, and only for single sign-on

    return OAuth().register(
        "sso",
        client_id=client_id,
        client_secret=secret,
        server_metadata_url=f"{issuer.removesuffix('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid email profile",
            "code_challenge_method": "S256",
            "timeout": TIMEOUT_SECS,
            "transport": _Transport(issuer),
            "trust_env": False,
        },
    )
