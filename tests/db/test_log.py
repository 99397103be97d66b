import asyncio
import threading
from functools import partial
from unittest import mock

import pytest

from roost.agents.tables import agent_versions, agents
from roost.db.prepared import fetch
from roost.engine import changes
from roost.identity.bootstrap import ensure_workspace
from roost.log import reads, states
from roost.log.append import FOLDED_IN_A_WRITE, Fenced, Log
from roost.log.rows import FOLDED_BYTES_AT_ONCE
from roost.log.tables import purges, sessions
from roost.protocol.base import new_id, now
from roost.startup import open_database
from support.client import PATIENCE

pytestmark = pytest.mark.both_databases


class Watched(Log):
    def __init__(self, database):
        self.queued, self.published = [], []
        super().__init__(
            database,
            lambda tx, session, _: tx.after_commit(lambda: self.queued.append(session)),
            lambda _, rows: self.published.extend(row.seq for row in rows),
        )


class Forgetful(dict):
    def move_to_end(self, key):
        del self[key]


@pytest.fixture
def log(database):
    return Watched(database)


@pytest.fixture
async def session(database):
    def make(tx):
        workspace, agent, version, session = ensure_workspace(tx), new_id(), new_id(), new_id()
        named = {"name": "a", "allowed_origins": [], "latest_version": 1, "created_at": now()}
        tx.execute(agents.insert().values(id=agent, workspace_id=workspace, **named))
        published = {"version": 1, "model_provider_id": new_id(), "config": b"{}", "created_at": now()}
        tx.execute(agent_versions.insert().values(id=version, agent_id=agent, **published))
        owners = {"workspace_id": workspace, "agent_id": agent, "agent_version_id": version}
        blank = {"metadata": {}, "display_name": "", "attachments": False, "created_at": now()}
        tx.execute(sessions.insert().values(id=session, **owners, **blank))
        return session

    return await database.write(make)


def say(log, session, text="Hi"):
    return lambda tx: log.append(tx, session, partial(changes.accept, text=text, new_run_id="run"))


async def test_appends_that_race_are_numbered_in_turn_and_each_sees_the_last(database, log, session):
    await asyncio.gather(*(database.write(say(log, session, str(n))) for n in range(50)))

    rows = await database.read(lambda tx: reads.rows(tx, session, limit=100))
    assert [row.seq for row in rows] == log.published == list(range(1, 52))
    assert [row.type for row in rows] == ["run_queued"] + ["message_user"] * 50
    assert await log.load(session) == await Watched(database).load(session)


async def test_a_long_log_that_has_left_the_cache_is_not_folded_on_the_event_loop(database, log, session):
    await asyncio.gather(*(database.write(say(log, session)) for _ in range(FOLDED_IN_A_WRITE)))
    log.forget(session)
    threads = []

    def work(tx):
        tx.execute(purges.insert(), {"session_id": session})  # which would clash, were it done twice
        say(log, session)(tx)
        threads.append(threading.current_thread())

    await asyncio.gather(log.write(session, work), log.write(session, say(log, session)))

    assert len(threads) == 1
    assert threads != [threading.current_thread()]
    assert log.published == list(range(1, FOLDED_IN_A_WRITE + 4))


async def long_log(database, session):
    """Few rows, but three pages of bytes."""
    writer = Watched(database)
    for _ in range(6):
        await database.write(say(writer, session, "x" * (FOLDED_BYTES_AT_ONCE // 2 - 1000)))


@pytest.fixture
def folds(monkeypatch):
    """The bytes of each page that is folded."""
    sizes, fold = [], states.fold_bodies
    monkeypatch.setattr(
        states,
        "fold_bodies",
        lambda before, bodies: sizes.append(sum(map(len, bodies))) or fold(before, bodies),
    )
    return sizes


async def test_loads_of_a_cold_log_share_one_fold_whose_pages_are_bounded_in_bytes(
    database, log, session, folds
):
    await long_log(database, session)

    loaded = await asyncio.gather(*(log.load(session) for _ in range(10)))

    assert len(loaded[0].unread) == 6
    assert all(state is loaded[0] for state in loaded)
    assert max(folds) <= FOLDED_BYTES_AT_ONCE
    assert len([size for size in folds if size]) == 3


async def test_other_writes_do_not_wait_while_a_long_log_is_folded_for_one(
    database, log, session, monkeypatch
):
    await long_log(database, session)
    monkeypatch.setattr(log._states, "_cache", Forgetful())  # as if other sessions kept it out of the cache
    folding, written, fold = threading.Event(), threading.Event(), states.fold_bodies

    def held(before, bodies):
        folding.set()
        assert written.wait(PATIENCE)
        return fold(before, bodies)

    monkeypatch.setattr(states, "fold_bodies", held)
    append = asyncio.create_task(log.write(session, say(log, session)))
    await asyncio.to_thread(folding.wait, PATIENCE)

    await database.write(lambda tx: tx.after_commit(written.set))

    assert len((await append).state.unread) == 7
    assert log.published == [8]


async def test_a_write_that_arrives_during_a_load_folds_nothing_in_the_writer(
    database, log, session, monkeypatch
):
    await long_log(database, session)
    threads, second_page, arrived, fold = [], threading.Event(), threading.Event(), states.fold_bodies

    def held(before, bodies):
        if before.state.seq:
            second_page.set()
            assert arrived.wait(PATIENCE)
        return fold(before, bodies)

    monkeypatch.setattr(states, "fold_bodies", held)
    monkeypatch.setattr("roost.log.append.fold_bodies", lambda *_: threads.append("the writer"))
    loading = asyncio.create_task(log.load(session))
    await asyncio.to_thread(second_page.wait, PATIENCE)
    append = asyncio.create_task(log.write(session, say(log, session)))
    await asyncio.sleep(0)
    await database.write(lambda tx: tx.after_commit(arrived.set))

    await asyncio.gather(loading, append)
    assert threads == []


async def test_two_processes_append_to_one_log_without_a_clash(database, settings, log, session):
    second = open_database(settings)
    writers = [(database, log), (second, Watched(second))] * 20
    await asyncio.gather(*(db.write(say(its_log, session)) for db, its_log in writers))
    await second.close()

    assert (await log.load(session)).seq == 41


async def test_an_append_that_is_rolled_back_leaves_nothing_anywhere(database, log, session):
    def append_then_fail(tx):
        say(log, session, "lost")(tx)
        raise ValueError("later in the same transaction")

    with pytest.raises(ValueError, match="later"):
        await database.write(append_then_fail)

    assert (log.published, log.queued, await database.read(reads.runnable)) == ([], [], [])
    appended = await database.write(say(log, session, "kept"))
    assert [said.parts[0].text for said in appended.state.unread] == ["kept"]
    assert (log.queued, await database.read(reads.runnable)) == ([session], [session])


@pytest.mark.parametrize("rival", ["claim", "stop", "delete"])
async def test_a_runner_that_was_replaced_cannot_append(database, log, session, rival):
    await database.write(say(log, session))
    epoch = (await database.write(lambda tx: log.take_over(tx, session, changes.claim))).epoch
    rivals = {
        "claim": lambda tx: log.take_over(tx, session, changes.claim),
        "stop": lambda tx: log.take_over(tx, session, changes.cancel),
        "delete": lambda tx: tx.execute(sessions.delete()),
    }
    await database.write(lambda tx: log.append_as(tx, session, epoch, lambda _: []))

    await database.write(rivals[rival])

    with pytest.raises(Fenced):
        await database.write(lambda tx: log.append_as(tx, session, epoch, changes.cancel))


async def test_an_append_to_a_recently_used_session_reads_none_of_its_log(database, log, session):
    await database.write(say(log, session))

    with mock.patch("roost.db.database.fetch", wraps=fetch) as fetched:
        await database.write(say(log, session))
        warm = [call for call in fetched.call_args_list if "FROM events" in call.args[1]]
        await database.write(say(Watched(database), session))
    statements = [call.args[1] for call in fetched.call_args_list]

    assert warm == []
    assert any("FROM events" in statement for statement in statements)
