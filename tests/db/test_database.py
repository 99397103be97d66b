import asyncio
import json
import sqlite3
import threading
import time
from contextlib import closing
from types import SimpleNamespace
from uuid import uuid4

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from roost.db.checkpoints import is_due
from roost.db.database import READERS, create_engine
from roost.db.faults import StorageFault
from roost.db.migrate import migrate
from roost.db.schema import metadata
from roost.log.tables import purges
from roost.settings import Settings
from roost.startup import StartupError, open_database
from roost.startup import database_url as url_of
from roost.usage.record import Account
from support.client import PATIENCE

pytestmark = pytest.mark.both_databases


@pytest.fixture
def on_commit():
    """Of any engine."""
    listeners = []

    def listen(listener):
        sa.event.listen(sa.Engine, "commit", listener)
        listeners.append(listener)

    yield listen
    for listener in listeners:
        sa.event.remove(sa.Engine, "commit", listener)


def insert(tx, value):
    tx.execute(purges.insert(), {"session_id": value})


def stored(tx):
    return set(tx.execute(sa.select(purges.c.session_id)).scalars())


async def hold_writer(database):
    """Until the event is set, writes queue up, and so then share a commit."""
    held, release = threading.Event(), threading.Event()
    holding = asyncio.create_task(database.write(lambda _: (held.set(), release.wait())))
    await asyncio.to_thread(held.wait)
    holding.cancel()
    return release


async def test_writes_that_share_a_commit_fail_alone(database, on_commit):
    a, b, c = uuid4(), uuid4(), uuid4()
    told, commits = [], []
    on_commit(lambda _: commits.append(1))

    def write(*values):
        def work(tx):
            tx.after_commit(lambda: told.append(values))
            for value in values:
                insert(tx, value)

        return asyncio.create_task(database.write(work))

    release = await hold_writer(database)
    writes = [write(a), write(b, a), write(c)]
    await asyncio.sleep(0)
    release.set()
    first, second, third = await asyncio.gather(*writes, return_exceptions=True)

    assert (first, type(second), third) == (None, sa.exc.IntegrityError, None)
    assert await database.read(stored) == {a, c}
    assert told == [(a,), (c,)]
    assert len(commits) == 2


async def test_nothing_is_acknowledged_or_published_when_the_commit_fails(database, on_commit):
    told, faults = [], [OSError("disk full")]

    def refuse(_):
        if faults:
            raise faults.pop()

    on_commit(refuse)
    with pytest.raises(OSError, match="disk full"):
        await database.write(lambda tx: (insert(tx, uuid4()), tx.after_commit(lambda: told.append(1))))

    await database.write(lambda tx: insert(tx, uuid4()))
    assert (len(await database.read(stored)), told) == (1, [])


async def test_a_fault_of_storage_undoes_the_whole_commit_and_leaves_no_lock(database):
    full = sqlite3.OperationalError()
    full.sqlite_errorname = "SQLITE_FULL"

    def fail(tx):
        half_read = tx.execute(sa.text("SELECT 1 FROM purges UNION ALL SELECT 2 UNION ALL SELECT 3"))
        half_read.fetchone()
        raise sa.exc.OperationalError("INSERT", None, full)

    both = await asyncio.gather(
        database.write(lambda tx: insert(tx, uuid4())), database.write(fail), return_exceptions=True
    )
    await database.write(lambda tx: insert(tx, uuid4()))

    assert [type(each) for each in both] == [StorageFault, StorageFault]
    assert len(await database.read(stored)) == 1


async def test_the_event_loop_goes_on_while_a_write_waits_for_a_lock(database, backend):
    with closing(database.engine.raw_connection()) as other:
        other.cursor().execute("BEGIN IMMEDIATE" if backend == "sqlite" else "LOCK TABLE purges")
        write = asyncio.create_task(database.write(lambda tx: insert(tx, uuid4())))
        await database.read(lambda tx: tx.scalar(sa.select(1)))
        assert not write.done()

    await write
    assert len(await database.read(stored)) == 1


async def test_nothing_of_a_write_is_seen_while_it_is_synced(database, on_commit):
    syncing, synced = threading.Event(), threading.Event()
    on_commit(lambda _: (syncing.set(), synced.wait()))
    write = asyncio.create_task(database.write(lambda tx: insert(tx, uuid4())))
    await asyncio.to_thread(syncing.wait)

    meanwhile = write.done(), await database.read(stored)
    synced.set()
    await write

    assert meanwhile == (False, set())


async def test_a_write_whose_caller_gave_up_is_still_published(database):
    told = asyncio.Event()
    release = await hold_writer(database)
    write = asyncio.create_task(database.write(lambda tx: tx.after_commit(told.set)))
    await asyncio.sleep(0)

    write.cancel()
    release.set()

    assert await told.wait()


async def test_work_runs_once_and_never_on_the_event_loop(database):
    threads = []

    for way in (database.read, database.write):
        await way(lambda _: threads.append(threading.current_thread()))

    assert len(threads) == 2
    assert threading.current_thread() not in threads


@pytest.mark.one_server("SQLite's write-ahead log")
async def test_a_large_write_ahead_log_is_copied_into_the_database_and_started_again(tmp_path):
    database, clock = open_database(Settings(data=tmp_path)), asyncio.get_running_loop().time
    await database.write(lambda tx: tx.execute(sa.text("CREATE TABLE large AS SELECT zeroblob(6000000)")))

    assert is_due(database.engine)

    until = clock() + PATIENCE
    while is_due(database.engine) and clock() < until:
        await database.write(lambda tx: insert(tx, uuid4()))

    assert not is_due(database.engine)
    assert (tmp_path / "roost.db").stat().st_size > 6_000_000
    await database.close()


async def test_a_brief_read_waits_behind_no_long_one(database):
    release = threading.Event()
    long_reads = asyncio.gather(
        *(database.read(lambda _: release.wait(PATIENCE)) for _ in range(2 * READERS))
    )
    await asyncio.sleep(0)

    await database.read(stored, brief=True)
    release.set()

    assert all(await long_reads)


async def test_a_result_that_was_left_half_read_does_not_make_later_reads_stale(database):
    await database.write(lambda tx: [insert(tx, uuid4()) for _ in range(5)])
    kept = []

    def read_half(tx):
        kept.append(tx.execute(purges.select()))
        kept[0].fetchone()

    await database.read(read_half, brief=True)
    await database.write(lambda tx: tx.execute(purges.delete()))

    assert await database.read(stored, brief=True) == set()


async def test_work_that_runs_out_of_rows_fails_alone(database):
    both = database.write(lambda _: next(iter([]))), database.write(lambda tx: insert(tx, uuid4()))

    assert list(map(type, await asyncio.gather(*both, return_exceptions=True))) == [RuntimeError, type(None)]


async def test_closing_finishes_the_queued_writes_even_if_every_task_was_cancelled(database, settings):
    closed, others = open_database(settings), asyncio.all_tasks()
    for _ in range(100):
        asyncio.ensure_future(closed.write(lambda tx: insert(tx, uuid4())))  # noqa: RUF006
    await asyncio.sleep(0)
    for task in asyncio.all_tasks() - others:
        task.cancel()

    await closed.close()

    assert len(await database.read(stored)) == 100
    with pytest.raises(StorageFault, match="stopping"):
        await closed.write(lambda _: None)


async def test_a_write_that_is_undone_still_counts_all_of_a_runs_time(database, monkeypatch):
    account, now = Account(uuid4(), uuid4(), uuid4(), {}), time.monotonic() + 60
    monkeypatch.setattr("roost.usage.record.time", SimpleNamespace(monotonic=lambda: now))

    with pytest.raises(ZeroDivisionError):
        await database.write(lambda tx: account.lap_ms(tx) / 0)
    again = await database.write(account.lap_ms)

    assert (again >= 60_000, await database.write(account.lap_ms)) == (True, 0)


async def test_commits_are_synced(database, backend):
    question, answer = {"sqlite": ("PRAGMA synchronous", 2), "postgresql": ("SHOW synchronous_commit", "on")}[
        backend
    ]

    assert await database.write(lambda tx: tx.scalar(sa.text(question))) == answer


def described(engine):
    """All of the schema, but for the order of columns, which a migration can only add at the end."""
    inspector = sa.inspect(engine)
    parts = ("columns", "indexes", "foreign_keys", "unique_constraints", "check_constraints")
    return {
        table: [
            *(sorted(map(spelled, getattr(inspector, f"get_{part}")(table))) for part in parts),
            inspector.get_pk_constraint(table),
            engine.name == "sqlite" and inspector.get_table_options(table),
        ]
        for table in inspector.get_table_names()
    }


def spelled(part):
    return json.dumps(part, default=str, sort_keys=True)


async def test_the_migrations_make_exactly_the_tables_that_a_new_database_gets(
    database, request, backend, tmp_path
):
    url = request.getfixturevalue("postgres").new_database() if backend != "sqlite" else None
    (tmp_path / "old").mkdir()
    old = create_engine(url_of(Settings(data=tmp_path / "old", database_url=url)))
    migrate(old, to="0001")

    migrate(old)

    assert described(old) == described(database.engine)
    with old.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    old.dispose()


async def test_a_database_from_a_newer_release_is_left_alone(database, settings):
    await database.write(lambda tx: tx.execute(sa.text("UPDATE alembic_version SET version_num = '9999'")))

    with pytest.raises(StartupError, match="newer Roost"):
        open_database(settings)
