"""Uploads and downloads."""

import filecmp
import io
import os
import random
import tracemalloc

import pytest

from roost.client import Conflict, InvalidRequest, NotFound, Unreachable
from support.bundles import SKILL_MD
from support.volume import platform_grant

MIB = 1024 * 1024
DATA = random.Random(8).randbytes(3 * MIB + 5)


class Pipe(io.BytesIO):
    def seekable(self):
        return False


@pytest.fixture
def session(relayed, roost, model):
    agent = roost.agent(model, functions=[platform_grant("files")], attachments={"type": "enabled"})
    return relayed.sessions.create(agent["id"])


@pytest.mark.slow
def test_a_large_file_goes_and_comes_in_little_memory(client, session, tmp_path):
    source, copy, volume = tmp_path / "large", tmp_path / "copy", client.sessions.open(session.id).volume
    source.write_bytes(DATA * 16)
    size, up, down = 16 * len(DATA), [], []

    tracemalloc.start()
    try:
        volume.upload("tmp", "large", source, on_progress=lambda *progress: up.append(progress))
        saved = volume.download("tmp", "large").save(
            copy, on_progress=lambda *progress: down.append(progress)
        )
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert filecmp.cmp(source, copy, shallow=False)
    assert peak < size / 4
    assert (saved, up[0], up[-1], down[-1]) == (size, (MIB, size), (size, size), (size, size))
    volume.clear()


def test_an_upload_is_sent_again_from_where_its_file_stood(session, relay):
    file = io.BytesIO(b"skipped" + DATA)
    file.seek(7)
    relay.answer("PUT", 503, b"")

    session.volume.upload("tmp", "a", file)

    assert session.volume.download("tmp", "a").read() == DATA


def test_a_pipe_is_streamed_but_never_sent_twice(session, relay):
    assert session.volume.upload("tmp", "a", Pipe(DATA)).bytes == len(DATA)

    relay.lose_answer("PUT")
    with pytest.raises(Unreachable):
        session.volume.upload("tmp", "a", Pipe(DATA))
    assert session.volume.download("tmp", "a").read() == DATA


def test_a_file_that_changes_size_meanwhile_is_sent_as_it_was_or_not_at_all(client, session, tmp_path):
    (log := tmp_path / "log").write_bytes(DATA)
    volume = client.sessions.open(session.id).volume

    volume.upload("tmp", "a", log, on_progress=lambda *_: os.truncate(log, 5 * MIB))
    with pytest.raises(Conflict, match="shortened"):
        volume.upload("tmp", "a", log, on_progress=lambda *_: os.truncate(log, 10))

    assert volume.download("tmp", "a").read() == DATA


def test_a_refusal_that_comes_before_the_uploads_end_is_heard(client):
    with pytest.raises(InvalidRequest, match="larger than the limit") as refused:
        client.skills.create(bytes(32 * MIB))
    assert refused.value.status == 413


def test_a_download_that_breaks_goes_on(session, relay):
    session.volume.upload("tmp", "a", DATA)
    for size in (2 * MIB + 9, 100, MIB + 1):
        relay.cut("GET", size)

    assert b"".join(session.volume.download("tmp", "a")) == DATA


@pytest.mark.parametrize("replacement", [DATA[::-1], b"Short"], ids=["other bytes", "shorter"])
def test_a_download_never_mixes_two_files_or_spoils_its_target(client, session, relay, tmp_path, replacement):
    volume = client.sessions.open(session.id).volume
    volume.upload("tmp", "a", DATA)
    (target := tmp_path / "a").write_text("Mine")
    relay.cut("GET", 2 * MIB, then=lambda: volume.upload("tmp", "a", replacement))

    with pytest.raises(Conflict, match="changed during its download"):
        session.volume.download("tmp", "a").save(target)
    with pytest.raises(NotFound):
        session.volume.download("tmp", "absent").save(target)

    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "Mine")]


def test_a_link_is_followed_without_the_key(roost, relayed, session, relay):
    session.volume.upload("tmp", "empty", b"")
    link = session.volume.link("tmp", "empty")
    link = link.model_copy(update={"url": link.url.replace(roost.url, relay.url)})  # it may name a public URL

    assert relayed.download(link).read() == b""
    assert "authorization" not in relay.matching("/downloads/")[0].headers


def test_mistakes_with_files_are_explained(session, tmp_path):
    with pytest.raises(TypeError, match="binary mode"):
        session.volume.upload("tmp", "a", io.StringIO("A"))
    with pytest.raises(TypeError, match="name="):
        session.attachments.upload(b"A")
    with pytest.raises(TypeError, match="a list"):
        session.send("Read it", files="a.csv")
    with pytest.raises(FileNotFoundError):
        session.send("Read it", files=[tmp_path / "absent"])
    assert session.last_seq() == 1


def test_a_link_in_a_folder_is_refused_by_name(client, tmp_path):
    (tmp_path / "SKILL.md").write_text(SKILL_MD)
    (tmp_path / "alias.md").symlink_to("SKILL.md")

    with pytest.raises(InvalidRequest, match=r"alias\.md"):
        client.skills.create(tmp_path)
