"""Inviting people, sharing workspaces with them, and taking their access away."""

from playwright.sync_api import expect

from support.browser import (
    NAME,
    account_menu,
    button,
    choose,
    dialog,
    replies,
    row_action,
    say,
    sign_in,
    visit,
)
from support.client import Client, error, ok
from support.keys import new_key
from support.tenants import PASSWORD, member_client, token_of

HANA = "佐藤 花子"


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def heading(page, name):
    return page.get_by_role("heading", name=name, exact=True)


def row(page, name):
    return page.get_by_role("row").filter(has=page.get_by_role("rowheader", name=name))


def switcher(page):
    return page.get_by_role("button", name="Workspace: ")


def invite(page, email):
    button(page, "Invite").click()
    page.get_by_label("Email").fill(email)
    button(page, "Create link").click()


def take_link(page):
    shown = page.get_by_label("Invitation link").inner_text()
    page.keyboard.press("Escape")
    button(page, "Done").click()
    return shown


def test_someone_is_invited_works_alongside_and_is_removed(new_page, own_roost, model):
    roost = own_roost()
    session = roost.chat(model)
    admin, hana = new_page(), new_page()
    visit(admin, roost, "/settings/organization")
    admin.get_by_label("Name").fill("Acme <b>&</b> Co")
    button(admin, "Save").click()
    expect(switcher(admin)).to_contain_text("Acme <b>&</b> Co")

    link(admin, "Members").click()
    row_action(admin, NAME, "Change role")
    choose(admin, "Role", "Works in the Workspaces")
    button(admin, "Save").click()
    expect(admin.get_by_role("alert")).to_contain_text("needs an administrator")
    button(admin, "Cancel").click()

    invite(admin, "typo@example.com")
    take_link(admin)
    row_action(admin, "typo@example.com", "Revoke")
    button(admin, "Revoke").click()
    invite(admin, "hana@example.com")
    mislaid = take_link(admin)
    expect(admin.get_by_role("table", name="Invited").get_by_role("rowheader")).to_have_text(
        ["hana@example.com"]
    )
    invite(admin, "hana@example.com")
    expect(admin.get_by_role("alert")).to_contain_text("already invited")
    button(admin, "Cancel").click()
    row_action(admin, "hana@example.com", "New link")
    button(admin, "Create link").click()
    invitation = take_link(admin)

    hana.goto(mislaid)
    expect(heading(hana, "This link does not work")).to_be_visible()
    hana.goto(invitation)
    expect(heading(hana, "Join Acme <b>&</b> Co")).to_be_visible()
    hana.get_by_label("Name").fill(HANA)
    hana.get_by_label("Password").fill(PASSWORD)
    button(hana, "Join").click()

    link(hana, "Settings").click()
    expect(row(hana, NAME)).to_contain_text("Administrator")
    expect(hana.get_by_role("navigation", name="Organization").get_by_role("link")).to_have_text(["Members"])
    expect(hana.get_by_role("main").get_by_role("button")).to_have_text(["Leave…", ""], use_inner_text=True)
    hana.goto(f"{roost.url}/settings/audit")
    expect(heading(hana, "This page is for administrators")).to_be_visible()

    visit(admin, roost, session)
    hana.goto(admin.url)
    model.reply("Hello to you both.")
    say(hana, "Hello from Hana")
    for page in (admin, hana):
        expect(replies(page)).to_have_text(["Hello to you both."])

    login = ok(
        roost.as_token(None).post(
            "/v1/auth/sign-in", json={"email": "hana@example.com", "password": PASSWORD}
        )
    )
    her_client = Client(roost.url, login["access_token"], roost.workspace_id)
    her_key, shop_key = (
        roost.as_token(new_key(her_client, label=label)["secret"]) for label in ("Her script", "The shop")
    )

    visit(admin, roost, "/settings/members")
    row_action(admin, HANA, "Remove")
    expect(dialog(admin)).to_contain_text("Her script")
    dialog(admin).get_by_text("The shop").click()
    button(admin, "Remove").click()
    expect(hana.get_by_text("You have been signed out")).to_be_visible()
    expect(replies(hana)).to_have_count(0)

    error(her_key.get("/v1/agents"), 401)
    ok(shop_key.get("/v1/agents"))
    expect(admin.get_by_role("rowheader")).to_have_count(1)


def test_a_workspace_is_made_shared_left_and_deleted(new_page, roost, model):
    member = member_client(roost)
    admin, guest = new_page(), new_page()
    guest.goto(roost.url)
    sign_in(guest, PASSWORD, member.email)
    expect(heading(guest, "You are not in any Workspace")).to_be_visible()

    visit(admin, roost, "/settings/workspaces")
    button(admin, "New Workspace").click()
    admin.get_by_label("Name").fill("Suport")
    button(admin, "Create").click()
    expect(heading(admin, "Suport")).to_be_visible()
    admin.get_by_role("textbox", name="Name").fill("Support desk")
    button(admin, "Save").click()
    expect(heading(admin, "Support desk")).to_be_visible()
    button(admin, "Add a Member").click()
    choose(admin, "Person", member.email)
    button(admin, "Add").click()
    expect(row(admin, member.email)).to_be_visible()
    expect(guest.get_by_text("No Sessions yet")).to_be_visible()

    row_action(admin, member.email, "Remove")
    button(admin, "Remove").click()
    expect(guest.get_by_text("You no longer have access to Support desk")).to_be_visible()
    expect(heading(guest, "You are not in any Workspace")).to_be_visible()

    button(admin, "Leave…").click()
    button(admin, "Leave").click()
    expect(heading(admin, "No Members")).to_be_visible()
    button(admin, "Join").click()
    expect(row(admin, NAME)).to_contain_text("Administrator")

    switcher(admin).click()
    admin.get_by_role("menuitemradio", name="Support desk").click()
    expect(switcher(admin)).to_contain_text("Support desk")
    second_tab = admin.context.new_page()
    visit(second_tab, roost)
    expect(switcher(second_tab)).to_contain_text("Support desk")
    visit(second_tab, roost, roost.chat(model))
    home = ok(roost.get(f"/v1/workspaces/{roost.workspace_id}"))["name"]
    expect(switcher(second_tab)).to_contain_text(f"Workspace: {home}")
    admin.reload()
    expect(switcher(admin)).to_contain_text("Support desk")

    button(admin, "Delete Workspace…").click()
    button(admin, "Delete").click()
    expect(dialog(admin)).to_contain_text("That is not this Workspace's name.")
    admin.get_by_label("Type its name").fill("Support desk")
    button(admin, "Delete").click()
    expect(row(admin, home).first).to_be_visible()
    expect(row(admin, "Support desk")).to_have_count(0)
    expect(switcher(admin)).to_contain_text(f"Workspace: {home}")


def test_a_member_resets_a_forgotten_password_and_then_changes_it(page, roost):
    member = member_client(roost, [roost.workspace_id])
    page.goto(f"{roost.url}/sign-in?sso_error=not_invited")
    expect(page.get_by_role("alert")).to_contain_text("has not been invited")
    printed = roost.command("admin", "reset-password", "--email", member.email).stdout
    page.goto(f"{roost.url}/reset#token={token_of(printed)}")
    page.get_by_label("New password").fill("the second password")
    button(page, "Set password").click()

    link(page, "Settings").click()
    link(page, "Name and password").click()
    page.get_by_role("textbox", name="Name").fill(HANA)
    button(page, "Save").click()
    expect(account_menu(page)).to_contain_text(HANA)

    page.get_by_label("Current password").fill(PASSWORD)
    page.get_by_label("New password").fill("the third password")
    button(page, "Change password").click()
    expect(page.get_by_role("alert")).to_have_text("The current password is wrong.")
    page.get_by_label("Current password").fill("the second password")
    button(page, "Change password").click()
    expect(page.get_by_text("Password changed")).to_be_visible()
    ok(
        roost.as_token(None).post(
            "/v1/auth/sign-in", json={"email": member.email, "password": "the third password"}
        )
    )
