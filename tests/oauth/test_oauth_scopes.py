"""Step-up authorization: a server asks for a scope that the token lacks."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from roost.testing import Call
from support.client import grant, ok, text_of
from support.oauth_server import SCOPE, Vault, insufficient_scope, query_of


@pytest.fixture
def vault(roost, crm):
    crm.cities = {"Oslo": "crm.write", "Lima": "crm.admin"}
    return Vault(roost, crm)


@pytest.fixture
def weather(roost, model, crm, vault):
    session = roost.session(roost.agent(model, mcp=[grant(crm)]), vault_ids=[vault.id])

    def ask(city):
        model.reply(Call("mcp__crm__get_weather", {"city": city}))
        model.reply("Done.")
        session.ask("Weather?")
        return text_of(session.events("tool_result")[-1])

    return ask


def asked_again(vault, credential):
    return query_of(ok(vault.restart(credential), 201)["authorization_url"])["scope"].split()


def state(vault):
    [credential] = vault.credentials()
    return credential["status"], credential.get("reconnect_reason")


@pytest.mark.both_databases
def test_reconnect_asks_for_the_union_and_other_calls_work_meanwhile(roost, crm, vault, weather):
    credential = vault.connect()

    assert '"crm.write". Someone must reconnect it' in weather("Oslo")
    weather("Oslo")
    assert state(vault) == ("reconnect_required", "insufficient_scope")
    crm.grants.access.clear()
    assert weather("Rome") == "It is sunny in Rome."
    assert len(crm.refreshes) == 1
    assert state(vault) == ("reconnect_required", "insufficient_scope")
    assert asked_again(vault, credential) == [SCOPE, "crm.write"]

    vault.reconnect(credential)
    assert state(vault) == ("active", None)
    assert weather("Oslo") == "It is sunny in Oslo."
    weather("Lima")
    assert asked_again(vault, credential) == [SCOPE, "crm.write", "crm.admin"]
    query = {"subject": credential, "order": "asc"}
    audited = ok(roost.as_user().get("/v1/organization/audit-logs", params=query))["items"]
    needed = [row["details"]["scope"] for row in audited if row["action"] == "vault_credential_scope_needed"]
    assert needed == ["crm.write", "crm.admin"]


def test_a_scope_that_was_asked_for_and_withheld_does_not_ask_for_another_reconnect(crm, vault, weather):
    vault.connect(scopes=[SCOPE, "crm.write"])
    for token in crm.grants.access.values():
        token.scopes = [SCOPE]

    assert "was asked for when it was connected" in weather("Oslo")
    assert state(vault) == ("active", None)


def test_a_client_adds_the_needed_scope_to_those_that_it_has_now(roost, crm, vault, weather):
    client = ok(roost.post("/v1/oauth-clients", json=crm.client() | {"scopes": [SCOPE, "crm.admin"]}))
    credential = vault.connect(oauth_client_id=client["id"])
    weather("Oslo")

    ok(roost.patch(f"/v1/oauth-clients/{client['id']}", json={"scopes": [SCOPE]}))

    assert asked_again(vault, credential) == [SCOPE, "crm.write"]


def test_an_exact_list_drops_a_scope_that_the_service_rejects(crm, vault, weather):
    credential = vault.connect()
    crm.cities["Oslo"] = "unknown"
    weather("Oslo")
    assert vault.restart(credential).status_code == 400

    vault.reconnect(credential, scopes=[SCOPE])

    assert state(vault) == ("active", None)
    assert asked_again(vault, credential) == [SCOPE]


def test_a_malformed_scope_or_one_that_echoes_the_token_is_not_kept(crm, vault, weather):
    credential = vault.connect()
    for needed in ("", "x" * 300, " ".join(map(str, range(100))), crm.grants.issued[0].access_token):
        crm.cities["Oslo"] = needed
        assert "may lack a permission" in weather("Oslo")
    assert state(vault) == ("active", None)
    assert asked_again(vault, credential) == [SCOPE]


def test_a_static_token_has_nothing_to_reconnect(crm, vault, weather):
    vault.add({"auth_scheme": "static_bearer", "token": crm.grants.issue("someone", [SCOPE]).access_token})
    assert "may lack a permission" in weather("Oslo")
    assert state(vault) == ("active", None)


def test_a_scope_that_is_noted_during_a_refresh_loses_neither(roost, crm, vault, weather):
    credential = vault.connect()
    first = crm.grants.access.pop(crm.grants.issued[0].access_token)
    crm.token_gate.clear()
    with ThreadPoolExecutor() as threads:
        check = threads.submit(vault.result, credential)
        crm.wait_until(lambda: crm.refreshes)
        crm.grants.access[first.token] = first
        weather("Oslo")
        del crm.grants.access[first.token]
        crm.token_gate.set()

    assert check.result() == "connected"
    assert weather("Rome") == "It is sunny in Rome."
    assert len(crm.refreshes) == 1
    assert asked_again(vault, credential) == [SCOPE, "crm.write"]


def test_a_listing_notes_a_scope_too(roost, crm, vault):
    credential = vault.connect()
    crm.answers["/mcp"] = insufficient_scope("crm.write")

    listing = ok(roost.post("/v1/mcp-listings", json={"url": crm.url, "vault_id": vault.id}))

    assert "crm.write" in str(listing["problems"])
    crm.answers.clear()
    assert asked_again(vault, credential) == [SCOPE, "crm.write"]


def test_a_look_for_resources_that_nobody_asked_for_notes_no_scope(crm, vault, weather):
    credential = vault.connect()
    crm.cities["resources/list"] = "crm.admin"  # found in the request's body, as a city is

    assert weather("Rome") == "It is sunny in Rome."

    assert state(vault) == ("active", None)
    assert asked_again(vault, credential) == [SCOPE]
