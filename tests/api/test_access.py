import http.client
import re
from datetime import timedelta
from uuid import uuid4

import pytest

from roost.identity import tables
from roost.protocol.base import now
from roost.security.tokens import digest
from support.client import error, ok
from support.routes import ANYONE, ROUTES
from support.tenants import key_client, other_workspace, stored_bytes, transaction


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
    for route in ROUTES:
        if route.needs != ANYONE:
            invalid = re.sub(r"\{\w+\}", "not-an-id", route.url.partition("?")[0]) + "?limit=x"
            statuses[route.line] = status_with_body_withheld(roost, route.method, invalid, headers)

    assert len(statuses) > 30
    assert statuses == dict.fromkeys(statuses, 401)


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
