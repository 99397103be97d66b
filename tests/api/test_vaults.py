"""Vaults and credentials as resources. tests/tools/test_credentials.py shows them in use."""

from uuid import uuid4

import pytest

from support.client import error, grant, ok
from support.tenants import in_parallel, other_workspace
from support.vaults import Vault, bearer, headers, vault_with

URL = "https://crm.example.com/mcp"
ORIGIN = "https://api.example.com"


def audited(roost, subject):
    query = {"subject": subject, "order": "asc"}
    items = ok(roost.as_user().get("/v1/organization/audit-logs", params=query))["items"]
    return [(item["action"], item["details"]) for item in items]


@pytest.mark.both_databases
def test_a_vault_is_found_changed_and_deleted(roost):
    client = other_workspace(roost)
    acme = Vault(client, "Ācme 商事", external_id="cus_1", metadata={"tier": "gold", "area": "eu"})
    other = Vault(client, "Other", external_id="cus_2", metadata={"tier": "gold"})

    def found(**query):
        return [vault["id"] for vault in ok(client.get("/v1/vaults", params=query))["items"]]

    assert found() == found(**{"metadata[tier]": "gold"}) == [other.id, acme.id]
    assert (
        found(search="āCME") == found(external_id="cus_1") == found(**{"metadata[area]": "eu"}) == [acme.id]
    )
    error(client.post("/v1/vaults", json={"display_name": "", "external_id": "cus_1"}), 409)
    error(client.patch(other.path, json={"external_id": "cus_1"}), 409)
    assert "metadata" in error(client.patch(acme.path, json={"metadata": None}), 400)["message"]
    Vault(other_workspace(roost), external_id="cus_1")

    changed = ok(client.patch(acme.path, json={"external_id": None, "metadata": {"area": "jp"}}))
    assert changed == ok(client.get(acme.path))
    assert (changed["display_name"], changed["external_id"]) == ("Ācme 商事", None)
    assert (found(**{"metadata[area]": "jp"}), found(**{"metadata[tier]": "gold"})) == ([acme.id], [other.id])

    acme.add(URL, bearer("token"))
    ok(client.delete(acme.path), 204)
    error(client.get(f"{acme.path}/credentials"), 404)
    assert audited(roost, acme.id) == [
        ("vault_created", {}),
        ("vault_updated", {"display_name": False, "external_id": True, "metadata": True}),
        ("vault_deleted", {}),
    ]


@pytest.mark.both_databases
def test_a_credential_is_listed_without_its_secret_and_replaced_in_place(roost):
    vault = Vault(roost)
    mcp = vault.add(URL, bearer("first"))
    vault.add(["HTTPS://API.example.com:443/", "https://b.example:8443"], headers(X_Key="k", A="b c"))

    first, second = vault.credentials()
    common = {"vault_id": vault.id, "display_name": "Key", "status": "active", "oauth_client_id": None}
    common |= {"replaced_at": None, "last_used_at": None}
    assert first == common | {
        "id": first["id"],
        "created_at": first["created_at"],
        "protocol": "mcp",
        "auth_scheme": "static_bearer",
        "target": URL,
    }
    assert second["origins"] == [ORIGIN, "https://b.example:8443"]
    assert second["headers"] == [{"name": "x-key"}, {"name": "a"}]

    payload = {"auth_scheme": "oauth", "access_token": "second"}
    replaced = ok(roost.patch(mcp, json={"payload": payload, "display_name": "New"}))
    assert (replaced["id"], replaced["auth_scheme"], replaced["display_name"]) == (
        first["id"],
        "oauth",
        "New",
    )
    assert replaced["replaced_at"]
    assert "MCP" in error(roost.patch(mcp, json={"payload": headers(accept="b")}), 400)["message"]
    http = f"{vault.path}/credentials/{second['id']}"
    assert '"header"' in error(roost.patch(http, json={"payload": bearer("b")}), 400)["message"]
    assert "target" in error(roost.patch(mcp, json={"target": "https://other.example"}), 400)["message"]

    error(roost.delete(f"{Vault(roost).path}/credentials/{first['id']}"), 404)
    ok(roost.delete(mcp), 204)
    assert vault.credentials() == [second]
    assert [action for action, _ in audited(roost, first["id"])] == [
        f"vault_credential_{what}" for what in ("created", "replaced", "renamed", "deleted")
    ]


@pytest.mark.both_databases
def test_a_vault_holds_one_credential_for_a_target_or_an_origin(roost):
    vault = vault_with(roost, [ORIGIN], headers(a="b"))
    statuses = in_parallel(lambda _: vault.post(URL, bearer("token")).status_code, 4)
    assert sorted(statuses) == [201, 409, 409, 409]
    assert ORIGIN in error(vault.post(["https://b.example", f"{ORIGIN}/"], headers(a="b")), 409)["message"]
    vault.add(ORIGIN, bearer("token"))


def oauth(**refresh):
    usual = {"token_endpoint": ORIGIN, "client_id": "c", "refresh_token": "r"}
    usual["token_endpoint_auth"] = {"type": "none"}
    return {"auth_scheme": "oauth", "access_token": "a", "refresh": usual | refresh}


def test_a_credential_that_could_not_be_sent_is_refused_without_being_quoted(roost):
    vault = Vault(roost)
    for place, payload, cause in [
        (URL, bearer("hush\r\nx-more: 1"), "payload.token"),
        (URL, bearer("hush秘密"), "ASCII"),
        (URL, bearer(" "), "payload.token"),
        (URL, headers(Content_Type="hush"), "belongs to MCP"),
        ([ORIGIN], bearer("hush"), "auth_scheme"),
        (URL, oauth(token_endpoint="https://10.0.0.1/token"), "--allow-private"),
        (URL, oauth(token_endpoint_auth={"method": "client_secret_post"}), "client_secret"),
        ([f"{ORIGIN}/v1"], headers(a="hush"), "no path"),
        (["https://me:hush@a.example"], headers(a="hush"), "user name"),
        ([ORIGIN, f"{ORIGIN}:443"], headers(a="hush"), "more than once"),
        (["http://a.example"], headers(a="hush"), "https://"),
        (["https://10.0.0.1"], headers(a="hush"), "--allow-private"),
        ([ORIGIN], headers(Host="hush"), "connection"),
        ([ORIGIN], headers(Proxy_Authorization="hush"), "connection"),
        ([ORIGIN], headers(**{"a b": "hush"}), "header name"),
        ([ORIGIN], headers(a="hush", A="hush"), "more than once"),
        ([ORIGIN], headers(a="hush "), "blank"),
    ]:
        message = error(vault.post(place, payload), 400)["message"]
        assert cause in message
        assert "hush" not in message
    assert vault.credentials() == []
    vault.add(URL, oauth())


@pytest.mark.both_databases
def test_a_session_takes_up_to_ten_vaults_of_its_workspace_that_do_not_clash(roost, model):
    agent = roost.agent(model, mcp=[grant(URL)])

    def start(*ids):
        return roost.post("/v1/sessions", json={"agent_id": agent["id"], "vault_ids": ids})

    acme, bolt = (vault_with(roost, URL, bearer("token"), name) for name in ("Acme", "Bolt"))
    unrelated = [vault_with(roost, f"{URL}/", bearer("token")).id for _ in range(9)]

    message = error(start(acme.id, bolt.id), 409)["message"]
    assert all(part in message for part in ("Acme", acme.id, "Bolt", bolt.id, "crm"))
    error(start(acme.id, acme.id), 409)
    error(start(str(uuid4())), 404)
    error(start(Vault(other_workspace(roost)).id), 404)
    error(start(acme.id, bolt.id, *unrelated), 400)
    assert ok(roost.get("/v1/sessions", params={"agent_id": agent["id"]}))["items"] == []

    session = ok(start(acme.id, *unrelated), 201)
    ok(roost.delete(acme.path), 204)
    ok(roost.delete(f"/v1/sessions/{session['id']}"), 204)
