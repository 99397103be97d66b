"""Signing in and out, with a password, a link or single sign-on.

These routes store no idempotency receipts, because their whole answer is a secret.
"""

import base64
import re
from datetime import datetime, timedelta
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from roost.db.database import Tx
from roost.http import responses
from roost.http.authentication import UserDep, via_of
from roost.http.dependencies import ServicesDep
from roost.http.download_links import origin_of
from roost.http.responses import json, no_content
from roost.identity import bootstrap, invitations, logins, oidc, passwords, sso
from roost.identity.sign_in import sign_in as sign_in_with_password
from roost.protocol.base import Wire, now
from roost.protocol.errors import NotFound, Unauthorized
from roost.protocol.people import (
    AccessToken,
    InvitationPreview,
    Join,
    LinkToken,
    PasswordReset,
    Setup,
    SignIn,
    SignInMethods,
    SingleSignOn,
)
from roost.security.keys import MasterKeyError
from roost.services import Services
from roost.settings import Settings

COOKIE = "roost_refresh"
COOKIE_PATH = "/v1/auth/refresh"
CALLBACK = "/v1/auth/sso/callback"
# A cookie for each attempt, so that several tabs can sign in at once.
SSO_COOKIE_PREFIX = "roost_sso_"
ATTEMPT_LIFETIME = timedelta(minutes=10)
# To a browser, a path that begins // or /\ names another site.
LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]{0,1000}")


class _SsoRoute(responses.SignInRoute):
    def check_query(self, request: Request) -> None:
        """Providers add their own parameters to the callback, which RFC 6749 says a client must ignore."""
        if self.path != CALLBACK:
            super().check_query(request)


class _PendingAttempt(Wire):
    """Kept in an encrypted cookie, so that only the browser that began the attempt can finish it."""

    attempt: oidc.Attempt
    return_to: str
    expires_at: datetime


anonymous_router = responses.router("/v1/auth", "Sign-in", responses.SignInRoute)
router = responses.router("/v1/auth", "Sign-in")
# A browser navigates to these routes, so a failure leads back to the sign-in page.
sso_router = responses.router("/v1/auth", "Sign-in", _SsoRoute)


@anonymous_router.post("/setup", response_model=AccessToken)
async def set_up(request: Request, services: ServicesDep, body: Setup) -> Response:
    """Create the first administrator, or give a password to one that `roost admin bootstrap` made."""
    return _signed_in(request, await bootstrap.set_up(services.database, body, via_of(request)))


@anonymous_router.post("/sign-in", response_model=AccessToken)
async def sign_in(request: Request, services: ServicesDep, body: SignIn) -> Response:
    """Also sets the cookie that `/v1/auth/refresh` takes."""
    login = await sign_in_with_password(
        services.database,
        body,
        via_of(request),
        services.settings.max_sign_in_attempts,
        sso_is_on=bool(services.settings.oidc_issuer),
    )
    return _signed_in(request, login)


@anonymous_router.post("/invitation", response_model=InvitationPreview)
async def preview_invitation(services: ServicesDep, body: LinkToken) -> Response:
    """What an invitation's link is for. This does not spend it."""
    return json(await services.database.read(lambda tx: invitations.preview(tx, body.token)))


@anonymous_router.post("/join", response_model=AccessToken)
async def accept_invitation(request: Request, services: ServicesDep, body: Join) -> Response:
    """Spend an invitation's link on a new member with a password, and sign them in."""
    return _signed_in(request, await invitations.join(services.database, body, via_of(request)))


@anonymous_router.post("/reset", response_model=AccessToken)
async def reset_password(request: Request, services: ServicesDep, body: PasswordReset) -> Response:
    """Spend a link from `roost admin reset-password` on a new password, and sign in."""
    return _signed_in(request, await passwords.finish_reset(services.database, body, via_of(request)))


@anonymous_router.post("/refresh", response_model=AccessToken)
async def refresh_access_token(request: Request, services: ServicesDep) -> Response:
    """Takes the sign-in cookie, from a page of this server's own origin."""
    secret = request.cookies.get(COOKIE)
    if not secret:
        raise Unauthorized("You are not signed in.")
    if not _from_own_page(request, services.settings):
        raise Unauthorized(
            "The Origin header must be this server's own. Behind a proxy, start Roost with --public-url."
        )
    return json(await services.database.write(lambda tx: logins.refresh(tx, secret)))


@router.post("/sign-out", status_code=204)
async def sign_out(user: UserDep, services: ServicesDep) -> Response:
    """Ends the login: its cookie, and every access token that it issued."""

    def end(tx: Tx) -> None:
        logins.end(tx, user)
        services.live.evict(tx, user.login_id)

    await services.database.write(end)
    response = no_content()
    response.delete_cookie(COOKIE, path=COOKIE_PATH, httponly=True, samesite="strict")
    return response


@sso_router.get("/methods", response_model=SignInMethods)
async def get_sign_in_methods(services: ServicesDep) -> Response:
    """What the sign-in page offers besides a password."""
    offered = SingleSignOn(name=services.settings.oidc_name) if services.settings.oidc_issuer else None
    return json(SignInMethods(sso=offered))


@sso_router.get("/sso", status_code=303, response_class=RedirectResponse)
async def start_single_sign_on(request: Request, services: ServicesDep, return_to: str = "/") -> Response:
    """Sends the browser to the provider. Once signed in, it lands on the console's path `return_to`."""
    if not services.settings.oidc_issuer:
        raise NotFound("Single sign-on is off. ROOST_OIDC_ISSUER turns it on.")
    origin = origin_of(request, services.settings)
    try:
        url, state, attempt = await oidc.begin(services.settings, origin + CALLBACK)
    except oidc.UpstreamFailed:
        return _refused("upstream_failed")
    return_to = return_to if LOCAL_PATH.fullmatch(return_to) else "/"
    pending = _PendingAttempt(attempt=attempt, return_to=return_to, expires_at=now() + ATTEMPT_LIFETIME)
    sealed = services.master_key.encrypt(pending.model_dump_json(), row=SSO_COOKIE_PREFIX + state)
    response = RedirectResponse(url, 303)
    response.set_cookie(
        SSO_COOKIE_PREFIX + state,
        base64.urlsafe_b64encode(sealed).decode(),
        max_age=int(ATTEMPT_LIFETIME.total_seconds()),
        path=CALLBACK,
        secure=origin.startswith("https"),
        httponly=True,
        samesite="lax",  # so that the browser sends it when the provider redirects back
    )
    return response


@sso_router.get("/sso/callback", status_code=303, response_class=RedirectResponse)
async def finish_single_sign_on(
    request: Request, services: ServicesDep, state: str = "", code: str = "", error: str = ""
) -> Response:
    """Sets the cookie that `/v1/auth/refresh` takes, or leads to `/sign-in?sso_error=`."""
    pending = _pending(request, services, SSO_COOKIE_PREFIX + state)
    if pending is None:
        return _refused("expired")
    outcome = await _finish_attempt(request, services, pending.attempt, code, error)
    if isinstance(outcome, logins.Login):
        response: Response = RedirectResponse(pending.return_to, 303)
        _set_cookie(response, outcome, origin_of(request, services.settings))
    else:
        response = _refused(outcome)
    response.delete_cookie(SSO_COOKIE_PREFIX + state, path=CALLBACK)
    return response


def _pending(request: Request, services: Services, cookie: str) -> _PendingAttempt | None:
    try:
        sealed = base64.urlsafe_b64decode(request.cookies.get(cookie, ""))
        pending = _PendingAttempt.model_validate_json(services.master_key.decrypt(sealed, row=cookie))
    except (ValueError, MasterKeyError):
        return None
    return pending if pending.expires_at > now() else None


async def _finish_attempt(
    request: Request, services: Services, attempt: oidc.Attempt, code: str, error: str
) -> logins.Login | sso.Refusal:
    via, max_attempts = via_of(request), services.settings.max_sign_in_attempts
    if error == "access_denied":
        return await services.database.write(lambda tx: sso.refuse(tx, via, max_attempts, "denied"))
    try:
        identity = await oidc.identify(services.settings, attempt, code, error)
    except oidc.UpstreamFailed:
        return await services.database.write(lambda tx: sso.refuse(tx, via, max_attempts, "upstream_failed"))
    return await services.database.write(lambda tx: sso.sign_in(tx, identity, via, max_attempts))


def _refused(reason: sso.Refusal) -> Response:
    return RedirectResponse(f"/sign-in?sso_error={reason}", 303)


def _set_cookie(response: Response, login: logins.Login, origin: str) -> None:
    response.set_cookie(
        COOKIE,
        login.refresh_secret,
        max_age=int(login.lifetime.total_seconds()),
        path=COOKIE_PATH,
        secure=origin.startswith("https"),
        httponly=True,
        samesite="strict",
    )


def _signed_in(request: Request, login: logins.Login) -> Response:
    response = json(login.access)
    # Behind a proxy that ends TLS, only the page's own origin shows that it is on HTTPS.
    _set_cookie(response, login, request.headers.get("origin", request.scope["scheme"]))
    return response


def _from_own_page(request: Request, settings: Settings) -> bool:
    host = request.headers.get("host", "")
    own = {f"http://{host}", f"https://{host}"}
    if settings.public_url:
        public = urlsplit(settings.public_url)
        default_port = ":443" if public.scheme == "https" else ":80"
        own.add(f"{public.scheme}://{public.netloc.lower().removesuffix(default_port)}")
    return request.headers.get("origin") in own
