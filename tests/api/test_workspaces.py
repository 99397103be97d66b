from uuid import UUID, uuid4

import pytest

from roost.testing import Gate, Text, Usage
from support.client import Client, Session, error, ok
from support.tenants import (
    all_tables,
    audited,
    has_ended,
    key_client,
    member_client,
    new_workspace,
    transaction,
)


def roles(client, search):
    return [each["role"] for each in ok(client.get("/v1/workspaces", params={"search": search}))["items"]]


@pytest.mark.both_databases
def test_a_workspace_is_run_by_its_administrators(roost):
    admin, lead, member = roost.as_user(), member_client(roost), member_client(roost)
    team = new_workspace(roost)
    path = f"/v1/workspaces/{team}"
    assert (roles(admin, team), roles(lead, team)) == (["admin"], [])
    error(lead.get(path), 404)

    added = ok(admin.post(f"{path}/members", json={"user_id": lead.id, "role": "member"}), 201)
    assert added in ok(lead.get(f"{path}/members"))["items"]
    error(lead.patch(path, json={"name": "Mine"}), 403)
    error(lead.put(f"{path}/members/{lead.id}", json={"role": "admin"}), 403)

    ok(admin.put(f"{path}/members/{lead.id}", json={"role": "admin"}), 204)
    assert ok(lead.patch(path, json={"name": "営業部"}))["name"] == "営業部"
    ok(lead.post(f"{path}/members", json={"user_id": member.id, "role": "member"}), 201)
    error(lead.post(f"{path}/members", json={"user_id": member.id, "role": "admin"}), 409)
    error(lead.post(f"{path}/members", json={"user_id": str(uuid4()), "role": "member"}), 400)
    error(member.delete(f"{path}/members/{lead.id}"), 403)
    ok(member.delete(f"{path}/members/{member.id}"), 204)
    error(lead.delete(f"{path}/members/{member.id}"), 404)
    error(lead.put(f"{path}/members/{member.id}", json={"role": "admin"}), 404)

    assert [each["action"] for each in audited(roost, workspace_id=team, result="success")] == [
        "workspace_created",
        "workspace_member_added",
        "workspace_member_added",
        "workspace_member_role_set",
        "workspace_renamed",
        "workspace_member_added",
        "workspace_member_removed",
    ]


def test_an_organizations_administrator_must_join_a_workspace_to_look_inside(roost):
    overseer, team = member_client(roost, role="admin"), new_workspace(roost)
    inside = {"Kikuvi-Workspace": team}
    assert roles(overseer, team) == [None]
    error(overseer.get("/v1/agents", headers=inside), 404)
    error(overseer.get(f"/v1/workspaces/{uuid4()}/members"), 404)

    ok(overseer.post(f"/v1/workspaces/{team}/members", json={"user_id": overseer.id, "role": "member"}), 201)

    assert roles(overseer, team) == ["member"]
    ok(overseer.get("/v1/agents", headers=inside))


def test_removal_from_a_workspace_ends_the_members_streams(roost, model):
    member, session = member_client(roost, [roost.workspace_id]), roost.chat(model)
    with Session(member, session.created).stream() as stream:
        ok(roost.as_user().delete(f"/v1/workspaces/{roost.workspace_id}/members/{member.id}"), 204)
        assert has_ended(stream, session)
    error(member.get(session.path), 404)
    ok(member.get("/v1/me"))


@pytest.mark.both_databases
def test_deleting_a_workspace_stops_its_runs_and_leaves_only_usage_and_audit(roost, model):
    team = new_workspace(roost)
    key, admin = key_client(roost, workspace_id=team), Client(roost.url, roost.user_token, team)
    vault = ok(key.post("/v1/vaults", json={"display_name": "Customer"}), 201)
    payload = {"auth_scheme": "static_bearer", "token": "customer-token"}
    credential = {
        "display_name": "CRM",
        "protocol": "mcp",
        "target": "https://crm.example.com/mcp",
        "payload": payload,
    }
    ok(key.post(f"/v1/vaults/{vault['id']}/credentials", json=credential), 201)
    session, gate = key.chat(model), Gate()
    model.reply("Hello.", Usage(input=10, output=2))
    model.reply(Text(gate))
    session.ask("Hello")

    with Session(admin, session.created).stream() as stream:
        session.send("Think for a while")
        gate.wait_reached()
        ok(admin.delete(f"/v1/workspaces/{team}"), 204)
        list(stream)

    gate.wait_abandoned()
    error(key.get("/v1/agents"), 401)
    error(admin.get(session.path), 404)
    error(admin.delete(f"/v1/workspaces/{team}"), 404)
    assert audited(roost, workspace_id=team)[-1]["action"] == "workspace_deleted"
    with transaction(roost) as tx:
        scoped = [table for table in all_tables() if "workspace_id" in table.c]
        left = {
            each.name
            for each in scoped
            if tx.execute(each.select().filter_by(workspace_id=UUID(team))).first()
        }
    assert left == {"usage", "audit_log"}
