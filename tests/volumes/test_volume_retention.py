"""No request can make a day pass, so these tests move what the database remembers into the past."""

from datetime import timedelta
from uuid import UUID

import orjson
import pytest

from roost.features.volumes.tables import volumes
from roost.log.tables import events
from roost.protocol.base import now
from roost.testing import Gate, Text
from support.client import error, ok
from support.tenants import transaction
from support.usage import usage_rows
from support.volume import eventually, with_volume

HOUR = timedelta(hours=1)
DAY = timedelta(days=1)


def ledger(server, session):
    with transaction(server) as tx:
        return tx.execute(volumes.select().filter_by(session_id=UUID(session.id))).one()


def let_pass(server, session, time, *, log=True):
    """With `log=False`, what the session has logged counts as logged at the end of that time."""
    own = {"session_id": UUID(session.id)}
    with transaction(server) as tx:
        row = tx.execute(volumes.select().filter_by(**own)).one()._mapping
        earlier = {name: row[name] and row[name] - time for name in ("measured_at", "measure_at", "wipe_at")}
        tx.execute(volumes.update().filter_by(**own).values(earlier))
        for event in tx.execute(events.select().filter_by(**own)).all() if log else ():
            body = orjson.dumps(orjson.loads(event.body) | {"created_at": now() - time})
            tx.execute(events.update().filter_by(**own, seq=event.seq).values(body=body))


@pytest.mark.both_databases
def test_tmp_is_wiped_a_day_after_the_session_was_last_active(roost, model):
    idle, chatting, working, recent = sessions = [with_volume(roost, model) for _ in range(4)]
    for session in sessions:
        ok(session.tmp.put("scratch"))
    ok(idle.data.put("kept"))
    model.reply("Hello.")
    chatting.ask("Hello")
    gate = Gate()
    model.reply(gate, Text("Done."))
    working.send("Take your time")
    gate.wait_reached()

    let_pass(roost, recent, DAY - HOUR)
    let_pass(roost, chatting, DAY, log=False)
    let_pass(roost, working, DAY)
    let_pass(roost, idle, DAY)
    eventually(lambda: idle.tmp.paths() == [])
    eventually(lambda: all(ledger(roost, each).wipe_at > now() for each in (chatting, working)))
    assert chatting.tmp.paths() == working.tmp.paths() == recent.tmp.paths() == ["scratch"]
    assert idle.data.paths() == ["kept"]
    gate.open()
    working.wait_for_end()

    let_pass(roost, chatting, DAY)
    eventually(lambda: ledger(roost, chatting).wipe_at is None)
    assert ok(roost.get(f"{chatting.path}/volume"))["bytes"] == 0
    assert ledger(roost, chatting).measure_at is None  # so no sweep looks at it again
    ok(chatting.tmp.put("anew"))


def test_storage_is_metered_each_hour_until_the_volume_goes_with_its_session(roost, model):
    session = with_volume(roost, model)
    ok(session.data.put("kept", bytes(1000)))
    assert ok(roost.get(f"{session.path}/volume"))["bytes"] == 1000
    link = ok(roost.get(f"{session.path}/volume-links/data/kept"))

    def metered():
        rows = [row["resource"] for row in usage_rows(roost, "storage")]
        own = [each for each in rows if each["session_id"] == session.id]
        return [(each["subject"], each["bytes"], each["duration_ms"] // 600_000 * 10) for each in own]

    let_pass(roost, session, HOUR)
    assert eventually(metered) == [("volume", 1000, 60)]
    let_pass(roost, session, HOUR / 2)
    ok(roost.delete(session.path))
    assert metered() == [("volume", 1000, 60), ("volume", 1000, 30)]
    eventually(lambda: not session.data.directory.parent.exists())
    error(roost.as_token(None).get(link["url"]), 404)
