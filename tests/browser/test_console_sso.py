"""Single sign-on, with the provider on another site than the console, so that SameSite rules apply."""

from playwright.sync_api import expect

from support.browser import PLAIN_HOST, account_menu, button
from support.identity_provider import roost_with_sso
from support.tenants import invite


def sign_in_at_provider(page):
    page.get_by_role("link", name="Acme ID").click()
    page.get_by_label("Subject").fill("u-1001")
    page.get_by_label("Address").fill("hanako@example.com")
    page.get_by_label("Name").fill("佐藤 花子")
    button(page, "Continue").click()


def test_an_invited_person_signs_in_through_the_provider(page, tmp_path):
    with roost_with_sso(tmp_path) as roost:
        address = f"http://{PLAIN_HOST}:{roost.port}/sessions"
        page.goto(address)
        sign_in_at_provider(page)
        expect(page.get_by_role("alert")).to_contain_text("invit")

        invite(roost.as_user(), "hanako@example.com", workspace_ids=[roost.workspace_id])
        page.context.clear_cookies()
        page.goto(address)
        sign_in_at_provider(page)

        expect(account_menu(page)).to_contain_text("佐藤 花子")
        expect(page).to_have_url(address)
        page.reload()
        expect(page.get_by_text("No Sessions yet")).to_be_visible()
