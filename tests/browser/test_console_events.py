"""The Event tab: its filters, its addresses, and following a long log."""

import json
from uuid import UUID

from playwright.sync_api import expect

from roost.log.tables import events, sessions
from roost.protocol.events import SessionRenamed
from roost.testing import Call
from support.browser import button, call_card, visit
from support.client import grant, ok
from support.tenants import transaction


def rows(page):
    return page.get_by_role("region", name="Event").get_by_role("article")


def row(page, seq):
    return rows(page).filter(has=page.locator("[data-row]").get_by_text(str(seq), exact=True))


def lists(page, logged):
    expect(rows(page)).to_have_count(len(logged))
    expect(rows(page)).to_contain_text([f"{event['seq']}{event['type']}" for event in logged])


def copied(page, name):
    button(page, name).click()
    return page.evaluate("navigator.clipboard.readText()")


def test_events_are_filtered_copied_and_linked_to_their_call(new_page, roost, model, mcp):
    page = new_page(permissions=["clipboard-read", "clipboard-write"])
    session = roost.chat(model, mcp=[grant(mcp)])
    for target in ("staging", "production"):
        model.reply(Call("mcp__crm__deploy", {"target": target}))
    model.reply("Done.")
    session.ask("Ship it")
    tab = f"/sessions/{session.id}/events"
    visit(page, roost, tab)

    button(page, "All types").click()
    for kind in ("tool_call (2)", "run_completed (1)"):
        page.get_by_role("menuitemcheckbox", name=kind).click()
    expect(page).to_have_url(f"{roost.url}{tab}?type=tool_call%2Crun_completed")
    page.reload()
    wanted = session.events("tool_call", "run_completed")
    lists(page, wanted)
    assert json.loads(copied(page, "Copy the listed Events as JSON")) == wanted

    call = wanted[1]
    rows(page).first.get_by_role("button").press("ArrowDown")
    page.keyboard.press("Enter")
    assert json.loads(copied(page, "Copy JSON")) == call
    assert copied(page, "Copy link") == f"{roost.url}{tab}?seq={call['seq']}"

    page.get_by_role("link", name="Only this call").click()
    lists(page, [event for event in session.events() if event.get("call_id") == call["call_id"]])
    page.get_by_role("link", name="Show in Conversation").click()
    expect(page).to_have_url(f"{roost.url}/sessions/{session.id}?call={call['call_id']}")
    expect(call_card(page, "deploy").last).to_be_in_viewport()
    page.go_back()
    button(page, "Show all Events").click()
    expect(row(page, call["seq"]).locator("pre")).to_contain_text("production")
    expect(page).to_have_url(f"{roost.url}{tab}?seq={call['seq']}")

    visit(page, roost, f"{tab}?type=run_completed&seq={call['seq']}")
    lists(page, wanted[1:])
    expect(row(page, call["seq"]).locator("pre")).to_contain_text("production")

    visit(page, roost, f"{tab}?type=run_failed&seq=999")
    expect(page.get_by_role("alert")).to_have_text("This Session has no Event 999")
    expect(page.get_by_text("No Event matches")).to_be_visible()


def lengthen(roost, session, last_seq):
    """Renames, written at once: ten thousand commits would take too long."""
    key = UUID(session.id)
    renames = [SessionRenamed(seq=n, display_name=f"Name {n}", author="user") for n in range(2, last_seq + 1)]
    same = {"session_id": key, "type": renames[0].type, "on_wire": True}
    with transaction(roost) as tx:
        tx.execute(
            events.insert(), [same | {"seq": r.seq, "body": r.model_dump_json().encode()} for r in renames]
        )
        tx.execute(sessions.update().where(sessions.c.id == key).values(last_seq=last_seq))


def test_an_address_opens_one_event_of_ten_thousand_and_the_log_can_be_followed(page, roost, model):
    session = roost.chat(model)
    lengthen(roost, session, 10_000)
    visit(page, roost, f"/sessions/{session.id}/events?seq=7321")
    expect(row(page, 7321).locator("pre")).to_contain_text("Name 7321")
    expect(row(page, 7321)).to_be_in_viewport(ratio=1)
    assert rows(page).count() < 100
    follow = button(page, "Follow live")

    def log_another(count):
        ok(roost.patch(session.path, json={"display_name": "x"}))
        expect(page.get_by_text(f"{count:,} Events")).to_be_visible()

    log_another(10_001)
    expect(row(page, 7321)).to_be_in_viewport(ratio=1)
    follow.click()
    expect(row(page, 10_001)).to_be_in_viewport()
    log_another(10_002)
    expect(row(page, 10_002)).to_be_in_viewport(ratio=1)
    expect(follow).to_have_attribute("aria-pressed", "true")

    follow.click()
    expect(follow).to_have_attribute("aria-pressed", "false")
    # A browser reports a scroll in its next frame, so the list's own last one can come after the click.
    page.get_by_role("region", name="Event").dispatch_event("scroll")
    for count in (10_003, 10_004, 10_005):
        log_another(count)
    expect(follow).to_have_attribute("aria-pressed", "false")
    expect(row(page, 10_005)).to_be_attached()
    expect(row(page, 10_005)).not_to_be_in_viewport()
    follow.click()
    expect(row(page, 10_005)).to_be_in_viewport()
    page.get_by_role("region", name="Event").hover()
    page.mouse.wheel(0, -2000)
    expect(follow).to_have_attribute("aria-pressed", "false")
    page.mouse.wheel(0, 4000)
    expect(follow).to_have_attribute("aria-pressed", "true")

    visit(page, roost, f"/sessions/{session.id}/events?seq=10005")
    expect(row(page, 10_005).locator("pre")).to_be_in_viewport(ratio=1)
    for _ in range(30):
        ok(roost.patch(session.path, json={"display_name": "x"}))
    log_another(10_036)
    expect(row(page, 10_005)).to_be_in_viewport(ratio=1)
    expect(follow).to_have_attribute("aria-pressed", "false")
