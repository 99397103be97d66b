"""The manual's Python, run as it is written."""

import io
from pathlib import Path

import pytest

from roost.testing import Call, Gate, Text
from support.client import ok, text_of
from support.manual import runs


@pytest.fixture
def execute(roost, monkeypatch, capsys):
    """Gives what the code prints."""
    monkeypatch.setenv("ROOST_URL", roost.url)
    monkeypatch.setenv("ROOST_API_KEY", roost.api_key)

    def run(code, **names):
        capsys.readouterr()
        exec(code, names)
        return capsys.readouterr().out

    return run


def last_result(model):
    kind, text = model.requests[-1].transcript[-1]
    assert kind == "result"
    return text


@runs("guides/quick-start.md#get-an-api-key sh", "guides/quick-start.md#approve-a-tool-call python")
def test_the_quick_start_ends_with_an_approved_call(sample, model, terminal, read_web_page):
    get_key, program = sample
    Path("first.py").write_text(program)
    model.reply(read_web_page)
    model.reply("It is about birds.")

    printed = terminal.run(f"unset ROOST_API_KEY\n{get_key}python first.py", typed="y\n")

    assert printed.startswith("Allow read_web_page {'url': ")
    assert printed.endswith("[y/N] It is about birds.\n")
    assert last_result(model).endswith("/:\nBirds roost at dusk.")


@runs("guides/python.md#use-roost-from-python python")
def test_a_callback_allows_a_call(sample, model, execute, read_web_page):
    model.reply(read_web_page)
    model.reply("It is about birds.")
    assert execute(sample) == "It is about birds.\n"
    assert last_result(model).endswith("/:\nBirds roost at dusk.")


@runs("guides/end-users.md#renew-a-token python")
def test_an_end_users_program_chats_with_a_token(sample, model, execute):
    model.reply("Noon.")
    assert execute(sample) == "Noon.\n"


@runs("guides/python.md#use-asyncio python")
def test_the_async_client_gets_a_reply(sample, model, execute):
    model.reply("Noon.")
    assert execute(sample) == "Noon.\n"


@runs("guides/python.md#answer-later python")
def test_a_waiting_run_is_answered_later(sample, model, execute, read_web_page):
    model.reply(read_web_page)
    model.reply("I may not read it.")
    assert execute(sample) == "I may not read it.\n"
    assert "We are offline today." in last_result(model)


@runs("guides/app-tools.md#offer-tools-from-your-own-app python")
def test_a_function_serves_as_a_tool(sample, model, execute):
    model.reply(Call("client__shop__find_order", {"number": 1042}))
    model.reply("On its way.")
    assert execute(sample) == "On its way.\n"
    assert "Teapot" in last_result(model)


@runs("guides/python.md#show-the-reply-as-it-is-written python")
def test_a_reply_is_printed_as_it_comes(sample, model, execute):
    gate, screen = Gate(), io.StringIO()
    model.reply(Call("mcp__starter__current_time", {}))
    model.reply(Text("Soft rain", gate))

    def show(text, **options):
        print(text, file=screen, **options)
        if "Soft rain" in screen.getvalue():
            gate.open()

    execute(sample, print=show)

    assert screen.getvalue().startswith("[mcp__starter__current_time]\nSoft rain['session_created', ")


@runs("guides/files.md#work-with-files python")
def test_files_go_both_ways(sample, model, execute):
    model.reply("500 yen.")
    assert execute(sample) == "500 yen.\nb'Buy tea.'\n"
    assert "sales.csv" in str(model.requests[-1].transcript)


@runs("guides/python.md#call-other-routes python")
def test_waiting_sessions_are_listed_and_an_agent_is_copied(sample, roost, model, execute, read_web_page):
    model.reply(read_web_page)
    session = roost.session(roost.starter)
    session.send("Read it.")
    session.wait("approval_requested")

    assert session.id in execute(sample)

    (terse,) = ok(roost.get("/v1/agents", params={"search": "Terse"}))["items"]
    version = ok(roost.get(f"/v1/agents/{terse['id']}/versions/1"))
    assert version["config"]["system_prompt"] == "Answer in one line."


@runs("guides/files.md#let-the-agent-work-on-them python")
def test_the_python_package_runs_its_sample(sample, roost, model):
    session = roost.session(roost.starter)
    ok(roost.put(f"{session.path}/volume/tmp/sales.csv", content=b"amount\n500\n700\n"))
    model.reply(Call("fn__python__run", {"code": sample}))
    model.reply("Done.")

    session.ask("Total it.")

    total = roost.get(f"{session.path}/volume/tmp/total.csv")
    assert total.content.decode("utf-8-sig") == "total,1200\r\n", text_of(session.events("tool_result")[0])


@runs("guides/webhooks.md#receive-webhooks python")
def test_a_delivery_is_verified(sample, roost, model, execute, receiver, read_web_page):
    names = {}
    exec(sample.replace("https://example.com", receiver.url), names)
    model.reply(read_web_page)
    (session := roost.session(roost.starter)).send("Read it.")

    _, headers, body = receiver.next()

    ok(roost.delete(f"/v1/webhooks/{names['hook'].id}"))
    assert names["receive"](body, headers) == f"read_web_page waits in session {session.id}"
    with pytest.raises(Exception, match="signature"):
        names["receive"](body + b" ", headers)
