"""A file goes up, waits for its message, and comes down the same."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from urllib.parse import unquote
from uuid import uuid4

import pytest
from sqlalchemy import update

from roost.features.attachments.tables import attachments
from roost.protocol.base import now
from roost.protocol.volume import ENTRY_BYTES
from support.attachments import ENABLED, blobs_of, download
from support.client import PATIENCE, error, ok
from support.stored import staging
from support.tenants import audited, in_parallel, transaction
from support.usage import usage_rows
from support.volume import eventually


@pytest.fixture
def session(roost, model):
    model.respond = lambda request: "Thanks."
    return roost.chat(model, attachments=ENABLED)


def upload(session, name, content, key=None):
    headers = {"Idempotency-Key": key} if key else {}
    return session.client.post(
        f"{session.path}/uploads", params={"name": name}, content=content, headers=headers
    )


def send(session, *upload_ids, text="Here", **more):
    message = {"type": "input", "text": text, "upload_ids": upload_ids}
    return session.client.post(f"{session.path}/events", json=message, **more)


class Stalled:
    """A body of no declared length that stops halfway, once the server is receiving it."""

    def __init__(self, server, data):
        self._server, self._data, self.go_on = server, data, threading.Event()

    def __iter__(self):
        yield self._data[:1]
        assert self.go_on.wait(PATIENCE)
        yield self._data[1:]

    def wait_reached(self):
        eventually(lambda: staging(self._server))


@pytest.mark.both_databases
@pytest.mark.on_cluster
def test_a_file_with_a_japanese_name_comes_back_the_same_once_a_message_carries_it(roost, session, model):
    name, data = '見積書 "最終"; 100%.CSV', "品名,数\r\n鉛筆,3\r\n".encode("cp932")
    file = session.upload(name, data)
    lifetime = datetime.fromisoformat(file.pop("expires_at")) - now()

    assert file == {"id": file["id"], "name": name, "media_type": "text/csv", "bytes": len(data)}
    assert timedelta(hours=23) < lifetime <= timedelta(hours=24)
    assert download(session, file).status_code == 404
    assert audited(roost, subject=session.id, action="attachment_uploaded")[0]["details"] == {
        "bytes": len(data)
    }

    session.ask("", file)

    assert session.events("message_user")[0]["attachments"] == [file]
    [(_, told)] = model.requests[0].transcript
    assert name in told
    assert file["id"] in told
    link = ok(roost.get(f"{session.path}/attachments/{file['id']}/link"))
    for got in (download(session, file), roost.as_token(None).get(link["url"])):
        plain, _, encoded = got.headers["content-disposition"].partition("; filename*=UTF-8''")
        assert (got.content, unquote(encoded), got.headers["content-type"]) == (data, name, "text/csv")
        assert plain.startswith('attachment; filename="')
        assert plain.isascii()
        assert got.headers["x-content-type-options"] == "nosniff"
        assert "sandbox" in got.headers["content-security-policy"]
    assert "immutable" in download(session, file).headers["cache-control"]


def test_the_media_type_comes_from_the_extension(session):
    types = {
        "a.webp": "image/webp",
        "A.JPG": "image/jpeg",
        "a.tar.gz": "application/gzip",
        "a.xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        "png": "application/octet-stream",
        "あ" * 66 + "ab": "application/octet-stream",
    }

    assert {name: session.upload(name, b"")["media_type"] for name in types} == types


def test_a_name_is_one_short_path_segment(session):
    for name in ("", ".", "..", "a/b", "a\\b", "a\nb", "a\0b", "あ" * 67):
        assert "name" in error(upload(session, name, b"x"), 400)["message"]


def test_a_session_takes_no_file_unless_its_agent_enables_attachments(roost, model):
    assert "attachments" in error(upload(roost.chat(model), "a.txt", b"x"), 409)["message"]


@pytest.mark.both_databases
def test_one_input_consumes_an_upload_and_a_failed_one_consumes_nothing(roost, session):
    first, second = (session.upload(name, b"x")["id"] for name in "ab")
    foreign = roost.session({"id": session.created["agent_id"]}).upload("c", b"x")["id"]

    error(send(session, first, first), 400)
    error(send(session, first, *(str(uuid4()) for _ in range(20))), 400)
    error(send(session, first, text="x" * (2**20 + 1)), 400)
    assert foreign in error(send(session, first, foreign), 404)["message"]
    assert session.types() == ["session_created"]

    answers = in_parallel(lambda _: send(session, second, first), 4)

    assert sorted(answer.status_code for answer in answers) == [200, 404, 404, 404]
    [said] = session.events("message_user")
    assert [file["id"] for file in said["attachments"]] == [second, first]
    session.wait("run_completed")


def test_an_input_that_is_sent_again_replays_though_its_uploads_are_used(session):
    file, headers = session.upload("a.txt", b"x"), {"Idempotency-Key": "once"}

    assert ok(send(session, file["id"], headers=headers)) == ok(send(session, file["id"], headers=headers))
    session.wait("run_completed")


@pytest.mark.both_databases
@pytest.mark.on_cluster
def test_a_repeated_upload_is_told_by_its_name_and_bytes(roost, session):
    first = upload(session, "a.txt", b"one", "key")
    again = upload(session, "a.txt", iter([b"o", b"ne"]), "key")

    assert (ok(again), again.headers["idempotency-replayed"]) == (ok(first), "true")
    error(upload(session, "a.txt", b"two", "key"), 409)
    error(upload(session, "b.txt", b"one", "key"), 409)
    error(upload(session, "a.txt", b"three", "key"), 409)
    assert blobs_of(roost, session) == [b"one"]


@pytest.mark.one_server("only the node that is receiving an upload makes its repeat wait")
def test_a_repeat_of_an_upload_that_is_still_arriving_replays_it(roost, session):
    body, repeated = Stalled(roost, b"first"), threading.Event()

    def repeat():
        yield b"first"
        repeated.set()

    with ThreadPoolExecutor() as threads:
        first = threads.submit(upload, session, "a.txt", body, "key")
        body.wait_reached()
        second = threads.submit(upload, session, "a.txt", repeat(), "key")
        assert repeated.wait(PATIENCE)
        session.upload("meanwhile.txt", b"other")
        body.go_on.set()

    assert ok(second.result()) == ok(first.result())
    assert blobs_of(roost, session) == [b"first", b"other"]


def test_a_deleted_session_leaves_no_file_even_of_an_upload_that_ends_later(roost, session):
    session.ask("Keep this", session.upload("sent.txt", b"12345"))
    body = Stalled(roost, b"late")

    with ThreadPoolExecutor() as threads:
        late = threads.submit(upload, session, "late.txt", body)
        body.wait_reached()
        ok(roost.delete(session.path), 204)
        eventually(lambda: not blobs_of(roost, session))
        body.go_on.set()

    error(late.result(), 404)
    eventually(lambda: not blobs_of(roost, session))
    rows = [row["resource"] for row in usage_rows(roost, "storage")]
    [stored] = [each for each in rows if each["session_id"] == session.id]
    assert (stored["subject"], stored["bytes"]) == ("attachment", 5)


@pytest.mark.both_databases
def test_the_limits_hold_and_an_expired_upload_gives_its_room_back(own_roost, model):
    roost = own_roost(max_upload_bytes=8, max_attachment_bytes=14 + 2 * ENTRY_BYTES)
    session = roost.chat(model, attachments=ENABLED)
    model.reply("Thanks.")
    session.ask("Keep this", kept := session.upload("kept", b"123456"))

    for too_large in (b"123456789", iter([b"12345", b"6789"])):
        assert "limit of 8 bytes" in error(upload(session, "large", too_large), 400)["message"]
    last = ok(upload(session, "unsent", b"12345678", "key"))
    assert "quota" in error(upload(session, "more", b""), 409)["message"]
    assert ok(upload(session, "unsent", b"12345678", "key")) == last

    with transaction(roost) as tx:
        tx.execute(update(attachments).values(metered_until=(began := now() - timedelta(hours=25))))
        tx.execute(
            update(attachments).filter_by(name="unsent").values(expires_at=began + timedelta(hours=24))
        )
    error(send(session, last["id"]), 404)
    session.upload("more", b"1")

    roost.stop()
    roost.start()

    eventually(lambda: blobs_of(roost, session) == [b"1", b"123456"])
    assert download(session, kept).content == b"123456"
    rows = [row["resource"] for row in usage_rows(roost, "storage")]
    assert {each["bytes"]: each["duration_ms"] // 3_600_000 for each in rows} == {6: 25, 8: 24, 1: 0}
