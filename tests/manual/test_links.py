import re
from urllib.parse import unquote, urlsplit

from support.manual import DOCS, PAGES, ROOT, read


def local_links(page):
    """Each as its file and its anchor."""
    for link in map(urlsplit, read(page).links):
        if not link.scheme:
            yield (page.parent / unquote(link.path)).resolve() if link.path else page, unquote(link.fragment)


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.relative_to(ROOT)} links to {file.name}#{anchor}"
        for page in PAGES
        for file, anchor in local_links(page)
        if not file.exists() or (anchor and anchor not in read(file).anchors)
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    listed = {file for file, _ in local_links(index)}
    assert [page.name for page in DOCS.rglob("*.md") if page not in {index, *listed}] == []


def test_the_architecture_names_only_source_files_that_exist():
    named = re.findall(r"`([a-z_]+/[a-z_/]*(?:\.py)?)`", (DOCS / "architecture.md").read_text())
    elsewhere = {"blobs/", "volumes/", "sandboxes/", "drafts/", "remote/", "cluster/"}
    homes = (ROOT, ROOT / "src", ROOT / "src" / "roost")

    missing = [each for each in set(named) - elsewhere if not any((home / each).exists() for home in homes)]

    assert len(named) > 40
    assert missing == []
