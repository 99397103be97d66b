"""Workers that die, freeze, leave or fill up, and a database that restarts."""

import signal
import time
from contextlib import closing
from uuid import uuid4

import psycopg
import pytest

from roost.runtime.cluster.relay import RELAYED_BYTES
from roost.testing import Call, Gate, Text
from support import forked
from support.client import PATIENCE, error, grant, text_of
from support.cluster import Cluster
from support.postgres import running_postgres
from support.server import check_output
from support.stored import query, rows_of
from support.tenants import other_workspace

PLACES = 5  # on each of two workers


@pytest.fixture(scope="module")
def _nodes(cluster_parts, tmp_path_factory):
    settings = {"node_lease_secs": 3, "shutdown_grace_secs": 600, "max_concurrent_runs": PLACES}
    with running_postgres() as postgres:
        parts = cluster_parts._replace(postgres=postgres)
        with closing(Cluster(parts, tmp_path_factory.mktemp("cluster"), api=1, **settings)) as cluster:
            yield cluster
            cluster.kill()
    check_output(cluster.output)


@pytest.fixture
def nodes(_nodes):
    _nodes.start()
    return _nodes


def wait_until(is_so):
    deadline = time.monotonic() + PATIENCE
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_busy_workspace_leaves_places_for_the_others(nodes, model):
    busy, quiet, held = nodes.agent(model), other_workspace(nodes).chat(model), Gate()
    model.respond = lambda request: (
        "Hello." if request.transcript == [("user", "Hi")] else Text(held, "Done.")
    )
    crowd = [nodes.session(busy) for _ in range(3 * PLACES)]
    for session in crowd:
        session.send("Work")
    wait_until(lambda: len(model.requests) >= 2 * (PLACES - 1))

    assert quiet.ask("Hi") == "Hello."

    assert len(model.requests) == 2 * (PLACES - 1) + 1
    held.open()
    assert {session.wait_for_end()["type"] for session in crowd} == {"run_completed"}


def test_a_run_from_the_end_of_a_burst_is_not_overtaken_for_ever(nodes, model):
    agent, held = nodes.agent(model), Gate()
    model.respond = lambda _: Text(held, "Done.")
    *burst, last, later = [nodes.session(agent) for _ in range(18)]
    at_work, waiting = burst[: 2 * (PLACES - 1)], burst[2 * (PLACES - 1) :]
    for count, session in enumerate(at_work, 1):
        session.send("Work")
        wait_until(lambda count=count: len(model.requests) == count)
    for session in waiting:
        session.send("Wait")
    last.send("Last")
    for session in waiting:
        session.cancel()
    later.send("Later")
    ranks = (
        "SELECT DISTINCT priority FROM procrastinate_jobs WHERE queue_name = 'crowded' AND status = 'todo'"
    )
    wait_until(lambda: len(query(nodes, ranks)) == 1)

    at_work[0].cancel()

    wait_until(lambda: len(model.requests) > len(at_work))
    assert model.requests[len(at_work)].transcript == [("user", "Last")]
    held.open()
    assert {session.wait_for_end()["type"] for session in (*at_work[1:], last, later)} == {"run_completed"}


def test_a_worker_that_was_frozen_past_its_lease_is_fenced_and_then_works_again(nodes, model, mcp):
    session = nodes.chat(model, mcp=[grant(mcp)])
    model.reply(Text(stale := Gate(), "Deploying."), Call("mcp__crm__deploy", {"target": "stale"}))
    model.reply(Text("Nothing ", fresh := Gate(), "to ", end := Gate(), "do."))
    session.send("Go")
    stale.wait_reached()
    frozen = nodes.worker_of(session)

    frozen.freeze()
    stale.open()
    fresh.wait_reached()
    other = nodes.worker_of(session)
    with session.stream(deltas=True) as stream:
        first = stream.until("delta")
        frozen.thaw()
        frozen.wait_for_output("silent for longer than its lease")
        fresh.open()
        second = stream.until("delta")
    end.open()

    assert (second["target"], second["n"]) == (first["target"], 1)
    session.wait("run_completed")
    other.stop()
    model.reply("Back.")
    assert session.ask("Again") == "Back."
    assert [text_of(reply) for reply in session.events("message_assistant")] == ["Nothing to do.", "Back."]
    assert mcp.calls == []


# No worker can join while the test holds lock 1. A sequence counts even the tries that are rolled back.
GATE_ON_JOINING = """
    CREATE SCHEMA gate;
    CREATE SEQUENCE gate.tries;
    CREATE FUNCTION gate.wait() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
    CREATE FUNCTION gate.count() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM nextval(''gate.tries''); RETURN NULL; END';
    CREATE TRIGGER joining BEFORE INSERT ON nodes EXECUTE FUNCTION gate.wait();
    CREATE TRIGGER taking BEFORE UPDATE ON tickets EXECUTE FUNCTION gate.count();
"""


@pytest.fixture
def database(nodes):
    with psycopg.connect(nodes.settings["database_url"], autocommit=True) as connection:
        yield connection
        connection.execute("SELECT pg_advisory_unlock_all(); DROP SCHEMA IF EXISTS gate CASCADE")


def test_a_worker_that_was_taken_for_dead_takes_no_run_until_it_has_joined_again(nodes, model, database):
    session = nodes.chat(model)
    model.respond = lambda _: "Back."
    database.execute(GATE_ON_JOINING)
    database.execute("SELECT pg_advisory_lock(1)")
    database.execute("DELETE FROM nodes")  # as another worker does when a lease lapses

    session.send("Go")
    wait_until(lambda: model.requests or query(nodes, "SELECT last_value FROM gate.tries")[0][0] >= 2)

    assert model.requests == []
    assert rows_of(nodes, session, "tickets", "taken") == [(False,)]
    database.execute("SELECT pg_advisory_unlock(1)")
    assert text_of(session.wait("message_assistant")) == "Back."
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    "fate",
    [
        "DELETE FROM procrastinate_jobs",
        "UPDATE procrastinate_jobs SET status = 'doing'",
        "UPDATE procrastinate_jobs SET status = 'failed'",
    ],
    ids=["lost", "fetched_by_a_dead_worker", "left_in_a_change_of_priority"],
)
def test_a_queued_run_starts_whatever_became_of_its_job(nodes, model, database, fate):
    session = nodes.chat(model)
    model.reply("Here.")
    for worker in nodes.workers:
        worker.stop()
    session.send("Go")
    assert database.execute(f"{fate} WHERE args ->> 'session' = %s", [session.id]).rowcount == 1
    database.execute(
        "INSERT INTO procrastinate_jobs (queue_name, task_name) VALUES (%s, 'errand')", [uuid4()]
    )

    nodes.workers[0].start()

    assert text_of(session.wait("message_assistant")) == "Here."
    wait_until(lambda: query(nodes, "SELECT id FROM procrastinate_jobs WHERE task_name <> 'timers'") == [])


def test_a_dead_workers_run_goes_on_and_its_call_is_not_repeated(nodes, model, mcp):
    session = nodes.chat(model, mcp=[grant(mcp)])
    model.reply(Call("mcp__crm__slow", {"key": "pay"}))
    model.reply("I will check first.")
    session.send("Pay")
    mcp.wait_started("pay")

    nodes.worker_of(session).kill()

    assert text_of(session.wait("tool_result")).startswith("Outcome unknown")
    session.wait("run_completed")
    assert mcp.calls == [("slow", {"key": "pay"})]


def test_a_worker_that_is_told_to_stop_finishes_its_calls_and_passes_its_runs_on(nodes, model, mcp):
    leaving, staying = sorted(nodes.workers, key=lambda node: node.name)
    staying.stop()
    paying, writing = nodes.chat(model, mcp=[grant(mcp)]), nodes.chat(model)
    model.reply(Call("mcp__crm__slow", {"key": "pay"}))
    model.reply(Text("Half", never := Gate()))
    model.respond = lambda _: "Done."
    paying.send("Pay")
    mcp.wait_started("pay")
    writing.send("Write")
    never.wait_reached()
    staying.start()
    printed = len(nodes.output)

    leaving.process.send_signal(signal.SIGTERM)
    nodes.wait_for_output("Waiting up to 600 s", printed)
    error(leaving.get("/readyz"), 503)
    assert nodes.chat(model).ask("Anyone?") == "Done."
    mcp.release("pay")

    assert leaving.process.wait(PATIENCE) == 0
    leaving.stop()
    assert paying.wait_for_end()["type"] == writing.wait_for_end()["type"] == "run_completed"
    assert [text_of(result) for result in paying.events("tool_result")] == ["Released pay."]
    assert "lease" not in "".join(nodes.output[printed:])


def test_a_crash_of_postgresql_costs_no_result_no_reply_and_no_stream(nodes, model, mcp):
    paying, writing = nodes.chat(model, mcp=[grant(mcp)]), nodes.chat(model)
    model.reply(Call("mcp__crm__slow", {"key": "pay"}))
    model.reply(Text("A long ", last_word := Gate(), "answer."))
    model.respond = lambda _: "Done."
    with writing.stream() as stream:
        paying.send("Pay")
        mcp.wait_started("pay")
        writing.send("Write")
        last_word.wait_reached()
        stream.until("run_started")

        nodes.postgres.kill()
        mcp.release("pay")
        last_word.open()
        error(nodes.get(paying.path), 503)
        nodes.postgres.start()

        assert text_of(stream.until("message_assistant")) == "A long answer."
    paying.wait("run_completed")
    assert [text_of(result) for result in paying.events("tool_result")] == ["Released pay."]
    assert writing.ask("More") == "Done."
    assert (len(mcp.calls), len(model.requests)) == (1, 4)


def test_a_stream_that_needs_the_log_while_postgresql_is_down_waits_for_it(nodes, model):
    session, (api,) = nodes.chat(model), nodes.apis
    model.reply(Text(first_word := Gate(), long := "x" * 2 * RELAYED_BYTES))
    replied = f"SELECT 1 FROM events WHERE session_id = '{session.id}' AND type = 'message_assistant'"
    with session.stream() as stream:
        session.send("Write")
        first_word.wait_reached()
        stream.until("run_started")

        api.freeze()  # so that it hears of the reply only once it cannot read it
        first_word.open()
        wait_until(lambda: query(nodes, replied))
        nodes.postgres.kill()
        api.thaw()
        try:
            assert next(stream).comment == "keep-alive"
        finally:
            nodes.postgres.start()

        reply = next(frame for frame in stream if not frame.comment)
        assert text_of(reply.data) == long


def test_a_single_server_is_kept_off_the_database_even_after_that_has_restarted(nodes, tmp_path):
    nodes.postgres.restart()
    holders = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ShareLock'"
    wait_until(lambda: query(nodes, holders) == [(len(nodes.nodes),)])
    alone = nodes.environment | {"ROOST_ROLE": "", "ROOST_VALKEY_URL": "", "ROOST_DATA": str(tmp_path)}

    single = forked.run(["serve", "--port", "0"], alone, PATIENCE)

    assert single.returncode == 1
    assert "Another Roost server is using this database" in single.stderr
