import time
from uuid import uuid4

import pytest

from support.client import PATIENCE, error, ok
from support.keys import new_key
from support.tenants import audited


def listed(user, key):
    return next(each for each in ok(user.get("/v1/api-keys"))["items"] if each["id"] == key["id"])


def last_use(user, key):
    """Waits until there is one, since it is saved apart from the request."""
    deadline = time.monotonic() + PATIENCE
    while not (at := listed(user, key)["last_used_at"]):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return at


@pytest.mark.both_databases
def test_a_key_is_shown_once_works_until_it_is_revoked_and_stays_listed(roost):
    user, retry = roost.as_user(), {"Idempotency-Key": str(uuid4())}
    body = {"label": "請求", "permissions": ["agent.read"] * 2, "expires_at": "2999-01-01T09:00:00+09:00"}

    key = ok(user.post("/v1/api-keys", json=body, headers=retry), 201)
    receipt = ok(user.post("/v1/api-keys", json=body, headers=retry), 200)

    assert receipt | {"secret": key["secret"]} == key != receipt
    assert (key["permissions"], key["expires_at"]) == (["agent.read"], "2999-01-01T00:00:00Z")
    assert key["prefix"] == key["secret"][: len("sbk_ak_live_") + 8]
    me = ok(user.get("/v1/me"))["user"]
    creator = {"user_id": me.pop("id"), **me}
    assert listed(user, key) == receipt | {
        "created_by": creator,
        "owner": creator,
        "last_used_at": None,
        "revoked_at": None,
    }
    ok(roost.as_token(key["secret"]).get("/v1/agents"))
    assert last_use(user, key)

    revoked = ok(user.delete(f"/v1/api-keys/{key['id']}"), 200)

    error(roost.as_token(key["secret"]).get("/v1/agents"), 401)
    assert revoked["revoked_at"]
    assert revoked == ok(user.delete(f"/v1/api-keys/{key['id']}"), 200) == listed(user, key)
    assert [(row["action"], row["details"]) for row in audited(roost, subject=key["id"])] == [
        ("api_key_created", {"permissions": ["agent.read"], "expires_at": "2999-01-01T00:00:00Z"}),
        ("api_key_revoked", {}),
    ]


@pytest.mark.on_cluster
def test_use_within_a_minute_of_the_last_is_not_written_again(roost):
    user = roost.as_user()
    busy, witness = new_key(user), new_key(user)
    ok(roost.as_token(busy["secret"]).get("/v1/agents"))
    first = last_use(user, busy)

    ok(roost.as_token(busy["secret"]).get("/v1/agents"))
    ok(roost.as_token(witness["secret"]).get("/v1/agents"))

    assert last_use(user, witness) != first
    assert last_use(user, busy) == first


@pytest.mark.parametrize(
    "wrong",
    [
        {"permissions": []},
        {"permissions": ["workspace.manage"]},
        {"permissions": ["api_key.create"]},
        {"expires_at": "2020-01-01T00:00:00Z"},
        {"expires_at": "2999-01-01T00:00:00"},
        {"expires_at": "9999-12-31T23:59:59-12:00"},
        {"label": "x" * 201},
        {"label": "a\0b"},
    ],
)
def test_a_key_that_cannot_be_made_is_refused_with_the_name_of_the_field(roost, wrong):
    refused = roost.as_user().post("/v1/api-keys", json={"label": "", "permissions": ["agent.read"]} | wrong)

    assert error(refused, 400)["message"].startswith(*wrong)


def test_a_workspace_that_does_not_exist_has_no_list_of_keys_even_for_an_administrator(roost):
    error(roost.as_user().get("/v1/api-keys", headers={"Kikuvi-Workspace": str(uuid4())}), 404)
