"""A real MCP server behind a real authorization server, both made with the official SDK."""

import asyncio
import secrets
import socket
import threading
import time
from urllib.parse import parse_qsl, urlsplit

import httpx2
import pytest
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from support.client import ok
from support.mcp_server import PATIENCE_SECS, Loopback

REDIRECT_URI = "http://127.0.0.1/callback"  # never visited: `consent` reads the redirect
SCOPE = "crm.read"
SCOPES = [SCOPE, "crm.write", "crm.admin"]
_CONSENT_PAGE = """<form method="post">
<button name="answer" value="allow">Allow</button> <button name="answer" value="deny">Deny</button>
</form>"""


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


def insufficient_scope(needed):
    challenge = f'Bearer error="insufficient_scope", scope="{needed}"'
    return Response(status_code=403, headers={"WWW-Authenticate": challenge})


class Grants:
    """The SDK's provider. A refresh token works once."""

    def __init__(self):
        self.clients, self.asked, self.codes, self.access, self.refresh = {}, {}, {}, {}, {}
        self.issued = []  # every OAuthToken
        self.lifetime = 3600

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        self.asked[ticket := secrets.token_hex(8)] = client, params
        return f"/consent?ticket={ticket}"

    def answer(self, ticket, allow):
        client, params = self.asked.pop(ticket)
        if not allow:
            return construct_redirect_uri(str(params.redirect_uri), error="access_denied", state=params.state)
        code = f"code-{secrets.token_hex(16)}"
        self.codes[code] = AuthorizationCode(
            code=code,
            client_id=client.client_id,
            scopes=params.scopes or [SCOPE],
            expires_at=time.time() + 600,
            **params.model_dump(exclude={"state", "scopes"}),
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.get(code)

    async def exchange_authorization_code(self, client, code):
        return self.issue(client.client_id, self.codes.pop(code.code).scopes)

    async def load_refresh_token(self, client, token):
        return self.refresh.get(token)

    async def exchange_refresh_token(self, client, token, scopes):
        del self.refresh[token.token]
        return self.issue(client.client_id, scopes)

    async def load_access_token(self, token):
        return self.access.get(token)

    def issue(self, client_id, scopes):
        access, refresh = f"access-{secrets.token_hex(16)}", f"refresh-{secrets.token_hex(16)}"
        self.access[access] = AccessToken(token=access, client_id=client_id, scopes=scopes)
        self.refresh[refresh] = RefreshToken(token=refresh, client_id=client_id, scopes=scopes)
        self.issued.append(OAuthToken(access_token=access, refresh_token=refresh, expires_in=self.lifetime))
        return self.issued[-1]


class OAuthServer:
    def __init__(self):
        self.grants = Grants()
        self.token_requests = []  # (form, headers), as each arrives
        self.rejections = 0  # of a token, by the MCP server
        self.answers = {}  # by path, a Response to send in the SDK's place
        self.cities = {}  # by city, the scope that its weather needs
        self.token_gate = threading.Event()  # while it is clear, token requests wait
        self.token_gate.set()
        with socket.create_server(("127.0.0.1", 0)) as free:  # the SDK needs its URL before it serves
            self.port = free.getsockname()[1]
        self.origin = f"http://127.0.0.1:{self.port}"
        self.url = f"{self.origin}/mcp"
        self._app = self._build()
        self._loopback = Loopback(self._serve, port=self.port)
        self._browser = httpx2.Client(base_url=self.origin, trust_env=False, verify=False)

    def stop(self):
        self.token_gate.set()
        self._browser.close()
        self._loopback.stop()

    def consent(self, started):
        """Does what a person would, and gives what the redirect brings back: `code` and `state`."""
        to_consent = self._browser.get(started["authorization_url"])
        assert to_consent.is_redirect, to_consent.text
        back = self._browser.post(to_consent.headers["location"], data={"answer": "allow"})
        return query_of(back.headers["location"])

    def client(self, method="none", secret=None, redirect_uri=REDIRECT_URI):
        """Registers a client by hand, and gives the body that tells Roost of it."""
        client_id = f"client-{secrets.token_hex(4)}"
        self.grants.clients[client_id] = OAuthClientInformationFull(
            client_id=client_id,
            client_secret=secret,
            token_endpoint_auth_method=method,
            redirect_uris=[redirect_uri],
            scope=" ".join(SCOPES),
        )
        return {
            "display_name": "CRM",
            "authorization_endpoint": f"{self.origin}/authorize",
            "token_endpoint": f"{self.origin}/token",
            "client_id": client_id,
            "token_endpoint_auth": {"method": method} | ({"client_secret": secret} if secret else {}),
            "scopes": [SCOPE],
        }

    def metadata(self):
        return ok(self._browser.get("/.well-known/oauth-authorization-server"))

    @property
    def refreshes(self):
        return [form for form, _ in self.token_requests if form["grant_type"] == "refresh_token"]

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECS
        while not condition():
            assert time.monotonic() < deadline, "the server never saw what was waited for"
            time.sleep(0.005)

    def _build(self):
        auth = AuthSettings(
            issuer_url=self.origin,
            resource_server_url=self.url,
            required_scopes=[SCOPE],
            validate_token_resource=False,
            client_registration_options=ClientRegistrationOptions(enabled=True, valid_scopes=SCOPES),
        )
        sdk = MCPServer("crm", log_level=None, auth=auth, auth_server_provider=self.grants)

        @sdk.tool()
        async def get_weather(city: str) -> str:
            """Get the current weather in a city."""
            return f"It is sunny in {city}."

        @sdk.custom_route("/consent", methods=["GET", "POST"])
        async def consent(request):
            if request.method == "GET":
                return HTMLResponse(_CONSENT_PAGE)
            allow = (await request.form())["answer"] == "allow"
            return RedirectResponse(self.grants.answer(request.query_params["ticket"], allow), 303)

        return sdk.streamable_http_app()

    async def _serve(self, scope, receive, send):
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        unread = [{"type": "http.request", "body": await request.body()}]
        if scope["path"] == "/token":
            self.token_requests.append((dict(await request.form()), request.headers))
            while not self.token_gate.is_set():  # noqa: ASYNC110  # set by another thread
                await asyncio.sleep(0.005)
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        self.rejections += scope["path"] == "/mcp" and token not in ("", *self.grants.access)

        granted = self.grants.access[token].scopes if token in self.grants.access else None
        for city, needed in self.cities.items():
            if granted and city.encode() in unread[0]["body"] and needed not in granted:
                return await insufficient_scope(needed)(scope, receive, send)

        async def replay():
            return unread.pop() if unread else await receive()

        return await self.answers.get(scope["path"], self._app)(scope, replay, send)


class Vault:
    """A new vault, and the OAuth routes of its credentials. Those that post give the raw response."""

    def __init__(self, client, server):
        self.client, self.server = client, server
        self.id = ok(client.post("/v1/vaults", json={"display_name": "Customer"}), 201)["id"]
        self.path = f"/v1/vaults/{self.id}/credentials"

    def add(self, payload):
        body = {"display_name": "CRM", "protocol": "mcp", "target": self.server.url, "payload": payload}
        return ok(self.client.post(self.path, json=body), 201)["id"]

    def start(self, headers=None, **fields):
        body = {"display_name": "CRM", "redirect_uri": REDIRECT_URI, "protocol": "mcp"}
        body |= {} if fields.get("protocol") == "http" else {"target": self.server.url}
        return self.client.post(f"{self.path}/oauth", json=body | fields, headers=headers)

    def complete(self, returned, headers=None):
        return self.client.post(f"{self.path}/oauth/complete", json=returned, headers=headers)

    def connect(self, **fields):
        """The new credential's id."""
        return ok(self.complete(self.server.consent(ok(self.start(**fields), 201))), 201)["id"]

    def restart(self, credential_id, **fields):
        body = {"redirect_uri": REDIRECT_URI} | fields
        return self.client.post(f"{self.path}/{credential_id}/oauth", json=body)

    def reconnect(self, credential_id, **fields):
        again = ok(self.restart(credential_id, **fields), 201)
        return ok(self.complete(self.server.consent(again)), 201)["id"]

    def check(self, credential_id):
        return self.client.post(f"{self.path}/{credential_id}/check")

    def result(self, credential_id):
        return ok(self.check(credential_id), 200)["result"]

    def credentials(self):
        return ok(self.client.get(self.path))["items"]

    def statuses(self):
        return [credential["status"] for credential in self.credentials()]


@pytest.fixture
def crm():
    server = OAuthServer()
    yield server
    server.stop()
