"""Changes of role in the console, and the console as an operator sees it."""

from playwright.sync_api import expect

from roost.testing import Call
from support.browser import (
    button,
    choose,
    dialog,
    replies,
    row_action,
    say,
    sign_in,
    visit,
    visit_new_workspace,
)
from support.client import grant, ok
from support.keys import new_key
from support.tenants import PASSWORD, member_client, new_workspace
from support.volume import platform_grant


def test_an_operator_is_invited_and_works_with_no_refused_request(new_page, roost, model, mcp):
    admin, clerk = new_page(), new_page()
    team = visit_new_workspace(admin, roost, "/settings/members")
    button(admin, "Invite").click()
    dialog(admin).get_by_label("Email").fill("clerk@example.com")
    choose(admin, "Role", "Operator")
    button(admin, "Create link").click()
    config = {
        "mcp": [grant(mcp, deploy="require_approval")],
        "functions": [platform_grant("files")],
    }
    session = team.session(team.agent(model, **config), budget={"model_calls": 2})
    model.reply(Call("mcp__crm__deploy", {"target": "production"}))
    model.reply("Deployed.")
    session.send("Please deploy")
    session.wait("approval_requested")

    refused = []
    clerk.on("response", lambda response: response.status == 403 and refused.append(response.url))
    clerk.goto(admin.get_by_label("Invitation link").inner_text())
    clerk.get_by_label("Password").fill(PASSWORD)
    button(clerk, "Join").click()
    main = clerk.get_by_role("navigation", name="Main")
    expect(clerk.get_by_role("heading", name="Sessions")).to_be_visible()
    places = main.get_by_role("link").evaluate_all("links => links.map(link => link.pathname)")
    assert set(places) == {"/sessions", "/inbox", "/search", "/settings/workspace"}
    expect(clerk.get_by_role("link", name="New Session")).to_have_count(0)

    main.get_by_role("link", name="Inbox").click()
    button(clerk, "Allow").click()
    session.wait("run_completed")
    clerk.goto(f"{roost.url}/sessions/{session.id}?fork=3&request=3")
    expect(replies(clerk)).to_have_text(["Deployed."])
    say(clerk, "Anything else?")
    expect(clerk.get_by_text("a budget is used up")).to_be_visible()
    for name in ("Fork from here", "What the model saw", "Raise the budget…"):
        expect(button(clerk, name)).to_have_count(0)
    button(clerk, "Session actions").click()
    expect(clerk.get_by_role("menuitem")).to_contain_text(["Rename", "Copy", "JSON", "Markdown"])
    expect(clerk.get_by_role("menuitem")).to_have_count(4)
    clerk.keyboard.press("Escape")
    clerk.get_by_role("link", name="Session Volume").click()
    expect(clerk.get_by_text("No files yet")).to_be_visible()
    expect(clerk.get_by_role("main").get_by_role("button", name="Upload")).to_have_count(0)

    main.get_by_role("link", name="Settings").click()
    expect(clerk.get_by_role("navigation", name="Workspace").get_by_role("link")).to_have_text(["General"])
    expect(clerk.get_by_role("row").filter(has_text="clerk@example.com")).to_contain_text("Operator")
    for path in ("/agents", "/sessions/new", "/settings/api-keys"):
        clerk.goto(roost.url + path)
        expect(clerk.get_by_role("heading", name="This page is not for Operators")).to_be_visible()
    assert refused == []


def test_a_demotion_shows_the_roles_that_are_left(page, roost):
    invited, given = new_workspace(roost, "Came with it"), new_workspace(roost, "Given to them")
    kim = member_client(roost, [invited], role="admin", workspace_role="admin")
    ok(roost.as_user().post(f"/v1/workspaces/{given}/members", json={"user_id": kim.id, "role": "admin"}))
    visit(page, roost, "/settings/members")

    row_action(page, kim.email, "Change role")
    choose(page, "Role", "Works in the Workspaces")

    expect(dialog(page).get_by_role("listitem")).to_have_text(
        [
            "Came with itNo longer its administratorMember",
            "Given to themGiven in this Workspace, so it staysAdministrator",
        ]
    )
    button(page, "Save").click()
    expect(dialog(page)).to_have_count(0)
    assert [each["role"] for each in ok(kim.get("/v1/workspaces?order=asc"))["items"]] == ["member", "admin"]


def test_a_member_takes_over_a_key_and_keeps_its_webhook_when_revoking_it(page, roost, receiver):
    workspace = new_workspace(roost)
    maker, heir = member_client(roost, [workspace]), member_client(roost, [workspace])
    backend = roost.as_token(new_key(maker, label="Shop")["secret"])
    for name in ("Orders", "Trial"):
        ok(
            backend.post(
                "/v1/webhooks", json={"url": receiver.url, "events": ["run.failed"], "display_name": name}
            )
        )
    page.goto(f"{roost.url}/settings/api-keys")
    sign_in(page, PASSWORD, heir.email)

    row_action(page, "Shop", "Take over")
    expect(page.get_by_role("row").filter(has_text="Shop")).to_contain_text(
        f"{heir.email}Made by {maker.email}"
    )
    row_action(page, "Shop", "Revoke")
    dialog(page).get_by_text("Orders").click()
    button(page, "Revoke").click()
    expect(dialog(page)).to_have_count(0)

    page.get_by_role("link", name="Webhooks").click()
    expect(page.get_by_role("row").filter(has_text="Orders")).to_contain_text(f"{heir.email}On")
    expect(page.get_by_role("row").filter(has_text="Trial")).to_contain_text("No ownerOff")
