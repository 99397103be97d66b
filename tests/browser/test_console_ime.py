"""The Enter that confirms a conversion belongs to the input method."""

import pytest
from playwright.sync_api import expect

from roost.testing import Call
from support.browser import button, dialog, message_box, replies, set_up_administrator, visit
from support.client import grant, ok

BROWSERS = ["Chrome", "Safari"]


def input_method(page, browser):
    """Converts text in the focused field and confirms it, with the events in that browser's order."""
    keyboard = page.context.new_cdp_session(page)

    def enter(code):
        key = {"key": "Enter", "code": "Enter", "windowsVirtualKeyCode": code}
        keyboard.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", **key})
        keyboard.send(
            "Input.dispatchKeyEvent", {"type": "char", "text": "\r", **key, "windowsVirtualKeyCode": 13}
        )
        keyboard.send("Input.dispatchKeyEvent", {"type": "keyUp", **key})

    def type_and_confirm(text):
        keyboard.send("Input.imeSetComposition", {"text": text, "selectionStart": 0, "selectionEnd": 0})
        if browser == "Chrome":
            enter(13)  # so that only `isComposing` tells
        keyboard.send("Input.insertText", {"text": text})
        if browser == "Safari":
            enter(229)

    return type_and_confirm


@pytest.fixture(params=BROWSERS)
def convert(request, page):
    return input_method(page, request.param)


def test_confirming_a_conversion_sends_no_message_denial_or_answer(page, roost, model, mcp, convert):
    model.reply(Call("mcp__crm__deploy", {"target": "production"}))
    model.reply(
        Call("builtin__ask_user__ask", {"questions": [{"id": "day", "prompt": "When?", "widget": "text"}]})
    )
    model.reply("Understood.")
    asking = {"ask_user": {"widgets": [{"type": "text"}]}}
    session = roost.chat(model, mcp=[grant(mcp, deploy="require_approval")], builtin=asking)
    visit(page, roost, session)
    expect(message_box(page)).to_be_focused()
    convert("本番に")
    page.keyboard.type("deploy\n")

    button(page, "Deny…").click()
    expect(page.get_by_label("Reason")).to_be_focused()
    convert("今日は")
    page.keyboard.type("NG\n")

    page.get_by_label("When?").click()
    convert("明日の")
    page.keyboard.type("9\n")

    expect(replies(page)).to_have_text("Understood.")
    assert model.requests[0].transcript == [("user", "本番にdeploy")]
    assert session.events("approval_resolved")[0]["deny_message"] == "今日はNG"
    assert '- day: "明日の9"' in model.requests[2].transcript[-1][1]


def test_confirming_a_conversion_does_not_submit_a_form(page, roost, model, convert):
    agent = roost.agent(model, name=f"Clerk {model.port}")
    visit(page, roost, "/sessions/new")
    page.get_by_role("radiogroup").get_by_text(agent["name"]).click()
    page.get_by_label("Label").focus()
    convert("請求書")
    page.keyboard.type("2027\n")

    expect(message_box(page)).to_be_visible()
    sessions = ok(roost.get("/v1/sessions", params={"agent_id": agent["id"]}))["items"]
    assert [session["display_name"] for session in sessions] == ["請求書2027"]


DIALOGS = {
    "/vaults": "New Vault",
    "/settings/api-keys": "New API key",
    "/settings/members": "Invite",
    "/settings/oauth-clients": "Add OAuth client",
    "/settings/rates": "Add rate",
}
# A form that is incomplete reports `invalid` in place of `submit`.
WATCH = """() => {
    window.reactions = [];
    for (const type of ["keydown", "submit", "invalid"])
        document.addEventListener(type, () => reactions.push(type), true);
}"""


def test_no_field_of_any_kind_hears_the_key_that_confirms_a_conversion(page, roost):
    input_methods = [input_method(page, browser) for browser in BROWSERS]

    def try_every_field(within):
        fields = within.locator("textarea, input:not([type=checkbox], [type=radio], [type=date], [readonly])")
        fields = fields.filter(visible=True)
        expect(fields.first).to_be_visible()
        page.evaluate(WATCH)
        for field in fields.all():
            field.focus()
            for convert in input_methods:
                convert("1")
            assert "\n" not in field.input_value()
        assert page.evaluate("reactions") == []
        page.keyboard.press("Shift")
        assert page.evaluate("reactions") == ["keydown"]

    set_up_administrator(roost)
    page.goto(f"{roost.url}/sign-in")
    try_every_field(page)
    for path, opener in DIALOGS.items():
        visit(page, roost, path)
        button(page, opener).first.click()
        try_every_field(dialog(page))
