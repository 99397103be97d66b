"""A file is parsed once for each content, and is let go of when it must be."""

import asyncio
from uuid import uuid4

import pytest

from roost.tools.documents import cache
from roost.tools.documents.cache import DocumentCache, Entry
from roost.tools.documents.document import Document
from roost.tools.documents.matching import Pattern
from roost.tools.documents.reader import CHILDREN, CHILDREN_OF_A_SESSION, Documents, Reader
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


async def test_one_session_cannot_take_every_child_process():
    shared, workspace, busy = Documents(), uuid4(), uuid4()
    readers = [Reader(shared, workspace, session) for session in [busy] * CHILDREN + [uuid4()]]
    checks = [asyncio.create_task(each.child.check(Pattern("a", False))) for each in readers]
    try:
        await asyncio.wait_for(asyncio.gather(*checks[:CHILDREN_OF_A_SESSION], checks[-1]), 30)
        assert not any(each.done() for each in checks[CHILDREN_OF_A_SESSION:-1])
    finally:
        for check in checks:
            check.cancel()
        await asyncio.gather(*checks, return_exceptions=True)
        for reader in readers:
            await reader.aclose()
    assert not shared.shares[busy].locked()
