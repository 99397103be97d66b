"""Sessions whose agent is granted more than MCP servers."""

from playwright.sync_api import expect

from roost.testing import Call, Usage
from support.box import EXEC, box_grant
from support.browser import button, call_card, dialog, visit
from support.bundles import skill_grant, upload_skill
from support.volume import Area, eventually, platform_grant


def test_a_call_names_the_skill_function_or_sandbox_that_it_came_from(page, roost, model):
    skills = [skill_grant(upload_skill(roost))]
    session = roost.chat(model, skills=skills, functions=[platform_grant("files")], sandboxes=[box_grant()])
    model.reply(
        Call("skill__expenses__read", {}), Call("fn__files__list", {}), Call(EXEC, {"command": "true"})
    )
    model.reply("Done.")
    session.ask("Go")
    visit(page, roost, session)
    expect(page.get_by_role("article").filter(has_text="Skill · expenses")).to_contain_text("Completed")
    expect(call_card(page, "list")).to_contain_text("Function · files")
    expect(call_card(page, "exec")).to_contain_text("Sandbox · box")


def test_deleting_a_session_deletes_its_volume_and_its_usage_stays(page, roost, model):
    session = roost.chat(model, name="Short-lived", functions=[platform_grant("files")])
    files = Area(roost, session, "tmp")
    files.put("notes.txt")
    assert files.directory.exists()
    model.reply("Hello.", Usage(input=4321, output=7))
    session.ask("Hi")

    visit(page, roost, session)
    button(page, "Session actions").click()
    page.get_by_role("menuitem", name="Delete Session").click()
    button(dialog(page), "Delete").click()
    expect(page.get_by_role("heading", name="Sessions", exact=True)).to_be_visible()
    eventually(lambda: not files.directory.exists())
    page.get_by_role("link", name="Usage").click()
    expect(page.get_by_role("row").filter(has_text="Short-lived")).to_contain_text("4,321")
