"""Roost with single sign-on, through the certified `oidc-provider` package on loopback."""

import json
import subprocess
from contextlib import contextmanager

import httpx2

from support.browser import PLAIN_HOST
from support.client import ok
from support.everything import NODE, PACKAGES
from support.server import Server

CLIENT = {"client_id": "roost", "client_secret": "a+secret/with=signs~"}


@contextmanager
def roost_with_sso(data, *arguments, **settings):
    settings |= {f"oidc_{name}": value for name, value in CLIENT.items()}
    command = [NODE, PACKAGES / "identity_provider.mjs", *arguments]
    with subprocess.Popen(
        command, env={}, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as provider:
        try:
            issuer = provider.stdout.readline().strip()
            assert issuer, "run scripts/test, or `npm ci` in tests/node"
            roost = Server(data, oidc_issuer=issuer, oidc_name="Acme ID", allow_host=PLAIN_HOST, **settings)
            try:
                origins = [roost.url, f"http://{PLAIN_HOST}:{roost.port}"]
                callbacks = [f"{origin}/v1/auth/sso/callback" for origin in origins]
                with provider.stdin:
                    json.dump(CLIENT | {"redirect_uris": callbacks}, provider.stdin)
                assert "ready\n" in provider.stdout
                yield roost
            finally:
                roost.stop()
            assert "Traceback" not in "".join(roost.output)
        finally:
            provider.kill()


def start(browser, return_to="/"):
    return httpx2.URL(browser.get("/v1/auth/sso", params={"return_to": return_to}).headers["location"])


def at_provider(browser, authorization_url, **answers):
    """The callback URL to which the provider sends the browser back."""
    form = browser.get(authorization_url).next_request.url
    return browser.get(browser.get(form, params=answers).next_request.url).headers["location"]


def sign_in(roost, return_to="/", **answers):
    """Where a new browser lands, and who it then is."""
    browser = roost.as_token(None)
    landed = browser.get(at_provider(browser, start(browser, return_to), **answers)).headers["location"]
    return landed, me(roost, browser)


def me(roost, browser):
    refreshed = browser.post("/v1/auth/refresh", headers={"Origin": roost.url})
    return ok(roost.as_token(ok(refreshed)["access_token"]).get("/v1/me")) if refreshed.is_success else None


def refused(reason):
    return f"/sign-in?sso_error={reason}", None
