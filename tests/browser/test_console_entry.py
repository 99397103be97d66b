"""Setting up, signing in and out, and the language."""

import json
import re

from playwright.sync_api import expect

from support.browser import PASSWORD, account_menu, button, message_box, set_up_administrator, sign_in, visit
from support.server import EMAIL


def create_account(page, password=PASSWORD):
    page.get_by_label("Name").fill("佐藤 花子")
    page.get_by_label("Email").fill(EMAIL)
    page.get_by_label("Password").fill(password)
    button(page, "Create account").click()


def test_the_printed_link_makes_the_first_administrator_once(new_page, own_roost):
    roost = own_roost(bootstrap=False)
    page = new_page()
    page.goto(roost.setup_link)
    create_account(page, password="short")
    expect(page.get_by_label("Password")).to_have_attribute("aria-invalid", "true")
    create_account(page)

    expect(account_menu(page)).to_contain_text("佐藤 花子")
    expect(page.get_by_role("heading", name="Connect a model")).to_be_visible()
    page.get_by_role("link", name="Sessions", exact=True).click()
    expect(page.get_by_text("No Sessions yet")).to_be_visible()

    latecomer = new_page()
    latecomer.goto(roost.setup_link)
    create_account(latecomer)
    expect(latecomer.get_by_role("heading", name="This link does not work")).to_be_visible()


def test_signing_in_leads_to_the_page_that_was_asked_for(page, roost, model):
    set_up_administrator(roost)
    address = f"{roost.url}/sessions/{roost.chat(model).id}/events"
    page.goto(address)
    sign_in(page, password="not the password")
    expect(page.get_by_role("alert")).to_have_text("The email or the password is wrong.")
    sign_in(page)
    expect(page).to_have_url(address)

    page.reload()
    expect(page.get_by_text("session_created")).to_be_visible()
    assert "sbk_" not in page.evaluate("JSON.stringify([localStorage, sessionStorage, document.cookie])")


def test_signing_in_goes_on_only_to_a_path_of_the_console(page, roost):
    set_up_administrator(roost)
    page.goto(f"{roost.url}/sign-in?next=http://127.0.0.1:{roost.port}/healthz")
    sign_in(page)
    expect(page).to_have_url(f"{roost.url}/sessions")


def test_signing_out_ends_the_login_in_every_tab(page, roost):
    visit(page, roost)
    other = page.context.new_page()
    visit(other, roost)
    expect(account_menu(other)).to_be_visible()

    account_menu(page).click()
    page.get_by_role("menuitem", name="Sign out").click()
    for tab in (page, other):
        expect(tab.get_by_role("heading", name="Sign in")).to_be_visible()
    visit_again = page.context.new_page()
    visit_again.goto(roost.url)
    expect(visit_again).to_have_url(re.compile("/sign-in$"))


def test_a_token_that_the_server_no_longer_takes_is_renewed_unnoticed(page, roost, model):
    stale = json.dumps({"access_token": "sbk_at_expired"})
    page.route("**/v1/auth/refresh", lambda route: route.fulfill(body=stale), times=1)
    visit(page, roost, roost.chat(model))
    expect(message_box(page)).to_be_visible()


def test_the_language_follows_the_browser_until_one_is_chosen(new_page, roost):
    page = new_page(locale="ja-JP")
    visit(page, roost, "/sessions/new")
    expect(page.get_by_role("heading", name="新しい Session")).to_be_visible()
    expect(page.locator("html")).to_have_attribute("lang", "ja")

    account_menu(page).click()
    page.get_by_role("menuitemradio", name="English").click()
    expect(page.get_by_role("heading", name="New Session")).to_be_visible()
    page.reload()
    expect(page.get_by_role("heading", name="New Session")).to_be_visible()


def test_an_unknown_address_says_so(page, roost):
    visit(page, roost, "/nowhere")
    expect(page.get_by_text("There is no such page")).to_be_visible()
    visit(page, roost, "/sessions/not-an-id")
    expect(page.get_by_text("This Session does not exist")).to_be_visible()


def test_the_first_load_is_under_300_kb(page, roost):
    visit(page, roost)
    expect(page.get_by_role("heading", name="Sessions", exact=True)).to_be_visible()
    files = page.evaluate("performance.getEntriesByType('resource').map(r => [r.name, r.encodedBodySize])")
    assert 50_000 < sum(size for name, size in files if "/assets/" in name) < 300_000
