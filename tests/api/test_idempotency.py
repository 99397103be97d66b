from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from uuid import uuid4

import pytest
import sqlalchemy as sa

from roost.db.database import Database
from roost.http import receipts, tables
from roost.protocol.base import now
from support.client import error, ok
from support.routes import APP
from support.tenants import engine_of, in_parallel, key_client, new_member, other_workspace, transaction


@pytest.fixture
def key():
    return {"Idempotency-Key": str(uuid4())}


def names(client):
    return [agent["name"] for agent in ok(client.get("/v1/agents"))["items"]]


@pytest.mark.both_databases
def test_a_request_sent_again_replays_its_answer_however_its_json_is_spelled(roost, key):
    client = other_workspace(roost)

    first = client.post("/v1/vaults", json={"display_name": "é", "metadata": {}}, headers=key)
    again = client.post(
        "/v1/vaults",
        content=b'{ "metadata": {}, "display_name": "\\u00e9" }',
        headers=key | {"Content-Type": "application/json"},
    )

    assert (again.status_code, again.content) == (201, first.content)
    assert "Idempotency-Replayed" not in first.headers
    assert again.headers["Idempotency-Replayed"] == "true"
    other = client.post("/v1/vaults", json={"display_name": "other"}, headers=key)
    assert error(other, 409)["code"] == "conflict"
    assert [vault["display_name"] for vault in ok(client.get("/v1/vaults"))["items"]] == ["é"]


@pytest.mark.both_databases
def test_duplicates_sent_together_have_one_effect_and_one_answer(roost, key):
    client = other_workspace(roost)

    answers = in_parallel(lambda _: client.post("/v1/agents", json={"name": "once"}, headers=key), 16)

    assert len({ok(answer, 201)["id"] for answer in answers}) == 1
    assert sum("Idempotency-Replayed" not in answer.headers for answer in answers) == 1
    assert names(client) == ["once"]


@pytest.mark.parametrize("backend", ["postgresql"])
def test_a_duplicate_on_another_connection_waits_for_the_first_and_replays_it(roost):
    key_hash, answer = uuid4().bytes, receipts.Receipt(201, b"{}")
    waiting = sa.text("SELECT count(*) FROM pg_locks WHERE NOT granted")

    def claim():
        with transaction(roost) as tx:
            return receipts.claim(tx, key_hash, b"input")

    with ThreadPoolExecutor(1) as thread, transaction(roost) as first:
        assert receipts.claim(first, key_hash, b"input") is None
        second = thread.submit(claim)
        while not first.scalar(waiting):
            assert not second.done()
        receipts.fill(first, key_hash, answer, None)

    assert second.result() == answer


@pytest.mark.both_databases
def test_a_failure_does_not_spend_the_key(roost, key):
    body = {"format": "anthropic", "display_name": "", "base_url": "https://a.example"}

    error(roost.post("/v1/model-providers", json=body, headers=key), 400)

    ok(roost.post("/v1/model-providers", json=body | {"api_key": "k"}, headers=key), 201)


def test_big_integers_are_read_exactly_so_neighbours_are_other_input(roost, model, key):
    clients = f"{roost.chat(model).path}/clients"

    def app(number):
        return APP | {"tools": [APP["tools"][0] | {"parameters": {"maxProperties": number}}]}

    ok(roost.post(clients, json=app(2**63), headers=key), 201)

    error(roost.post(clients, json=app(2**63 + 1), headers=key), 409)


def test_callers_and_routes_do_not_share_keys(roost, model, key):
    mine = ok(roost.post("/v1/agents", json={"name": "a"}, headers=key), 201)
    theirs = ok(key_client(roost).post("/v1/agents", json={"name": "a"}, headers=key), 201)

    assert mine["id"] != theirs["id"]
    ok(roost.post("/v1/sessions", json={"agent_id": roost.agent(model)["id"]}, headers=key), 201)


def test_a_user_who_reuses_a_key_in_another_workspace_is_not_given_the_first_answer(roost, key):
    here, there = roost.workspace_id, other_workspace(roost).workspace_id
    login = {"email": new_member(roost, "a long password", [here, there]), "password": "a long password"}
    user = roost.as_token(ok(roost.as_token(None).post("/v1/auth/sign-in", json=login))["access_token"])

    ok(user.post("/v1/agents", json={"name": "a"}, headers=key | {"Kikuvi-Workspace": here}), 201)

    error(user.post("/v1/agents", json={"name": "a"}, headers=key | {"Kikuvi-Workspace": there}), 409)


def test_a_resend_under_a_renewed_session_token_is_still_a_replay(roost, model, key):
    session = roost.chat(model)
    first, renewed = (
        session.created["session_token"],
        ok(roost.post(f"{session.path}/tokens"))["session_token"],
    )

    ok(roost.as_token(first).post(f"{session.path}/cancel", headers=key))
    again = roost.as_token(renewed).post(f"{session.path}/cancel", headers=key)

    assert again.headers["Idempotency-Replayed"] == "true"


@pytest.mark.parametrize(("length", "status"), [(0, 400), (255, 201), (256, 400)])
def test_a_key_is_1_to_255_characters(roost, length, status):
    answer = roost.post("/v1/agents", json={"name": "a"}, headers={"Idempotency-Key": "k" * length})

    assert answer.status_code == status


@pytest.mark.both_databases
@pytest.mark.parametrize(("hours", "replayed"), [(7 * 24 - 1, True), (7 * 24 + 1, False)])
async def test_a_receipt_is_kept_for_seven_days(roost, key, hours, replayed):
    first = roost.post("/v1/agents", json={"name": "a"}, headers=key)
    with transaction(roost) as tx:
        update = tables.receipts.update().where(tables.receipts.c.body == first.content)
        tx.execute(update.values(created_at=now() - timedelta(hours=hours)))

    database = Database(engine_of(roost))
    await database.write(receipts.purge_some)
    await database.close()

    assert (ok(roost.post("/v1/agents", json={"name": "a"}, headers=key)) == first.json()) == replayed
