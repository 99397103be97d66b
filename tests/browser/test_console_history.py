"""A long conversation, which opens at its latest runs and gets the earlier ones afterwards."""

import re

from playwright.sync_api import expect

from roost.testing import Call
from support.browser import call_card, say, status, visit
from support.client import grant

FROM_THE_START = re.compile(r"/events/stream\?.*after_seq=0$")
TURNS = 40


def test_earlier_runs_arrive_later_and_leave_the_reader_in_place(page, roost, model, mcp):
    session = roost.chat(model, mcp=[grant(mcp)])
    model.reply(Call("mcp__crm__get_weather", {"city": "Kyoto"}))
    for number in range(TURNS):
        model.reply(f"Answer {number}\n\n" + "- item\n" * (number % 7))
        session.ask(f"Question {number}")
    held = []
    page.route(FROM_THE_START, lambda route: held.append(route), times=1)

    visit(page, roost, session)
    model.reply("One more answer")
    say(page, "One more question")
    expect(page.get_by_text("One more answer")).to_be_in_viewport()
    expect(status(page)).to_have_text("Idle")
    announced = page.locator("main [aria-live]").first.inner_text()
    scroller = page.get_by_role("region", name="Conversation")
    scroller.evaluate("box => box.scrollBy(0, -500)")
    expect(page.get_by_role("button", name="Jump to the latest")).to_be_visible()
    read = page.get_by_text(f"Question {TURNS - 2}", exact=True)
    place, height = read.bounding_box()["y"], scroller.evaluate("box => box.scrollHeight")

    held.pop().abort()  # so that the second attempt brings them
    page.wait_for_function(
        "([box, was]) => box.scrollHeight > was + 1000", arg=[scroller.element_handle(), height]
    )
    assert abs(read.bounding_box()["y"] - place) < 2
    assert page.locator("main [aria-live]").first.inner_text() == announced
    scroller.evaluate("box => box.scrollTo(0, 0)")
    expect(page.get_by_text("Question 0", exact=True)).to_be_attached()

    page.get_by_role("link", name="Event", exact=True).click()
    expect(page.get_by_text(f"{len(session.events())} Events")).to_be_visible()
    [call] = session.events("tool_call")
    visit(page, roost, f"/sessions/{session.id}?call={call['call_id']}")
    expect(call_card(page, "get_weather")).to_be_in_viewport()
