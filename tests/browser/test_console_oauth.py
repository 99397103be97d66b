from playwright.sync_api import expect

from roost.testing import Call
from support.browser import button, choose, dialog, row_action, visit
from support.client import grant
from support.oauth_server import SCOPE, Vault, query_of


def connect(page, name, crm, client=None):
    button(page, "Connect with OAuth").first.click()
    dialog(page).get_by_label("Name").fill(name)
    if client:
        choose(page, "OAuth client", client)
    page.get_by_label("MCP server URL").fill(crm.url)
    button(page, "Continue").click()


def test_a_member_denies_then_connects_checks_and_reconnects(page, roost, crm):
    vault = Vault(roost, crm)
    visit(page, roost, f"/vaults/{vault.id}")

    connect(page, "Sales CRM", crm)
    button(page, "Deny").click()
    expect(page.get_by_text("Access to Sales CRM was not allowed")).to_be_visible()
    page.get_by_role("link", name="Back to the Vault").click()
    assert vault.credentials() == []

    connect(page, "Sales CRM", crm)
    button(page, "Allow").click()
    expect(page).to_have_url(f"{roost.url}/vaults/{vault.id}")
    button(page, "Check").click()
    expect(page.get_by_text("The MCP server accepts Sales CRM")).to_be_visible()

    crm.grants.access.clear()
    crm.grants.refresh.clear()
    button(page, "Check").click()
    expect(page.get_by_text("Sales CRM must be reconnected")).to_be_visible()
    button(page, "Reconnect").click()
    button(page, "Allow").click()
    expect(page).to_have_url(f"{roost.url}/vaults/{vault.id}")
    assert vault.statuses() == ["active"]

    visit(page, roost, "/oauth/callback?state=made-up&error=x&error_description=Call+this+number")
    expect(page.get_by_text("did not begin in this tab")).to_be_visible()
    expect(page.get_by_text("Call this number")).to_have_count(0)


def test_a_member_adds_a_client_mends_its_secret_and_connects_with_it(page, roost, crm):
    vault = Vault(roost, crm)
    visit(page, roost, "/settings/oauth-clients")
    redirect_uri = page.get_by_role("status", name="Redirect URI").inner_text()
    client = crm.client("client_secret_basic", "right", redirect_uri)
    name = client["client_id"]

    button(page, "Add OAuth client").click()
    for label, text in {
        "Name": name,
        "Authorization endpoint": client["authorization_endpoint"],
        "Token endpoint": client["token_endpoint"],
        "Client ID": client["client_id"],
        "Client secret": "wrong",
    }.items():
        dialog(page).get_by_label(label, exact=True).fill(text)
    button(page, "Add").click()
    expect(dialog(page)).to_have_count(0)

    visit(page, roost, f"/vaults/{vault.id}")
    connect(page, "Billing", crm, name)
    button(page, "Allow").click()
    expect(page.get_by_text("invalid_client")).to_be_visible()

    visit(page, roost, "/settings/oauth-clients")
    for label, text in (("Client secret", "right"), ("Scopes", SCOPE)):  # the second keeps the secret
        row_action(page, name, "Edit")
        page.get_by_label(label).fill(text)
        button(page, "Save").click()
        expect(dialog(page)).to_have_count(0)
    visit(page, roost, f"/vaults/{vault.id}")
    connect(page, "Billing", crm, name)
    button(page, "Allow").click()
    expect(page.get_by_role("rowheader", name="Billing")).to_be_visible()

    visit(page, roost, "/settings/oauth-clients")
    row_action(page, name, "Delete")
    button(page, "Delete").click()
    expect(page.get_by_text("A Credential uses this client")).to_be_visible()


def test_a_credential_that_lacks_a_scope_says_so_until_it_is_reconnected(page, roost, model, crm):
    crm.cities = {"Oslo": "crm.write"}
    vault = Vault(roost, crm)
    vault.connect()
    model.reply(Call("mcp__crm__get_weather", {"city": "Oslo"}))
    model.reply("It was refused.")
    roost.session(roost.agent(model, mcp=[grant(crm)]), vault_ids=[vault.id]).ask("Weather?")

    visit(page, roost, f"/vaults/{vault.id}")
    expect(page.get_by_text("Needs more scopes")).to_be_visible()
    with page.expect_request(lambda request: "code_challenge=" in request.url) as consent:
        button(page, "Reconnect").click()
    expect(button(page, "Allow")).to_be_visible()
    state = query_of(consent.value.url)["state"]
    visit(
        page, roost, f"/oauth/callback?state={state}&error=x&error_description=Call+us&iss=https://b.example"
    )
    expect(page.get_by_text("did not come from the service that was asked")).to_be_visible()
    expect(page.get_by_text("Call us")).to_have_count(0)

    page.get_by_role("link", name="Back to the Vault").click()
    button(page, "Reconnect").click()
    button(page, "Allow").click()
    expect(page.get_by_text("Active", exact=True)).to_be_visible()
