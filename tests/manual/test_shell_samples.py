"""The manual's `curl` and `roost` commands, run in Bash against a server."""

import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from roost.testing import Call
from support.client import grant, ok
from support.manual import blocks, filled, runs

FIRST_CONVERSATION = "guides/api.md#talk-to-an-agent-over-http sh"


@pytest.fixture
def session(roost):
    return roost.session(roost.starter)


@pytest.fixture
def with_api(roost, terminal):
    """Runs a sample that uses the API page's shell function."""
    function = re.search(r"^api\(\) .*\n", blocks()[FIRST_CONVERSATION], re.MULTILINE)[0]
    return lambda script, **variables: terminal.run(function + script, KEY=roost.api_key, **variables)


def answers(printed):
    """The JSON objects among what was printed, such as curl's progress meter."""
    found, decoder = [], json.JSONDecoder()
    while "{" in printed:
        answer, end = decoder.raw_decode(printed, printed.index("{"))
        assert "error" not in answer, answer
        found.append(answer)
        printed = printed[end:]
    return found


@runs(FIRST_CONVERSATION)
def test_a_first_conversation_streams_its_reply(sample, model, terminal):
    model.reply("Noon.")
    printed = ""
    with terminal.start(sample) as process:
        for line in process.stdout:
            printed += line
            if line.startswith(("event: run_completed", "event: run_failed")):
                break
    assert "Noon." in printed
    assert printed.endswith("event: run_completed\n")


@runs("guides/end-users.md#let-end-users-into-a-session sh")
def test_a_token_may_chat_but_not_delete(sample, roost, session, with_api):
    holder = roost.as_token(json.loads(with_api(sample, SESSION=session.id))["session_token"])
    assert holder.get(session.path).status_code == 200
    assert holder.delete(session.path).status_code == 403


@runs("guides/end-users.md#scopes sh")
def test_an_agent_lets_its_end_users_delete(sample, roost, model, with_api):
    agent = roost.agent(model)
    with_api(sample, AGENT=agent["id"])
    session = roost.session(agent)
    assert roost.as_token(session.created["session_token"]).delete(session.path).status_code == 204


@runs("guides/end-users.md#call-from-a-browser sh")
def test_an_origin_is_allowed(sample, roost, session, with_api):
    with_api(sample, AGENT=roost.starter["id"])
    answer = roost.get(session.path, headers={"Origin": "https://app.example.com"})
    assert answer.headers["access-control-allow-origin"] == "https://app.example.com"


@runs("guides/files.md#attachments sh")
def test_a_file_is_uploaded_and_sent(sample, roost, model, session, terminal):
    Path("sales.csv").write_text("tea,500\n")
    upload, send = sample.split("\n\n")
    variables = {"SESSION": roost.url + session.path, "KEY": roost.api_key}
    model.reply("500.")

    (uploaded,) = answers(terminal.run(upload, **variables))
    answers(terminal.run(filled(send, {"0199…": uploaded["id"]}), **variables))

    session.wait("run_completed")
    assert session.events("message_user")[0]["attachments"][0]["name"] == "sales.csv"
    assert answers(upload.rpartition("# ")[2])[0].keys() == uploaded.keys()


@runs("guides/files.md#the-volume sh")
def test_a_file_is_put_in_the_volume(sample, roost, session, terminal):
    Path("sales.csv").write_text("tea,500\n")
    terminal.run(sample, KEY=roost.api_key, ROOST=roost.url, SESSION=session.id)
    assert roost.get(f"{session.path}/volume/tmp/in/sales.csv").text == "tea,500\n"


@runs("reference/security.md#the-audit-log sh")
def test_refusals_are_listed(sample, roost, terminal):
    roost.post("/v1/auth/sign-in", json={"email": "admin@example.com", "password": "not the password"})
    (page,) = answers(terminal.run(sample, USER_TOKEN=roost.user_token))
    assert {entry["result"] for entry in page["items"]} == {"denied"}


@runs("reference/model-calls.md#long-results sh")
def test_the_whole_of_a_long_result_is_downloaded(sample, roost, model, mcp, terminal):
    session = roost.chat(model, mcp=[grant(mcp)])
    model.reply(Call("mcp__crm__get_weather", {"city": "a" * 200_000}))
    model.reply("Sunny.")
    session.ask("Weather?")
    call_id = session.events("tool_result")[0]["call_id"]

    terminal.run(f"{sample.strip()} > whole.txt", KEY=roost.api_key, SESSION=session.id, CALL_ID=call_id)

    assert Path("whole.txt").read_text() == f"It is sunny in {'a' * 200_000}."


@runs("guides/models.md#add-a-provider sh")
def test_a_provider_is_created(sample, roost, model, terminal):
    ours = {"https://api.anthropic.com": model.base_url("anthropic"), "sk-ant-...": model.api_key}
    (provider,) = answers(terminal.run(filled(sample, ours)))
    model.reply("Hello.")
    assert roost.chat(model, provider=provider).ask("Hi") == "Hello."


@runs("guides/usage.md#track-and-limit-cost sh")
def test_usage_is_reported_by_customer(sample, roost, model, terminal):
    model.reply("Hello.")
    roost.session(roost.starter, metadata={"customer": "initech"}).ask("Hi")
    today, day = datetime.now(UTC).date(), timedelta(days=1)
    script = filled(sample, {"2026-03-01T": f"{today - day}T", "2026-04-01T": f"{today + day}T"})
    (report,) = answers(terminal.run(script, WORKSPACE=roost.workspace_id, API_KEY=roost.api_key))
    assert "initech" in str(report)


@runs(
    "guides/skills.md#add-a-skill markdown", "guides/skills.md#upload-it sh", "guides/skills.md#grant-it json"
)
def test_a_skill_is_written_uploaded_and_granted(sample, roost, model, terminal):
    instructions, upload, granted = sample
    Path("expenses").mkdir()
    Path("expenses/SKILL.md").write_text(instructions)

    (version,) = answers(terminal.run(upload))

    model.reply("Hello.")
    roost.chat(model, **json.loads(filled(granted, {"…": version["skill_id"]}))).ask("Hi")
    assert "Checks expense claims." in json.dumps(model.requests[-1].body)


@runs("guides/command-line.md#work-from-the-terminal sh")
def test_agents_and_sessions_are_listed_around_a_chat(sample, roost, model, terminal):
    model.reply("Noon.")
    agents, _, sessions = terminal.run(sample).partition("Noon.\n")
    assert roost.starter["id"] in agents
    assert sessions.startswith(ok(roost.get("/v1/sessions"))["items"][0]["id"])


@runs("guides/command-line.md#log-in sh")
def test_a_key_is_saved_and_forgotten(sample, roost, terminal):
    log_in, log_out = sample.splitlines()
    saved = Path("config/roost/credentials.json")
    terminal.run(log_in)
    assert roost.api_key in saved.read_text()
    terminal.run(log_out)
    assert not saved.exists() or roost.api_key not in saved.read_text()


@runs("guides/command-line.md#from-a-script sh")
def test_a_script_gets_the_reply_alone(sample, model, terminal):
    model.reply("Wren, rook, owl.")
    model.reply("Oak, ash, elm.")
    assert answers(terminal.run(sample))[0]["text"] == "Oak, ash, elm."
    assert Path("birds.md").read_text() == "Wren, rook, owl.\n"


@runs("guides/command-line.md#read-a-session sh")
def test_a_session_is_shown_tailed_and_exported(sample, model, session, terminal):
    model.reply("Good morning.")
    session.ask("Hello")
    printed = terminal.run(sample)
    assert printed.count("Good morning.") == 2
    assert "run_completed" in printed
    assert "Good morning." in Path("hello.md").read_text()


@runs("guides/command-line.md#push-skills-and-functions sh")
def test_a_skill_is_pushed(sample, roost, terminal):
    terminal.run(sample)
    assert len(ok(roost.get("/v1/skills", params={"search": "greetings"}))["items"]) == 1


@runs("guides/agents.md#from-a-file sh")
def test_starter_is_copied_through_a_file(sample, roost, terminal):
    terminal.run(sample)
    (second,) = ok(roost.get("/v1/agents", params={"search": "Second"}))["items"]
    copy, original = (
        ok(roost.get(f"/v1/agents/{each['id']}/versions/1")) for each in (second, roost.starter)
    )
    assert copy["config"] == original["config"]


@runs("guides/replays.md#replay-and-fork-sessions sh")
def test_a_session_is_replayed(sample, model, session, terminal):
    model.reply("Good morning.")
    session.ask("Hello")
    model.reply("Hello.")
    assert "  same  v" in terminal.run(sample)
