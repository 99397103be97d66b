"""The Session list, New Session and Session actions."""

import re
from contextlib import suppress

from playwright.sync_api import expect

from roost.testing import Call, Gate
from support.browser import (
    NAME,
    PLAIN_HOST,
    button,
    choose,
    message_box,
    set_up_administrator,
    sign_in,
    visit,
)
from support.client import Client, grant, ok
from support.tenants import key_client, new_workspace


def listed(page, label=None):
    return page.get_by_role("main").get_by_role("listitem").filter(has_text=label)


def act(page, action):
    button(page, "Session actions").click()
    page.get_by_role("menuitem", name=action).click()


def test_a_new_session_takes_an_agent_and_a_label(page, roost, model):
    agent = roost.agent(model, name="Invoice clerk")
    roost.agent(model, name="Someone else")
    visit(page, roost)
    page.get_by_role("main").get_by_role("link", name="New Session").click()
    button(page, "Start Session").click()
    expect(page.get_by_text("Choose an Agent.")).to_be_visible()

    page.get_by_role("radiogroup").get_by_text("Invoice clerk").click()
    page.get_by_label("Label").fill("3月の請求書")
    button(page, "Start Session").click()

    expect(page.get_by_role("heading", name="3月の請求書")).to_be_visible()
    expect(message_box(page)).to_be_focused()
    session = ok(roost.get("/v1" + page.url.removeprefix(roost.url)))
    assert (session["agent_id"], session["display_name"]) == (agent["id"], "3月の請求書")


def test_a_session_shows_the_version_it_began_with_and_who_started_it(page, roost, model):
    agent = roost.agent(model, name="Librarian")
    roost.as_user().session(agent, display_name="By a member")
    first = ok(roost.get(f"/v1/agents/{agent['id']}/versions"))["items"][0]
    again = first["config"] | {"model_provider_id": first["model_provider_id"]}
    ok(roost.post(f"/v1/agents/{agent['id']}/versions", json=again))
    by_key = roost.session(agent, display_name="By a backend")

    visit(page, roost)
    expect(listed(page, "By a member")).to_contain_text(f"Librarianv1{NAME}")
    key = by_key.get()["created_by"]["label"]
    expect(listed(page, "By a backend")).to_contain_text(f"Librarianv2{key}")
    expect(listed(page, "By a backend").get_by_role("img", name="API key")).to_be_visible()

    listed(page, "By a backend").click()
    expect(page).to_have_url(f"{roost.url}/sessions/{by_key.id}")
    expect(message_box(page)).to_be_visible()


def test_the_list_follows_what_each_session_is_doing(page, roost, model, mcp):
    page.clock.install()
    visit(page, roost)
    expect(page.get_by_role("heading", name="Sessions", exact=True)).to_be_visible()
    agent = roost.agent(model, mcp=[grant(mcp, deploy="require_approval")])
    roost.session(agent, display_name="Resting")
    session = roost.session(agent, display_name="Release")
    gate = Gate()
    model.reply(gate, Call("mcp__crm__deploy", {"target": "staging"}))
    session.send("Ship it")

    page.clock.fast_forward(3000)
    expect(listed(page, "Release")).to_contain_text("Working")
    expect(listed(page, "Resting")).to_contain_text("Idle")
    gate.open()
    session.wait("approval_requested")
    page.clock.fast_forward(3000)
    expect(listed(page, "Release")).to_contain_text("Needs approval")


def asking(client, agent, model, label):
    session = client.session(agent, display_name=label)
    model.reply(Call("mcp__crm__deploy", {"target": "staging"}))
    session.send("Ship it")
    session.wait("approval_requested")
    return session


def team_of(page, roost, model, mcp):
    """A new workspace, open in the console: its member's client, and an agent that asks for approval."""
    member = Client(roost.url, roost.user_token, new_workspace(roost))
    agent = member.agent(model, name="Deployer", mcp=[grant(mcp, deploy="require_approval")])
    visit(page, roost, member.session(agent, display_name="Notes"))
    expect(message_box(page)).to_be_visible()
    return member, agent


def test_filters_narrow_the_list_and_are_kept_in_its_address(page, roost, model, mcp):
    member, agent = team_of(page, roost, model, mcp)
    backend = key_client(roost, workspace_id=agent["workspace_id"])
    asking(backend, agent, model, "Release 50%")
    member.session(member.agent(model, name="Writer"), display_name="Release notes")
    visit(page, roost, "/sessions")
    states, search = page.get_by_role("navigation", name="Status"), page.get_by_role("searchbox")

    def shows(*labels):
        expect(listed(page)).to_have_text([re.compile(f"^{label}") for label in labels])

    search.fill("RELEASE")
    shows("Release notes", "Release 50%")
    choose(page, "Agent", "Deployer")
    shows("Release 50%")
    states.get_by_role("link", name="Idle").click()
    expect(page.get_by_text("No Session matches")).to_be_visible()
    page.reload()
    expect(search).to_have_value("RELEASE")
    expect(states.locator("[aria-current=page]")).to_have_text("Idle")
    page.get_by_role("link", name="Clear filters").click()
    expect(search).to_have_value("")
    shows("Release notes", "Release 50%", "Notes")

    choose(page, "Started by", "API key")
    shows("Release 50%")
    choose(page, "Started by", NAME)
    shows("Release notes", "Notes")
    listed(page).first.get_by_role("link").press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Notes")
    page.go_back()
    shows("Release notes", "Notes")

    visit(page, roost, "/sessions?agent_id=nonsense")
    expect(page.get_by_text("The filters in this address are not valid")).to_be_visible()


def test_waiting_sessions_are_counted_in_the_sidebar_and_in_a_hidden_tabs_title(page, roost, model, mcp):
    page.clock.install()
    member, agent = team_of(page, roost, model, mcp)
    page.get_by_role("link", name="Vaults", exact=True).click()
    expect(page).to_have_title("Vaults · Roost")

    def title_becomes(title):
        # One jump may fall while an answer is on its way, before the next question is scheduled.
        for _ in range(20):
            page.clock.fast_forward(10_000)
            with suppress(AssertionError):
                expect(page).to_have_title(title, timeout=500)
                break
        expect(page).to_have_title(title)

    def set_hidden(hidden):
        page.evaluate(
            """hidden => {
                const is = (value) => ({ value, configurable: true });
                const visibilityState = is(hidden ? "hidden" : "visible");
                Object.defineProperties(document, { hidden: is(hidden), visibilityState });
                document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
            }""",
            hidden,
        )

    set_hidden(True)
    waiting = [asking(member, agent, model, label) for label in ("First", "Second")]
    title_becomes("(2) Vaults · Roost")
    set_hidden(False)
    page.get_by_role("link", name="2 Sessions are waiting for a person").click()
    expect(listed(page)).to_contain_text(["Second", "First"])
    expect(listed(page)).to_have_count(2)

    for session in waiting:
        session.cancel()
    title_becomes("Sessions · Roost")
    page.clock.fast_forward(3000)
    expect(page.get_by_text("Nothing is waiting for a person")).to_be_visible()


def test_the_list_is_paged_and_each_page_has_an_address(page, roost, model):
    agent = roost.agent(model)
    for number in range(31):
        roost.session(agent, display_name=f"Batch {number:02}")
    visit(page, roost)
    expect(listed(page)).to_contain_text([f"Batch {number:02}" for number in range(30, 0, -1)])

    page.get_by_role("link", name="Older").click()
    expect(listed(page).first).to_contain_text("Batch 00")
    page.reload()
    expect(listed(page).first).to_contain_text("Batch 00")
    page.get_by_role("link", name="Newer").click()
    expect(listed(page).first).to_contain_text("Batch 30")


def test_a_rename_shows_to_everyone_in_the_session(page, roost, model):
    session = roost.chat(model)
    other = page.context.new_page()
    for tab in (page, other):
        visit(tab, roost, session)
    act(page, "Rename")
    page.get_by_label("Label").fill("<b>Q3</b> & more")
    page.keyboard.press("Enter")

    for tab in (page, other):
        expect(tab.get_by_role("heading", level=1)).to_have_text("<b>Q3</b> & more")
    assert session.get()["display_name"] == "<b>Q3</b> & more"


def copied_id(page):
    act(page, "Copy Session ID")
    expect(page.get_by_text("Copied")).to_be_visible()
    message_box(page).click()
    page.keyboard.press("ControlOrMeta+V")
    return message_box(page)


def test_the_id_can_be_copied(page, roost, model):
    session = roost.chat(model)
    visit(page, roost, session)
    expect(copied_id(page)).to_have_value(session.id)


def test_plain_http_has_no_clipboard_api_and_the_id_is_still_copied(page, own_roost, model):
    roost = own_roost(public_url=f"http://{PLAIN_HOST}")
    set_up_administrator(roost)
    session = roost.chat(model)
    page.goto(f"http://{PLAIN_HOST}:{roost.port}/sessions/{session.id}")
    sign_in(page)
    assert page.evaluate("navigator.clipboard") is None
    expect(copied_id(page)).to_have_value(session.id)

    model.reply("Sending works here too.")
    message_box(page).press("Enter")
    expect(page.get_by_text("Sending works here too.")).to_be_visible()


def test_deleting_says_what_is_lost_and_then_removes_the_session_for_everyone(page, roost, model):
    session = roost.session(roost.agent(model), display_name="Old news")
    other = page.context.new_page()
    for tab in (page, other):
        visit(tab, roost, session)
    expect(message_box(other)).to_be_visible()

    act(page, "Delete Session")
    expect(page.get_by_role("alertdialog")).to_contain_text(re.compile("Old news.*Event log.*Usage.*stays"))
    button(page, "Cancel").click()
    assert session.get()["display_name"] == "Old news"

    act(page, "Delete Session")
    button(page, "Delete").click()
    expect(page.get_by_role("heading", name="Sessions", exact=True)).to_be_visible()
    expect(page.get_by_text("Old news")).to_have_count(0)
    expect(other.get_by_text("This Session does not exist")).to_be_visible()
    assert roost.get(f"{session.path}/events").status_code == 404
