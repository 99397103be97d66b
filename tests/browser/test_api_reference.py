from playwright.sync_api import expect

from support.browser import button
from support.client import ok


def test_the_api_reference_sends_a_real_request_and_needs_no_other_origin(roost, new_page):
    agent = ok(roost.post("/v1/agents", json={"name": "Found from the reference"}))
    page, requested = new_page(), []
    page.context.on("request", lambda request: requested.append(request.url))

    page.goto(f"{roost.url}/docs#/Agents/get_agent")
    button(page, "Authorize").click()
    page.get_by_label("auth-bearer-value").fill(roost.api_key)
    button(page, "Apply credentials").click()
    page.locator(".auth-btn-wrapper").get_by_text("Close").click()
    button(page, "Try it out").click()
    page.get_by_placeholder("agent_id").fill(agent["id"])
    button(page, "Execute").click()

    expect(page.locator(".live-responses-table")).to_contain_text(agent["name"])
    assert [url for url in requested if not url.startswith((f"{roost.url}/", "data:"))] == []
    assert page.evaluate("localStorage.length + sessionStorage.length") == 0

    requested.clear()
    page.goto(roost.url)
    expect(page.get_by_label("Email")).to_be_visible()
    assert [url for url in requested if "/docs" in url] == []
