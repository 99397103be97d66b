"""An operator reads and answers a workspace's sessions, and can reach nothing else."""

import pytest

from roost.testing import Call
from support.client import Session, error, grant, ok
from support.full_workspace import Tenant, filled
from support.keys import new_token
from support.routes import ANYONE, ROUTES, USER, USER_OR_KEY, S, W
from support.tenants import member_client

CHANGES = {
    f"PATCH {S}",
    f"POST {S}/events",
    f"POST {S}/uploads?name=a.txt",
    f"POST {S}/approvals/{{call_id}}",
    f"POST {S}/inputs/{{call_id}}",
    f"DELETE {S}/allowances/{{allowance_id}}",
    f"POST {S}/runs/{{run_id}}/retry",
    f"POST {S}/cancel",
}


def is_for_operators(route):
    reads = route.needs == "session.read" and not route.also
    return reads or route.line in {f"GET {W}", f"GET {W}/members", *CHANGES}


def test_an_operator_is_refused_by_every_route_but_those_of_their_work(own_roost, model, mcp, crm):
    roost = own_roost(app_ack_timeout_secs=3600)
    tenant = Tenant(roost, model, mcp, crm)
    operator, other = (
        member_client(roost, [tenant.id], workspace_role="operator"),
        member_client(roost, [tenant.id]),
    )
    names = tenant.names | dict.fromkeys(("user_id", "newcomer_id", "invitation_id", "rate_id"), other.id)

    ok(tenant.admin.post(f"{tenant.session.path}/sandboxes/box/retire"))  # which makes its archive

    for route in ROUTES:
        if route.needs in (ANYONE, USER, USER_OR_KEY):
            continue
        names["call_id"] = names[route.call]
        body = {"content": route.body()} if callable(route.body) else {"json": filled(route.body, names)}
        with operator.http.stream(route.method, filled(route.url, names), **body) as response:
            status = response.status_code
        if not is_for_operators(route):
            assert status == 403, route.line
        else:
            assert status == route.gives if route.gives else 200 <= status < 300, route.line


@pytest.mark.both_databases
def test_an_invited_operator_decides_an_approval_from_the_inbox(roost, model, mcp):
    operator = member_client(roost, [roost.workspace_id], workspace_role="operator")
    session = roost.session(roost.agent(model, mcp=[grant(mcp, deploy="require_approval")]))
    model.reply(Call("mcp__crm__deploy", {"target": "production"}))
    model.reply("Done.")
    session.send("Deploy")
    asked = session.wait("approval_requested")

    assert session.id in str(ok(operator.get("/v1/inbox", params={"limit": 200})))
    ok(Session(operator, session.created).decide(asked["call_id"], "allow"))

    session.wait("run_completed")
    assert mcp.calls == [("deploy", {"target": "production"})]
    assert [each["role"] for each in ok(operator.get("/v1/workspaces"))["items"]] == ["operator"]


def test_the_tokens_of_someone_made_an_operator_do_not_come_back_with_a_promotion(roost, model):
    member, session = member_client(roost, [roost.workspace_id]), roost.chat(model)
    token = roost.as_token(new_token(member, session)["session_token"])

    for role in ("operator", "member"):
        ok(
            roost.as_user().put(
                f"/v1/workspaces/{roost.workspace_id}/members/{member.id}", json={"role": role}
            )
        )
        error(token.get(session.path), 401)


def test_an_operator_cannot_promote_themselves_and_the_organization_has_no_such_role(roost):
    operator = member_client(roost, [roost.workspace_id], workspace_role="operator")
    membership = f"/v1/workspaces/{roost.workspace_id}/members/{operator.id}"

    error(operator.put(membership, json={"role": "member"}), 403)
    error(roost.as_user().put(f"/v1/organization/members/{operator.id}", json={"role": "operator"}), 400)
    ok(operator.delete(membership))
