"""MCP servers that the administrator lists, and Roost runs."""

import asyncio
import json
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from roost.features.mcp.programs import BadPrograms, read_programs
from roost.testing import Call
from support import booking
from support.client import ok, text_of
from support.everything import NODE, SCRIPT
from support.forms import Shown
from support.stored import nodes_of

TOKEN = "sesame-4f9a71c2"
PLAIN = str(Path(booking.__file__).with_name("plain_stdio_server.py"))
SERVERS = {
    "plain": {"command": sys.executable, "args": ["-S", PLAIN], "env": {"TOKEN": TOKEN, "PORT": 80}},
    "予約": {"command": sys.executable, "args": [booking.__file__]},
    "everything": {"command": str(NODE), "args": [str(SCRIPT), "stdio"]},
    "broken": {"command": sys.executable, "args": ["-S", "-c", "raise SystemExit(3)"]},
}


@pytest.fixture
def listed(tmp_path):
    servers = {name: entry | {"workspaces": "*"} for name, entry in SERVERS.items()}
    (path := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    return path


@pytest.fixture
def plain(session_with, listed):
    return lambda **settings: session_with(own="stdio://plain", settings={"mcp_servers": listed, **settings})


def granted(name):
    return [{"name": "own", "url": f"stdio://{name}", "default_policy": "allow"}]


def until(done):
    deadline = time.monotonic() + 20
    while not done():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    return True


async def ended(pid):
    await asyncio.to_thread(until, lambda: is_gone(pid))


def result(session, model, tool):
    model.reply(Call(f"mcp__own__{tool}"))
    model.reply("Done.")
    session.ask("Go")
    return text_of(session.events("tool_result")[-1])


async def test_each_session_has_its_own_process_until_it_is_idle(plain):
    session = plain(local_mcp_idle_secs=0.5)
    pid, again = await asyncio.gather(session.text("pid"), session.text("pid"))
    assert pid == again != await session.another().text("pid")

    await ended(pid)

    assert int(await session.text("pid")) != int(pid)


async def test_an_idle_process_gives_up_its_place_and_a_busy_one_does_not(plain, tmp_path):
    first = plain(max_local_mcp_servers=1)
    pid, second = await first.text("pid"), first.another()
    await second.text("pid")
    assert is_gone(pid)

    hanging = asyncio.create_task(second.call("hang"))
    await asyncio.to_thread(until, (tmp_path / "hanging").exists)
    assert "are busy. Try again later. The tool did not run." in await first.text("pid")
    hanging.cancel()


async def test_a_server_sees_none_of_roosts_environment_and_its_own_is_redacted(plain, monkeypatch):
    monkeypatch.setenv("ROOST_MODEL_API_KEY", "not-for-tools")

    seen = json.loads(await plain().text("env"))

    assert (seen["TOKEN"], seen["PORT"]) == ("[redacted]", "80")
    assert "PATH" in seen
    assert "ROOST_MODEL_API_KEY" not in seen


async def test_a_crash_in_mid_call_is_not_repeated(plain, tmp_path, caplog):
    session = plain()

    told = await session.text("crash")

    assert "exited with status 1. The outcome is unknown" in told
    assert (await session.text("pid")).isdigit()
    assert (tmp_path / "crashes").read_text() == "x"
    assert "Lost the database at [redacted]" in caplog.text


@pytest.mark.parametrize("tool", ["flood", "chatter", "babble"])
async def test_endless_output_is_cut_off(plain, tool):
    session = plain(max_mcp_response_bytes=100_000)
    pid = await session.text("pid")

    assert "more than 100,000 bytes" in await session.text(tool)
    assert is_gone(pid)


@pytest.mark.slow
async def test_short_lines_are_cut_off_long_before_the_limit_in_bytes(plain):
    assert "more than 50,000 lines" in await plain().text("chatter")


async def test_an_exit_is_noticed_though_a_child_holds_the_pipes(plain):
    assert "exited with status 4. The outcome is unknown" in await plain(tool_timeout_secs=20).text("abandon")


async def test_an_error_or_a_malformed_answer_ends_the_call_and_not_the_process(plain):
    session = plain(tool_timeout_secs=20)
    pid = await session.text("pid")

    assert "could not be read. The outcome is unknown" in await session.text("garble")
    assert "does not know: 'task'. The outcome is unknown" in await session.text("odd")
    assert (await session.text("refuse")).endswith('error -32602: No. Details: {"missing":"city"}')
    assert await session.text("pid") == pid


async def test_a_server_hears_of_a_cancellation_and_may_exit_by_itself_when_stopped(plain, tmp_path):
    session = plain()
    pid, call = await session.text("pid"), asyncio.create_task(session.call("wait"))
    await asyncio.to_thread(until, (tmp_path / "waiting").exists)

    call.cancel()

    assert await session.text("pid") == pid
    assert json.loads((tmp_path / "heard").read_text())["method"] == "notifications/cancelled"
    await session.broker.close()
    assert (tmp_path / f"left-{pid}").exists()


async def test_a_server_that_does_not_start_costs_only_its_own_tools(session_with, listed):
    session = session_with(a="stdio://broken", b="stdio://plain", settings={"mcp_servers": listed})

    listing = await session.list()

    assert listing.problems == (
        "mcp:a: Its tools are unavailable. The local MCP server exited with status 3.",
    )
    assert "pid" in session.tools


@pytest.mark.parametrize("by", [signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_its_session_or_roost(own_roost, model, listed, by):
    roost = own_roost("--mcp-servers", listed)
    deleted, session = (roost.chat(model, mcp=granted("plain")) for _ in range(2))
    pid, deaf_to_sigterm = result(deleted, model, "pid"), result(session, model, "cling")

    ok(roost.delete(deleted.path))
    until(lambda: is_gone(pid))
    assert not is_gone(deaf_to_sigterm)
    nodes = [psutil.Process(node.process.pid) for node in nodes_of(roost)]
    rest = [child for node in nodes for child in node.children(recursive=True)]

    roost.stop(by)
    assert int(deaf_to_sigterm) in [each.pid for each in rest]
    until(lambda: all(is_gone(each.pid) for each in rest))


def test_either_kind_of_local_server_can_ask_a_person(own_roost, model, listed, tmp_path):
    roost = own_roost(mcp_servers=listed)
    with pytest.raises(AssertionError, match=r"No local MCP server is named.*--mcp-servers"):
        roost.agent(model, mcp=granted("/bin/true"))

    def form_of(name, tool, *, goes_on=True):
        session = roost.chat(model, mcp=granted(name))
        model.reply(Call(f"mcp__own__{tool}"))
        if goes_on:
            model.reply("Done.")
        session.send("Go")
        return session, Shown(session)

    session, form = form_of("予約", "book")
    ok(form.submit(guests="2"))
    assert text_of(session.wait("tool_result")) == "Booked for 2."
    session.wait("run_completed")

    session, form = form_of("everything", "trigger-elicitation-request")
    ok(form.reply({"type": "declined", "data": {}}))
    assert "User declined" in text_of(session.wait("tool_result"))
    session.wait("run_completed")

    session, form = form_of("plain", "ask", goes_on=False)
    session.cancel()
    until(lambda: (tmp_path / "answer").exists() and (tmp_path / "answer").read_text() == "cancel")

    session, form = form_of("plain", "ask")
    psutil.Process(int(form.questions["1"]["prompt"])).kill()
    assert session.wait("input_resolved")["resolution"] == {"type": "expired"}
    assert "outcome is unknown" in text_of(session.wait("tool_result"))
    session.wait("run_completed")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_the_file_is_read_as_people_save_it(tmp_path, monkeypatch, encoding):
    monkeypatch.setenv("CRM_KEY", TOKEN)
    entry = {"command": "sh", "args": ["営業", "--key=${CRM_KEY}", "${UNSET:-8}"], "autoApprove": []}
    written = {"mcpServers": {"顧客": entry, "old": {"command": "gone", "disabled": True}}}
    path = tmp_path / "mcp.json"
    path.write_text(json.dumps(written, indent=2, ensure_ascii=False), encoding, newline="\r\n")

    [(name, program)] = read_programs(path).items()

    assert (name, program.command[1:]) == ("顧客", ("営業", f"--key={TOKEN}", "8"))
    assert TOKEN in program.secrets


@pytest.mark.parametrize(
    ("entries", "named"),
    [
        ('"a": {"command": "sh"},\n', "Line 2"),
        ('"a": {"command": "sh"}, "a": {"command": "sh"}', '"a" appears twice'),
        ('"a": {"command": "npx -y thing"}', 'Arguments go in "args"'),
        ('"a": {"command": "sh", "arg": []}', 'Did you mean "args"'),
        ('"a": {"command": "sh", "args": "-c"}', '"a": args'),
        ('"a": {"command": "sh", "cwd": "nowhere"}', "not a directory"),
        ('"a": {"command": "sh", "env": {"K": "${NEVER_SET}"}}', "NEVER_SET"),
        ('"a": {"command": "sh", "workspaces": ["Sales"]}', "list of workspace ids"),
        ('"a": {"command": "sh", "workspace": "*"}', 'Did you mean "workspaces"'),
        ('"a": {"url": "https://example.invalid"}', "by that URL"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, entries, named):
    (path := tmp_path / "mcp.json").write_text(f'{{"mcpServers": {{{entries}}}}}')
    with pytest.raises(BadPrograms, match=named):
        read_programs(path)


def test_a_mistake_in_the_file_stops_the_start(own_roost, tmp_path):
    with pytest.raises(AssertionError, match=r"--mcp-servers \S+absent.json: It cannot be read"):
        own_roost(mcp_servers=tmp_path / "absent.json", bootstrap=False)
