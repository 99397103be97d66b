import http.client
import re
from datetime import timedelta
from uuid import uuid4

import pytest

from roost.protocol.base import now
from roost.security.tokens import digest
from roost.store import workspace_tables as tables
from roost.workspace.access import KEY_PERMISSIONS
from support.client import Client, error, ok
from support.tenants import key_client, other_workspace, stored_bytes, transaction

CREDENTIAL_IN_BODY_OR_COOKIE = {
    "/v1/auth/setup": {"token": "wrong", "email": "nobody@example.com", "password": "long enough password"},
    "/v1/auth/sign-in": {"email": "nobody@example.com", "password": "long enough password"},
    "/v1/auth/refresh": None,
}


def operations(roost):
    paths = ok(roost.get("/openapi.json"))["paths"]
    assert {path for path in paths if not path.startswith("/v1/")} == {"/healthz", "/openapi.json"}
    return [(method.upper(), path) for path in paths if path.startswith("/v1/") for method in paths[path]]


def status_with_body_withheld(roost, method, path, headers):
    """The body is announced and never sent, so a route that read it first would not answer."""
    connection = http.client.HTTPConnection("127.0.0.1", roost.port, timeout=20)
    connection.request(
        method, path, headers={"Content-Type": "application/json", "Content-Length": "100", **headers}
    )
    status = connection.getresponse().status
    connection.close()
    return status


@pytest.mark.parametrize(
    "authorization",
    [None, "Bearer", "Basic YTpi", "Bearer x", *(f"Bearer sbk_{k}_x" for k in ("ak", "at", "st"))],
)
def test_every_route_asks_for_a_credential_before_it_looks_at_the_input(roost, authorization):
    headers = {"Authorization": authorization} if authorization else {}
    statuses = {}
    for method, path in operations(roost):
        if path in CREDENTIAL_IN_BODY_OR_COOKIE:
            anonymous = Client(roost.url, None)
            answer = anonymous.post(path, json=CREDENTIAL_IN_BODY_OR_COOKIE[path], headers=headers)
            statuses[method, path] = answer.status_code
        else:
            invalid = re.sub(r"\{\w+\}", "not-an-id", path) + "?limit=x"
            statuses[method, path] = status_with_body_withheld(roost, method, invalid, headers)

    assert len(statuses) > 30
    assert statuses == dict.fromkeys(statuses, 401)


def test_a_session_token_opens_no_route_outside_its_session(roost, model):
    session = roost.chat(model)
    headers = {"Authorization": f"Bearer {session.created['session_token']}"}

    for method, path in operations(roost):
        if "{session_id}" not in path and path not in CREDENTIAL_IN_BODY_OR_COOKIE:
            url = re.sub(r"\{\w+\}", session.created["agent_id"], path)
            assert status_with_body_withheld(roost, method, url, headers) == 401, (method, path)


def requests_by_permission(roost, model):
    provider = roost.provider(model)
    agent = f"/v1/agents/{roost.agent(model, provider=provider)['id']}"
    provider_path = f"/v1/model-providers/{provider['id']}"
    new_provider = {
        "format": "anthropic",
        "display_name": "",
        "base_url": "https://a.example",
        "api_key": "k",
    }
    version = ok(roost.get(f"{agent}/versions"))["items"][0]
    return [
        ("workspace.read", "GET", f"/v1/workspaces/{roost.workspace_id}", None),
        ("agent.read", "GET", "/v1/agents", None),
        ("agent.read", "GET", agent, None),
        ("agent.read", "GET", f"{agent}/security", None),
        ("agent.read", "GET", f"{agent}/versions", None),
        ("agent.publish", "POST", "/v1/agents", {"name": "a"}),
        ("agent.publish", "PATCH", agent, {"name": "a"}),
        ("agent.publish", "PUT", f"{agent}/security", {}),
        (
            "agent.publish",
            "POST",
            f"{agent}/versions",
            {"model_provider_id": provider["id"], **version["config"]},
        ),
        ("agent.delete", "DELETE", agent, None),
        ("model_provider.read", "GET", "/v1/model-providers", None),
        ("model_provider.read", "GET", provider_path, None),
        ("model_provider.manage", "POST", "/v1/model-providers", new_provider),
        ("model_provider.manage", "PATCH", provider_path, {"display_name": "a"}),
        ("model_provider.manage", "DELETE", provider_path, None),
    ]


def test_each_route_needs_its_own_permission_and_no_other(roost, model):
    for permission, method, path, body in requests_by_permission(roost, model):
        without = key_client(roost, [each for each in KEY_PERMISSIONS if each != permission])

        refused = error(without.http.request(method, path, json=body), 403)

        assert refused["code"] == "forbidden"
        assert permission in refused["message"]
        ok(key_client(roost, [permission]).http.request(method, path, json=body))


@pytest.mark.both_databases
def test_what_another_workspace_holds_looks_as_if_it_did_not_exist(roost, model):
    requests = requests_by_permission(roost, model)
    stranger = other_workspace(roost)

    for _, method, path, body in requests:
        unknown = re.sub(r"[0-9a-f-]{36}", str(uuid4()), path)
        if unknown != path:
            hidden = error(stranger.http.request(method, path, json=body), 404)
            assert hidden == error(stranger.http.request(method, unknown, json=body), 404)
    assert ok(stranger.get("/v1/agents"))["items"] == []
    assert ok(stranger.get("/v1/model-providers", params={"type": "byok"}))["items"] == []


@pytest.mark.both_databases
def test_a_user_token_names_its_workspace_unless_the_path_has_an_id(roost):
    user, other = roost.as_token(roost.user_token), other_workspace(roost)
    agent = ok(roost.as_user().post("/v1/agents", json={"name": "a"}), 201)

    assert "Kikuvi-Workspace" in error(user.get("/v1/agents"), 400)["message"]
    error(user.get("/v1/agents", headers={"Kikuvi-Workspace": "main"}), 400)
    error(user.get("/v1/agents", headers={"Kikuvi-Workspace": str(uuid4())}), 404)
    error(user.get("/v1/agents", headers={"Kikuvi-Workspace": other.workspace_id}), 404)
    assert ok(user.get(f"/v1/agents/{agent['id']}"))["workspace_id"] == roost.workspace_id


def test_a_key_or_a_session_token_may_name_only_its_own_workspace(roost, model):
    session = roost.chat(model)

    for client in (roost, roost.as_token(session.created["session_token"])):
        ok(client.get(session.path, headers={"Kikuvi-Workspace": roost.workspace_id}))
        error(client.get(session.path, headers={"Kikuvi-Workspace": str(uuid4())}), 403)


@pytest.mark.parametrize("column", ["expires_at", "revoked_at"])
def test_a_key_stops_working_once_it_has_expired_or_is_revoked(roost, column):
    client = key_client(roost)
    ok(client.get("/v1/agents"))

    with transaction(roost) as tx:
        update = tables.api_keys.update().where(tables.api_keys.c.secret_hash == digest(client.api_key))
        tx.execute(update.values({column: now() - timedelta(seconds=1)}))

    refused = client.get("/v1/agents")
    assert error(refused, 401)["code"] == "unauthorized"
    assert refused.headers["WWW-Authenticate"] == "Bearer"


@pytest.mark.both_databases
def test_no_token_or_provider_key_is_stored_in_the_clear(roost, model):
    key = {"Idempotency-Key": str(uuid4())}
    body = {"format": "anthropic", "display_name": "findable", "base_url": "https://a.example"}
    ok(roost.post("/v1/model-providers", json=body | {"api_key": "sk-planted-secret"}, headers=key))
    created = ok(roost.post("/v1/sessions", json={"agent_id": roost.agent(model)["id"]}, headers=key))

    stored = stored_bytes(roost)

    assert b"findable" in stored
    for secret in (roost.api_key, roost.user_token, created["session_token"], "sk-planted-secret"):
        assert secret[-16:].encode() not in stored
