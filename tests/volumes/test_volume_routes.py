from urllib.parse import unquote

import pytest

from support.client import error, ok
from support.keys import new_token
from support.tenants import audited, other_workspace
from support.usage import usage_rows
from support.volume import Area, with_volume

TREE = ["a", "a/b", "a/b/deep.txt", "a/z.txt", "a-b.txt", "a.txt", "b", "b/c.txt"]


@pytest.fixture
def session(roost, model):
    return with_volume(roost, model)


@pytest.fixture
def tree(session):
    for path in reversed(TREE):
        if path.endswith(".txt"):
            ok(session.tmp.put(path))
    return session.tmp


@pytest.mark.both_databases
@pytest.mark.on_cluster
def test_a_file_is_written_listed_replaced_and_deleted(roost, session):
    events = session.types()
    assert ok(session.tmp.list()) == {"entries": [], "next_cursor": None, "truncated": False}

    assert ok(session.tmp.put("in/a.txt", b"first"), 200) == {"path": "in/a.txt", "bytes": 5}
    ok(roost.put(f"{session.tmp.path}/in/a.txt", content=iter([b"sec", b"ond"])))
    ok(session.data.put("empty", b""))
    assert session.tmp.get("in/a.txt").content == b"second"
    assert session.data.get("empty").content == b""
    entries = ok(session.tmp.list())["entries"]
    assert [(each["path"], each["kind"], each["size"]) for each in entries] == [
        ("in", "dir", 0),
        ("in/a.txt", "file", 6),
    ]
    assert entries[1]["modified"].endswith("Z")
    status = ok(roost.get(f"{session.path}/volume"))
    assert (status["areas"], status["bytes"], status["quota_bytes"]) == (["tmp", "data"], 6, 10 * 2**30)

    ok(session.tmp.delete("in"), 204)
    error(session.tmp.delete("in"), 404)
    error(session.tmp.get("in/a.txt"), 404)
    ok(session.tmp.put("again"))
    ok(roost.delete(f"{session.path}/volume"), 204)
    assert session.tmp.paths() == session.data.paths() == []
    assert ok(roost.get(f"{session.path}/volume"))["bytes"] == 0
    assert session.types() == events

    written = [row["resource"] for row in usage_rows(roost, "volume_write")]
    assert [each["bytes"] for each in written if each["session_id"] == session.id] == [5, 6, 1]
    assert [(entry["action"], entry["details"]) for entry in audited(roost)[-6:]] == [
        ("volume_file_written", {"area": "tmp", "bytes": 5}),
        ("volume_file_written", {"area": "tmp", "bytes": 6}),
        ("volume_file_written", {"area": "data", "bytes": 0}),
        ("volume_file_deleted", {"area": "tmp"}),
        ("volume_file_written", {"area": "tmp", "bytes": 1}),
        ("volume_deleted", {}),
    ]


def test_any_name_comes_back_the_same_and_is_served_as_a_download(session):
    for name in ["見積書.csv", "か\u3099 😀.txt", 'a"b;c\\d%41+?#.html', "line\r\nend\n", "あ" * 85]:
        assert ok(session.tmp.put(f"請求/{name}", name.encode()))["path"] == f"請求/{name}"
        assert f"請求/{name}" in session.tmp.paths(prefix="請求")
        got = session.tmp.get(f"請求/{name}")
        assert got.content == name.encode()
        kind, fallback, exact = got.headers["content-disposition"].split("; ")
        assert (kind, unquote(exact)) == ("attachment", f"filename*=UTF-8''{name}")
        assert fallback.isascii()
        assert fallback.count('"') == 2
        assert got.headers["content-type"] == "application/octet-stream"
        assert got.headers["content-security-policy"] == "sandbox"
        assert got.headers["x-content-type-options"] == "nosniff"


def test_a_listing_is_depth_first_and_resumes_from_any_cursor(tree):
    assert tree.paths() == TREE
    for at, cursor in enumerate(TREE):
        page = ok(tree.list(after=cursor, limit=2))
        assert [entry["path"] for entry in page["entries"]] == TREE[at + 1 : at + 3]
        more = at + 3 < len(TREE)
        assert (page["next_cursor"], page["truncated"]) == (TREE[at + 2] if more else None, more)
    assert tree.paths(after="a/c/deleted") == TREE[3:]
    assert tree.paths(depth="children") == ["a", "a-b.txt", "a.txt", "b"]
    assert tree.paths(depth="children", after="a") == ["a-b.txt", "a.txt", "b"]
    assert tree.paths(prefix="a") == tree.paths(prefix="a/") == ["a/b", "a/b/deep.txt", "a/z.txt"]
    assert tree.paths(prefix="a", depth="children", after="a/b") == ["a/z.txt"]
    assert tree.paths(prefix="absent") == tree.paths(prefix="a.txt") == []


def test_bad_paths_and_queries_are_refused_and_change_nothing(roost, session, tree):
    for path in [
        "",
        "..",
        "../data/x",
        "a/../../x",
        "/etc/x",
        "a//b",
        "a/",
        ".",
        "a\0",
        "x" * 256,
        "x/" * 2048 + "x",
    ]:
        for attempt in (tree.put, tree.get, tree.delete):
            assert "path" in error(attempt(path), 400)["message"]
    assert "a folder has that name" in error(tree.put("a"), 400)["message"]
    assert "where a folder is needed" in error(tree.put("a.txt/b"), 400)["message"]
    assert "is a folder" in error(tree.get("a"), 404)["message"]
    outside = [{"prefix": "a", "after": "b/c.txt"}, {"prefix": "a", "after": "a.txt"}, {"prefix": ".."}]
    for query in [{"limit": 0}, {"limit": 10_001}, {"depth": "some"}, *outside]:
        error(tree.list(**query), 400)
    error(roost.get(f"{session.path}/volume/other"), 400)
    assert tree.paths() == TREE


def test_there_is_no_volume_without_a_function_and_no_data_unless_enabled(roost, model):
    plain = roost.chat(model)
    temporary = with_volume(roost, model, data=False)
    for area, status in [
        (Area(roost, plain, "tmp"), 404),
        (Area(roost, plain, "data"), 404),
        (temporary.data, 400),
    ]:
        for response in (area.list(), area.put("a"), area.get("a"), area.delete("a")):
            error(response, status)
    error(roost.delete(f"{plain.path}/volume"), 404)
    ok(temporary.tmp.put("a"))
    assert ok(roost.get(f"{temporary.path}/volume"))["areas"] == ["tmp"]
    ok(roost.delete(f"{temporary.path}/volume"), 204)


def test_a_volume_is_its_sessions_alone(roost, model, session):
    ok(session.tmp.put("a"))
    url = session.tmp.url("a")
    reader = roost.as_token(new_token(roost, session, scopes=["read_files"])["session_token"])
    assert reader.get(url).content == b"x"
    error(reader.put(url, content=b"y"), 403)
    error(reader.delete(f"{session.path}/volume"), 403)
    neighbour = with_volume(roost, model)
    assert neighbour.tmp.paths() == []
    error(roost.as_token(neighbour.created["session_token"]).get(url), 404)
    error(other_workspace(roost).get(url), 404)


def test_a_link_downloads_one_file_with_no_token(roost, session):
    ok(session.data.put("見積書.csv", b"1,2"))
    link = ok(roost.get(f"{session.path}/volume-links/data/見積書.csv"))
    anyone = roost.as_token(None)
    got = anyone.get(link["url"])
    assert (got.content, link["bytes"]) == (b"1,2", 3)
    assert got.headers["content-disposition"] == session.data.get("見積書.csv").headers["content-disposition"]
    for wrong in (link["url"][:-8], f"{roost.url}/v1/downloads/あ"):
        error(anyone.get(wrong), 404)
    error(roost.get(f"{session.path}/volume-links/data/absent"), 404)
