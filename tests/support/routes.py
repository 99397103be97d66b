"""Every route, and who may call it. `api/test_every_route.py` tries each, and fails if one is missing.

`{name}` in a path or a body stands for something real, which that test makes. The right caller
goes down the table, and then back up for the deletions, so list a thing before what it holds.
"""

from collections.abc import Callable
from typing import NamedTuple

from support.bundles import SKILL_MD, bundle
from support.functions import function_bundle
from support.tenants import PASSWORD

ANYONE = "needs no bearer token"
USER_OR_KEY = "any user or API key"
USER = "any user"
MEMBER = "a user who is in the workspace"
WORKSPACE_ADMIN = "an administrator of the workspace"
ADMIN = "an administrator of the organization"


class Route(NamedTuple):
    line: str
    needs: str  # one of the above, or a permission that an API key can carry
    body: dict | Callable[[], bytes] | None = None  # JSON, or what makes a raw body
    scope: str | None = None  # with which the session's own token is let in
    gives: int | None = None  # what the right caller gets, where that is not a success
    also: tuple[str, ...] = ()  # the other permissions that a key needs
    call: str = "approval"  # which open call `{call_id}` stands for: "approval", "form" or "app"

    @property
    def method(self):
        return self.line.split()[0]

    @property
    def url(self):
        return self.line.split()[1]


LOGIN = {"email": "nobody@example.com", "password": PASSWORD}
WRONG_LINK = {"token": "wrong"}
WITH_PASSWORD = {"password": PASSWORD, **WRONG_LINK}
NAME, SHOWN = {"name": "A"}, {"display_name": "A"}
UNFUNDED = {"budget": {"model_calls": 0}}  # so that the model is not called
SPAN = "?starting_at=2026-01-01T00:00:00Z&ending_at=2026-01-02T00:00:00Z"
PROVIDER = {"format": "anthropic", "base_url": "{peer}", "api_key": "k"}
MODEL = {"format": "anthropic", "model": "m", "max_tokens": 100, "context_window": 10_000}
VERSION = {"model_provider_id": "{provider_id}", "model": MODEL}
CLIENT = {
    "authorization_endpoint": "{peer}/authorize",
    "token_endpoint": "{peer}/token",
    "client_id": "c",
    "token_endpoint_auth": {"method": "none"},
    **SHOWN,
}
PAYLOAD = {"auth_scheme": "static_bearer", "token": "a bearer token"}
CREDENTIAL = {"protocol": "mcp", "target": "{peer}/other", "payload": PAYLOAD, **SHOWN}
BACK = {"redirect_uri": "{peer}/back"}
START = {"protocol": "mcp", "target": "{peer}/oauth", "oauth_client_id": "{oauth_client_id}", **BACK, **SHOWN}
RATE = {"kind": "function_runtime", "per_hour": 1}
BUNDLES = {"skill": lambda: bundle({"SKILL.md": SKILL_MD}), "function": function_bundle}
TRIAL = {"source": {"type": "platform", "package": "files"}, "tool": "list", "arguments": {}}
TOOLS = {"tools": [{"name": "zoom", "description": "Zoom", "parameters": {"type": "object"}}]}
APP = {"name": "page", "lifetime": {"type": "never"}, **TOOLS}
WEBHOOK = {"url": "{peer}/hook", "events": ["input.requested"]}
DECLINED = {"type": "declined", "data": {}}

ORG = "/v1/organization"
W = "/v1/workspaces/{workspace_id}"
C = "/v1/vaults/{vault_id}/credentials"
H = "/v1/webhooks/{webhook_id}"
S = "/v1/sessions/{session_id}"
A = f"{S}/clients/{{client_id}}"


def _of_packages(kind):
    read, manage, one = f"{kind}.read", f"{kind}.manage", f"/v1/{kind}s/{{{kind}_id}}"
    return [
        Route(f"GET /v1/{kind}s", read),
        Route(f"POST /v1/{kind}s", manage, BUNDLES[kind]),
        Route(f"GET {one}", read),
        Route(f"PATCH {one}", manage, SHOWN),
        Route(f"DELETE {one}", manage),
        Route(f"GET {one}/versions", read),
        Route(f"POST {one}/versions", manage, BUNDLES[kind]),
        Route(f"GET {one}/versions/{{version}}", read),
    ]


ROUTES = [
    Route("GET /healthz", ANYONE),
    Route("GET /readyz", ANYONE),
    Route("GET /metrics", ANYONE, gives=404),  # it has a token of its own: see test_metrics.py
    Route("GET /openapi.json", ANYONE),
    Route("GET /v1/auth/methods", ANYONE),
    Route("GET /v1/auth/sso", ANYONE, gives=404),
    Route("GET /v1/auth/sso/callback", ANYONE, gives=303),
    Route("POST /v1/auth/setup", ANYONE, WRONG_LINK | LOGIN, gives=401),
    Route("POST /v1/auth/invitation", ANYONE, WRONG_LINK, gives=401),
    Route("POST /v1/auth/join", ANYONE, WITH_PASSWORD, gives=401),
    Route("POST /v1/auth/reset", ANYONE, WITH_PASSWORD, gives=401),
    Route("POST /v1/auth/sign-in", ANYONE, LOGIN, gives=401),
    Route("POST /v1/auth/refresh", ANYONE, gives=401),
    Route("GET /v1/downloads/{ticket}", ANYONE),
    Route("GET /v1/me", USER),
    Route("PATCH /v1/me", USER, SHOWN),
    Route("PUT /v1/me/password", USER, {"current_password": PASSWORD, "new_password": PASSWORD}),
    Route(f"GET {ORG}", USER),
    Route(f"GET {ORG}/members", USER),
    Route("GET /v1/workspaces", USER),
    Route(f"PATCH {ORG}", ADMIN, NAME),
    Route(f"PUT {ORG}/members/{{user_id}}", ADMIN, {"role": "member"}),
    Route(f"GET {ORG}/members/{{user_id}}/access", ADMIN),
    Route(f"DELETE {ORG}/members/{{user_id}}", ADMIN),
    Route(f"GET {ORG}/invitations", ADMIN),
    Route(f"POST {ORG}/invitations", ADMIN, {"email": "new@example.com", "role": "member"}),
    Route(f"POST {ORG}/invitations/{{invitation_id}}/renew", ADMIN),
    Route(f"DELETE {ORG}/invitations/{{invitation_id}}", ADMIN),
    Route(f"GET {ORG}/audit-logs", ADMIN),
    Route(f"GET {ORG}/usage", ADMIN),
    Route(f"GET {ORG}/usage-report{SPAN}", ADMIN),
    Route(f"GET {ORG}/rates", ADMIN),
    Route(f"PUT {ORG}/rates", ADMIN, RATE | {"kind": "harness_runtime"}),
    Route(f"DELETE {ORG}/rates/{{rate_id}}", ADMIN),
    Route("POST /v1/workspaces", ADMIN, NAME),
    Route(f"GET {W}", "workspace.read"),
    Route(f"PATCH {W}", WORKSPACE_ADMIN, NAME),
    Route(f"DELETE {W}", WORKSPACE_ADMIN),
    Route(f"GET {W}/members", MEMBER),
    Route(f"POST {W}/members", WORKSPACE_ADMIN, {"user_id": "{newcomer_id}", "role": "member"}),
    Route(f"PUT {W}/members/{{user_id}}", WORKSPACE_ADMIN, {"role": "admin"}),
    Route(f"GET {W}/members/{{user_id}}/access", WORKSPACE_ADMIN),
    Route(f"DELETE {W}/members/{{user_id}}", WORKSPACE_ADMIN),
    Route(f"GET {W}/usage", "usage.read"),
    Route(f"GET {W}/usage-report{SPAN}", "usage.read"),
    Route("GET /v1/api-keys", MEMBER),
    Route("POST /v1/api-keys", MEMBER, {"label": "A", "permissions": ["agent.read"]}),
    Route("POST /v1/api-keys/{api_key_id}/take-over", MEMBER),
    Route("DELETE /v1/api-keys/{api_key_id}", MEMBER),
    Route("GET /v1/model-providers", "model_provider.read"),
    Route("POST /v1/model-providers", "model_provider.manage", PROVIDER | SHOWN),
    Route("GET /v1/model-providers/{provider_id}", "model_provider.read"),
    Route("GET /v1/model-providers/{provider_id}/models", "model_provider.read"),
    Route("POST /v1/model-providers/{provider_id}/greetings", "model_provider.manage", {"model": "{model}"}),
    Route("POST /v1/model-provider-trials", "model_provider.manage", PROVIDER),
    Route("GET /v1/local-model", USER),
    Route("POST /v1/local-model/download", ADMIN, {"reference": "not/offered"}, gives=400),
    Route("POST /v1/starter-agents", "agent.publish", {"model_provider_id": "{provider_id}", "model": "m"}),
    Route("PATCH /v1/model-providers/{provider_id}", "model_provider.manage", SHOWN),
    Route("DELETE /v1/model-providers/{provider_id}", "model_provider.manage"),
    Route("GET /v1/workload-identity", "model_provider.read", gives=404),
    Route("GET /v1/oauth-clients", "vault.read"),
    Route("POST /v1/oauth-clients", "vault.manage", CLIENT),
    Route("GET /v1/oauth-clients/{oauth_client_id}", "vault.read"),
    Route("PATCH /v1/oauth-clients/{oauth_client_id}", "vault.manage", SHOWN),
    Route("DELETE /v1/oauth-clients/{oauth_client_id}", "vault.manage"),
    Route("GET /v1/vaults", "vault.read"),
    Route("POST /v1/vaults", "vault.manage", SHOWN),
    Route("GET /v1/vaults/{vault_id}", "vault.read"),
    Route("PATCH /v1/vaults/{vault_id}", "vault.manage", SHOWN),
    Route("DELETE /v1/vaults/{vault_id}", "vault.manage"),
    Route(f"GET {C}", "credential.read"),
    Route(f"POST {C}", "credential.manage", CREDENTIAL),
    Route(f"POST {C}/oauth", "credential.manage", START),
    Route(f"POST {C}/oauth/complete", "credential.manage", {"state": "{state}", "code": "c"}, gives=400),
    Route(f"PATCH {C}/{{credential_id}}", "credential.manage", SHOWN),
    Route(f"POST {C}/{{credential_id}}/check", "credential.manage"),
    Route(f"POST {C}/{{credential_id}}/oauth", "credential.manage", BACK, gives=400),
    Route(f"DELETE {C}/{{credential_id}}", "credential.manage"),
    *_of_packages("skill"),
    Route("GET /v1/skills/{skill_id}/versions/{version}/bundle", "skill.read"),
    *_of_packages("function"),
    Route("GET /v1/functions/platform", USER_OR_KEY),
    Route("POST /v1/function-trials", "function.manage", TRIAL),
    Route("GET /v1/agents", "agent.read"),
    Route("POST /v1/agents", "agent.publish", NAME),
    Route("GET /v1/agents/{agent_id}", "agent.read"),
    Route("PATCH /v1/agents/{agent_id}", "agent.publish", NAME),
    Route("DELETE /v1/agents/{agent_id}", "agent.delete"),
    Route("GET /v1/agents/{agent_id}/security", "agent.read"),
    Route("PUT /v1/agents/{agent_id}/security", "agent.publish", {}),
    Route("GET /v1/agents/{agent_id}/versions", "agent.read"),
    Route("POST /v1/agents/{agent_id}/versions", "agent.publish", VERSION),
    Route("GET /v1/agents/{agent_id}/versions/{version}", "agent.read"),
    Route("GET /v1/grant-options", "agent.publish"),
    Route("POST /v1/config-checks", "agent.publish", VERSION),
    Route("POST /v1/mcp-listings", "agent.publish", {"url": "roost://starter"}),
    Route("GET /v1/webhooks", "session.manage"),
    Route("POST /v1/webhooks", "session.manage", WEBHOOK),
    Route(f"GET {H}", "session.manage"),
    Route(f"PATCH {H}", "session.manage", {"display_name": "B"}),
    Route(f"POST {H}/take-over", "session.manage"),
    Route(f"DELETE {H}", "session.manage"),
    Route(f"GET {H}/deliveries", "session.manage"),
    Route(f"POST {H}/deliveries/{{delivery_id}}/resend", "session.manage"),
    Route("GET /v1/inbox", "session.read"),
    Route("GET /v1/search?q=sandbox", "session.read"),
    Route(f"GET {W}/budget", "usage.read"),
    Route(f"PUT {W}/budget", WORKSPACE_ADMIN, {}),
    Route("GET /v1/sessions", "session.read"),
    Route("GET /v1/sessions/waiting-count", "session.read"),
    Route("POST /v1/sessions", "session.create", {"agent_id": "{agent_id}"}),
    Route(f"GET {S}", "session.read", scope="read"),
    Route(f"PATCH {S}", "session.manage", SHOWN, scope="rename"),
    Route(f"DELETE {S}", "session.manage", scope="delete"),
    Route(f"GET {S}/tokens", "session.manage"),
    Route(f"POST {S}/tokens", "session.manage"),
    Route(f"DELETE {S}/tokens/{{token_id}}", "session.manage"),
    Route(f"GET {S}/events", "session.read", scope="read"),
    Route(f"GET {S}/events/{{seq}}/request", "session.read", also=("agent.read",)),
    Route(f"POST {S}/forks", "session.read", {"seq": 3, **UNFUNDED}, also=("session.create",)),
    Route(f"POST {S}/replays", "session.read", UNFUNDED, also=("session.create",)),
    Route(f"GET {S}/comparison", "session.read", gives=404),
    Route(f"GET {S}/budget", "usage.read"),
    Route(f"PUT {S}/budget", "session.manage", {}),
    Route(f"GET {S}/export", "session.read", scope="read"),
    Route(f"GET {S}/allowances", "session.read", scope="read"),
    Route(f"DELETE {S}/allowances/{{allowance_id}}", "session.manage", scope="approve"),
    Route(f"GET {S}/events/stream", "session.read", scope="read"),
    Route(f"GET {S}/results/{{call_id}}", "session.read", scope="read", gives=404),
    Route(f"GET {S}/images/{{sha256}}", "session.read", scope="read"),
    Route(f"POST {S}/events", "session.manage", {"type": "input", "text": "Hi"}, scope="chat"),
    Route(f"POST {S}/approvals/{{call_id}}", "session.manage", {"decision": "deny"}, scope="approve"),
    Route(f"POST {S}/inputs/{{call_id}}", "session.manage", DECLINED, scope="chat", call="form"),
    Route(f"POST {S}/clients", "session.manage", APP, scope="app_tools"),
    Route(f"POST {A}/ping", "session.manage", scope="app_tools"),
    Route(f"PUT {A}/tools", "session.manage", TOOLS, scope="app_tools"),
    Route(f"POST {A}/calls/{{call_id}}/ack", "session.manage", scope="app_tools", call="app"),
    Route(
        f"POST {A}/calls/{{call_id}}/result", "session.manage", {"text": "A"}, scope="app_tools", call="app"
    ),
    Route(f"DELETE {A}", "session.manage", scope="app_tools"),
    Route(f"POST {S}/uploads?name=a.txt", "session.manage", lambda: b"A", scope="write_files"),
    Route(f"GET {S}/attachments/{{attachment_id}}", "session.read", scope="read_files"),
    Route(f"GET {S}/attachments/{{attachment_id}}/link", "session.read", scope="read_files"),
    Route(f"GET {S}/volume", "session.read", scope="read_files"),
    Route(f"DELETE {S}/volume", "session.manage", scope="write_files"),
    Route(f"GET {S}/volume/{{area}}", "session.read", scope="read_files"),
    Route(f"PUT {S}/volume/{{area}}/{{path}}", "session.manage", lambda: b"A", scope="write_files"),
    Route(f"GET {S}/volume/{{area}}/{{path}}", "session.read", scope="read_files"),
    Route(f"GET {S}/volume-links/{{area}}/{{path}}", "session.read", scope="read_files"),
    Route(f"DELETE {S}/volume/{{area}}/{{path}}", "session.manage", scope="write_files"),
    Route(f"GET {S}/sandboxes", "session.read", scope="read"),
    Route(f"POST {S}/sandboxes/{{name}}/suspend", "session.manage"),
    Route(f"POST {S}/sandboxes/{{name}}/retire", "session.manage"),
    Route(f"GET {S}/sandboxes/{{name}}/archive", "session.read", scope="read_files"),
    Route(f"DELETE {S}/sandboxes/{{name}}/archive", "session.manage", scope="write_files"),
    Route(f"GET {S}/runs/{{run_id}}/usage", "usage.read"),
    Route(f"POST {S}/runs/{{run_id}}/retry", "session.manage", scope="chat", gives=409),
    Route(f"POST {S}/cancel", "session.manage", scope="chat"),
    Route("POST /v1/auth/sign-out", USER),  # last, since it ends the login that USER routes are tried with
]
