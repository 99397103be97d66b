"""Writing to an agent, and reading what it writes."""

import re

from playwright.sync_api import expect

from roost.testing import Call, Cut, Gate, Text, Thinking, Usage
from support.browser import button, call_card, message_box, replies, say, sent, status, visit
from support.client import grant, text_of

CLICKABLE_WHILE_SCROLLING = """async () => {
    const reply = document.querySelector("article[aria-busy]");
    for (let frame = 0; frame < 5; frame++) {
        reply.closest("section").scrollTop += frame % 2 ? -2 : 2;
        await new Promise(requestAnimationFrame);
        if (getComputedStyle(reply).pointerEvents === "none") return false;
    }
    return true;
}"""


def test_enter_sends_and_the_reply_appears_as_it_is_written(page, roost, model):
    gate = Gate()
    model.reply(Text("Good ", gate, "morning."))
    visit(page, roost, roost.chat(model))
    message_box(page).press("Enter")
    message_box(page).press_sequentially("One")
    page.keyboard.press("Shift+Enter")
    page.keyboard.type("Two\n")

    expect(replies(page)).to_have_text("Good")
    expect(status(page)).to_have_text("Working")
    expect(message_box(page)).to_be_empty()
    gate.open()
    expect(replies(page)).to_have_text("Good morning.")
    assert model.requests[0].transcript == [("user", "One\nTwo")]


def test_an_idle_session_goes_on_with_the_same_conversation(page, roost, model):
    model.reply("First answer")
    model.reply("Second answer")
    session = roost.chat(model)
    session.ask("First question")
    visit(page, roost, session)
    expect(status(page)).to_have_text("Idle")
    expect(button(page, "Stop")).to_be_hidden()

    say(page, "Second question")
    expect(page.get_by_role("article")).to_have_text(
        ["First question", "First answer", "Second question", "Second answer"]
    )
    assert len(session.events("run_queued")) == 2


def test_thinking_opens_and_stays_open_when_the_reply_is_finished(page, roost, model):
    gate = Gate()
    model.reply(Thinking("Two and two."), Text("It is", gate, " four."))
    visit(page, roost, roost.chat(model))
    say(page, "2 + 2?")
    expect(replies(page)).to_have_text("It is")
    expect(page.get_by_text("Two and two.")).to_be_hidden()

    button(page, "Thinking").click()
    gate.open()
    expect(status(page)).to_have_text("Idle")
    expect(page.get_by_text("Two and two.")).to_be_visible()


def test_a_message_sent_during_a_run_is_queued_until_the_model_reads_it(page, roost, model, mcp):
    gate = Gate()
    model.reply(Call("mcp__crm__slow", {"key": "report"}))
    model.reply(Text("In French", gate, ", then."))
    session = roost.chat(model, mcp=[grant(mcp)])
    visit(page, roost, session)
    say(page, "Write the report")
    expect(call_card(page, "slow")).to_contain_text("Running")

    say(page, "Use French")
    expect(sent(page).last).to_contain_text("Use FrenchQueued")
    mcp.release("report")
    expect(replies(page)).to_have_text("In French")
    expect(sent(page).last).to_have_text("Use French")
    gate.open()
    expect(status(page)).to_have_text("Idle")
    assert model.requests[1].transcript[-1] == ("user", "Use French")
    assert len(session.events("run_queued")) == 1


def test_stop_cancels_the_run(page, roost, model):
    gate = Gate()
    model.reply(Text("Once upon", gate, " a time"))
    visit(page, roost, roost.chat(model))
    say(page, "Tell a long story")
    expect(replies(page)).to_have_text("Once upon")

    button(page, "Stop").click()
    expect(page.get_by_text("The Run was stopped")).to_be_visible()
    expect(status(page)).to_have_text("Idle")
    gate.wait_abandoned()


def test_a_reply_that_breaks_off_gives_way_to_its_retry(page, roost, model):
    gate = Gate()
    model.reply(Text("False start", gate, Cut()))
    model.reply("The real answer")
    visit(page, roost, roost.chat(model))
    say(page, "Hello")
    expect(replies(page)).to_have_text(["False start"])
    gate.open()
    expect(replies(page)).to_have_text(["The real answer"])


def test_a_failed_run_names_its_cause_in_the_readers_language(new_page, roost, model):
    model.fail(401)
    session = roost.chat(model)
    failed = session.ask_and_fail("Hello")
    page = new_page(locale="ja-JP")
    visit(page, roost, session)
    expect(page.get_by_text("モデルプロバイダーの認証に失敗しました")).to_be_visible()
    expect(page.get_by_text(failed["error"])).to_be_visible()


def test_a_problem_that_does_not_end_the_run_shows_as_a_notice(page, roost, model, mcp):
    model.reply("I have no tools today.")
    session = roost.chat(model, mcp=[grant(mcp.url + "-missing")])
    visit(page, roost, session)
    say(page, "Hello")
    expect(replies(page)).to_have_text("I have no tools today.")
    expect(page.get_by_text(session.events("error")[0]["message"])).to_be_visible()


def test_a_marker_shows_where_the_model_stopped_being_sent_everything(page, roost, model):
    session = roost.chat(model, model={"context_window": 4000, "max_tokens": 99})  # no room for a summary
    for _ in range(6):
        model.reply("Noted.")
        session.ask("word " * 800)
        if session.events("context_trimmed"):
            break
    assert session.events("context_trimmed")
    visit(page, roost, session)
    expect(page.get_by_text("earlier parts are left out").last).to_be_in_viewport()


def test_a_summary_shows_while_it_is_written_and_opens_afterwards(page, roost, model):
    session = roost.chat(model, model={"context_window": 4000, "max_tokens": 500})
    model.reply("Noted.", Usage(input=3300, output=5))
    model.reply(gate := Gate(), "They sent a **long** note.")
    model.reply("Still here.")
    session.ask("word " * 600)
    visit(page, roost, session)

    say(page, "Go on")
    expect(page.get_by_text("Summarizing the earlier conversation")).to_be_visible()
    gate.open()

    expect(replies(page)).to_have_text(["Noted.", "Still here."])
    expect(page.get_by_text("Summarizing the earlier conversation")).to_have_count(0)
    button(page, "The earlier conversation was summarized").click()
    expect(page.get_by_role("article", name="Summary")).to_contain_text("They sent a long note.")


def test_the_whole_of_a_result_that_was_cut_can_be_saved(page, roost, model, mcp):
    long = "長い行です。\n" * 1000
    mcp.answer("tools/call", {"resultType": "complete", "content": [{"type": "text", "text": long}]})
    session = roost.chat(model, model={"context_window": 8000, "max_tokens": 500}, mcp=[grant(mcp)])
    model.reply(Call("mcp__crm__picture"))
    model.reply("Long.")
    session.ask("Fetch it")
    visit(page, roost, session)

    call_card(page, "picture").get_by_role("button", expanded=False).click()
    with page.expect_download() as download:
        button(page, "Download the whole result").click()

    assert download.value.path().read_text(encoding="utf-8") == long


def test_a_failed_send_keeps_its_text_and_sending_it_again_counts_once(page, roost, model):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    model.reply("Got it.")
    session = roost.chat(model)
    visit(page, roost, session)
    page.route(f"**{session.path}/events", lose_the_answer)
    say(page, "Transfer the money")
    expect(page.get_by_role("alert")).to_contain_text("Your message was not sent")
    expect(message_box(page)).to_have_value("Transfer the money")

    page.unroute_all()
    page.reload()
    expect(message_box(page)).to_have_value("Transfer the money")
    with page.expect_response(f"**{session.path}/events"):
        message_box(page).press("Enter")
    expect(message_box(page)).to_be_empty()
    assert [text_of(event) for event in session.events("message_user")] == ["Transfer the money"]


def test_the_view_follows_a_reply_only_while_the_reader_is_at_the_bottom(page, roost, model):
    def lines(name):
        return "".join(f"{name} {number}\n\n" for number in range(60))

    gate = Gate()
    model.reply(Text(lines("Early"), gate, lines("Late")))
    visit(page, roost, roost.chat(model))
    say(page, "Count")
    expect(page.get_by_text("Early 59")).to_be_in_viewport()
    assert page.evaluate(CLICKABLE_WHILE_SCROLLING)

    page.get_by_text("Early 59").hover()
    page.mouse.wheel(0, -10_000)
    expect(sent(page)).to_be_in_viewport()
    gate.open()
    expect(page.get_by_text("Late 59")).to_be_attached()
    expect(status(page)).to_have_text("Idle")
    expect(sent(page)).to_be_in_viewport()

    button(page, "Jump to the latest").click()
    expect(page.get_by_text("Late 59")).to_be_in_viewport()


def test_a_long_conversation_opens_at_its_end(page, roost, model):
    session = roost.chat(model)
    for number in range(30):
        model.reply(f"## Answer {number}\n\n" + "- item\n" * (number % 7) + f"\nEnd of {number}")
        session.ask(f"Question {number}")
    visit(page, roost, session)
    expect(page.get_by_role("heading", name="Answer 29")).to_be_visible()
    expect(page.get_by_text(re.compile("^End of 29"))).to_be_in_viewport()
    expect(page.get_by_text("Question 0", exact=True)).not_to_be_attached()
