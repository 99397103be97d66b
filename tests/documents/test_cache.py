"""A file is parsed once for each content, and is let go of when it must be."""

from uuid import uuid4

import pytest

from roost.tools.documents import cache
from roost.tools.documents.cache import DocumentCache, Entry
from roost.tools.documents.document import Document
from support import documents
from support.client import ok, text_of
from support.package_session import PackageSession


@pytest.fixture
def watched(own_roost, tmp_path):
    """A server, and how many readers it has started. Each Python process notes its arguments."""
    (tmp_path / "sitecustomize.py").write_text(
        f"import sys\nprint(*sys.orig_argv, file=open({str(tmp_path / 'started')!r}, 'a'))"
    )
    (tmp_path / "started").touch()
    server = own_roost(fresh=True, env={"PYTHONPATH": str(tmp_path)})
    return server, lambda: (tmp_path / "started").read_text().count("documents.child")


@pytest.mark.one_server
def test_a_content_is_parsed_once_until_a_session_that_read_it_is_deleted(watched, model):
    roost, started = watched
    first, second = PackageSession(roost, model), PackageSession(roost, model)
    for number in range(5):
        first.put(f"{number}.pdf", documents.pdf(f"Report {number}", "More"))
    first.together(*[("read", {"path": f"{number}.pdf"}) for number in range(5)] * 2)
    first.together(*[("read", {"path": f"{number}.pdf", "offset": 3}) for number in range(5)])
    second.put("copy.pdf", documents.pdf("Report 0", "More"))
    assert "Report 0" in second.says("read", path="copy.pdf")
    assert started() == 5

    first.put("1.pdf", documents.pdf("Changed"))
    assert "Changed" in first.says("read", path="1.pdf")
    assert started() == 6

    ok(roost.delete(first.session.path))
    (result,) = second.together(("read", {"path": "copy.pdf"}))
    assert ("Report 0" in text_of(result), started()) == (True, 7)


def test_it_keeps_the_latest_that_fit_and_counts_what_an_entry_gains():
    kept, session = DocumentCache(max_bytes=350_000), uuid4()
    entries = {name: Entry(Document(bytes(100_000))) for name in "abcd"}
    for name in "abcad":
        kept.keep(name, entries[name], session)
    assert [name for name in entries if kept.get(name)] == ["a", "c", "d"]

    entries["d"].search_form = bytes(100_000)
    kept.keep("d", entries["d"], session)
    assert [name for name in entries if kept.get(name)] == ["a", "d"]
    kept.forget(session)
    assert (kept.get("a"), kept.get("d"), kept.size) == (None, None, 0)


async def test_it_drops_what_nobody_has_used_for_an_hour():
    kept, old, new = DocumentCache(), Entry("Damaged."), Entry("Damaged.")
    kept.keep("old", old, uuid4())
    kept.keep("new", new, uuid4())
    old.used_at -= cache.IDLE_SECS
    await kept.drop_idle()
    assert (kept.get("old"), kept.get("new")) == (None, new)
