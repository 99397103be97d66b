import random
import re
import subprocess
import sys

import pytest
import sqlalchemy as sa

from roost.db.scrub import Scrubber

SESSIONS = 300


def marks_in(data):
    """Read by another process, since closing a file here would drop SQLite's locks on it."""
    copy = "import shutil, sys; [shutil.copyfileobj(open(p, 'rb'), sys.stdout.buffer) for p in sys.argv[1:]]"
    stored = subprocess.check_output([sys.executable, "-c", copy, *data.glob("roost.db*")])
    return {int(number) for number in re.findall(rb"MARK(\d+)K", stored)}


@pytest.mark.parametrize("key", ["", ", PRIMARY KEY (text)) WITHOUT ROWID --"])
async def test_copies_that_sqlite_left_when_it_moved_rows_are_zeroed(database, tmp_path, key):
    chance = random.Random(1)
    owners = [chance.randrange(SESSIONS) for _ in range(15_000)]
    rows = [{"n": n, "text": f"{chance.random()}MARK{n}K" + "x" * chance.randrange(300)} for n in owners]
    deleted = chance.sample(range(SESSIONS), 2 * SESSIONS // 3)

    def fill(tx):
        tx.execute(sa.text(f"CREATE TABLE said (owner, text{key})"))
        tx.execute(sa.text("CREATE INDEX by_owner ON said (owner)"))
        tx.execute(sa.text("INSERT INTO said VALUES (:n, :text)"), rows)
        tx.execute(sa.text("DELETE FROM said WHERE owner = :n"), [{"n": n} for n in deleted])

    await database.write(fill)
    await database.read(lambda tx: tx.execute(sa.text("PRAGMA wal_checkpoint(TRUNCATE)")).all())
    assert marks_in(tmp_path) & set(deleted), "SQLite leaves none any more, so the zeroing can go"

    await Scrubber(database).scrub(is_last=True)
    await database.write(lambda tx: tx.execute(sa.text("UPDATE said SET text = replace(text, 'x', 'y')")))

    assert marks_in(tmp_path) == set(owners) - set(deleted)
    assert await database.read(lambda tx: tx.scalar(sa.text("PRAGMA integrity_check"))) == "ok"
    kept = await database.read(lambda tx: tx.execute(sa.text("SELECT text FROM said")).scalars().all())
    assert sorted(kept) == sorted(row["text"].replace("x", "y") for row in rows if row["n"] not in deleted)


async def test_what_a_long_read_keeps_in_the_write_ahead_log_goes_at_the_next_try(
    database, tmp_path, monkeypatch
):
    monkeypatch.setattr("roost.db.scrub.TRIES", 1)
    scrubber = Scrubber(database)
    await database.write(lambda tx: tx.execute(sa.text("CREATE TABLE said AS SELECT 'MARK' || 1 || 'K'")))
    with database.engine.connect() as reader:
        reader.exec_driver_sql("BEGIN")
        reader.exec_driver_sql("SELECT * FROM said").all()
        await database.write(lambda tx: tx.execute(sa.text("DELETE FROM said")))
        await scrubber.scrub(is_last=True)
        assert marks_in(tmp_path) == {1}

    await scrubber.scrub(is_last=True)

    assert marks_in(tmp_path) == set()
