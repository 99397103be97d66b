import pytest

from roost.testing import Call
from support.client import error, grant, ok
from support.full_workspace import QUESTION
from support.tenants import other_workspace

DEPLOY = Call("mcp__crm__deploy", {"target": "本番"})
ASK = Call("builtin__ask_user__ask", {"questions": [QUESTION]})


def waiting(team, model, mcp, *calls, **fields):
    config = {
        "mcp": [grant(mcp, deploy="require_approval")],
        "builtin": {"ask_user": {"widgets": [{"type": "confirm"}]}},
    }
    session = team.session(team.agent(model, name="Ops", **config), **fields)
    model.reply(*calls)
    session.send("Go")
    return session, [session.wait("approval_requested", "input_requested") for _ in calls]


@pytest.mark.on_cluster
def test_the_inbox_has_what_waits_in_its_workspace_until_it_is_settled(roost, model, mcp):
    team = other_workspace(roost)
    waiting(other_workspace(roost), model, mcp, DEPLOY)
    first, [approval, form] = waiting(team, model, mcp, DEPLOY, ASK, display_name="請求")
    second, [later] = waiting(team, model, mcp, DEPLOY)

    inbox = ok(team.get("/v1/inbox"))

    assert [item["event"] for item in inbox["items"]] == [approval, form, later]
    assert [item["session_id"] for item in inbox["items"]] == [first.id, first.id, second.id]
    assert (inbox["items"][0]["session_name"], inbox["items"][0]["agent_name"]) == ("請求", "Ops")
    assert (inbox["total"], inbox["next_cursor"]) == (3, None)
    first.deny(approval)
    second.cancel()
    assert [item["event"] for item in ok(team.get("/v1/inbox"))["items"]] == [form]
    ok(team.delete(first.path))
    assert ok(team.get("/v1/inbox")) == {"items": [], "total": 0, "next_cursor": None}


@pytest.mark.both_databases
def test_paging_misses_nothing_when_earlier_items_are_settled_meanwhile(roost, model, mcp):
    team = other_workspace(roost)
    session, asked = waiting(team, model, mcp, *[DEPLOY] * 5)
    seen, query = [], {"limit": 2}

    while query.get("after", "") is not None:
        page = ok(team.get("/v1/inbox", params=query))
        seen += [item["event"] for item in page["items"]]
        query["after"] = page["next_cursor"]
        session.deny(page["items"][0]["event"])

    assert seen == asked
    assert "next_cursor" in error(team.get("/v1/inbox", params={"after": "1.2.3"}), 400)["message"]
