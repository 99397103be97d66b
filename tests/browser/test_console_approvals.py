"""The inbox, and the choices that an approval has besides yes and no."""

import re

import pytest
from playwright.sync_api import expect

from roost.testing import Call
from support.browser import button, call_card, choose, dialog, visit, visit_new_workspace
from support.client import grant, ok
from support.full_workspace import QUESTION
from support.shop import refunds

ODD = 2**53 + 1  # a double cannot hold it


def refund(yen):
    return Call("mcp__shop__refund", {"yen": yen})


def one_at_a_time(route):
    route.continue_(url=re.sub(r"limit=\d+", "limit=1", route.request.url))


def test_the_inbox_stays_still_while_people_settle_what_waits_in_it(page, roost, model, shop):
    team = visit_new_workspace(page, roost, "/inbox")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    agent = team.agent(
        model, name="Ops", mcp=[refunds(shop)], builtin={"ask_user": {"widgets": [{"type": "text"}]}}
    )
    session = team.session(agent, display_name="<b>請求</b>")
    question = QUESTION | {"widget": "text"}
    model.reply(refund(1), refund(ODD), Call("builtin__ask_user__ask", {"questions": [question]}))
    model.reply("Done.")
    session.send("Go")
    first = session.wait("approval_requested")

    cards = page.get_by_role("list", name="Inbox").get_by_role("article")
    taken, odd, form = (
        cards.filter(has_text=text) for text in (re.compile(r"yen1(?!\d)"), str(ODD), "Sure?")
    )
    expect(odd).to_contain_text(re.compile(r"23 hr 59 min left<b>請求</b>Ops"))
    form.get_by_role("textbox").fill("Half typed")
    place = form.bounding_box()
    session.deny(first)
    expect(taken).to_contain_text("No longer waiting")
    expect(page.get_by_role("link", name="Inbox 2 waiting")).to_be_visible()
    assert form.bounding_box() == place
    expect(form.get_by_role("textbox")).to_be_focused()

    button(form, "Submit").click()
    button(odd, "Allow").click()
    expect(odd).to_be_focused()
    session.wait("run_completed")
    assert shop.calls == [("refund", {"yen": ODD})]
    assert "Half typed" in str(session.events("input_resolved"))
    odd.get_by_role("link").click()
    expect(call_card(page, "refund").filter(has_text=str(ODD))).to_contain_text("Allowed by Admin")


def test_the_keyboard_goes_on_from_the_first_item_of_the_next_page(page, roost, model, shop):
    page.route("**/v1/inbox?*", one_at_a_time)
    team = visit_new_workspace(page, roost, "/inbox")
    model.reply(refund(1), refund(2))
    team.chat(model, mcp=[refunds(shop)]).send("Go")

    button(page, "Show more").press("Enter")

    cards = page.get_by_role("list", name="Inbox").get_by_role("article")
    expect(cards).to_have_count(2)
    expect(cards.last).to_be_focused()


@pytest.mark.on_cluster
def test_what_runs_is_exactly_the_edited_arguments(page, roost, model, shop):
    session = roost.chat(model, mcp=[refunds(shop, "args.amount > 100")])
    model.reply(refund(ODD))
    model.reply("Done.")
    session.send("Refund")
    visit(page, roost, session)
    card = call_card(page, "refund")
    expect(card).to_contain_text(re.compile(r"could not be evaluatedargs.amount > 100.*amount"))

    button(card, "Edit arguments…").click()
    editor = dialog(page).get_by_label("Arguments as JSON")
    expect(editor).to_have_value(f'{{\n  "yen": {ODD}\n}}')
    for text, why in {'{"yen": 1, "yen": 2}': "appears twice", '{"yen": "many"}': "schema. yen"}.items():
        editor.fill(text)
        button(page, "Allow with these").click()
        expect(editor).to_have_accessible_description(re.compile(why))
    editor.fill(f'{{"yen": {ODD + 2}}}')
    button(page, "Allow with these").click()

    expect(card).to_contain_text("Allowed with changed arguments by Admin")
    card.get_by_role("button", name="Completed").click()
    expect(card).to_contain_text(f"as changed and allowedyen{ODD + 2}")
    expect(card).to_contain_text(f"which did not runyen{ODD}")
    assert shop.calls == [("refund", {"yen": ODD + 2})]
    page.evaluate("href => __TSR_ROUTER__.navigate({ href })", f"/settings/audit?subject={session.id}")
    expect(page.get_by_text("changed a Tool call's arguments and allowed it")).to_be_visible()


def test_a_tool_allowed_for_the_session_stops_asking_until_it_is_revoked(page, roost, model, shop):
    session = roost.chat(model, mcp=[refunds(shop, "args.yen > 100")])
    model.reply(refund(1), refund(200))
    model.reply(refund(300))
    model.fail(401)
    session.send("Refund")
    visit(page, roost, session)

    button(page, "Allow for this Session…").click()
    expect(dialog(page)).to_contain_text("whatever their arguments")
    button(page, "Allow for this Session").click()
    waived = ["condition was false", "Allowed by Admin", "allowed for this Session"]
    expect(call_card(page, "refund")).to_contain_text(waived)
    expect(button(page, "Retry")).to_be_visible()

    button(page, "1 Tool always allowed").click()
    button(page, "Revoke refund").click()
    expect(dialog(page)).to_contain_text("None is left")
    button(page, "Done").click()
    expect(page.get_by_text("refund asks for approval again · Admin")).to_be_visible()
    model.reply(refund(400))
    button(page, "Retry").click()
    expect(call_card(page, "refund").last).to_contain_text("this condition is trueargs.yen > 100")


def test_a_condition_is_refused_at_its_field_and_then_published(page, roost, model, shop):
    agent = roost.agent(model, mcp=[refunds(shop, "args.yen > 1")])
    visit(page, roost, f"/agents/{agent['id']}")
    condition = page.get_by_label("Condition for refund")
    choose(page, "Policy for refund", re.compile("^Deny"))
    expect(condition).to_have_count(0)
    choose(page, "Policy for refund", re.compile("^Require approval"))
    expect(condition).to_have_value("args.yen > 1")

    condition.fill("yen > 2")
    button(page, "Publish").click()
    expect(condition).to_have_accessible_description(re.compile("undeclared reference to 'yen'"))
    expect(condition).to_be_focused()
    condition.fill("args.yen > 2")
    page.get_by_role("button", name="Review").click()
    expect(dialog(page)).to_contain_text("Condition for refundargs.yen > 1args.yen > 2")
    button(dialog(page), "Publish").click()

    expect(page.get_by_text("New Sessions use v2")).to_be_visible()
    published = ok(roost.get(f"/v1/agents/{agent['id']}/versions/2"))
    assert published["config"]["mcp"][0]["tools"] == refunds(shop, "args.yen > 2")["tools"]


def test_a_card_says_on_whose_behalf_a_backend_decided(page, roost, model, mcp):
    session = roost.chat(model, mcp=[grant(mcp, deploy="require_approval")])
    model.reply(Call("mcp__crm__deploy", {"target": "prod"}))
    model.reply("Sorry.")
    session.send("Deploy")
    asked = session.wait("approval_requested")
    visit(page, roost, session)
    button(page, "Deny…").click()
    expect(page.get_by_role("dialog")).to_contain_text("The Agent reads it and may repeat it")
    page.keyboard.press("Escape")

    ok(session.decide(asked["call_id"], "deny", on_behalf_of="Sato"))

    expect(call_card(page, "deploy")).to_contain_text("on behalf of Sato")
    session.wait("run_completed")
