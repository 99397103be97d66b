"""A fault outside the run gives a clear error, and recovery needs no person."""

import operator
import resource
import socket
import sqlite3
from contextlib import ExitStack, closing, contextmanager

import psutil
import psycopg
import pytest

from roost.testing import Call, Gate, ScriptedModel, Text
from support.client import error, grant, ok, text_of
from support.small_disk import ServerOnSmallDisk
from support.stored import nodes_of
from support.volume import eventually, with_volume

MIB = 1024 * 1024


@pytest.fixture
def full_disk(tmp_path):
    roost = ServerOnSmallDisk(tmp_path)
    yield roost, roost.disk_full, "disk is full"
    roost.stop()
    roost.unmount()
    assert "Traceback" not in "".join(roost.output)


@pytest.fixture
def locked_database(own_roost):
    roost = own_roost(database_lock_secs=0.2)

    @contextmanager
    def locked():
        with closing(sqlite3.connect(roost.data / "roost.db", timeout=60)) as other:
            other.execute("BEGIN IMMEDIATE")
            yield

    return roost, locked, "holds a lock"


@pytest.fixture
def unreachable_database(own_roost, postgres):
    url = postgres.new_database()
    server, _, name = url.rpartition("/")

    @contextmanager
    def closed():
        with psycopg.connect(f"{server}/postgres", autocommit=True) as admin:
            admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
            admin.execute(
                "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = %s", [name]
            )
            yield
            admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")

    return own_roost(database_url=url, secret_key="k" * 32), closed, "cannot be reached"


ON_SQLITE = pytest.mark.one_server("the fault is of SQLite's file")


@pytest.mark.parametrize(
    "kind",
    [
        pytest.param("full_disk", marks=ON_SQLITE),
        pytest.param("locked_database", marks=ON_SQLITE),
        "unreachable_database",
    ],
)
@pytest.mark.slow
def test_a_storage_outage_refuses_messages_and_costs_no_result_and_no_reply(request, model, mcp, kind):
    roost, outage, cause = request.getfixturevalue(kind)
    paying, writing = roost.chat(model, mcp=[grant(mcp)]), roost.chat(model)
    model.reply(Call("mcp__crm__slow", {"key": "pay"}))
    model.reply(Text("A long ", last_word := Gate(), "answer."))
    model.reply("Paid.")
    model.reply("Hello.")
    paying.send("Pay")
    mcp.wait_started("pay")
    writing.send("Write")
    last_word.wait_reached()

    def send():
        message = {"type": "input", "text": "Hi"}
        return roost.post(f"{writing.path}/events", json=message, headers={"Idempotency-Key": "hi"})

    with outage():
        mcp.release("pay")
        last_word.open()
        mcp.wait_idle()
        for _ in range(3):
            assert cause in error(send(), 503)["message"]
        roost.wait_for_output(cause)

    assert paying.wait_for_end()["type"] == writing.wait_for_end()["type"] == "run_completed"
    assert [text_of(result) for result in paying.events("tool_result")] == ["Released pay."]
    assert ok(send())["outcome"] == "new_run"
    writing.wait("run_completed")
    assert model.requests[-1].transcript == [
        ("user", "Write"),
        ("assistant", "A long answer."),
        ("user", "Hi"),
    ]
    assert (len(mcp.calls), len(model.requests)) == (1, 4)
    assert max(sum(cause in line for line in node.output) for node in nodes_of(roost)) == 1


@ON_SQLITE
@pytest.mark.slow
def test_on_a_full_disk_the_server_starts_and_deleting_makes_room(full_disk, model):
    roost, disk_full, cause = full_disk
    first, second, third = (with_volume(roost, model) for _ in range(3))
    for session, name in [(first, "a"), (first, "b"), (second, "a"), (third, "a")]:
        ok(session.data.put(name, bytes(MIB)))
    reserved = (roost.disk / "reserve").stat().st_size
    roost.stop()

    def is_full():
        roost.fill_disk()
        return cause in roost.patch(first.path, json={"display_name": "A"}).text

    with disk_full():
        roost.start()
        for path in (first.data.url("a"), f"{second.path}/volume", third.path):
            eventually(is_full)
            ok(roost.delete(path), 204)

        eventually(lambda: not (roost.disk / "volumes" / third.id).exists())
        assert (first.data.paths(), second.data.paths()) == (["b"], [])
        eventually(lambda: roost.patch(first.path, json={"display_name": "A"}).is_success)
        eventually(lambda: (roost.disk / "reserve").stat().st_size == reserved == 4 * MIB)


def test_a_provider_that_stalls_is_left_and_asked_again_up_to_five_times(own_roost, model):
    session = own_roost(model_idle_timeout_secs=0.2).chat(model)
    model.respond = lambda _: Text("Half", Gate())

    assert "ROOST_MODEL_IDLE_TIMEOUT_SECS" in session.ask_and_fail("Go")["error"]
    assert len(model.requests) == 5

    model.reply(Text("Half", stall := Gate()))
    model.respond = lambda _: "Whole."
    session.ask("Again")
    stall.wait_abandoned()
    assert [text_of(reply) for reply in session.events("message_assistant")] == ["Whole."]


def test_a_slow_call_is_neither_started_again_nor_taken_for_lost(own_roost, model, mcp):
    # The approval is the clock: sweeps expire it, and the same sweeps resume runs that look abandoned.
    session = own_roost(approval_timeout_secs=1.1).chat(model, mcp=[grant(mcp, deploy="require_approval")])
    model.reply(Call("mcp__crm__slow", {"key": "pay"}), Call("mcp__crm__deploy", {"target": "prod"}))
    model.reply("Paid.")
    session.send("Pay")
    mcp.wait_started("pay")

    session.wait("approval_resolved")
    mcp.release("pay")

    assert session.wait_for_end()["type"] == "run_completed"
    assert text_of(session.events("tool_result")[-1]) == "Released pay."
    assert mcp.calls == [("slow", {"key": "pay"})]


def test_readers_who_never_read_hold_little_memory_and_do_not_hold_up_shutdown(own_roost, model):
    roost = own_roost()
    session = roost.chat(model, model={"context_window": 100_000_000})
    for _ in range(2):  # all of these messages would be too much to have unread at once
        model.reply(Text(held := Gate()))
        session.send("Go")
        held.wait_reached()
        for _ in range(100):
            session.send("x" * 60_000)
        if len(model.requests) == 1:
            model.reply("Read.")
            held.open()
            session.wait("run_completed")

    def memory():
        return [psutil.Process(node.process.pid).memory_info().rss for node in nodes_of(roost)]

    before = memory()

    with ExitStack() as readers:
        for _ in range(40):
            stuck = readers.enter_context(socket.socket())
            stuck.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            stuck.connect(("127.0.0.1", roost.port))
            head = f"GET {session.path}/events/stream?after_seq=0 HTTP/1.1\r\nHost: localhost\r\n"
            stuck.sendall(f"{head}Authorization: Bearer {roost.api_key}\r\n\r\n".encode())
            assert stuck.recv(12) == b"HTTP/1.1 200"
        with session.stream(after_seq=0) as lively:  # the others have got as far as they can by its end
            for _ in range(202):
                lively.until("message_user")

        assert max(map(operator.sub, memory(), before)) < 40 * 3 * MIB  # each lacks 12 MB
        roost.stop()

    assert {node.process.returncode for node in nodes_of(roost)} == {0}
    assert "graceful shutdown exceeded" not in "".join(roost.output)


@ON_SQLITE
def test_a_reply_that_cannot_be_stored_fails_the_run_within_five_tries(own_roost):
    roost = own_roost()
    with ScriptedModel() as model:
        session = roost.chat(model)
        room = (roost.data / "roost.db-wal").stat().st_size + 400_000
        model.respond = lambda _: ["word " * (room // 5)]  # too large even if the log is emptied meanwhile
        resource.prlimit(roost.process.pid, resource.RLIMIT_FSIZE, (room, room))

        assert session.ask_and_fail("Go")["code"] == "storage"
        assert len(model.requests) == 5

    roost.kill()
    assert "disk I/O error" in "".join(roost.output)
    roost.output.clear()


@pytest.mark.one_server("nodes share their database")
def test_a_second_server_on_the_same_postgresql_database_is_refused(own_roost, postgres, tmp_path):
    roost = own_roost(database_url=postgres.new_database(), secret_key="k" * 32)

    second = roost.command("serve", "--port", 0, "--data", tmp_path, check=False)

    assert second.returncode == 1
    assert "Another Roost server is using this database" in second.stderr


def test_input_that_a_content_filter_refused_is_never_sent_again(roost, model, mcp):
    session = roost.chat(model, "openai_chat", mcp=[grant(mcp)])
    model.fail(400, code="content_filter", message="The prompt was filtered")
    model.reply(Call("mcp__crm__get_weather", {"city": "Oslo"}))
    model.fail(400, code="content_filter", message="The prompt was filtered")
    model.reply("Hello.")

    assert session.ask_and_fail("FLAGGED")["code"] == "content_refused"
    assert session.ask_and_fail("The weather?")["code"] == "content_refused"
    assert session.ask("Hi") == "Hello."

    first, second, _, result, last = (entry[1] for entry in model.requests[-1].transcript)
    assert ("content filter" in first, second, "content filter" in result, last) == (
        True,
        "The weather?",
        True,
        "Hi",
    )
    assert text_of(session.events("message_user")[0]) == "FLAGGED"
