import json
import re
from pathlib import Path
from uuid import uuid4

import pytest
from markdown_it import MarkdownIt

from roost.testing import Call, Gate, Text
from support.client import grant
from support.terminal import CTRL_C, ENTER

NAME = "見積\t\x1b[2J\n<b>[red]"


@pytest.fixture
def session(roost, model, mcp):
    made = roost.session(roost.agent(model, mcp=[grant(mcp)]), display_name=NAME)
    model.reply("Let me **look**.\n\n```\nleft open", Call("mcp__crm__get_weather", {"city": "Kyoto"}))
    model.reply("Sunny. <script>alert(1)</script> ![x](http://a.example/x) \x1b[2J")
    made.ask("``` <img src=x>\n# Weather?")
    return made


def test_list_gives_a_line_for_each_session_or_the_servers_json(roost, session, run):
    agent = ("--agent", session.created["agent_id"])

    (line,) = run("sessions", "list", *agent).out.splitlines()

    assert line.split("\t")[:4] == [session.id, "見積 \\u001b[2J <b>[red]", "idle", "Test agent"]
    assert run("sessions", "list", *agent, "--json").json == [session.get()]
    assert run("sessions", "list", *agent, "--state", "waiting", "--json").json == []


def test_list_says_that_there_are_more_only_if_there_are(roost, model, run):
    agent = roost.agent(model)
    newest = ("sessions", "list", "--agent", agent["id"], "--limit", 1)
    roost.session(agent)
    assert run(*newest).err == ""

    second = roost.session(agent)
    done = run(*newest)

    assert [line.split("\t")[0] for line in done.out.splitlines()] == [second.id]
    assert "--limit 0" in done.err


def test_show_tells_the_conversation(session, run):
    shown = run("sessions", "show", session.id).out

    assert re.search(r"# Weather\?.*Let me.*get_weather.*It is sunny in Kyoto.*Sunny\.", shown, re.DOTALL)
    assert "\x1b" not in shown
    assert run("sessions", "show", session.id, "--json").json == session.get() | {"events": session.events()}


def test_json_lines_are_the_log_exactly(session, run):
    printed = run("sessions", "export", session.id).out

    assert list(map(json.loads, printed.splitlines())) == session.events()


def test_in_markdown_a_message_cannot_break_out_or_make_a_viewer_run_or_fetch_anything(session, run):
    run("sessions", "export", session.id, "-o", "chat.md")

    page = MarkdownIt().render(Path("chat.md").read_text(encoding="utf-8"))

    assert not re.search("<script|<img|<b>|\x1b", page)
    assert re.findall(r"<h(\d)>", page) == ["1", "2", "2", "2"]
    for kept in ("<strong>look</strong>", "It is sunny in Kyoto.", "&lt;script&gt;", "# Weather?"):
        assert kept in page
    assert "no/such.md: No such file" in run("sessions", "export", session.id, "-o", "no/such.md", code=1).err


def test_tail_of_an_idle_session_gives_its_last_events(session, run):
    for count in (0, 2, 500):
        lines = run("sessions", "tail", session.id, "-n", count, "--until-idle", "--json").out.splitlines()
        assert list(map(json.loads, lines)) == (session.events()[-count:] if count else [])


def test_tail_follows_a_run_and_leaving_does_not_stop_it(roost, model, terminal):
    session, gate = roost.chat(model), Gate()
    model.reply(Text("Once upon", gate, " a time"))
    endless = terminal("sessions", "tail", session.id)
    session.send("A story")
    bounded = terminal("sessions", "tail", session.id, "--until-idle")
    endless.expect("Once upon")
    bounded.expect("Once upon")

    endless.type(CTRL_C)
    assert endless.finish() == 130
    gate.open()

    assert bounded.finish() == 0
    assert bounded.text.endswith("› A story\n\nOnce upon a time")
    assert not endless.screen.cursor.hidden


def test_nothing_is_deleted_without_a_yes_or_beside_a_wrong_id(roost, model, run, terminal):
    first, second = roost.chat(model), roost.chat(model)

    assert "--yes" in run("sessions", "delete", first.id, stdin=b"y\n", code=2).err
    run("sessions", "delete", first.id, uuid4(), "--yes", code=4)
    run("sessions", "delete", first.id[-3:], "--yes", code=2)
    asked = terminal("sessions", "delete", first.id)
    asked.prompt("[y/N]")
    asked.type(ENTER)
    assert asked.finish() == 1

    deleted = run("sessions", "delete", first.id, second.id, first.id, "--yes", "--json")
    assert deleted.json == {"deleted": [first.id, second.id]}
    assert [roost.get(each.path).status_code for each in (first, second)] == [404, 404]
