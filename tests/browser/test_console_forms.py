"""An agent or an MCP server asks, and a person answers in the console."""

from playwright.sync_api import expect

from roost.testing import Call
from support.browser import NAME, button, call_card, dialog, message_box, replies, say, status, visit
from support.client import grant, ok

MAP = {"type": "custom", "id": "map", "description": "Pick a spot.", "props": {}, "answer": {}}
GRANT = {"ask_user": {"widgets": [{"type": "select"}, {"type": "text"}, {"type": "confirm"}, MAP]}}
SIZES = [{"label": "Small", "description": "For one"}, {"label": "Large"}]
SIZE = {"id": "size", "prompt": "Which size?", "widget": "select", "options": SIZES}
EXTRAS = {
    "id": "extras",
    "prompt": "Any <b>extras</b>?",
    "widget": "select",
    "options": [{"label": "Olives"}, {"label": "Basil"}],
    "multiple": True,
    "allow_other": True,
}
NOTE = {"id": "note", "prompt": "A note?", "widget": "text", "multiline": True, "required": False}
SURE = {"id": "sure", "prompt": "Deliver it?", "widget": "confirm"}
SPOT = {"id": "spot", "prompt": "Where to?", "widget": "custom:map"}


def ask(*questions):
    return Call("builtin__ask_user__ask", {"questions": list(questions)})


def open_form(page, asker="The Agent"):
    return page.get_by_role("region", name=f"{asker} asks")


def told(model):
    return [turn[1] for turn in model.requests[-1].transcript if turn[0] == "result"]


def test_a_half_filled_form_survives_a_reload_and_a_restart_and_is_answered(page, own_roost, model):
    roost = own_roost()
    model.reply(ask(SIZE, EXTRAS, NOTE, SURE))
    model.reply("Ordered.")
    session, form = roost.chat(model, builtin=GRANT), open_form(page)
    visit(page, roost, session)
    say(page, "Order a pizza")
    expect(status(page)).to_have_text("Needs an answer")
    expect(call_card(page, "ask")).to_contain_text("Awaiting an answer")

    button(form, "Submit").click()
    expect(form.get_by_role("alert")).to_have_text(["Choose one.", "Choose at least one.", "Choose one."])
    expect(form.get_by_role("radio", name="Small")).to_be_focused()
    page.keyboard.press("ArrowDown")
    form.get_by_text("Basil").click()
    form.get_by_text("Other").click()
    form.get_by_label("Your own answer").fill("しらす")
    form.get_by_label("A note?").fill("x" * 70_000)
    form.get_by_text("No", exact=True).click()
    button(form, "Submit").click()
    expect(form.get_by_label("A note?")).to_have_accessible_description(
        "Not accepted: it is longer than 65536 characters."
    )
    form.get_by_label("A note?").fill("Ring\ntwice")

    page.reload()
    expect(form.get_by_label("A note?")).to_have_value("Ring\ntwice")
    roost.kill()
    button(form, "Submit").click()
    expect(form.get_by_role("alert")).to_contain_text("Roost cannot be reached")
    roost.start()
    form.get_by_label("Your own answer").press("Enter")

    expect(replies(page)).to_have_text("Ordered.")
    assert told(model)[0].splitlines()[1:] == [
        '- size: ["Large"]',
        '- extras: ["Basil", "しらす"]',
        '- note: "Ring\\ntwice"',
        "- sure: false",
    ]
    expect(form).to_be_hidden()
    expect(message_box(page)).to_be_focused()
    expect(call_card(page, "ask")).to_contain_text(
        f"Which size?LargeAny <b>extras</b>?Basil しらすA note?Ring twiceDeliver it?NoAnswered by {NAME}"
    )
    assert not page.evaluate("Object.keys(sessionStorage).filter(key => key.startsWith('roost.form'))")


def test_several_forms_on_a_phone_are_declined_unsupported_answered_elsewhere_or_stopped(
    new_page, roost, model
):
    page = new_page(viewport={"width": 360, "height": 600}, is_mobile=True, has_touch=True)
    model.reply(ask(SIZE, EXTRAS, NOTE, SURE), ask(SPOT, NOTE), ask(SIZE), ask(SURE))
    model.reply(ask(NOTE))
    session, form = roost.chat(model, builtin=GRANT), open_form(page)
    visit(page, roost, session)
    say(page, "Order four")
    expect(form).to_contain_text("1 of 4")
    expect(button(form, "Submit")).to_be_in_viewport(ratio=1)
    expect(message_box(page)).to_be_in_viewport(ratio=1)

    form.get_by_role("button", name="Next form").click()
    expect(form).to_contain_text("Unsupported in the console")
    button(form, "Submit").click()
    expect(form).to_contain_text("1 of 3")
    button(form, "Decline").click()
    expect(form).to_contain_text("1 of 2")
    button(form, "Decline with note…").click()
    page.get_by_label("Reason").fill("Not hungry")
    button(dialog(page), "Decline").click()
    expect(form).to_contain_text("Deliver it?")
    yes = {"question_id": "sure", "outcome": {"type": "answered", "data": {"value": True}}}
    elsewhere = f"{session.path}/inputs/{session.events('input_requested')[3]['call_id']}"
    ok(roost.post(elsewhere, json={"type": "submitted", "data": {"answers": [yes]}}))

    expect(form).to_contain_text("A note?")
    declined, unsupported, explained, _ = told(model)
    assert declined == "The person chose not to answer."
    assert "cannot show the widget custom:map" in unsupported
    assert "- note: skipped" in unsupported
    assert explained == "The person chose not to answer. Their message: Not hungry"
    expect(call_card(page, "ask").filter(has_text="Not hungry")).to_contain_text(f"{NAME} chose not to")

    button(page, "Stop").click()
    expect(form).to_be_hidden()
    expect(call_card(page, "ask").last).to_contain_text("A note?Closed before anyone answered")


def test_an_mcp_server_asks_twice_in_one_call_and_is_named(page, roost, model, mcp):
    guests = {"type": "integer", "title": "Guests", "maximum": 8, "default": 2}
    rounds, calls = [{"guests": guests}, {"name": {"type": "string", "title": "Surname"}}], []

    def answer(params):
        calls.append(params)
        if not rounds:
            return {"content": [{"type": "text", "text": "Booked."}]}
        asked = {
            "message": "Book a table",
            "requestedSchema": {"type": "object", "properties": rounds.pop(0)},
        }
        request = {"method": "elicitation/create", "params": asked}
        return {"resultType": "input_required", "inputRequests": {"table": request}}

    mcp.answer("tools/call", answer)
    model.reply(Call("mcp__crm__deploy", {"target": "dinner"}))
    model.reply("Done.")
    form = open_form(page, "The MCP server crm")
    visit(page, roost, roost.chat(model, mcp=[grant(mcp)]))
    say(page, "Book")

    expect(form.get_by_label("Guests")).to_have_value("2")
    form.get_by_label("Guests").fill("9")
    button(form, "Submit").click()
    expect(form.get_by_role("alert")).to_contain_text("Not accepted: it must be at most 8")
    form.get_by_label("Guests").fill("4")
    button(form, "Submit").click()
    expect(form.get_by_label("Surname")).to_have_value("")
    button(form, "Decline").click()

    expect(replies(page)).to_have_text("Done.")
    assert [call["inputResponses"]["table"] for call in calls[1:]] == [
        {"action": "accept", "content": {"guests": 4}},
        {"action": "decline"},
    ]
    assert "Booked." in told(model)[0]
    expect(call_card(page, "deploy").get_by_text("The MCP server crm asks")).to_have_count(2)
