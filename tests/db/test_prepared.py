"""Statements that go straight to the driver."""

import asyncio
import sqlite3
from contextlib import closing
from uuid import uuid4

import pytest
import sqlalchemy as sa

from roost.db.database import Database, create_engine
from roost.db.prepared import Prepared
from roost.db.schema import Time
from roost.db.shared_database import SharedDatabase
from roost.protocol.base import now
from roost.settings import Settings
from roost.startup import database_url

things = sa.Table(
    "things",
    sa.MetaData(),
    sa.Column("id", sa.Uuid, primary_key=True),
    sa.Column("count", sa.BigInteger),
    sa.Column("text", sa.Text),
    sa.Column("flag", sa.Boolean),
    sa.Column("at", Time),
    sa.Column("body", sa.LargeBinary),
    sa.Column("details", sa.JSON),
)
THE_THING = things.c.id == sa.bindparam("thing")
ADD, SET = Prepared(things.insert()), Prepared(things.update().where(THE_THING))
GET = Prepared(things.select().where(THE_THING))


@pytest.fixture(params=["sqlite", "postgresql", "cluster"])
async def database(request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if request.param != "sqlite" else None
    engine = create_engine(database_url(Settings(data=tmp_path, database_url=url)))
    things.create(engine)
    opened = SharedDatabase(engine, lease_secs=60) if request.param == "cluster" else Database(engine)
    yield opened
    await opened.close()


def stored(tx):
    return tx.scalar(sa.select(sa.func.count()).select_from(things))


@pytest.mark.parametrize("is_blank", [False, True])
async def test_every_type_is_stored_and_read_as_sqlalchemy_would(database, is_blank):
    values = {"count": 2**40, "text": "%s $1 ? '東京'", "flag": True, "at": now(), "body": b"\0\xff"}
    values |= {"details": {"list": [1, None, "%"]}}
    thing = {"id": uuid4(), **(dict.fromkeys(values) if is_blank else values)}

    await database.write(lambda tx: tx.run(ADD, thing))

    found = await database.read(lambda tx: tx.first(GET, {"thing": thing["id"]}))
    assert found._asdict() == thing
    assert await database.read(lambda tx: tx.execute(things.select()).one()._asdict()) == thing


async def test_a_transaction_sees_what_it_has_written_in_the_order_that_it_did(database):
    thing = uuid4()

    def work(tx):
        tx.run(ADD, {"id": thing, "count": 1})
        tx.run(SET, {"thing": thing, "count": 2})
        tx.run(SET, {"thing": thing, "count": 3})
        count = tx.first(GET, {"thing": thing}).count
        for _ in range(5):
            tx.run(ADD, {"id": uuid4()})
        return count, stored(tx)

    assert await database.write(work, concurrent=True) == (3, 6)


async def test_a_statement_that_fails_undoes_its_transaction_and_quotes_no_value(database):
    thing, told = {"id": uuid4(), "text": "a private message"}, []

    def work(tx):
        tx.after_commit(lambda: told.append(1))
        tx.run(ADD, thing)
        tx.run(ADD, thing)

    with pytest.raises(sa.exc.IntegrityError) as failure:
        await database.write(work, concurrent=True)

    assert "private" not in str(failure.value)
    assert (await database.read(stored), told) == (0, [])


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
async def test_a_read_that_meets_a_lock_leaves_the_event_loop_to_wait_for_it(database):
    database.engine.dispose()  # an exclusive lock is to be had only on a database that nobody has open
    with closing(sqlite3.connect(database.engine.url.database, isolation_level=None)) as other:
        other.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; DELETE FROM things")
        looking = asyncio.create_task(database.read(stored))
        await asyncio.sleep(0)
        assert not looking.done()

    assert await looking == 0


async def test_a_panic_fails_its_own_write_and_no_later_one(database):
    def panic(tx):
        tx.execute(things.insert(), {"id": uuid4()})
        raise BaseException

    with pytest.raises(RuntimeError, match="cut short"):
        await database.write(panic)

    assert await database.write(stored) == 0
