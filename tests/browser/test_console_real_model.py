"""The whole story, with nothing scripted."""

from playwright.sync_api import expect

from support.browser import button, call_card, replies, say, status, visit
from support.client import PATIENCE, grant
from support.real_model import QUESTION

# A real model has no gate to hold it, so the page notes what it shows while a reply is unfinished.
NOTE_UNFINISHED_REPLIES = """() => {
    window.unfinished = new Set();
    new MutationObserver(() => {
        for (const reply of document.querySelectorAll("article[aria-busy=true]")) {
            if (reply.textContent) unfinished.add(reply.textContent);
        }
    }).observe(document.body, {subtree: true, childList: true, characterData: true});
}"""


def test_a_real_model_asks_to_call_a_real_tool_and_answers_with_its_result(page, roost, real_model, mcp):
    roost.agent(
        real_model,
        "openai_chat",
        name="Forecaster",
        model={"max_tokens": 64, "context_window": real_model.context_window},
        mcp=[grant(mcp, default_policy="deny", get_weather="require_approval")],
    )
    visit(page, roost, "/sessions/new")
    page.get_by_role("radiogroup").get_by_text("Forecaster").click()
    button(page, "Start Session").click()
    say(page, QUESTION)

    card = call_card(page, "get_weather")
    expect(card).to_contain_text("Awaiting approval", timeout=PATIENCE * 1000)
    expect(card).to_contain_text("cityTokyo")
    assert mcp.calls == []

    page.evaluate(NOTE_UNFINISHED_REPLIES)
    button(card, "Allow").click()
    expect(replies(page).last).to_contain_text("sunny", timeout=PATIENCE * 1000)
    expect(status(page)).to_have_text("Idle", timeout=PATIENCE * 1000)
    expect(card).to_contain_text("Completed")
    assert mcp.calls == [("get_weather", {"city": "Tokyo"})]
    answer = replies(page).last.text_content()
    parts = page.evaluate("[...unfinished]")
    assert any(answer.startswith(part) and part != answer for part in parts), (answer, parts)

    page.get_by_role("link", name="Event", exact=True).click()
    rows = page.get_by_role("article")
    expect(rows).to_contain_text(
        ["message_user", "approval_requested", "approval_resolved", "tool_result", "run_completed"]
    )
    result = rows.filter(has_text="tool_result")
    result.click()
    expect(result.locator("pre")).to_contain_text('"text": "It is sunny in Tokyo."')
