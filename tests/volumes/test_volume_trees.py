"""What a function can leave in the directory that it is given."""

import os
import shutil

import pytest

from roost.storage import file_trees
from support.client import error, ok
from support.stored import staging
from support.volume import eventually, with_volume


@pytest.fixture
def session(roost, model):
    session = with_volume(roost, model)
    ok(session.tmp.put("first"))
    return session


@pytest.fixture
def outside(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/private").write_text("private")
    return tmp_path / "outside"


def nest(directory, depth):
    folder = os.open(directory, os.O_RDONLY)
    for _ in range(depth):
        os.mkdir("d", dir_fd=folder)
        parent, folder = folder, os.open("d", os.O_RDONLY, dir_fd=folder)
        os.close(parent)
    file = os.open("bottom", os.O_CREAT | os.O_WRONLY, dir_fd=folder)
    os.write(file, b"0123456789")
    os.close(file)
    os.close(folder)


def test_symlinks_are_listed_and_deleted_but_never_followed(roost, session, outside):
    tmp = session.tmp
    (tmp.directory / "sub").mkdir()
    for folder in (tmp.directory, tmp.directory / "sub"):
        (folder / "file").symlink_to(outside / "private")
        (folder / "folder").symlink_to(outside)
    os.mkfifo(tmp.directory / "pipe")

    kinds = {entry["path"]: (entry["kind"], entry["size"]) for entry in ok(tmp.list())["entries"]}
    links = dict.fromkeys(["file", "folder", "sub/file", "sub/folder"], ("symlink", 0))
    assert kinds == {"first": ("file", 1), "sub": ("dir", 0), **links}
    assert tmp.paths(prefix="folder") == []
    for path in ("file", "folder/private", "pipe"):
        error(tmp.get(path), 404)
    error(tmp.put("folder/new"), 400)
    error(tmp.delete("folder/private"), 404)
    ok(tmp.put("file", b"replaces the link"))
    for path in ("folder", "sub", "pipe"):
        ok(tmp.delete(path))

    assert tmp.paths() == ["file", "first"]
    assert [(each.name, each.read_text()) for each in outside.iterdir()] == [("private", "private")]


def test_a_walk_stays_inside_when_folders_are_swapped_under_it(tmp_path, outside):
    root = tmp_path / "root"
    for folder in ("a/b/c", "a/later", "x/gone/deep/er", "x/later", "y", "z"):
        (root / folder).mkdir(parents=True)
    seen = []
    for names, _ in file_trees.walk(root):
        seen.append("/".join(names))
        if seen[-1] == "a/b/c":  # going up as often as it came down would leave the root
            (root / "a/b").rename(root / "moved")
        if seen[-1] == "x/gone/deep/er":
            (root / "x/gone/deep").rename(root / "elsewhere")
            (root / "x/gone").rmdir()
        if seen[-1] == "y":
            shutil.rmtree(root / "y")
            (root / "y").symlink_to(outside)
    assert seen == [
        "a",
        "a/b",
        "a/b/c",
        "a/later",
        "x",
        "x/gone",
        "x/gone/deep",
        "x/gone/deep/er",
        "x/later",
        "y",
        "z",
    ]


@pytest.mark.slow
def test_a_very_deep_tree_is_listed_measured_and_deleted(roost, session):
    nest(session.tmp.directory, 5000)
    ok(session.tmp.put("last"))

    paths = session.tmp.paths()
    assert paths == [*("/".join("d" * depth) for depth in range(1, 2049)), "first", "last"]
    assert session.tmp.paths(after=paths[-3]) == ["first", "last"]
    assert ok(roost.get(f"{session.path}/volume"))["bytes"] == 12
    ok(session.tmp.delete("d"))
    assert session.tmp.paths() == ["first", "last"]

    nest(session.tmp.directory, 1500)
    ok(roost.delete(session.path))
    eventually(lambda: not session.tmp.directory.parent.exists() and not staging(roost))


@pytest.mark.slow
def test_a_page_ends_at_ten_thousand_entries_or_five_megabytes(session):
    wide = session.tmp.directory / "wide"
    wide.mkdir()
    names = [f"{number:05}" for number in range(10_001)]
    for name in names:
        (wide / name).hardlink_to(session.tmp.directory / "first")
    page = ok(session.tmp.list(prefix="wide"))
    assert (len(page["entries"]), page["next_cursor"]) == (10_000, "wide/09999")

    long = "/".join(["x" * 250] * 3)
    (session.tmp.directory / long).parent.mkdir(parents=True)
    wide.rename(session.tmp.directory / long)
    first = session.tmp.list(prefix=long)
    assert 4_990_000 < len(first.content) < 5_001_000
    page = ok(first)
    rest = session.tmp.paths(prefix=long, after=page["next_cursor"])
    assert [entry["path"] for entry in page["entries"]] + rest == [f"{long}/{name}" for name in names]
    ok(session.tmp.delete("x" * 250))
