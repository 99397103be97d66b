"""Vaults in the console, from an empty one to a Session that uses it."""

from playwright.sync_api import expect

from roost.testing import Call
from support.browser import button, replies, say, visit
from support.client import grant
from support.vaults import Vault, bearer, vault_with


def choose(page, name, item):
    button(page, f"Actions for {name}").click()
    page.get_by_role("menuitem", name=item).click()


def test_a_vault_is_filled_used_by_a_session_and_deleted(page, own_roost, model, mcp):
    roost = own_roost()
    roost.agent(model, mcp=[grant(mcp), grant("roost://starter", "starter")])
    vault_with(roost, mcp, bearer("token-of-bolt"), "Bolt")
    for number in range(10):
        Vault(roost, f"Spare {number}")
    dialog, row = page.get_by_role("dialog"), page.get_by_role("row")

    visit(page, roost, "/vaults")
    button(page, "New Vault").click()
    dialog.get_by_label("Name").fill("Acme")
    dialog.get_by_label("External ID").fill("cus_1")
    button(dialog, "Create").click()
    expect(page.get_by_text("No Credentials yet")).to_be_visible()
    acme = page.url

    button(page, "Add Credential").click()
    dialog.get_by_label("Name").fill("CRM")
    dialog.get_by_label("MCP server URL").fill(mcp.url)
    dialog.get_by_label("Token", exact=True).fill("stale-token")
    button(dialog, "Add").click()
    expect(row.filter(has_text="CRM")).to_contain_text("Never")
    choose(page, "CRM", "Replace secret")
    dialog.get_by_label("Token").fill(" Bearer token-of-acme ")
    button(dialog, "Replace").click()

    button(page, "Add Credential").click()
    dialog.get_by_label("Name").fill("Billing")
    dialog.get_by_role("button", name="Kind").click()
    page.get_by_role("option", name="HTTP API headers").click()
    dialog.get_by_label("Origins").fill("https://API.example.com/\nhttps://b.example\n")
    dialog.get_by_label("Header name").fill("X-Api-Key")
    dialog.get_by_label("Value").fill("header-secret")
    button(dialog, "Add").click()
    expect(row.filter(has_text="Billing")).to_contain_text("https://api.example.com")
    choose(page, "Billing", "Delete")
    button(page.get_by_role("alertdialog"), "Delete").click()
    expect(page.get_by_text("Billing")).to_have_count(0)

    visit(page, roost, "/sessions/new")
    warning, search = page.get_by_role("alert"), page.get_by_label("Search Vaults")
    expect(warning).to_contain_text("No Credential for crm")
    for name in ("Bolt", "Acme", *(f"Spare {number}" for number in range(8))):
        page.locator("label", has_text=name).click()
    expect(page.get_by_role("checkbox", name="Spare 9")).to_be_disabled()
    expect(warning).to_contain_text("Keep only one of these Vaults: Bolt and Acme")
    search.fill("cus_1")
    search.press("Enter")
    expect(page.get_by_role("checkbox")).to_have_count(1)
    button(page, "Remove Bolt").click()
    expect(warning).to_have_count(0)
    button(page, "Start Session").click()

    mcp.tokens = {"token-of-acme"}
    model.reply(Call("mcp__crm__get_weather", {"city": "Oslo"}))
    model.reply("Sunny.")
    say(page, "Weather?")
    expect(replies(page).last).to_contain_text("Sunny.")
    assert mcp.calls == [("get_weather", {"city": "Oslo"})]

    page.goto(acme)
    expect(row.filter(has_text="CRM").locator("time")).to_be_visible()
    choose(page, "Acme", "Delete Vault")
    button(page.get_by_role("alertdialog"), "Delete").click()
    expect(page.get_by_role("link", name="Bolt")).to_be_visible()
    expect(page.get_by_role("link", name="Acme")).to_have_count(0)
    page.goto(acme)
    expect(page.get_by_text("There is no such Vault")).to_be_visible()


def test_an_mcp_server_is_sent_header_credentials(page, roost, mcp):
    visit(page, roost, f"/vaults/{Vault(roost).id}")
    button(page, "Add Credential").click()
    page.get_by_label("Name", exact=True).fill("CRM")
    page.get_by_role("button", name="Kind").click()
    page.get_by_role("option", name="MCP headers").click()
    page.get_by_label("MCP server URL").fill(mcp.url)
    page.get_by_label("Header name").fill("X-Api-Key")
    page.get_by_label("Value").fill("first-secret")
    button(page, "Add").click()
    expect(page.get_by_role("row").filter(has_text="CRM")).to_contain_text("x-api-key")

    choose(page, "CRM", "Replace secret")
    page.get_by_label("Value").fill("second-secret")
    button(page, "Replace").click()
    button(page, "Check").click()
    expect(page.get_by_text("The MCP server accepts CRM")).to_be_visible()
    assert {headers.get("x-api-key") for _, headers in mcp.requests} == {"second-secret"}
