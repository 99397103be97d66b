"""Roost with single sign-on, through the certified `oidc-provider` package on loopback."""

import json
import subprocess
from contextlib import contextmanager

from support.browser import PLAIN_HOST
from support.everything import NODE, PACKAGES
from support.server import Server

CLIENT = {"client_id": "roost", "client_secret": "a+secret/with=signs~"}


@contextmanager
def roost_with_sso(data):
    settings = {f"oidc_{name}": value for name, value in CLIENT.items()}
    command = [NODE, PACKAGES / "identity_provider.mjs"]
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
