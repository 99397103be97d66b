from playwright.sync_api import expect

from roost.testing import Call
from support.browser import button, dialog, visit
from support.shop import refunds

ODD = 2**53 + 1  # a double cannot hold it


def saved(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def test_a_request_is_shortened_on_screen_and_saved_exactly_as_are_the_exports(page, roost, model, shop):
    prompt = "<b>Be brief.</b> " + "長" * 1000 + " The end."
    session = roost.chat(model, system_prompt=prompt, mcp=[refunds(shop, "false")])
    model.reply(Call("mcp__shop__refund", {"yen": ODD}))
    model.reply("Done.")
    session.ask("Refund")
    visit(page, roost, session)

    button(page, "What the model saw").click()
    expect(dialog(page)).to_contain_text(f"yen{ODD}")
    expect(dialog(page)).to_contain_text("<b>Be brief.</b>")
    expect(dialog(page)).not_to_contain_text("The end.")
    page.get_by_role("button", name="Show more text").click()
    expect(dialog(page)).to_contain_text("The end.")
    _, body = saved(page, button(page, "Download"))
    request = roost.get(f"{session.path}/events/{session.events('message_assistant')[-1]['seq']}/request")
    assert request.content == b'{"format":"anthropic","body":%b}' % body
    button(page, "Close").click()

    for name, format, extension in (("JSON Lines", "jsonl", "jsonl"), ("Markdown", "markdown", "md")):
        button(page, "Session actions").click()
        export = roost.get(f"{session.path}/export", params={"format": format}).content
        assert saved(page, page.get_by_role("menuitem", name=name)) == (f"{session.id}.{extension}", export)
