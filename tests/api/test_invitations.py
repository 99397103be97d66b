from uuid import UUID, uuid4

import pytest

from roost.identity.tables import invitations
from roost.protocol.base import now
from support.client import error, ok
from support.server import EMAIL
from support.tenants import (
    PASSWORD,
    audited,
    in_parallel,
    invite,
    member_client,
    new_workspace,
    stored_bytes,
    token_of,
    transaction,
)

PATH = "/v1/organization/invitations"


def join(roost, token, **fields):
    return roost.as_token(None).post("/v1/auth/join", json={"token": token, "password": PASSWORD} | fields)


def expire(roost, invitation):
    with transaction(roost) as tx:
        tx.execute(invitations.update().filter_by(id=UUID(invitation["id"])).values(expires_at=now()))


@pytest.mark.both_databases
def test_a_link_lets_one_person_into_the_named_workspaces(roost):
    admin, team, gone = roost.as_user(), new_workspace(roost), new_workspace(roost)
    wanted = [{"workspace_id": team, "role": "admin"}, {"workspace_id": gone}]
    body = {"email": f"{uuid4()}@example.com", "role": "member", "workspaces": wanted}
    invitation = ok(admin.post(PATH, json=body), 201)
    token = invitation["link"].removeprefix(f"{roost.url}/join#token=")
    ok(admin.delete(f"/v1/workspaces/{gone}"))
    assert (
        ok(roost.as_token(None).post("/v1/auth/invitation", json={"token": token}))["email"] == body["email"]
    )
    error(roost.post("/v1/auth/sign-in", json={"email": body["email"], "password": PASSWORD}), 401)
    assert "password" in error(join(roost, token, password="short"), 400)["message"]

    answers = in_parallel(lambda _: join(roost, token, display_name="花子"), 4)

    assert sorted(answer.status_code for answer in answers) == [200, 401, 401, 401]
    signed_in = ok(roost.post("/v1/auth/sign-in", json={"email": body["email"], "password": PASSWORD}))
    member = roost.as_token(signed_in["access_token"])
    user = ok(member.get("/v1/me"))["user"]
    assert user["display_name"] == "花子"
    assert [(each["id"], each["role"]) for each in ok(member.get("/v1/workspaces"))["items"]] == [
        (team, "admin")
    ]
    listed = ok(admin.get(PATH))["items"][0]
    assert listed["accepted_at"]
    assert "link" not in listed
    assert listed not in ok(admin.get(PATH, params={"pending": True}))["items"]
    error(admin.delete(f"{PATH}/{invitation['id']}"), 404)
    error(admin.post(f"{PATH}/{invitation['id']}/renew"), 404)
    assert [(each["action"], each["details"]) for each in audited(roost, actor_id=user["id"])] == [
        ("org_member_added", {"invitation_id": invitation["id"], "role": "member"}),
        ("workspace_member_added", {"role": "admin"}),
        ("login", {"method": "invitation"}),
        ("login", {"method": "password"}),
    ]


def test_a_link_is_shown_once_and_never_stored(roost):
    body, headers = {"email": f"{uuid4()}@example.com", "role": "admin"}, {"Idempotency-Key": str(uuid4())}
    first = ok(roost.as_user().post(PATH, json=body, headers=headers), 201)
    link = first.pop("link")

    assert ok(roost.as_user().post(PATH, json=body, headers=headers), 201) == first
    assert token_of(link).encode() not in stored_bytes(roost)


def test_a_link_stops_working_when_it_expires_or_is_renewed_or_revoked(roost):
    admin = roost.as_user()
    invitation = invite(admin)
    path = f"{PATH}/{invitation['id']}"
    expire(roost, invitation)
    assert "out of date" in error(join(roost, invitation["token"]), 401)["message"]

    renewed = token_of(ok(admin.post(f"{path}/renew"), 200)["link"])
    error(join(roost, invitation["token"]), 401)
    ok(roost.post("/v1/auth/invitation", json={"token": renewed}))

    ok(admin.delete(path), 204)
    error(join(roost, renewed), 401)
    actions = [each["action"] for each in audited(roost, subject=invitation["id"])]
    assert actions == ["invitation_created", "invitation_renewed", "invitation_revoked"]


@pytest.mark.both_databases
def test_an_address_has_one_invitation_at_a_time(roost):
    admin = roost.as_user()
    invitation = invite(admin)
    for taken in (invitation["email"].upper(), f" {EMAIL.upper()} "):
        error(admin.post(PATH, json={"email": taken, "role": "member"}), 409)
    expire(roost, invitation)
    ok(join(roost, invite(admin, invitation["email"])["token"]))


def test_an_invitation_names_real_workspaces_once_each(roost):
    for ids, cause in (([str(uuid4())], "no workspace"), ([roost.workspace_id] * 2, "twice")):
        body = {
            "email": "x@example.com",
            "role": "member",
            "workspaces": [{"workspace_id": id} for id in ids],
        }
        assert cause in error(roost.as_user().post(PATH, json=body), 400)["message"]


def test_the_links_of_a_former_administrator_stop_working(roost):
    demoted, removed = member_client(roost, role="admin"), member_client(roost, role="admin")
    kept = [invite(each, role="admin")["token"] for each in (demoted, removed)]

    ok(roost.as_user().put(f"/v1/organization/members/{demoted.id}", json={"role": "member"}), 204)
    ok(roost.as_user().delete(f"/v1/organization/members/{removed.id}"), 200)

    for token in kept:
        error(join(roost, token), 401)


def test_a_link_does_not_open_the_account_of_someone_who_was_bootstrapped_since(own_roost):
    roost = own_roost(public_url="https://roost.example.com")
    invitation = invite(roost.as_user())
    assert invitation["link"].startswith("https://roost.example.com/join#token=")
    roost.command("admin", "bootstrap", "--email", invitation["email"])
    error(join(roost, invitation["token"]), 401)
