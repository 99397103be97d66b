"""What an archive keeps, and what happens when there can be none."""

import io
import tarfile

import pytest

from support.box import Box
from support.client import error, ok

FILL = r"""
set -e
mkdir -p 資料/empty read-only venv/bin
echo 売上 > 資料/報告.txt
echo latin > "$(printf 'caf\351')"
echo long > "$(printf 'n%.0s' $(seq 250))"
printf '#!/bin/sh\necho it runs\n' > tool && chmod 750 tool && touch -d 2020-02-02 tool
echo inside > read-only/file && chmod 400 read-only/file && chmod 500 read-only
ln tool venv/bin/twin
ln -s /bin/sh venv/bin/sh
ln -s ../../nowhere dangling && touch -h -d 2020-02-02 dangling
truncate -s 20M sparse
"""
DESCRIBE = r"""
{ find . -mindepth 1 -printf '%p %y %m %n %u %Ts %l\n'; find . -type f -exec cksum {} +; } |
sort | cat -v | sed 's/^/tree /'
"""


def tree_of(box):
    return [line for line in box.run(DESCRIBE).splitlines() if line.startswith("tree ")]


def blob_of(roost, box):
    [blob] = (roost.data / "blobs" / "sessions" / box.session.id / "archives").iterdir()
    return blob


def test_a_workspace_comes_back_as_it_was(roost, model):
    box = Box(roost, model)
    box.run(FILL)
    before = tree_of(box)
    assert any("./dangling l 777" in line for line in before)
    box.run("mkfifo pipe")

    ok(box.retire(), 204)

    assert not box.workspace.exists()
    assert box.archived()["資料/報告.txt"] == "売上\n".encode()
    assert tree_of(box) == before
    assert (box.workspace / "sparse").stat().st_blocks == 0
    assert "it runs" in box.run("echo more >> 資料/報告.txt && venv/bin/sh ./tool")


def test_a_symlink_to_the_host_is_not_followed(roost, model, tmp_path):
    (tmp_path / "private").write_text("of the host")
    box = Box(roost, model)
    box.run(f"ln -s {tmp_path} folder; ln -s {tmp_path}/private file")

    ok(box.retire(), 204)

    assert box.archived() == {}
    assert f"{tmp_path}/private" in box.run("readlink file")
    assert (tmp_path / "private").read_text() == "of the host"


@pytest.mark.parametrize("path", ["link/planted", "../planted", "{outside}/planted"])
@pytest.mark.one_server("it alters the archive's file")
def test_an_altered_archive_writes_nothing_outside_the_workspace(roost, model, tmp_path, path):
    box = Box(roost, model)
    box.run("true")
    ok(box.retire(), 204)
    with tarfile.open(blob_of(roost, box), "w:gz") as tar:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
        tar.addfile(link)
        tar.addfile(tarfile.TarInfo(path.format(outside=tmp_path)), io.BytesIO())

    assert "cannot be restored" in box.run("true")
    assert [*tmp_path.iterdir(), *roost.data.glob("*/planted")] == []


@pytest.mark.one_server("it alters the archive's file")
def test_a_damaged_archive_fails_its_sandbox_until_it_is_deleted(roost, model):
    box = Box(roost, model)
    box.run("echo lost > note")
    ok(box.retire(), 204)
    blob = blob_of(roost, box)
    blob.write_bytes(blob.read_bytes()[:-4])

    assert "cannot be restored" in box.run("true")
    assert "cannot be restored" in box.reach("failed")["problem"]

    ok(box.delete_archive(), 204)
    assert "42" in box.run("echo $((6 * 7))")
    assert "problem" not in box.get()


def test_a_workspace_too_large_to_archive_loses_no_file(own_roost, model):
    box = Box(own_roost(max_sandbox_archive_bytes=10_000), model)
    box.run("echo small > note")
    ok(box.suspend(), 204)
    box.run("head -c 300000 /dev/urandom > large")

    ok(box.retire(), 204)

    assert 300_000 < box.get()["archive_refused_bytes"] < 310_000
    assert box.archived() == {"note": b"small\n"}
    assert "300000 large" in box.run("wc -c large && rm large")
    ok(box.suspend(), 204)
    assert not box.get().keys() & {"archive_refused_bytes", "problem"}


def test_files_kept_in_place_of_an_archive_can_be_deleted(roost, model):
    box = Box(roost, model)
    box.run(f"mkdir -p {'/'.join(['d' * 250] * 20)}")

    ok(box.retire(), 204)

    assert "a path is longer than" in box.get()["problem"]
    error(box.link(), 404)
    assert box.workspace.exists()
    ok(box.delete_archive(), 204)
    assert not box.workspace.exists()
