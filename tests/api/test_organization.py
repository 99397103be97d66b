from uuid import uuid4

import pytest

from support.client import Session, error, ok
from support.keys import new_key
from support.tenants import PASSWORD, audited, has_ended, in_parallel, invite, member_client, new_workspace

MEMBERS = "/v1/organization/members"


def test_every_member_reads_the_organization_and_only_an_administrator_changes_it(own_roost):
    roost = own_roost()
    admin, member = roost.as_user(), member_client(roost)
    renamed = ok(admin.patch("/v1/organization", json={"name": "株式会社 Acme"}))

    assert set(renamed) == {"id", "handle", "name", "oidc_provider_id", "created_at"}
    assert ok(member.get("/v1/organization")) == renamed
    assert ok(member.get("/v1/me"))["organization"]["name"] == "株式会社 Acme"
    first = ok(member.get(MEMBERS, params={"limit": 1, "order": "asc"}))
    [second] = ok(member.get(MEMBERS, params={"after": first["next_cursor"], "order": "asc"}))["items"]
    assert (first["items"][0]["role"], second["user_id"], second["role"]) == ("admin", member.id, "member")
    assert ok(member.get(MEMBERS, params={"search": "MEMBER-"}))["items"] == [second]
    for refused in (
        member.patch("/v1/organization", json={"name": "Mine"}),
        member.put(f"{MEMBERS}/{member.id}", json={"role": "admin"}),
        member.delete(f"{MEMBERS}/{first['next_cursor']}"),
        member.get("/v1/organization/invitations"),
        member.post("/v1/organization/invitations", json={"email": "a@example.com", "role": "admin"}),
        member.post("/v1/workspaces", json={"name": "Mine"}),
    ):
        error(refused, 403)
    assert len(audited(roost, result="denied", actor_id=member.id)) == 6
    assert [each["action"] for each in audited(roost, subject=renamed["id"], result="success")] == [
        "org_created",
        "org_renamed",
    ]
    error(admin.put(f"{MEMBERS}/{uuid4()}", json={"role": "admin"}), 404)
    error(admin.delete(f"{MEMBERS}/{uuid4()}"), 404)


@pytest.mark.both_databases
def test_administrators_who_act_at_once_leave_one_administrator(own_roost):
    roost = own_roost()
    first = roost.as_user()
    first.id = ok(first.get("/v1/me"))["user"]["id"]
    assert "last administrator" in error(first.delete(f"{MEMBERS}/{first.id}"), 409)["message"]
    admins = [first, *(member_client(roost, role="admin") for _ in range(3))]

    def step_down(n):
        return admins[n].put(f"{MEMBERS}/{admins[n].id}", json={"role": "member"}).status_code

    statuses = in_parallel(step_down, 4)
    assert sorted(statuses) == [204, 204, 204, 409]

    pair = [admins[statuses.index(409)], admins[statuses.index(204)]]
    ok(pair[0].put(f"{MEMBERS}/{pair[1].id}", json={"role": "admin"}), 204)
    removals = in_parallel(lambda n: pair[n].delete(f"{MEMBERS}/{pair[1 - n].id}").is_success, 2)
    assert sorted(removals) == [False, True]
    left = ok(pair[removals.index(True)].get(MEMBERS))["items"]
    assert sorted(each["role"] for each in left) == ["admin", "member", "member"]


@pytest.mark.both_databases
def test_removing_a_member_ends_their_access_and_reports_the_keys_taken_over(roost, model):
    member, session = member_client(roost, [roost.workspace_id]), roost.chat(model)
    key = ok(member.post("/v1/api-keys", json={"label": "CI", "permissions": ["agent.read"]}), 201)

    with Session(member, session.created).stream() as stream:
        removed = ok(roost.as_user().delete(f"{MEMBERS}/{member.id}", params={"take_over": key["id"]}), 200)
        assert has_ended(stream, session)

    orphan = {"id": key["id"], "label": "CI", "prefix": key["prefix"], "workspace_id": roost.workspace_id}
    assert [{name: each[name] for name in orphan} for each in removed["orphaned_api_keys"]] == [orphan]
    ok(roost.as_token(key["secret"]).get("/v1/agents"))
    error(member.get("/v1/me"), 401)
    error(roost.post("/v1/auth/sign-in", json={"email": member.email, "password": PASSWORD}), 401)
    [entry] = audited(roost, action="org_member_removed", subject=member.id)
    assert entry["details"] == {
        "grants_revoked": 1,
        "pending_invitations_deleted": 0,
        "workspace_memberships_removed": 1,
        "orphaned_api_keys": 1,
        "revoked_api_keys": 0,
        "kept_webhooks": 0,
        "disabled_webhooks": 0,
    }

    again = {"token": invite(roost.as_user(), member.email)["token"], "password": "a second password"}
    returned = roost.as_token(ok(roost.as_token(None).post("/v1/auth/join", json=again))["access_token"])
    assert ok(returned.get("/v1/me"))["user"]["id"] == member.id
    assert ok(returned.get("/v1/workspaces"))["items"] == []
    error(member.get("/v1/me"), 401)


@pytest.mark.both_databases
def test_a_demoted_administrator_keeps_only_the_workspace_roles_that_another_gave_them(roost):
    admin = roost.as_user()
    invited, joined, given = (new_workspace(roost) for _ in range(3))
    kim = member_client(roost, [invited], role="admin", workspace_role="admin")
    created = ok(kim.post("/v1/workspaces", json={"name": "Kim's"}))["id"]
    for giver, workspace in ((kim, joined), (admin, given)):
        ok(giver.post(f"/v1/workspaces/{workspace}/members", json={"user_id": kim.id, "role": "admin"}))
    key = roost.as_token(new_key(kim)["secret"])
    foreseen = ok(admin.get(f"{MEMBERS}/{kim.id}/access"))["workspaces"]

    ok(admin.put(f"{MEMBERS}/{kim.id}", json={"role": "member"}))

    roles = {each["id"]: each["role"] for each in ok(kim.get("/v1/workspaces"))["items"]}
    assert roles == {invited: "member", joined: "member", created: "member", given: "admin"}
    assert {each["workspace_id"] for each in foreseen if not each["from_organization_role"]} == {given}
    error(kim.delete(f"/v1/workspaces/{invited}"), 403)
    ok(key.get("/v1/agents"))
    assert len(audited(roost, action="workspace_member_role_set", subject=kim.id)) == 3


def test_a_workspace_role_held_before_a_promotion_outlasts_the_demotion(roost):
    kim = member_client(roost, [new_workspace(roost)], workspace_role="admin")

    for role in ("admin", "member"):
        ok(roost.as_user().put(f"{MEMBERS}/{kim.id}", json={"role": role}))

    assert [each["role"] for each in ok(kim.get("/v1/workspaces"))["items"]] == ["admin"]


def test_an_api_key_lacks_the_organizations_permissions_and_its_attempts_are_audited(roost):
    key = new_key(roost.as_user())
    client = roost.as_token(key["secret"])

    for refused in (
        client.get(MEMBERS),
        client.get("/v1/organization/audit-logs"),
        client.post("/v1/workspaces", json={"name": "Mine"}),
    ):
        assert "token of a user" in error(refused, 403)["message"]

    missing = [each["missing_permission"] for each in audited(roost, result="denied", actor_id=key["id"])]
    assert missing == ["org.members.read", "org.audit.read", "workspace.create"]
