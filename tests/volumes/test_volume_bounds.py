"""One session's files take no more of the disk, its inodes or the server's descriptors than they may."""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from roost.protocol.base import now
from roost.protocol.text import check_host_length
from roost.protocol.volume import ENTRY_BYTES, MAX_DEPTH
from roost.storage import file_trees
from roost.storage.reservations import MAX_UPLOADS
from roost.storage.tables import reservations
from support.attachments import ENABLED
from support.client import error, ok, text_of
from support.forks import fork
from support.package_session import PackageSession
from support.stored import rows_of, staging
from support.tenants import in_parallel, transaction
from support.volume import eventually, platform_grant, uploading, with_volume

MIB = 2**20
MARKS = "a" + "\u0301\u0316" * 32_000  # normalizing this would take seconds


def arriving(server, session):
    return len(rows_of(server, session, "reservations", "bytes"))


@pytest.mark.both_databases
@pytest.mark.on_cluster
def test_unfinished_uploads_hold_their_room_and_parallel_ones_cannot_overshoot(own_roost, model):
    quota = 3 * (MIB + ENTRY_BYTES)
    server = own_roost(max_volume_bytes=quota, max_attachment_bytes=quota)
    for method, route, full in (("PUT", "volume/tmp/", 403), ("POST", "uploads?name=", 409)):
        session = server.chat(model, functions=[platform_grant("files")], attachments=ENABLED)
        url, send = f"{session.path}/{route}", getattr(server, method.lower())

        with uploading(server, f"{url}unfinished", 3 * MIB, 10, method):
            eventually(lambda: arriving(server, session))  # noqa: B023
            assert (
                "hold the rest of the quota" in error(send(f"{url}more", content=bytes(MIB)), 429)["message"]
            )
        eventually(lambda: not arriving(server, session) and not staging(server))  # noqa: B023

        undeclared = (bytes(MIB) for _ in range(4))
        assert "quota" in error(send(f"{url}endless", content=undeclared), full)["message"]
        answers = in_parallel(lambda n: send(f"{url}{n}", content=bytes(MIB)), 8)  # noqa: B023
        assert sum(answer.status_code == 200 for answer in answers) == 3
        assert {answer.status_code for answer in answers} <= {200, 429, full}
        assert "quota" in error(send(f"{url}empty", content=b""), full)["message"]


@pytest.mark.on_cluster
def test_a_session_has_only_so_many_uploads_at_once(roost, model):
    session, other = with_volume(roost, model), with_volume(roost, model)
    with ExitStack() as unfinished:
        for number in range(MAX_UPLOADS):
            unfinished.enter_context(uploading(roost, session.tmp.url(str(number)), 2, 1))
        eventually(lambda: arriving(roost, session) == MAX_UPLOADS)

        assert "already under way" in error(refused := session.tmp.put("more"), 429)["message"]
        assert refused.headers["retry-after"]
        ok(other.tmp.put("other"))
    eventually(lambda: session.tmp.put("more").status_code == 200)


def test_the_room_that_a_dead_server_held_comes_back(own_roost, model):
    server = own_roost(max_volume_bytes=MIB)
    session = with_volume(server, model)
    with uploading(server, session.tmp.url("cut"), MIB - ENTRY_BYTES, 1):
        eventually(lambda: arriving(server, session))
        server.kill()
    server.start()
    with transaction(server) as tx:
        tx.execute(reservations.update().values(expires_at=now()))

    ok(session.tmp.put("again", bytes(MIB - ENTRY_BYTES)))


def test_downloads_that_are_not_read_hold_up_only_their_own_session(roost, model):
    session, other = with_volume(roost, model), with_volume(roost, model)
    ok(other.tmp.put("small"))
    ok(session.tmp.put("large"))
    os.truncate(session.tmp.directory / "large", 256 * MIB)
    link = ok(roost.get(f"{session.path}/volume-links/tmp/large"))["url"]

    with ExitStack() as unread:
        urls = [session.tmp.url("large"), link] * 9
        answers = [unread.enter_context(roost.http.stream("GET", url)) for url in urls]
        assert [answer.status_code for answer in answers] == [200] * 16 + [429] * 2
        assert other.tmp.get("small").content == b"x"
    eventually(lambda: session.tmp.list().status_code == 200)
    ok(session.tmp.delete("large"))


@pytest.mark.both_databases
def test_a_put_with_a_used_key_is_replayed_only_for_the_same_bytes(roost, model):
    tmp = with_volume(roost, model).tmp

    def put(content):
        return roost.put(tmp.url("a"), content=content, headers={"Idempotency-Key": "once"})

    first = ok(put(b"one"))
    ok(tmp.put("a", b"newer"))

    assert (ok(again := put(b"one")), again.headers["idempotency-replayed"]) == (first, "true")
    error(put(b"two"), 409)
    assert tmp.get("a").content == b"newer"


def test_empty_files_and_folders_fill_the_quota_also_from_calls_that_run_side_by_side(own_roost, model):
    chat = PackageSession(own_roost(max_volume_bytes=12 * ENTRY_BYTES), model)
    chat.put("a/b/empty", b"")
    chat.says("write", path="a/c/empty", content="")
    status = ok(chat.roost.get(f"{chat.session.path}/volume"))
    assert (status["bytes"], status["used_bytes"]) == (0, 5 * ENTRY_BYTES)

    code = "import os\nfor n in range(5): os.mkdir(f'{}{{n}}')"
    results = chat.together(*(("run", {"code": code.format(name)}) for name in "xyz"))

    assert any("quota" in text_of(result) for result in results)
    assert len(list(chat.tmp.rglob("*"))) == 12
    assert "quota" in chat.refuses("write", path="more", content="")
    chat.says("delete", path="a")
    chat.says("write", path="more", content="")


def test_no_way_of_writing_nests_folders_too_deeply(roost, model):
    chat, deepest = PackageSession(roost, model, attachments=ENABLED), "d/" * MAX_DEPTH
    chat.put(f"{deepest}file", b"x")
    too_deep = f"{deepest}d/file"

    refusals = [
        error(roost.put(f"{chat.session.path}/volume/tmp/{too_deep}", content=b""), 400)["message"],
        chat.refuses("write", path=too_deep, content=""),
        chat.refuses("run", code=f"import os\nos.makedirs('{deepest}d')"),
        chat.refuses("run", code="import os\nos.mkdir('outer')\nos.rename('d', 'outer/d')"),
    ]

    assert all("at most 64 deep" in each for each in refusals), refusals
    assert max(len(path.relative_to(chat.tmp).parts) for path in chat.tmp.rglob("*")) == MAX_DEPTH + 1


def test_a_deeper_tree_that_is_already_there_is_read_written_forked_and_deleted(roost, model):
    chat, old = PackageSession(roost, model), "d/" * 100
    chat.put("first", b"")
    Path(chat.tmp, old).mkdir(parents=True)
    chat.put(f"{old}file", b"kept")
    assert chat.says("read", path=f"{old}file") == "kept"

    copy = fork(chat.session, chat.session.events("message_assistant")[-1])

    assert roost.get(f"{copy.path}/volume/tmp/{old}file").content == b"kept"
    chat.says("delete", path="d")


def test_a_long_path_or_name_is_refused_before_it_is_normalized(roost, model):
    chat = PackageSession(roost, model, window=2_000_000)
    for tool, more in (("read", {}), ("list", {}), ("write", {"content": ""}), ("search", {"pattern": "a"})):
        assert "at most 4096 characters" in chat.refuses(tool, path=MARKS, **more)
    assert "at most 4096 characters" in chat.refuses("run", code="open('a' + '\u0301\u0316' * 320_000)")


def test_a_long_host_is_refused_before_it_is_parsed():
    for start in ("https://", "https:/\t/"):
        with pytest.raises(ValueError, match="too long"):
            check_host_length(f"{start}{MARKS}/")
    check_host_length(f"https://example.com/{MARKS}")


def test_a_walk_takes_a_large_folder_in_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(file_trees, "NAMES_AT_ONCE", 2)
    paths = ["a", "b", "b/1", "b/2", "b/3", "c", "d", "d/1", "e"]
    for path in paths:
        (tmp_path / path).mkdir()

    for start, after in enumerate(["", *paths]):
        walk = file_trees.walk(tmp_path, after=after.split("/") if after else ())
        assert ["/".join(names) for names, _ in walk] == paths[start:]
