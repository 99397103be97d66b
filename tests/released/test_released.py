"""What each release stored opens whole in this one, and goes on."""

from importlib.metadata import version

import pytest
import sqlalchemy as sa
from standardwebhooks import Webhook

from released.peers import peers
from released.release import releases
from roost.db.database import opened
from roost.db.migrate import migrate
from roost.protocol.volume import ENTRY_BYTES
from roost.testing import Call
from support.box import EXEC
from support.client import FORMATS, error, ok, text_of
from support.commands import doctor, roost_command
from support.forks import fork
from support.forms import given, submitted
from support.receiver import Receiver
from support.volume import eventually

each_release = pytest.mark.parametrize("release", releases(), ids=lambda release: release.version)


def test_this_version_has_been_recorded():
    assert version("roost") in [release.version for release in releases()]


@each_release
def test_migrating_loses_no_row(release, tmp_path):
    with opened(release.unpack(tmp_path / "data") / "roost.db") as engine:
        migrate(engine)
        with engine.connect() as connection:
            for table, count in release.rows.items():
                assert connection.scalar(sa.text(f"SELECT count(*) FROM {table}")) >= count, table


@each_release
def test_the_entries_of_a_stored_volume_come_to_count_against_its_quota(release, own_roost, tmp_path):
    server = own_roost(data=release.unpack(tmp_path / "data"), bootstrap=False)
    session = release.session(server, "files")
    volume = server.data / "volumes" / session.id

    status = ok(session.client.get(f"{session.path}/volume"))

    assert status["used_bytes"] - status["bytes"] == len(list(volume.glob("*/**/*"))) * ENTRY_BYTES > 0


@each_release
@pytest.mark.both_databases
def test_it_opens_whole_and_its_sessions_go_on(release, own_roost, database_url, tmp_path):
    """SQLite opens the data directory itself. PostgreSQL gets it by way of the backup."""
    data = tmp_path / "data"
    if database_url:
        roost_command("restore", release.backup, "--resume-runs", data=data, database_url=database_url)
    else:
        release.unpack(data)

    with peers() as (model, mcp):
        server = own_roost(data=data, database_url=database_url, bootstrap=False)
        release.check_answers(server)
        assert model.requests == mcp.calls == []

        steps = [conversations, files, sandboxes, shortened, approval, forms, app, fork_and_search]
        for go_on in steps + ([allowance, replay, budget, webhook] if "fork" in release.sessions else []):
            go_on(lambda name: release.session(server, name), model, mcp, release)

    assert doctor(data=data, database_url=database_url).failed == {}


def call(session, model, tool, **arguments):
    model.reply(Call(tool, arguments))
    model.reply("Done.")
    session.ask("Go on")
    return text_of(session.events("tool_result")[-1])


def finish(session, model, settle):
    """Gives the result of the call that was waiting."""
    before = session.events()[-1]["seq"]
    model.reply("Finished.")
    with session.stream(after_seq=before) as stream:
        ok(settle())
        result = stream.until("tool_result")
        stream.until("run_completed")
    return text_of(result)


def conversations(session, model, mcp, release):
    for format in FORMATS:
        assert call(session(format), model, "mcp__crm__get_weather", city="Oslo") == "It is sunny in Oslo."
        sent = model.requests[-1].transcript
        assert ("result", "It is sunny in 京都.") in sent
        assert ("assistant", "晴れです。") in sent


def files(session, model, mcp, release):
    files = session("files")
    assert "taxi,5000" in call(files, model, "skill__expenses__read", path="rates.csv")
    assert call(files, model, "fn__guest__read", path="/volume/tmp/draft.txt") == "A draft."
    assert "END" in call(files, model, "builtin__results__read", call_id=release.ids["long_call"], find="END")
    assert model.requests[-1].transcript.count(("image", "image/png")) == 2

    model.reply("Received.")
    files.ask("One more", {"id": release.ids["upload"]})
    assert files.client.get(f"{files.path}/attachments/{release.ids['upload']}").text == "Not sent yet."


def sandboxes(session, model, mcp, release):
    for name in ("retired sandbox", "suspended sandbox"):
        assert "4920" in call(session(name), model, EXEC, command="cat link")


def shortened(session, model, mcp, release):
    for name, stands_in, gone in [
        ("summary", "The code word is heron.", "First question."),
        ("trimmed", "left out to fit", "First First"),
        ("filtered", "content filter", "FLAGGED"),
        ("stopped", "Not today.", "Hm."),
    ]:
        model.reply("Still here.")
        assert session(name).ask("Are you there?") == "Still here."
        sent = str(model.requests[-1].transcript)
        assert (stands_in in sent, gone in sent) == (True, False), name


def approval(session, model, mcp, release):
    parked = session("approval")
    [asked] = parked.events("approval_requested")

    result = finish(parked, model, lambda: parked.decide(asked["call_id"], "allow"))

    assert result == "Deployed to production."
    assert model.requests[-1].transcript[-1] == ("user", "Then say so.")
    error(parked.decide(asked["call_id"], "deny"), 409)
    assert [each for each in mcp.calls if each[0] == "deploy"] == [("deploy", {"target": "production"})]


def forms(session, model, mcp, release):
    def fill_in(name, value):
        form = session(name)
        asked = form.events("input_requested")[-1]
        reply = submitted(**{asked["request"]["questions"][0]["id"]: given(value)})
        path = f"{form.path}/inputs/{asked['call_id']}"
        return finish(form, model, lambda: form.client.post(path, json=reply))

    assert "The second." in fill_in("form", "The second.")
    assert fill_in("tool's form", "4") == "Booked for 4."


def app(session, model, mcp, release):
    page = session("app")
    sent = page.events("client_tool_dispatched")[-1]
    path = f"{page.path}/clients/{sent['client_id']}/calls/{sent['call_id']}/result"
    assert finish(page, model, lambda: page.client.post(path, json={"text": "Zoomed"})) == "Zoomed"


def fork_and_search(session, model, mcp, release):
    """These work on what was stored before there were forks and an index, too."""
    files = session("files")
    forked = fork(files, files.events("message_assistant")[0])
    [attached, _] = forked.events("message_user")[0]["attachments"]
    copy, original = (
        each.client.get(f"{each.path}/attachments/{attached['id']}") for each in (forked, files)
    )
    assert (copy.status_code, copy.content) == (200, original.content)

    def found():
        return {hit["session_id"] for hit in ok(files.client.get("/v1/search?q=晴れ"))["items"]}

    eventually(lambda: found() == {release.sessions[format] for format in FORMATS})


def allowance(session, model, mcp, release):
    assert call(session("allowance"), model, "mcp__crm__deploy", target="us") == "Deployed to us."
    assert 'They became: {"target": "staging"}' in str(model.requests[-1].transcript)

    forked = session("fork")
    model.reply(Call("mcp__crm__deploy", {"target": "us"}))
    with forked.stream(after_seq=forked.events()[-1]["seq"]) as stream:
        forked.send("Go on")
        assert stream.until("approval_requested", "tool_result")["type"] == "approval_requested"


def retry(session):
    failed = session.events("run_failed")[-1]
    with session.stream(after_seq=failed["seq"]) as stream:
        ok(session.client.post(f"{session.path}/runs/{failed['run_id']}/retry"))
        return stream.until("run_completed", "run_failed")["type"]


def replay(session, model, mcp, release):
    calls = len(mcp.calls)
    model.reply(Call("mcp__crm__deploy", {"target": "eu"}))
    model.reply("Done.")
    assert retry(session("replay")) == "run_completed"
    assert (model.requests[-1].transcript[-1], len(mcp.calls)) == (("result", "Deployed to eu."), calls)


def budget(session, model, mcp, release):
    spent = session("budget")
    assert retry(spent) == "run_failed"
    ok(spent.client.put(f"{spent.path}/budget", json={"model_calls": 2}))
    model.reply("At last.")
    assert retry(spent) == "run_completed"


def webhook(session, model, mcp, release):
    client, path = session("webhook").client, f"/v1/webhooks/{release.ids['webhook']}"
    with Receiver() as receiver:
        ok(client.patch(path, json={"url": receiver.url, "enabled": True}))
        ok(client.post(f"{path}/deliveries/{release.ids['delivery']}/resend"))
        got = receiver.next()
    notice = Webhook(release.ids["webhook_secret"]).verify(got.body, got.headers)
    assert notice["data"]["session_id"] == release.sessions["webhook"]
