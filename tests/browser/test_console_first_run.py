"""From the printed link to a first reply, and the providers afterwards.

A preset's own address is never tried: each is pointed at the scripted model first.
"""

import re
from urllib.parse import urlsplit

from playwright.sync_api import expect

from roost.models.embedded.hub import DEFAULT_MODEL
from roost.testing import Call
from support.browser import PASSWORD, button, call_card, dialog, replies, row_action, sent, visit
from support.client import PATIENCE, ok
from support.server import EMAIL


def pick(page, kind):
    page.get_by_role("radiogroup").get_by_text(kind, exact=True).click()


def test_the_printed_link_leads_through_ollama_to_a_first_reply(page, own_roost, model):
    roost = own_roost(bootstrap=False, allow_private=None)
    url = model.base_url("openai_chat")
    page.goto(roost.setup_link)
    page.get_by_label("Email").fill(EMAIL)
    page.get_by_label("Password").fill(PASSWORD)
    button(page, "Create account").click()

    pick(page, "Ollama")
    expect(page.get_by_label("Base URL")).to_have_value("http://localhost:11434/v1")
    page.get_by_label("Base URL").fill(url)
    page.get_by_label("API key", exact=True).fill(model.api_key)
    button(page, "Connect").click()
    flag = page.get_by_role("alert").locator("code")
    expect(flag).to_have_text(f"--allow-private {urlsplit(url).netloc}")
    roost.environment["ROOST_ALLOW_PRIVATE"] = flag.inner_text().split()[1]
    roost.stop()
    roost.start()

    expect(page.get_by_role("combobox", name="Model")).to_have_value(model.name)
    page.get_by_label("Context window").fill("６４,０００")
    button(page, "Create Starter").click()
    model.reply(Call("mcp__starter__read_web_page", {"url": url}))
    model.reply("I will leave it unread.")
    page.get_by_role("button", name="Approve a Tool call").click()

    expect(sent(page)).to_contain_text("tell me what it says")
    card = call_card(page, "read_web_page")
    expect(card).to_contain_text("Awaiting approval", timeout=PATIENCE * 1000)
    button(card, "Deny…").click()
    button(page, "Deny").click()
    expect(replies(page).last).to_contain_text("I will leave it unread.")
    first = model.requests[0].body
    assert first["max_tokens"] == 16_000
    offered = " ".join(tool["function"]["name"] for tool in first["tools"])
    for source in ("__files__", "__python__", "__ask_user__"):
        assert source in offered


def test_a_provider_is_added_tested_changed_and_deleted(page, roost, model):
    url = model.base_url("openai_chat")
    name = urlsplit(url).netloc
    visit(page, roost, "/settings/providers")
    button(page, "Add a provider").click()
    pick(page, "Other")
    page.get_by_label("Base URL").fill(f"{url}/chat/completions")
    button(page, "Connect").click()
    expect(page.get_by_role("alert")).to_have_text("This server needs an API key")
    page.get_by_label("API key", exact=True).fill("mistyped")
    button(page, "Connect").click()
    expect(page.get_by_role("alert")).to_contain_text("The API key was refused")
    button(page, "Save anyway").click()

    row_action(page, name, "Replace the key")
    page.get_by_label("API key", exact=True).fill(model.api_key)
    button(page, "Save").click()
    row_action(page, name, "Edit")
    dialog(page).get_by_label("Name").fill("Office gateway")
    button(page, "Save").click()
    row_action(page, "Office gateway", "Test the connection")
    expect(dialog(page)).to_contain_text("Models listed: 1")
    model.fail(402)
    button(page, "Send a test message").click()
    expect(page.get_by_role("alert")).to_contain_text("quota is used up")
    model.reply("OK")
    button(page, "Send a test message").click()
    expect(dialog(page)).to_contain_text(f"{model.name} answered")
    button(page, "Done").click()

    row_action(page, "Office gateway", "Delete")
    expect(dialog(page)).to_contain_text("can never reply again")
    button(dialog(page), "Delete").click()
    expect(dialog(page)).to_be_hidden()
    expect(page.get_by_text("Office gateway")).to_be_hidden()
    model.refusals.clear()


def test_the_embedded_model_is_downloaded_while_serving_and_outlives_a_restart(
    page, own_roost, hub, real_model_gguf
):
    roost = own_roost(env=hub.variables, local_model_threads=1)
    visit(page, roost, "/sessions/new")
    pick(page, "Embedded model")
    button(page, "Download").click()
    expect(page.get_by_role("alert")).to_contain_text("The download failed", timeout=PATIENCE * 1000)

    repository, _, file = DEFAULT_MODEL.rpartition("/")
    hub.repositories[repository] = {file: real_model_gguf.read_bytes()}
    hub.flowing.clear()
    button(page, "Download").click()
    expect(page.get_by_role("progressbar")).to_have_attribute("aria-valuetext", re.compile(r"^[1-5]\d%"))
    hub.flowing.set()
    expect(page.get_by_role("combobox", name="Model")).to_have_value(file.removesuffix(".gguf"))
    button(page, "Create Starter").click()
    expect(button(page, "Start Session")).to_be_visible()
    roost.wait_for_output("is loaded")

    roost.stop()
    roost.start()
    assert ok(roost.as_user().get("/v1/local-model"))["state"] == "ready"
    assert [each["latest_version"] for each in ok(roost.get("/v1/agents"))["items"]] == [1]
