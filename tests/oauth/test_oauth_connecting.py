import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from starlette.responses import JSONResponse, RedirectResponse, Response

from roost.protocol.base import now
from roost.vaults.tables import oauth_starts
from support.client import error, ok
from support.oauth_server import REDIRECT_URI, SCOPE, Vault, query_of
from support.tenants import key_client, stored_bytes, transaction

METADATA = "/.well-known/oauth-authorization-server"


def once():
    return {"Idempotency-Key": str(uuid.uuid4())}


@pytest.mark.both_databases
def test_a_start_is_completed_once_and_only_by_its_starter(roost, crm):
    vault = Vault(roost, crm)
    started = ok(vault.start(), 201)
    asked = query_of(started["authorization_url"])
    assert (asked["resource"], asked["scope"], asked["redirect_uri"]) == (crm.url, SCOPE, REDIRECT_URI)
    returned, rival = crm.consent(started), crm.consent(ok(vault.start(), 201))
    assert returned["state"].encode() not in stored_bytes(roost)

    error(key_client(roost).post(f"{vault.path}/oauth/complete", json=returned), 404)
    error(Vault(roost, crm).complete(returned), 404)
    assert "iss" in error(vault.complete(returned | {"iss": "https://other.example"}), 400)["message"]
    credential = ok(vault.complete(returned | {"iss": crm.origin}), 201)["id"]

    error(vault.complete(returned), 404)
    error(vault.complete(rival), 409)
    error(vault.start(), 409)
    assert len(crm.token_requests) == 1
    [listed] = vault.credentials()
    assert (listed["id"], listed["auth_scheme"], listed["oauth_client_id"]) == (credential, "oauth", None)


@pytest.mark.both_databases
def test_retries_replay_and_the_code_is_spent_once(roost, crm):
    vault, key = Vault(roost, crm), once()
    started = ok(vault.start(key), 201)
    assert ok(vault.start(key), 200) == {"expires_at": started["expires_at"]}
    error(vault.start(key, display_name="Other"), 409)
    assert len(crm.grants.clients) == 1
    returned = crm.consent(started)

    crm.token_gate.clear()
    with ThreadPoolExecutor() as threads:
        attempts = [threads.submit(vault.complete, returned, key) for _ in range(4)]
        crm.wait_until(lambda: crm.token_requests)
        crm.token_gate.set()
    answers = [attempt.result() for attempt in attempts] + [vault.complete(returned, key)]

    assert [ok(answer, 201) for answer in answers] == [{"id": vault.credentials()[0]["id"]}] * 5
    assert sum("Idempotency-Replayed" in answer.headers for answer in answers) == 4
    assert len(crm.token_requests) == 1

    check = f"{vault.path}/{answers[0].json()['id']}/check"
    assert ok(roost.post(check, headers=key)) == {"result": "connected"}
    crm.answers["/mcp"] = Response(status_code=503)
    assert ok(roost.post(check, headers=key)) == {"result": "connected"}
    assert "HTTP 503" in error(roost.post(check), 400)["message"]


def test_an_outage_leaves_the_start_open_and_a_refusal_or_ten_minutes_end_it(roost, crm):
    vault = Vault(roost, crm)
    good, forged, late = (crm.consent(ok(vault.start(), 201)) for _ in range(3))

    assert "invalid_grant" in error(vault.complete(forged | {"code": "forged"}), 400)["message"]
    error(vault.complete(forged), 404)

    crm.answers["/token"] = Response(f"No route for {good['code']}", 502)
    message = error(vault.complete(good), 400)["message"]
    assert "Try again" in message
    assert good["code"] not in message
    crm.answers.clear()
    ok(vault.complete(good), 201)

    with transaction(roost) as tx:
        own = oauth_starts.update().filter_by(vault_id=uuid.UUID(vault.id))
        tx.execute(own.values(expires_at=now() - timedelta(seconds=1)))
    assert "10 minutes" in error(vault.complete(late), 400)["message"]


def test_metadata_is_found_by_the_challenge_or_else_at_the_well_known_url(roost, crm):
    described = {"resource": crm.url, "authorization_servers": [crm.origin]}
    crm.answers["/mcp"] = Response(status_code=401)
    ok(Vault(roost, crm).start(), 201)

    challenge = f'Bearer resource_metadata="{crm.origin}/elsewhere", scope="{SCOPE}"'
    crm.answers["/mcp"] = Response(status_code=401, headers={"WWW-Authenticate": challenge})
    crm.answers["/elsewhere"] = JSONResponse(described)
    crm.answers["/.well-known/oauth-protected-resource/mcp"] = Response(status_code=500)
    assert query_of(ok(Vault(roost, crm).start(), 201)["authorization_url"])["scope"] == SCOPE

    crm.answers["/elsewhere"] = JSONResponse(described | {"resource": "https://other.example/mcp"})
    assert "another server" in error(Vault(roost, crm).start(), 400)["message"]


def test_an_unusable_authorization_server_is_refused_with_the_cause(roost, crm):
    vault, usual = Vault(roost, crm), crm.metadata()
    cases = [
        ({"authorization_endpoint": "javascript:alert(1)"}, "not http or https"),
        ({"authorization_endpoint": f"{crm.origin}/a b"}, "spaces"),
        ({"registration_endpoint": None}, "Register an OAuth client"),
        ({"code_challenge_methods_supported": ["plain"]}, "PKCE"),
        ({"issuer": "https://other.example"}, "another issuer"),
        ({"padding": "x" * 200_000}, "larger than the limit"),
    ]
    for change, cause in cases:
        crm.answers[METADATA] = JSONResponse(usual | change)
        assert cause in error(vault.start(), 400)["message"]
    assert crm.grants.clients == {}


def test_no_url_of_a_caller_or_a_server_gets_past_the_guard(own_roost, crm, mcp):
    roost = own_roost(allow_private=f"127.0.0.1:{crm.port}")
    vault, usual = Vault(roost, crm), crm.metadata()

    answers = [vault.start(target=mcp.url)]
    for name in ("authorization_endpoint", "token_endpoint"):
        answers.append(roost.post("/v1/oauth-clients", json=crm.client() | {name: mcp.url}))
    for name in ("authorization_endpoint", "token_endpoint", "registration_endpoint"):
        crm.answers[METADATA] = JSONResponse(usual | {name: mcp.url})
        answers.append(vault.start())
    challenge = {"WWW-Authenticate": f'Bearer resource_metadata="{mcp.url}"'}
    crm.answers["/mcp"] = Response(status_code=401, headers=challenge)
    answers.append(vault.start())

    for answer in answers:
        assert f"--allow-private 127.0.0.1:{mcp.port}" in error(answer, 400)["message"]
    assert mcp.requests == []


def test_a_code_does_not_follow_a_redirect_to_another_origin(roost, crm, mcp):
    vault = Vault(roost, crm)
    returned = crm.consent(ok(vault.start(), 201))
    crm.answers["/token"] = RedirectResponse(mcp.url, 307)

    assert "HTTP 307" in error(vault.complete(returned), 400)["message"]
    assert mcp.requests == []


def test_a_bad_start_is_refused_with_the_cause(roost, crm, mcp):
    vault = Vault(roost, crm)
    for uri in ("/callback", "javascript:alert(1)", "https://app.example/#x", "https://app.example/{x}"):
        assert error(vault.start(redirect_uri=uri), 400)["message"].startswith("redirect_uri")
    assert "No OAuth metadata" in error(vault.start(target=mcp.url), 400)["message"]
    error(vault.start(oauth_client_id=str(uuid.uuid4())), 404)


def test_a_token_that_cannot_be_refreshed_is_accepted_or_rejected_and_stays_active(roost, crm):
    token = crm.grants.issue("someone", [SCOPE]).access_token
    vaults = [Vault(roost, crm), Vault(roost, crm)]
    bearer = vaults[0].add({"auth_scheme": "static_bearer", "token": token})
    oauth = vaults[1].add({"auth_scheme": "oauth", "access_token": token})
    assert [vaults[0].result(bearer), vaults[1].result(oauth)] == ["connected"] * 2

    crm.grants.access.clear()

    assert [vaults[0].result(bearer), vaults[1].result(oauth)] == ["rejected"] * 2
    assert vaults[0].statuses() + vaults[1].statuses() == ["active"] * 2
    error(vaults[0].check(oauth), 404)
    error(roost.post(f"{vaults[0].path}/{bearer}/oauth", json={"redirect_uri": REDIRECT_URI}), 400)
