from playwright.sync_api import expect

from roost.testing import Call, Gate, Text, Usage
from support.browser import button, choose, dialog, message_box, replies, sent, visit
from support.client import grant, ok
from support.forks import republish

ODD = 2**53 + 1  # a double cannot hold it


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def test_a_fork_answers_an_edited_message_on_another_version_and_outlives_its_original(page, roost, model):
    session = roost.chat(model, system_prompt="Old")
    for text in ("One", "Two"):
        model.reply(f"{text}.")
        session.ask(text)
    republish(roost, session, system_prompt="New")
    model.reply("Three.")
    visit(page, roost, session)

    expect(button(page, "Fork from here")).to_have_count(4)
    button(page, "Fork from here").nth(2).click()
    expect(dialog(page)).to_contain_text("The Volume is copied as it is now")
    expect(message_box(dialog(page))).to_have_value("Two")
    message_box(dialog(page)).fill("<b>Three</b>")
    choose(page, "Agent version", "v2 (latest)")
    page.get_by_label("Label").fill(f"After {session.id}")
    button(page, "Create fork").click()

    expect(replies(page)).to_have_text(["One.", "Three."])
    expect(sent(page)).to_have_text(["One", "<b>Three</b>"])
    assert model.requests[-1].system.startswith("New\n\nToday is")
    expect(page.locator("main > header")).to_contain_text(f"After {session.id}Fork")
    link(page, "Open the original").click()
    expect(page.locator(":focus").get_by_role("article")).to_have_text("Two")
    link(page, "Sessions").click()
    row = page.get_by_role("main").get_by_role("link", name=f"After {session.id} Fork")
    ok(roost.delete(session.path))
    page.goto(roost.url + row.get_attribute("href"))
    expect(page.get_by_text("The original has been deleted")).to_be_visible()
    link(page, "Event").click()
    expect(page.get_by_role("button", name="session_forked")).to_contain_text(session.id)


def test_a_replay_is_compared_as_it_runs_and_takes_no_message(page, roost, model, mcp):
    session, gate = roost.chat(model, mcp=[grant(mcp)]), Gate()
    for part in ("Hello.", Call("mcp__crm__get_weather", {"city": "Kyoto"}), "Sunny."):
        model.reply(part, Usage(input=10, output=1))
    session.ask("Hi")
    session.ask("Weather?")
    republish(roost, session, system_prompt="New")
    model.reply("<i>Good day.</i>", Usage(input=1000, output=1))
    model.reply(Text("Hm", gate), Call("mcp__crm__get_weather", {"city": ODD}))
    model.fail(401)
    model.reply("Sunny.")
    visit(page, roost, session)

    button(page, "Session actions").click()
    page.get_by_role("menuitem", name="Replay").click()
    expect(dialog(page)).to_contain_text("at the real cost")
    button(page, "Start replay").click()

    first, second, third = (page.get_by_role("region", name=f"Step {number}") for number in (1, 2, 3))
    expect(first).to_contain_text("First differenceWords differ")
    expect(first.get_by_role("article")).to_contain_text(["Hi", "Hello.", "<i>Good day.</i>"])
    expect(second).to_contain_text("No reply yet")
    expect(page.get_by_role("region", name="Original")).to_contain_text("Tokens33")
    expect(page.get_by_role("region", name="Replay")).to_contain_text("Replay · v2Cost$0.00Tokens1,001")
    gate.open()
    button(page, "Calls differ: step 2").click()
    expect(second).to_be_focused()
    expect(second).to_contain_text("First difference in Tool calls")
    expect(second.get_by_role("article", name="Replay")).to_contain_text(f"city{ODD}")
    button(page, "Retry").click()
    expect(third).to_contain_text("Same")
    expect(page.get_by_role("heading", level=1)).to_be_focused()
    link(page, "Conversation").click()
    expect(page.get_by_text("it takes no messages")).to_be_visible()
    expect(message_box(page)).to_have_count(0)
