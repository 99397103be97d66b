import pytest

from support.client import error, ok
from support.oauth_server import Vault, query_of
from support.tenants import other_workspace, stored_bytes

CLIENT = {
    "display_name": "CRM",
    "authorization_endpoint": "HTTPS://Auth.Example.com:443?tenant=a",
    "token_endpoint": "https://auth.example.com/token",
    "client_id": "roost",
    "token_endpoint_auth": {"method": "client_secret_post", "client_secret": "marked-client-secret"},
}


def create(client, body):
    return ok(client.post("/v1/oauth-clients", json=body), 201)["id"]


@pytest.mark.both_databases
def test_a_client_is_created_changed_and_deleted_and_its_secret_is_never_shown(roost):
    mine = other_workspace(roost)
    client_id = create(mine, CLIENT)
    path = f"/v1/oauth-clients/{client_id}"

    made = ok(mine.get(path))
    assert made["authorization_endpoint"] == "https://auth.example.com/?tenant=a"
    assert (made["token_endpoint_auth_method"], made["scopes"]) == ("client_secret_post", [])
    assert ok(mine.get("/v1/oauth-clients"))["items"] == [made]
    assert b"marked-client-secret" not in stored_bytes(roost) + mine.get(path).content
    error(roost.get(path), 404)

    changed = ok(mine.patch(path, json={"scopes": ["a", "b"], "token_endpoint_auth": {"method": "none"}}))
    assert (changed["scopes"], changed["token_endpoint_auth_method"]) == (["a", "b"], "none")
    for name in ("authorization_endpoint", "token_endpoint", "client_id"):
        assert (
            f"{name} cannot be changed" in error(mine.patch(path, json={name: CLIENT[name]}), 400)["message"]
        )

    ok(mine.delete(path), 204)
    error(mine.get(path), 404)
    audited = roost.as_user().get(
        "/v1/organization/audit-logs", params={"subject": client_id, "order": "asc"}
    )
    assert [(row["action"], row["details"]) for row in ok(audited)["items"]] == [
        ("oauth_client_created", {}),
        (
            "oauth_client_updated",
            {"display_name": False, "auth": True, "scopes": True, "authorization_params": False},
        ),
        ("oauth_client_deleted", {}),
    ]


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("authorization_endpoint", "javascript:alert(1)", "begins with https://"),
        ("authorization_endpoint", "https://auth.example.com/#top", "fragment"),
        ("token_endpoint", "https://me:pw@auth.example.com/", "user name"),
        ("token_endpoint_auth", {"method": "client_secret_basic"}, "client_secret: is required"),
        ("scopes", ["a", "a"], "more than once"),
        ("scopes", ["a b"], "no space"),
        ("authorization_params", [{"name": "state", "value": "x"}], "set by Roost"),
        ("authorization_params", [{"name": "a", "value": ""}] * 2, "more than once"),
    ],
)
def test_a_bad_client_is_refused_with_the_cause(roost, field, value, cause):
    message = error(roost.post("/v1/oauth-clients", json=CLIENT | {field: value}), 400)["message"]
    assert message.startswith(field)
    assert cause in message


@pytest.mark.parametrize("method", ["none", "client_secret_post", "client_secret_basic"])
def test_a_client_connects_and_refreshes_with_its_method_and_its_current_secret(roost, crm, method):
    body = crm.client(method, None if method == "none" else "first: se+cret&")
    client_id, vault = create(roost, body), Vault(roost, crm)
    credential = vault.connect(oauth_client_id=client_id)
    if method != "none":
        crm.grants.clients[body["client_id"]].client_secret = "second"
        auth = {"method": method, "client_secret": "second"}
        ok(roost.patch(f"/v1/oauth-clients/{client_id}", json={"token_endpoint_auth": auth}))

    crm.grants.access.clear()
    assert vault.result(credential) == "connected"

    assert len(crm.refreshes) == 1
    for form, headers in crm.token_requests:
        assert ("client_secret" in form) == (method == "client_secret_post")
        assert ("authorization" in headers) == (method == "client_secret_basic")
        assert form["resource"] == crm.url
    assert vault.reconnect(credential) == credential
    assert vault.credentials()[0]["oauth_client_id"] == client_id
    assert len(crm.grants.clients) == 1


@pytest.mark.both_databases
def test_a_client_connects_an_http_credential_and_stays_while_that_uses_it(roost, crm):
    params = [{"name": "z", "value": "a&b=c 日本"}, {"name": "a", "value": "1"}]
    more = {"authorization_endpoint": f"{crm.origin}/authorize?tenant=x", "authorization_params": params}
    client_id, vault = create(roost, crm.client() | more), Vault(roost, crm)
    wish = {"protocol": "http", "origins": ["https://API.example.com:443/"], "oauth_client_id": client_id}
    error(Vault(other_workspace(roost), crm).start(**wish), 404)

    started = ok(vault.start(**wish), 201)
    first, *_, z, a = query_of(started["authorization_url"]).items()
    assert (first, z, a) == (("tenant", "x"), ("z", "a&b=c 日本"), ("a", "1"))
    credential = ok(vault.complete(crm.consent(started)), 201)["id"]

    assert "resource" not in crm.token_requests[0][0]
    [listed] = vault.credentials()
    assert (listed["origins"], listed["headers"]) == (
        ["https://api.example.com"],
        [{"name": "authorization"}],
    )
    error(vault.check(credential), 400)
    error(roost.delete(f"/v1/oauth-clients/{client_id}"), 409)
    ok(roost.delete(f"{vault.path}/{credential}"), 204)
    ok(roost.delete(f"/v1/oauth-clients/{client_id}"), 204)
