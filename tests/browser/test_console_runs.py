"""A run as several people see it: who did what, what it cost, and going on after a failure."""

import re
from uuid import uuid4

from playwright.sync_api import expect

from roost.testing import Call, Gate, Text, Usage
from support.browser import NAME, button, call_card, message_box, replies, say, sent, sign_in, visit
from support.client import grant, ok
from support.tenants import PASSWORD, member_client
from support.usage import DOLLAR, rates_set


def announced(page):
    return page.locator("main [aria-live=polite] > p").last


def test_two_people_share_a_run_by_name_and_one_retry_goes_on_from_its_failure(new_page, roost, model, mcp):
    colleague = member_client(roost, [roost.workspace_id])
    ok(colleague.patch("/v1/me", json={"display_name": "Reviewer"}))
    model.name, gate = f"model-{uuid4()}", Gate()
    session = roost.chat(model, mcp=[grant(mcp, deploy="require_approval")])
    model.reply(Call("mcp__crm__deploy", {"target": "production"}), Usage(input=1000, output=50))
    model.fail(401)
    model.reply(Text("It is", gate, " live."), Usage(input=200, cache_read=1000, output=10))
    mine, theirs = new_page(permissions=["clipboard-read", "clipboard-write"]), new_page()
    visit(mine, roost, session)
    theirs.goto(f"{roost.url}/sessions/{session.id}")
    sign_in(theirs, PASSWORD, colleague.email)
    expect(theirs.get_by_text("Start the conversation")).to_be_visible()
    prices = {"input": 10 * DOLLAR, "output": 100 * DOLLAR}

    with rates_set(roost, {"kind": "llm_tokens", "model": model.name, "per_million_tokens": prices}):
        say(mine, "Ship it")
        expect(sent(theirs).locator("..")).to_have_text(re.compile(f"^{NAME}.*Ship it$"))
        expect(announced(theirs)).to_have_text("deploy needs a decision.")

        button(theirs, "1 call is waiting for your decision").press("Enter")
        expect(call_card(theirs, "deploy")).to_be_focused()
        for key in ("Tab", "Tab", "Enter"):
            theirs.keyboard.press(key)
        expect(call_card(mine, "deploy")).to_contain_text("Allowed by Reviewer")
        expect(message_box(theirs)).to_be_focused()
        expect(mine.get_by_text("1,000 tokens in · 50 out · $0.015")).to_be_visible()

        held = []
        mine.route("**/retry", lambda route: held.append(route))
        button(mine, "Retry").click()
        button(theirs, "Retry").dblclick()
        expect(replies(mine)).to_have_text("It is")
        with mine.expect_response("**/retry") as late:
            held[0].continue_()
        assert late.value.status == 409
        gate.open()
        for page in (mine, theirs):
            expect(page.get_by_text("The Run was retried · Reviewer")).to_be_visible()
            expect(page.get_by_text("1,200 tokens in (1,000 cached) · 10 out · $0.013")).to_be_visible()
            expect(announced(page)).to_have_text("The Agent has replied.")
            expect(button(page, "Retry").or_(page.get_by_role("alert"))).to_have_count(0)

    assert (len(session.events("run_queued")), len(mcp.calls)) == (2, 1)
    button(mine, "Copy reply").click()
    assert mine.evaluate("navigator.clipboard.readText()") == "It is live."


def test_a_link_opens_a_call_far_back_and_the_call_links_to_its_events(page, roost, model, mcp):
    session = roost.chat(model, mcp=[grant(mcp)])
    for city in ("Nara", "Kyoto", "Osaka"):
        model.reply("Looking.\n\n" * 40, Call("mcp__crm__get_weather", {"city": city}))
    model.reply("Sunny.\n\n" * 80)
    session.ask("Weather?")
    call_id = session.events("tool_call")[1]["call_id"]

    visit(page, roost, f"/sessions/{session.id}?call={call_id}")
    expect(page.get_by_text("It is sunny in Kyoto.")).to_be_in_viewport()
    expect(call_card(page, "get_weather").filter(has_text="Kyoto")).to_be_focused()
    page.get_by_role("link", name="Show its Events").click()
    expect(page).to_have_url(f"{roost.url}/sessions/{session.id}/events?call={call_id}")
    page.go_back()
    expect(page.get_by_text("It is sunny in Kyoto.")).to_be_in_viewport()
