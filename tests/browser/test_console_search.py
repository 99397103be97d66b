import re

from playwright.sync_api import expect

from support.browser import button, visit_new_workspace
from support.client import ok
from support.volume import eventually


def in_short_pages(route):
    """An empty page, and then one result at a time, as a server with many near misses gives."""
    if "after=" in route.request.url:
        route.continue_(url=re.sub(r"limit=\d+", "limit=1", route.request.url))
    else:
        route.fulfill(json={"items": [], "next_cursor": str(2**52)})


def test_a_search_goes_past_short_pages_and_opens_the_session_at_the_message(page, roost, model):
    team = visit_new_workspace(page, roost, "/search?q=%3F")
    session = team.chat(model)
    model.reply("請求を確認します。")
    model.reply("A long reply.\n\n" * 60)
    session.ask("<b>先月</b>の請求書")
    session.ask("Go on")
    eventually(lambda: len(ok(team.get("/v1/search", params={"q": "請求"}))["items"]) == 2)
    expect(page.get_by_text("Include a letter or a digit")).to_be_visible()

    page.route("**/v1/search?*", in_short_pages)
    page.get_by_role("searchbox").fill("請求")
    page.keyboard.press("Enter")
    results = page.get_by_role("list", name="Results").get_by_role("link")
    expect(results).to_contain_text(["請求を確認します。ReplyTest agent"])
    expect(page).to_have_url(f"{roost.url}/search?q=%E8%AB%8B%E6%B1%82")
    button(page, "Search further").click()
    expect(results.last).to_contain_text("<b>先月</b>の請求書Message")
    expect(results.last).to_be_focused()
    expect(results.locator("mark")).to_have_text(["請求", "請求"])
    expect(button(page, "Search further")).to_have_count(0)

    results.first.click()
    found = page.locator(":focus").get_by_role("article")
    expect(found).to_have_text("請求を確認します。")
    expect(found).to_be_in_viewport()
