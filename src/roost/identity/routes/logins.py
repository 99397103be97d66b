"""Signing in and out. These routes store no receipts, because their whole answer is a secret."""

from urllib.parse import urlsplit

from fastapi import Request, Response

from roost.db.database import Tx
from roost.http import responses
from roost.http.authentication import UserDep, via_of
from roost.http.dependencies import ServicesDep
from roost.http.responses import json, no_content
from roost.identity import bootstrap, invitations, logins, passwords
from roost.identity.sign_in import sign_in as sign_in_with_password
from roost.protocol.errors import Unauthorized
from roost.protocol.people import (
    AccessToken,
    InvitationPreview,
    Join,
    LinkToken,
    PasswordReset,
    Setup,
    SignIn,
)
from roost.settings import Settings

COOKIE = "roost_refresh"
COOKIE_PATH = "/v1/auth/refresh"

anonymous_router = responses.router("/v1/auth", "Sign-in", responses.SignInRoute)
router = responses.router("/v1/auth", "Sign-in")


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


def set_cookie(response: Response, login: logins.Login, origin: str) -> None:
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
    set_cookie(response, login, request.headers.get("origin", request.scope["scheme"]))
    return response


def _from_own_page(request: Request, settings: Settings) -> bool:
    host = request.headers.get("host", "")
    own = {f"http://{host}", f"https://{host}"}
    if settings.public_url:
        public = urlsplit(settings.public_url)
        default_port = ":443" if public.scheme == "https" else ":80"
        own.add(f"{public.scheme}://{public.netloc.lower().removesuffix(default_port)}")
    return request.headers.get("origin") in own
