import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from datetime import timedelta
from uuid import UUID, uuid4

import pytest
import sqlalchemy as sa
from starlette.responses import JSONResponse, Response

from roost.db.database import Database
from roost.protocol.base import now
from roost.security.guard import Guard
from roost.security.keys import MasterKey
from roost.testing import Call, ScriptedModel
from roost.vaults.oauth.refresher import Refresher
from roost.vaults.tables import oauth_leases
from support.client import error, grant, ok
from support.oauth_server import REDIRECT_URI, SCOPE, Vault
from support.stored import master_key
from support.tenants import engine_of, in_parallel, stored_bytes, transaction

SUNNY = "It is sunny in Kyoto."
NO_TOOLS = "I have no tools."


def forecast(request):
    kind, *said = request.transcript[-1]
    if kind == "result":
        return said
    return [Call("mcp__crm__get_weather", {"city": "Kyoto"}) if request.tools else NO_TOOLS]


@pytest.fixture
def model():
    with ScriptedModel(respond=forecast) as scripted:
        yield scripted


@pytest.fixture
def vault(roost, crm):
    return Vault(roost, crm)


def sessions(vault, model, count):
    agent = vault.client.agent(model, mcp=[grant(vault.server)])
    return [vault.client.session(agent, vault_ids=[vault.id]) for _ in range(count)]


def connect_due(vault):
    """A credential whose token works, and is within a minute of its expiry."""
    vault.server.grants.lifetime = 59
    credential = vault.connect()
    vault.server.grants.lifetime = 3600
    return credential


@pytest.mark.both_databases
def test_oauth_connects_expires_refreshes_and_reconnects(roost, model, crm, vault):
    credential = connect_due(vault)
    [session] = sessions(vault, model, 1)
    assert session.ask("Weather?") == SUNNY
    assert (len(crm.refreshes), crm.rejections) == (1, 0)

    crm.grants.access.clear()
    assert session.ask("And now?") == SUNNY
    assert [form["resource"] for form in crm.refreshes] == [crm.url] * 2

    crm.grants.access.clear()
    crm.grants.refresh.clear()
    assert session.ask("And now?") != SUNNY
    assert "reconnect" in str(session.events())
    assert vault.statuses() == ["reconnect_required"]
    rejections = crm.rejections
    assert vault.result(credential) == "reconnect_required"
    assert session.ask("And now?") != SUNNY
    assert (len(crm.refreshes), crm.rejections) == (3, rejections)

    assert vault.reconnect(credential) == credential
    assert vault.statuses() == ["active"]
    assert session.ask("And now?") == SUNNY

    rows = roost.as_user().get("/v1/organization/audit-logs", params={"subject": credential, "order": "asc"})
    audited = [row for row in ok(rows)["items"] if row["action"] != "vault_credential_used"]
    assert [(row["action"].removeprefix("vault_credential_"), row["details"]) for row in audited] == [
        ("created", {"vault_id": vault.id, "via": "oauth"}),
        ("refreshed", {"vault_id": vault.id}),
        ("refreshed", {"vault_id": vault.id}),
        ("refresh_refused", {"vault_id": vault.id, "reason": "invalid_grant"}),
        ("checked", {"vault_id": vault.id, "outcome": "reconnect_required"}),
        ("reconnected", {"vault_id": vault.id}),
    ]
    everywhere = stored_bytes(roost) + "".join(roost.output).encode()
    for issued in crm.grants.issued:
        assert issued.access_token.encode() not in everywhere
        assert issued.refresh_token.encode() not in everywhere


@asynccontextmanager
async def refresher_in_this_process(server):
    database = Database(engine_of(server))
    key = MasterKey(master_key(server))
    try:
        yield Refresher(database, key, Guard(["127.0.0.1"]))
    finally:
        await database.close()


async def refresh_from_this_process(server, credential, rejected):
    async with refresher_in_this_process(server) as refresher:
        await refresher.token(UUID(credential), rejected=rejected)


@pytest.mark.both_databases
@pytest.mark.parametrize("first", ["one of them", "another process"])
@pytest.mark.slow
def test_twenty_runs_that_find_the_token_expired_together_cause_one_refresh(roost, model, crm, vault, first):
    credential = vault.connect()
    twenty = sessions(vault, model, 20)
    expired, _ = crm.grants.access.popitem()

    crm.token_gate.clear()
    with ThreadPoolExecutor(21) as threads:
        if first == "another process":
            threads.submit(asyncio.run, refresh_from_this_process(roost, credential, expired))
            crm.wait_until(lambda: crm.refreshes)
        replies = threads.map(lambda session: session.ask("Weather?"), twenty)
        crm.wait_until(lambda: crm.rejections >= 20)
        crm.token_gate.set()

    assert list(replies) == [SUNNY] * 20
    assert len(crm.refreshes) == 1
    assert vault.statuses() == ["active"]


def test_the_new_refresh_token_is_kept_when_the_run_that_asked_is_stopped(model, crm, vault):
    credential = connect_due(vault)
    [session] = sessions(vault, model, 1)
    crm.token_gate.clear()
    session.send("Weather?")
    crm.wait_until(lambda: crm.refreshes)

    session.cancel()
    crm.token_gate.set()

    assert vault.result(credential) == "connected"
    crm.grants.access.clear()
    assert vault.result(credential) == "connected"
    assert [form["refresh_token"] for form in crm.refreshes] == [
        issued.refresh_token for issued in crm.grants.issued[:2]
    ]


@pytest.mark.one_server("the fault is a trigger in SQLite's dialect")
def test_new_tokens_that_the_database_refused_are_stored_at_the_next_use(roost, crm, vault):
    credential = UUID(connect_due(vault))
    fail = f"BEFORE UPDATE ON credentials WHEN old.id = '{credential.hex}' BEGIN SELECT RAISE(ABORT, ''); END"

    def run(statement):
        with transaction(roost) as tx:
            tx.execute(sa.text(statement))

    async def use_twice():
        async with refresher_in_this_process(roost) as refresher:
            run(f"CREATE TRIGGER disk_full {fail}")
            with pytest.raises(sa.exc.DBAPIError):
                await refresher.token(credential)
            run("DROP TRIGGER disk_full")
            return await refresher.token(credential)

    assert in_parallel(lambda _: asyncio.run(use_twice()), 1) == [crm.grants.issued[1].access_token]
    assert (vault.result(credential), len(crm.refreshes)) == ("connected", 1)


@pytest.mark.parametrize(("word", "status"), [("invalid_grant", 403), ("bad_token", 200), ("bad_token", 401)])
def test_a_refusal_is_known_by_its_standard_word_or_by_its_status(crm, vault, word, status):
    credential = connect_due(vault)
    crm.answers["/token"] = JSONResponse({"error": word}, status)
    assert vault.result(credential) == "reconnect_required"


def test_a_client_secret_is_sent_without_the_line_ending_that_it_was_pasted_with(roost, crm, vault):
    client = crm.client("client_secret_post", "hush")
    auth = client["token_endpoint_auth"] | {"client_secret": "hush\r\n"}
    created = ok(roost.post("/v1/oauth-clients", json=client | {"token_endpoint_auth": auth}), 201)
    credential = vault.connect(oauth_client_id=created["id"])

    refresh = {name: client[name] for name in ("token_endpoint", "client_id")}
    refresh |= {"token_endpoint_auth": auth, "refresh_token": crm.grants.issued[0].refresh_token}
    payload = {"auth_scheme": "oauth", "access_token": "old", "refresh": refresh}
    ok(roost.patch(f"{vault.path}/{credential}", json={"payload": payload}))
    assert vault.result(credential) == "connected"


def test_a_token_that_is_given_as_a_whole_header_value_is_sent_with_one_bearer(crm, vault):
    token = crm.grants.issue("app", [SCOPE]).access_token
    credential = vault.add({"auth_scheme": "static_bearer", "token": f"Bearer {token}\n"})
    assert vault.result(credential) == "connected"


def test_nobody_is_asked_to_reconnect_a_target_that_its_token_could_never_be_sent_to(roost, crm, vault):
    for target in ("crm", f"{crm.url} ", crm.url.replace("//", "//me:hush@")):
        payload = {"auth_scheme": "oauth", "access_token": "old"}
        body = {"display_name": "CRM", "protocol": "mcp", "target": target, "payload": payload}
        credential = ok(roost.post(vault.path, json=body), 201)["id"]
        again = roost.post(f"{vault.path}/{credential}/oauth", json={"redirect_uri": REDIRECT_URI})
        assert error(again, 400)["message"].startswith("target: A URL must")
    assert crm.grants.clients == {}


@pytest.mark.both_databases
@pytest.mark.parametrize("refused", [True, False])
def test_a_late_answer_never_overwrites_newer_tokens(roost, crm, vault, refused):
    credential = connect_due(vault)
    newer = crm.grants.issue("someone", [SCOPE]).access_token
    if refused:
        crm.grants.refresh.clear()

    crm.token_gate.clear()
    with ThreadPoolExecutor() as threads:
        checking = threads.submit(vault.check, credential)
        crm.wait_until(lambda: crm.refreshes)
        payload = {"auth_scheme": "oauth", "access_token": newer}
        ok(roost.patch(f"{vault.path}/{credential}", json={"payload": payload}))
        crm.token_gate.set()

    error(checking.result(), 409)
    crm.grants.access = {newer: crm.grants.access[newer]}
    assert vault.result(credential) == "connected"
    assert (len(crm.refreshes), vault.statuses()) == (1, ["active"])


def test_an_outage_is_not_a_refusal(model, crm, vault):
    credential = connect_due(vault)
    secret = crm.grants.issued[0].refresh_token
    outages = [
        Response(secret, 503),
        Response(f"<h1>Bad request {secret}</h1>", 400),
        Response("<h1>Back soon</h1>"),
        JSONResponse({"error": "slow_down"}, 429),
        JSONResponse({"error": "no_route_matched"}, 404),
        JSONResponse({"error": "blocked_by_firewall"}, 403),
        JSONResponse({"error": "temporarily_unavailable", "error_description": secret}, 400),
        JSONResponse({"token_type": "Bearer"}),
    ]
    for crm.answers["/token"] in outages:
        message = error(vault.check(credential), 400)["message"]
        assert "could not be refreshed" in message
        assert secret not in message
    assert vault.statuses() == ["active"]
    assert sessions(vault, model, 1)[0].ask("The old token still works") == SUNNY

    crm.answers.clear()
    crm.grants.access.clear()
    assert vault.result(credential) == "connected"


def test_an_imported_refresh_token_stays_when_the_server_gives_no_new_one(crm, vault):
    auth = {"type": "client_secret_post", "client_secret": "hush"}
    refresh = {"token_endpoint": f"{crm.origin}/token", "client_id": "app", "refresh_token": "lasting"}
    payload = {"auth_scheme": "oauth", "access_token": "old", "expires_at": "2020-01-01T00:00:00Z"}
    credential = vault.add(payload | {"refresh": refresh | {"scope": SCOPE, "token_endpoint_auth": auth}})

    for _ in range(2):
        crm.grants.access.clear()
        crm.answers["/token"] = JSONResponse({"access_token": crm.grants.issue("app", [SCOPE]).access_token})
        assert vault.result(credential) == "connected"

    sent = {"refresh_token": "lasting", "scope": SCOPE, "client_id": "app", "client_secret": "hush"}
    assert crm.refreshes == [sent | {"grant_type": "refresh_token"}] * 2


def test_a_check_gives_up_on_a_credential_whose_new_token_is_rejected_too(crm, vault):
    credential = vault.connect()
    crm.answers["/mcp"] = Response(status_code=403)
    assert (vault.result(credential), crm.refreshes) == ("rejected", [])

    crm.answers["/mcp"] = Response(status_code=401)

    assert vault.result(credential) == "reconnect_required"
    assert (len(crm.refreshes), vault.statuses()) == (1, ["reconnect_required"])


def test_the_lease_of_a_process_that_died_runs_out(roost, crm, vault):
    credential = connect_due(vault)
    with transaction(roost) as tx:
        left = {"subject_id": UUID(credential), "holder": uuid4()}
        tx.execute(oauth_leases.insert().values(expires_at=now() + timedelta(seconds=0.2), **left))

    assert vault.result(credential) == "connected"
    assert len(crm.refreshes) == 1
