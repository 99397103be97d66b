"""The theme, the keyboard, and the server's refusals in Japanese."""

from playwright.sync_api import expect

from support.browser import account_menu, button, dialog, message_box, row_action, visit
from support.client import ok
from support.vaults import Vault, headers

DARK, LIGHT = "rgb(23, 24, 23)", "rgb(253, 252, 250)"


def choose_theme(page, name):
    account_menu(page).click()
    page.get_by_role("menuitemradio", name=name).click()


def test_a_chosen_theme_is_there_before_the_console_loads_and_in_every_tab(page, roost):
    visit(page, roost)
    expect(page.locator("body")).to_have_css("background-color", LIGHT)
    choose_theme(page, "Dark")
    expect(page.locator("body")).to_have_css("background-color", DARK)

    unloaded = page.context.new_page()
    unloaded.route("**/assets/*.js", lambda route: route.abort())
    unloaded.goto(roost.url)
    expect(unloaded.locator("body")).to_have_css("background-color", DARK)

    page.emulate_media(color_scheme="dark")
    account_menu(page).click()
    expect(page.get_by_role("menuitemradio", name="Dark")).to_be_checked()
    page.get_by_role("menuitemradio", name="Light").click()
    for tab in (page, unloaded):
        expect(tab.locator("body")).to_have_css("background-color", LIGHT)
    choose_theme(page, "Same as the system")
    expect(page.locator("body")).to_have_css("background-color", DARK)


def test_the_keyboard_skips_the_sidebar_jumps_anywhere_and_never_loses_its_place(page, roost, model):
    session = roost.session(roost.agent(model), display_name="Quarterly keyboard audit")
    vault = Vault(roost, "Keyboard")
    vault.add(["https://api.example.com"], headers(x_key="a key"), "Old key")
    press, heading = page.keyboard.press, page.get_by_role("heading", level=1)
    visit(page, roost, f"/vaults/{vault.id}")
    expect(heading).to_have_text("Keyboard")

    press("Tab")
    expect(button(page, "Skip to the content")).to_be_in_viewport()
    press("Enter")
    expect(heading).to_be_focused()

    button(page, "Add Credential").press("Enter")
    expect(dialog(page)).to_be_visible()
    press("ControlOrMeta+k")
    press("Escape")
    expect(button(page, "Add Credential")).to_be_focused()
    row_action(page, "Old key", "Delete")
    button(dialog(page), "Delete").press("Enter")
    expect(heading).to_be_focused()

    page.get_by_role("link", name="Usage").press("Enter")
    expect(page.get_by_role("heading", name="Usage")).to_be_focused()

    press("ControlOrMeta+k")
    page.get_by_label("Find a page or a recent Session").press_sequentially("quarterly key")
    expect(page.get_by_role("menuitem")).to_have_attribute("data-focused", "true")
    press("Enter")
    expect(page).to_have_url(f"{roost.url}/sessions/{session.id}")
    expect(message_box(page)).to_be_focused()


def test_a_refusal_of_the_server_is_told_in_japanese(new_page, roost):
    page, vault = new_page(locale="ja-JP"), Vault(roost, "消える Vault")
    visit(page, roost, f"/vaults/{vault.id}")
    button(page, "消える Vault の操作").click()
    page.get_by_role("menuitem", name="Vault を編集").click()
    ok(roost.delete(vault.path))
    button(dialog(page), "保存").click()
    expect(dialog(page).get_by_role("alert")).to_contain_text("対象が見つかりません。")
