"""Signing in and out. These routes store no receipts, because their whole answer is a secret."""

from urllib.parse import urlsplit

from fastapi import Request, Response

from roost.api import responses
from roost.api.auth import Person, via_of
from roost.api.responses import json, no_content
from roost.api.services import Use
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
from roost.store.database import Tx
from roost.workspace import bootstrap, invitations, logins, passwords
from roost.workspace.sign_in import sign_in as sign_in_with_password

COOKIE = "roost_refresh"
COOKIE_PATH = "/v1/auth/refresh"

anonymous_router = responses.router("/v1/auth", "Sign-in", responses.SignInRoute)
router = responses.router("/v1/auth", "Sign-in")


@anonymous_router.post("/setup", response_model=AccessToken)
async def set_up(request: Request, use: Use, body: Setup) -> Response:
    """Create the first administrator, or give a password to one that `roost admin bootstrap` made."""
    return _signed_in(request, await bootstrap.set_up(use.database, body, via_of(request)))


@anonymous_router.post("/sign-in", response_model=AccessToken)
async def sign_in(request: Request, use: Use, body: SignIn) -> Response:
    """Also sets the cookie that `/v1/auth/refresh` takes."""
    login = await sign_in_with_password(
        use.database,
        body,
        via_of(request),
        use.settings.max_sign_in_attempts,
        sso_is_on=bool(use.settings.oidc_issuer),
    )
    return _signed_in(request, login)


@anonymous_router.post("/invitation", response_model=InvitationPreview)
async def preview_invitation(use: Use, body: LinkToken) -> Response:
    """What an invitation's link is for. This does not spend it."""
    return json(await use.database.read(lambda tx: invitations.preview(tx, body.token)))


@anonymous_router.post("/join", response_model=AccessToken)
async def accept_invitation(request: Request, use: Use, body: Join) -> Response:
    """Spend an invitation's link on a new member with a password, and sign them in."""
    return _signed_in(request, await invitations.join(use.database, body, via_of(request)))


@anonymous_router.post("/reset", response_model=AccessToken)
async def reset_password(request: Request, use: Use, body: PasswordReset) -> Response:
    """Spend a link from `roost admin reset-password` on a new password, and sign in."""
    return _signed_in(request, await passwords.finish_reset(use.database, body, via_of(request)))


@anonymous_router.post("/refresh", response_model=AccessToken)
async def refresh_access_token(request: Request, use: Use) -> Response:
    """Takes the sign-in cookie, from a page of this server's own origin."""
    secret = request.cookies.get(COOKIE)
    if not secret:
        raise Unauthorized("You are not signed in.")
    if not _from_own_page(request, use.settings):
        raise Unauthorized(
            "The Origin header must be this server's own. Behind a proxy, start Roost with --public-url."
        )
    return json(await use.database.write(lambda tx: logins.refresh(tx, secret)))


@router.post("/sign-out", status_code=204)
async def sign_out(user: Person, use: Use) -> Response:
    """Ends the login: its cookie, and every access token that it issued."""

    def end(tx: Tx) -> None:
        logins.end(tx, user)
        use.live.evict(tx, user.login_id)

    await use.database.write(end)
    response = no_content()
    response.delete_cookie(COOKIE, path=COOKIE_PATH, httponly=True, samesite="strict")
    return response


def origin_of(request: Request, settings: Settings) -> str:
    """Where people reach this server."""
    return settings.public_url or str(request.base_url).removesuffix("/")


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
