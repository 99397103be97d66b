"""Single sign-on. A browser navigates to these routes, so a failure leads back to the sign-in page."""

import base64
import re
from datetime import datetime, timedelta

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from roost.http import responses
from roost.http.authentication import via_of
from roost.http.dependencies import ServicesDep
from roost.http.download_links import origin_of
from roost.http.responses import json
from roost.identity import logins, oidc, sso
from roost.identity.routes.logins import set_cookie
from roost.protocol.base import Wire, now
from roost.protocol.errors import NotFound
from roost.protocol.people import SignInMethods, SingleSignOn
from roost.security.keys import MasterKeyError
from roost.services import Services

CALLBACK = "/v1/auth/sso/callback"
# A cookie for each attempt, so that several tabs can sign in at once.
COOKIE_PREFIX = "roost_sso_"
ATTEMPT_LIFETIME = timedelta(minutes=10)
# To a browser, a path that begins // or /\ names another site.
LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]{0,1000}")


class _SsoRoute(responses.SignInRoute):
    def check_query(self, request: Request) -> None:
        """Providers add their own parameters to the callback, which RFC 6749 says a client must ignore."""
        if self.path != CALLBACK:
            super().check_query(request)


router = responses.router("/v1/auth", "Sign-in", _SsoRoute)


class _Pending(Wire):
    """Held, encrypted, by the browser that began the attempt. No other can finish it."""

    attempt: oidc.Attempt
    return_to: str
    expires_at: datetime


@router.get("/methods", response_model=SignInMethods)
async def get_sign_in_methods(services: ServicesDep) -> Response:
    """What the sign-in page offers besides a password."""
    offered = SingleSignOn(name=services.settings.oidc_name) if services.settings.oidc_issuer else None
    return json(SignInMethods(sso=offered))


@router.get("/sso", status_code=303, response_class=RedirectResponse)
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
    pending = _Pending(attempt=attempt, return_to=return_to, expires_at=now() + ATTEMPT_LIFETIME)
    sealed = services.master_key.encrypt(pending.model_dump_json(), row=COOKIE_PREFIX + state)
    response = RedirectResponse(url, 303)
    response.set_cookie(
        COOKIE_PREFIX + state,
        base64.urlsafe_b64encode(sealed).decode(),
        max_age=int(ATTEMPT_LIFETIME.total_seconds()),
        path=CALLBACK,
        secure=origin.startswith("https"),
        httponly=True,
        samesite="lax",  # it must come along when the provider's site sends the browser back
    )
    return response


@router.get("/sso/callback", status_code=303, response_class=RedirectResponse)
async def finish_single_sign_on(
    request: Request, services: ServicesDep, state: str = "", code: str = "", error: str = ""
) -> Response:
    """Sets the cookie that `/v1/auth/refresh` takes, or leads to `/sign-in?sso_error=`."""
    pending = _pending(request, services, COOKIE_PREFIX + state)
    if pending is None:
        return _refused("expired")
    outcome = await _sign_in(request, services, pending.attempt, code, error)
    if isinstance(outcome, logins.Login):
        response: Response = RedirectResponse(pending.return_to, 303)
        set_cookie(response, outcome, origin_of(request, services.settings))
    else:
        response = _refused(outcome)
    response.delete_cookie(COOKIE_PREFIX + state, path=CALLBACK)
    return response


def _pending(request: Request, services: Services, cookie: str) -> _Pending | None:
    try:
        sealed = base64.urlsafe_b64decode(request.cookies.get(cookie, ""))
        pending = _Pending.model_validate_json(services.master_key.decrypt(sealed, row=cookie))
    except (ValueError, MasterKeyError):
        return None
    return pending if pending.expires_at > now() else None


async def _sign_in(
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
