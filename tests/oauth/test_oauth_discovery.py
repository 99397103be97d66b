"""How Roost identifies itself to an authorization server, and how it knows which one answered."""

import asyncio

import pytest
from mcp.shared.auth import OAuthClientInformationFull
from starlette.responses import JSONResponse, Response

from roost.settings import Settings
from roost.vaults.oauth import client_metadata
from support.client import Client, error, ok
from support.oauth_server import REDIRECT_URI, SCOPE, Vault, query_of

METADATA = "/.well-known/oauth-authorization-server"
RESOURCE = "/.well-known/oauth-protected-resource/mcp"
PUBLIC = "https://localhost"  # https, but at a private address


def advertise(crm, **fields):
    crm.answers[METADATA] = JSONResponse(crm.metadata() | fields)


def with_client(roost, crm, **changes):
    return {"oauth_client_id": ok(roost.post("/v1/oauth-clients", json=crm.client() | changes))["id"]}


def asked(response):
    return query_of(ok(response, 201)["authorization_url"])


def test_the_metadata_document_is_the_client_id_where_registering_is_not_possible(own_roost, crm):
    roost = own_roost(public_url=PUBLIC, oauth_redirect_uris=REDIRECT_URI)
    vault = Vault(roost, crm)
    document = ok(Client(roost.url, None).get("/client-metadata.json"))
    assert document["client_id"] == f"{PUBLIC}/client-metadata.json"
    assert document["redirect_uris"] == [f"{PUBLIC}/oauth/callback", REDIRECT_URI]

    advertise(crm, client_id_metadata_document_supported=True, token_endpoint_auth_methods_supported=["none"])
    assert asked(vault.start())["client_id"] in crm.grants.clients, "a private address registers if it can"

    advertise(crm, registration_endpoint=None)
    unlisted = vault.start(redirect_uri="https://app.example/back")
    assert "ROOST_OAUTH_REDIRECT_URIS" in error(unlisted, 400)["message"]
    crm.grants.clients = {document["client_id"]: OAuthClientInformationFull(**document, scope=SCOPE)}
    credential = vault.connect()
    crm.grants.access.clear()
    assert vault.result(credential) == "connected"
    assert [form["client_id"] for form, _ in crm.token_requests] == [document["client_id"]] * 2


def test_without_an_https_address_there_is_no_document(roost, crm):
    error(roost.get("/client-metadata.json"), 404)
    advertise(crm, client_id_metadata_document_supported=True, token_endpoint_auth_methods_supported=["none"])
    assert asked(Vault(roost, crm).start())["client_id"] in crm.grants.clients


@pytest.mark.parametrize(
    ("origin", "mode", "used"),
    [
        ("https://1.2.3.4", "auto", True),  # an address is only classified: nothing is looked up or sent
        ("https://1.2.3.4", "never", False),
        ("http://1.2.3.4", "always", False),
        ("https://127.0.0.1", "auto", False),
        ("https://127.0.0.1", "always", True),
    ],
)
def test_the_document_is_preferred_at_a_public_address(origin, mode, used):
    settings = Settings(public_url=origin, oauth_client_metadata=mode)
    chosen = asyncio.run(client_metadata.client_id(settings, f"{origin}/oauth/callback", can_register=True))
    assert chosen == (f"{origin}/client-metadata.json" if used else None)


def test_iss_is_required_where_it_is_advertised_with_or_without_a_client(roost, crm):
    advertise(crm, authorization_response_iss_parameter_supported=True)
    for fields in ({}, with_client(roost, crm)):
        vault, before = Vault(roost, crm), len(crm.token_requests)
        started = ok(vault.start(**fields), 201)
        assert (started["issuer"], started["iss_required"]) == (crm.origin, True)
        returned = crm.consent(started)

        assert "iss: is required" in error(vault.complete(returned), 400)["message"]
        assert "iss: is not" in error(vault.complete(returned | {"iss": f"{crm.origin}/"}), 400)["message"]
        assert len(crm.token_requests) == before
        ok(vault.complete(returned | {"iss": crm.origin}), 201)


def test_a_client_sends_the_published_resource_or_else_the_servers_url(roost, crm, mcp):
    vault, client = Vault(roost, crm), with_client(roost, crm, scopes=[])
    described = {"resource": crm.origin, "authorization_servers": [crm.origin], "scopes_supported": [SCOPE]}
    crm.answers[RESOURCE] = JSONResponse(described)

    published, bare = asked(vault.start(**client)), asked(vault.start(target=mcp.url, **client))

    assert (published["resource"], published["scope"]) == (crm.origin, SCOPE)
    assert (bare["resource"], bare.get("scope")) == (mcp.url, None)
    crm.answers["/mcp"] = Response(status_code=503)
    assert "HTTP 503" in error(vault.start(**client), 400)["message"]


def test_a_client_must_belong_to_one_of_the_authorization_servers_that_are_listed(roost, crm, mcp):
    vault, usual = Vault(roost, crm), crm.metadata()
    other = mcp.url.removesuffix("/mcp")
    foreign = with_client(roost, crm, token_endpoint=f"{other}/token")
    assert f"uses the authorization server {crm.origin}" in error(vault.start(**foreign), 400)["message"]

    first = f"{crm.origin}/first"
    crm.answers[RESOURCE] = JSONResponse({"resource": crm.url, "authorization_servers": [first, crm.origin]})
    crm.answers[f"{METADATA}/first"] = JSONResponse(
        usual | {"issuer": first, "token_endpoint": f"{other}/token"}
    )
    assert ok(vault.start(**with_client(roost, crm)), 201)["issuer"] == crm.origin

    advertise(crm, code_challenge_methods_supported=["plain"])
    assert "PKCE" in error(vault.start(**with_client(roost, crm)), 400)["message"]


@pytest.mark.parametrize("resource", ["", "api://crm"])
def test_a_client_can_replace_or_omit_the_resource_in_every_request(roost, crm, resource):
    vault, expected = Vault(roost, crm), resource or None
    client = with_client(roost, crm, authorization_params=[{"name": "resource", "value": resource}])
    assert ok(vault.start(**client), 201)["authorization_url"].count("resource=") == bool(resource)
    assert asked(vault.start(**client)).get("resource") == expected

    credential = vault.connect(**client)
    crm.grants.access.clear()

    assert vault.result(credential) == "connected"
    assert [form.get("resource") for form, _ in crm.token_requests] == [expected] * 2


def test_entra_id_is_sent_no_resource_unless_the_mcp_server_chooses_the_scopes(roost, crm):
    vault, entra = Vault(roost, crm), {"token_endpoint": f"{crm.origin}/tenant/oauth2/v2.0/token"}
    assert "resource" not in asked(vault.start(**with_client(roost, crm, **entra)))
    assert asked(vault.start(**with_client(roost, crm, scopes=[], **entra)))["resource"] == crm.url
