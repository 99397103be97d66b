"""The exchange with an OpenID Connect provider."""

import functools
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from roost.protocol.base import Wire
from roost.settings import Settings

TIMEOUT_SECS = 10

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
        # The standard lets a provider keep the address out of the ID token.
        if not {"email", "email_verified"} <= claims.keys() and "userinfo_endpoint" in client.server_metadata:
            profile = await client.userinfo(token=token)
    verified = profile.get("email_verified") in (True, "true")
    return Identity(
        claims["iss"], str(claims["sub"]), profile.get("email") if verified else None, profile.get("name")
    )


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
        },
    )
