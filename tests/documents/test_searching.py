"""`files.search` finds what a person would, and says where it is and what it could not search."""

import pytest

from support import documents
from support.attached_files import sample
from support.package_session import PackageSession


@pytest.fixture
def chat(roost, model):
    return PackageSession(roost, model)


def test_wide_and_narrow_characters_match_each_other_and_are_quoted_as_written(chat):
    chat.put("a.xlsx", documents.excel("名簿", A1="２歳", A2="ｻｰﾊﾞｰ（ＤＢ）", A3="It’s 10〜20"))
    for pattern, written in {
        "2歳": "２歳",
        "サーバー(db)": "ｻｰﾊﾞｰ（ＤＢ）",
        r"\| (サーバー（ＤＢ）|ルーター)": "ｻｰﾊﾞｰ（ＤＢ）",
        "it's 10～20": "It’s 10〜20",
    }.items():
        (found,) = chat.says("search", pattern=pattern).splitlines()
        assert '(sheet "名簿"): ' in found
        assert written in found
    assert "ＤＢ" in chat.says("search", pattern="DB", match_case=True)
    assert chat.says("search", pattern="db", match_case=True) == "No line matches."


def test_words_that_wrap_in_a_pdf_are_found_with_their_page(chat):
    wrapped = ") Tj 0 -14 Td (".join(["The notice", "period of this agree-", "ment is a month"])
    chat.put("a.pdf", documents.pdf("Cover", wrapped))
    chat.put("b.txt", b"notice\nperiod")
    for pattern in ("notice period", "agreement"):
        (found,) = chat.says("search", pattern=pattern).splitlines()
        assert found.startswith("/volume/tmp/a.pdf:")
        assert "(page 2): " in found


def test_a_phrase_is_found_across_a_mark_and_a_line_in_a_cell(chat):
    red = 'Pay </w:t></w:r><w:r><w:rPr><w:color w:val="FF0000"/></w:rPr><w:t>500</w:t></w:r><w:r><w:t>円'
    chat.put("a.docx", documents.word(red, ["Pay</w:t><w:br/><w:t>500円"]))
    assert chat.says("search", pattern="pay 500円").splitlines() == [
        "/volume/tmp/a.docx:1: Pay [Red: 500]円",
        "/volume/tmp/a.docx:2: | Pay<br>500円 |",
    ]


def test_the_column_of_a_match_counts_the_characters_as_written(chat):
    chat.put("a.txt", ("ｶﾞ" * 5000 + "needle" + "…" * 500).encode())
    assert chat.says("search", pattern="needle").startswith(
        f"/volume/tmp/a.txt:1 (column 10001): …{'ｶﾞ' * 50}needle…"
    )


def test_it_names_what_it_could_not_search(chat):
    chat.put("scan.pdf", sample("scan.pdf"))
    chat.put("photo.jpg", sample("sideways.jpg"))
    assert chat.says("search", pattern="needle").splitlines() == [
        "No line matches.",
        "[Not searched, being images, too large or unreadable: /volume/tmp/photo.jpg.]",
        "[These have scans or other parts that were not searched: /volume/tmp/scan.pdf.]",
    ]


def test_a_web_page_is_searched_and_read_as_shown_or_as_written(chat):
    source = '<p class="offer">Half <b>price</b></p>'
    chat.put("a.html", source.encode())
    assert chat.says("search", pattern="half price") == "/volume/tmp/a.html:1: Half price"
    assert chat.says("search", pattern="offer") == f"/volume/tmp/a.html (source):1: {source}"
    assert 'encoding="auto"' in chat.says("read", path="a.html")
    assert chat.says("read", path="a.html", encoding="auto") == source


def test_a_search_that_runs_out_of_time_gives_what_it_found(roost, model):
    chat = PackageSession(roost, model, timeout_secs=3)
    chat.put("a.txt", b"aa")
    chat.put("b.txt", b"a" * 100 + b"!")
    found, note = chat.says("search", pattern="(a+)+$").splitlines()
    assert found == "/volume/tmp/a.txt:1: aa"
    assert note.startswith("[Time ran out at /volume/tmp/b.txt")
    assert chat.children() == []
