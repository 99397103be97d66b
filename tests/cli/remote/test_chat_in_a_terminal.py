import re
from pathlib import Path

from roost.testing import Call, Cut, Gate, Text
from support.booking import book
from support.client import grant, ok, text_of
from support.terminal import CTRL_C, CTRL_D, ENTER, UP

# A title, the clipboard, a cleared screen in two spellings, a reversal, and Rich's markup.
HOSTILE = "\x1b]0;taken\x07 \x1b]52;c;aGk=\x07 \x1b[2J \x9b2J \u202e [conceal]kept[/conceal] [/oops]"


def only_session(roost, agent):
    (found,) = ok(roost.get("/v1/sessions", params={"agent_id": agent["id"]}))["items"]
    return found["id"]


def test_a_reply_streams_as_markdown_and_ctrl_c_stops_the_run(roost, model, terminal, name):
    agent = roost.agent(model, name=name)
    halfway, cut, never = Gate(), Gate(), Gate()
    steps = "".join(f"- step {number}.\n" for number in range(40))
    model.reply(Text("A first try", cut, Cut()))
    model.reply(Text("これは**「必須」**と**「任意」**です\n\n", steps, halfway, "\nThe end."))
    model.reply(Text("Once upon", never, " a time"))
    model.reply("Still here.")
    chat = terminal("chat", name)

    chat.enter("one\x1b\rtwo")
    chat.expect("A first try")
    cut.open()
    chat.expect("• step 39.")
    halfway.open()
    chat.expect("The end.")
    chat.prompt()

    assert "これは「必須」と「任意」です" in chat.text
    assert [chat.is_bold(each) for each in "は必と任"] == [False, True, False, True]
    assert re.findall(r"step (\d+)", chat.text) == [str(number) for number in range(40)]
    assert "A first try" not in chat.text
    assert model.requests[0].transcript == [("user", "one\ntwo")]

    chat.enter("A story")
    chat.expect("Once upon")
    chat.type(CTRL_C)
    chat.expect("Stopped")
    never.wait_abandoned()

    chat.prompt()
    chat.type("never mind" + CTRL_C)
    chat.expect("never mind")
    chat.enter("Are you there?")
    chat.expect("Still here.")
    chat.prompt()
    chat.type(CTRL_D)

    assert chat.finish() == 0
    assert chat.text.count("A story") == 1
    assert chat.text.endswith(f"roost chat --session {only_session(roost, agent)}")
    assert "never mind" not in str(model.requests[-1].transcript)
    assert chat.echoes
    assert not chat.screen.cursor.hidden


def test_approvals_are_put_to_the_person_and_never_answered_by_accident(roost, model, mcp, terminal):
    session = roost.chat(model, mcp=[grant(mcp, deploy="require_approval")])
    model.reply(Call("mcp__crm__deploy", {"target": "staging"}))
    session.send("Sent from elsewhere")
    session.wait("approval_requested")
    gate, long = Gate(), "x" * 300 + "END"
    model.reply(Text("Next.", gate), Call("mcp__crm__deploy", {"target": f"pro\u200bd\n{long}"}))
    model.reply(Call("mcp__crm__deploy", {"target": "third"}))
    model.reply(Call("mcp__crm__deploy", {"target": "fourth"}))
    model.reply(Call("mcp__crm__deploy", {"target": "fifth" + "\n" * 30}))
    chat = terminal("chat", "--session", session.id)

    chat.enter("", at="Allow? [y/n]")
    chat.enter("y please no", at="Allow? [y/n]")
    chat.expect("Type y, or n.", times=2)
    assert "› Sent from elsewhere" in chat.text
    assert mcp.calls == []
    chat.enter("ｙ", at="Allow? [y/n]")
    chat.expect("Next.")

    chat.type("y" + ENTER)  # before the question
    gate.open()
    chat.enter("n Not on a Friday", at="Allow? [y/n]")
    assert "pro\\u200bd" in chat.text
    assert long in re.sub(r"\s", "", chat.text)

    session.wait("approval_requested")
    third = session.wait("approval_requested")
    chat.expect('    "third"')
    chat.prompt("Allow? [y/n]")
    session.allow(third)
    chat.expect('    "fourth"')
    chat.prompt("Allow? [y/n]")
    chat.type(CTRL_C)
    chat.expect("Stopped")

    chat.enter("Once more")
    chat.prompt("Allow? [y/n]")
    chat.type(CTRL_D)

    assert chat.finish() == 8
    assert chat.text.count("Scroll up") == 1
    assert session.get()["waiting_for"] == "approval"
    assert mcp.calls == [("deploy", {"target": "staging"}), ("deploy", {"target": "third"})]
    assert session.events("approval_resolved")[1]["deny_message"] == "Not on a Friday"


def test_forms_are_filled_in_and_a_wrong_answer_is_asked_for_again(roost, model, mcp, terminal):
    mcp.sdk.tool()(book)
    custom = {"type": "custom", "id": "map", "description": "A map", "props": {}, "answer": {}}
    widgets = [{"type": "select"}, {"type": "text"}, {"type": "confirm"}, custom]
    session = roost.chat(model, mcp=[grant(mcp)], builtin={"ask_user": {"widgets": widgets}})

    def question(id, widget, *labels, **more):
        options = {"options": [{"label": label} for label in labels]} if labels else {}
        return {"id": id, "prompt": f"Which {id}?", "widget": widget, **options, **more}

    first = [
        question("size", "select", "4", "2"),
        question("extras", "select", "Rice", "Soup", multiple=True, allow_other=True),
        question("note", "text", required=False),
        question("sure", "confirm"),
    ]
    for questions in (first, [question("spot", "custom:map")], [question("why", "text")]):
        model.reply(Call("builtin__ask_user__ask", {"questions": questions}))
    model.reply(Call("mcp__crm__book", {}))
    model.reply("Done.")
    chat = terminal("chat", "--session", session.id, "-m", "Book a table")

    chat.enter("2", at="Choose one:")
    chat.expect("must be one of a to b")
    chat.enter("b", at="Choose one:")
    chat.enter("2, 3", at="with spaces between:")
    chat.enter("お茶", at="Your own answer:")
    chat.enter("", at=">")
    chat.enter("", at="[y/n]")
    chat.expect("is required")
    chat.enter("n", at="[y/n]")
    chat.enter("", at="tells the agent so.")
    chat.enter("/decline Private", at=">")
    chat.enter("9", at=">")
    chat.expect("must be at most 8")
    chat.enter("３", at=">")

    assert chat.finish() == 0
    filled, unsupported, declined, booked = map(text_of, session.events("tool_result"))
    assert filled.splitlines()[1:] == [
        '- size: ["2"]',
        '- extras: ["Soup", "お茶"]',
        "- note: skipped",
        "- sure: false",
    ]
    assert "unsupported" in unsupported
    assert declined.endswith("Their message: Private")
    assert booked == "Booked for 3."


def test_nobodys_text_can_act_on_the_terminal(roost, model, mcp, terminal):
    builtin = {"ask_user": {"widgets": [{"type": "select"}]}}
    agent = roost.agent(model, name=HOSTILE, mcp=[grant(mcp, deploy="require_approval")], builtin=builtin)
    session = roost.session(agent, display_name=HOSTILE)
    option = {"label": HOSTILE, "description": HOSTILE}
    asked = {"id": "q", "header": HOSTILE, "prompt": HOSTILE, "widget": "select", "options": [option]}
    decoded = "<http://a.example/%1b%5d0;taken%07> &#x202e; </kbd> <div>html</div> ![cat](http://b.example/c)"
    gate = Gate()
    model.reply(
        Text(f"{HOSTILE}\n\n{decoded}\n\n```\n{HOSTILE}\n```\n\nSo far.", gate),
        Call("mcp__crm__deploy", {"target": HOSTILE, HOSTILE: f"{HOSTILE}\n"}),
        Call("builtin__ask_user__ask", {"questions": [asked]}),
    )
    model.fail(400, message=HOSTILE)
    session.send(HOSTILE)
    chat = terminal("chat", "--session", session.id, columns=160)

    chat.expect("So far.")
    gate.open()
    chat.enter("y", at="Allow? [y/n]")
    chat.enter("1", at="Choose one:")
    chat.expect("The run failed")
    chat.enter("/exit")

    assert chat.finish() == 0
    assert not re.search("\x1b]|\x07|\x1b\\[2J|\x9b|\u202e|\x1b\\[8m", chat.raw.decode())
    assert chat.screen.title == ""
    assert chat.text.count("[conceal]kept[/conceal] [/oops]") >= 12
    assert "</kbd> <div>html</div> !cat (http://b.example/c)" in chat.text


def test_a_chat_outlives_a_refused_message_and_a_failed_run(roost, model, terminal):
    session = roost.chat(model, attachments={"type": "enabled"})
    Path("見積 1.txt").write_text("100")
    Path("gone.txt").write_text("soon")
    model.fail(400, message="Not today")
    model.reply("Read it.")
    model.reply("Hello, other.")
    model.reply("Bye.")
    chat = terminal("chat", "--session", session.id)

    chat.enter("/retry")
    chat.expect("No run has failed")
    chat.enter("/quit")
    chat.expect("There is no command /quit")
    chat.enter("/attach gone.txt")
    chat.expect("will go with")
    Path("gone.txt").unlink()
    chat.enter("Read this")
    chat.expect("Not sent")
    chat.enter("/attach '見積 1.txt'")
    chat.enter(UP + UP)
    chat.expect("Not today")
    chat.enter("/retry")
    chat.expect("Read it.")

    chat.prompt()
    session.ask("From the console")
    chat.enter("Goodbye")
    chat.expect("Bye.")

    assert "Hello, other." in chat.text
    sent = session.events("message_user")[0]
    assert text_of(sent).startswith("Read this")
    assert [file["name"] for file in sent["attachments"]] == ["見積 1.txt"]
