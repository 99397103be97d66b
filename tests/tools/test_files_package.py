"""The platform package `files`, as a model uses it."""

import io
import re
import unicodedata
from collections import Counter

import pytest
from PIL import Image

from support import documents
from support.client import text_of
from support.package_session import CSVS, ENCODINGS, PackageSession
from support.vaults import headers, vault_with


@pytest.fixture
def chat(roost, model):
    return PackageSession(roost, model)


def picture(mode, size, kind="PNG"):
    Image.new(mode, size).save(data := io.BytesIO(), kind)
    return data.getvalue()


def test_a_file_is_written_listed_read_and_deleted_by_any_spelling_of_its_path(roost, model):
    chat = PackageSession(roost, model, volume={"data": {"type": "enabled"}})
    assert chat.says("list") == "There are no files in /volume/tmp or /volume/data."
    assert chat.says("write", path="a/b c.txt", content="hello") == "Wrote 5 bytes to /volume/tmp/a/b c.txt."
    chat.says("write", path="data/kept.csv", content="円", encoding="utf-8-sig")
    assert chat.get("kept.csv", "data") == "円".encode("utf-8-sig")

    starts = ["/volume/tmp/", "volume/tmp/", "/tmp/", "tmp/", "./", ""]
    paths = [f"{start}a/b c.txt" for start in starts] + ["volume:///tmp/a/b%20c.txt"]
    assert {text_of(each) for each in chat.together(*(("read", {"path": path}) for path in paths))} == {
        "hello"
    }
    assert chat.says("list", path="/volume").splitlines() == [
        "/volume/tmp/a/",
        "/volume/tmp/a/b c.txt (5 bytes)",
        "/volume/data/kept.csv (6 bytes)",
    ]
    assert "Did you mean /volume/data/kept.csv?" in chat.refuses("read", path="Kept.CSV")
    assert "is a folder" in chat.refuses("read", path="a")
    assert "cannot be deleted" in chat.refuses("delete", path="/volume/tmp/")
    assert chat.says("delete", path="a") == "Deleted /volume/tmp/a."
    assert chat.get("a/b c.txt") is None


def test_a_name_from_macos_is_found_as_a_model_writes_it(chat):
    chat.put(unicodedata.normalize("NFD", "データ.txt"), b"found")
    assert chat.says("read", path="データ.txt") == "found"


def test_no_tool_leaves_the_volume(chat, tmp_path):
    (tmp_path / "outside.txt").write_text("private")
    chat.put("a.txt", b"a")
    (chat.tmp / "link.txt").symlink_to(tmp_path / "outside.txt")
    (chat.tmp / "door").symlink_to(tmp_path)

    results = chat.together(
        *(("read", {"path": path}) for path in ("link.txt", "door/outside.txt", "../../outside.txt")),
        ("read", {"path": str(tmp_path / "outside.txt")}),
        ("write", {"path": "door/new.txt", "content": "x"}),
        ("write", {"path": "/volume/data/new.txt", "content": "x"}),
        ("edit", {"path": "link.txt", "old_text": "private", "new_text": "x"}),
        ("delete", {"path": "door/outside.txt"}),
    )
    assert all(result["is_error"] for result in results)
    assert chat.says("search", pattern="private") == "No line matches."
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"outside.txt": "private"}


@pytest.mark.parametrize("text", CSVS.values(), ids=CSVS)
def test_a_csv_reads_the_same_however_it_was_saved(chat, text):
    for encoding in ENCODINGS:
        chat.put(encoding, (text if encoding == "utf-8" else text.replace("\n", "\r\n")).encode(encoding))
    results = chat.together(*(("read", {"path": encoding}) for encoding in ENCODINGS))
    assert Counter(map(text_of, results)) == {text: 3, f"[It was read as cp932.]\n{text}": 1}


def test_other_encodings_are_read_when_named_and_a_binary_file_is_called_that(chat):
    chat.put("de.csv", "Müller;Köln;5 €\n".encode("mac_roman"))
    chat.put("zeros", bytes(100))
    assert chat.says("read", path="de.csv", encoding="mac_roman").endswith("]\nMüller;Köln;5 €\n")
    assert "no encoding called 'zlib'" in chat.refuses("read", path="de.csv", encoding="zlib")
    assert "binary file" in chat.refuses("read", path="zeros")


def test_utf_8_with_a_stray_byte_or_a_cut_end_is_still_utf_8(chat):
    german, japanese = "Köln\n" * 20, "日本語のログ\n" * 20
    note = "[In 1 place, bytes that are not valid utf-8 are shown as \ufffd.]\n"
    chat.put("stray.log", german.encode() + b"\xff end")
    chat.put("cut.log", japanese.encode()[:-2])
    assert chat.says("read", path="stray.log") == f"{note}{german}\ufffd end"
    assert chat.says("read", path="cut.log") == f"{note}{japanese[:-2]}\ufffd"
    chat.says("edit", path="stray.log", old_text="end", new_text="Ende ü")
    assert chat.get("stray.log") == german.encode() + b"\xff " + "Ende ü".encode()


def test_a_word_table_keeps_its_columns_past_merged_cells_and_a_power_stays_one(chat):
    down, covered, wide = '<w:vMerge w:val="restart"/>', "<w:vMerge/>", '<w:gridSpan w:val="2"/>'
    power = '10</w:t></w:r><w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>2'
    rows = [[("Item", wide), "Total"], [("Fruit", down), "Apple", "3"], [("", covered), "Pear", "4"]]
    chat.put("a.docx", documents.word(power, *rows))
    assert chat.says("read", path="a.docx").splitlines() == [
        "10^2",
        "| Item |  | Total |",
        "|---|---|---|",
        "| Fruit | Apple | 3 |",
        "| [merged with above] | Pear | 4 |",
    ]


def test_following_the_pages_gives_every_character_once(roost, model):
    chat = PackageSession(roost, model, window=40_000)
    text = "".join(f"line {n}\n" for n in range(2500)) + "x" * 25_000 + "\nlast"
    chat.put("long.txt", text.encode())
    read, place = "", {}
    while note := re.search(r"\n\[Line.*\]$", page := chat.says("read", path="long.txt", **place)):
        place = {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", note[0])}
        read += page[: note.start() + ("column" not in place)]
    assert read + page == text
    assert chat.says("read", path="long.txt", offset=3, limit=1).startswith("line 2\n[Lines 3-3 of 2502.")
    assert "ends at line 2502" in chat.refuses("read", path="long.txt", offset=9999)


def test_no_cut_shows_half_of_a_secret_and_a_kept_result_holds_none(roost, model):
    secret = "QZQZQZ-0123456789-QZQZQZ"
    vault = vault_with(roost, ["https://a.example"], headers(X_Key=secret))
    chat = PackageSession(roost, model, window=40_000, vaults=[vault])
    chat.put("a.txt", f"{secret} ".encode() * 5000)
    assert "QZ" not in chat.says("read", path="a.txt", column=10)
    assert "QZ" not in chat.says("search", pattern="6789")
    excerpt = chat.says("run", code="open('a.txt').read()")
    assert b"QZ" not in chat.get(re.search(r"results/\S+txt", excerpt)[0])


def test_a_long_listing_comes_in_pages(chat):
    chat.put("000", b"")
    for n in range(1, 502):
        (chat.tmp / f"{n:03}").touch()
    assert chat.says("list").endswith("/499 (0 bytes)\n[For more, list again with offset=500.]")
    assert chat.says("list", offset=500) == "/volume/tmp/500 (0 bytes)\n/volume/tmp/501 (0 bytes)"


def test_an_image_is_shown_in_a_form_that_the_provider_takes_or_becomes_a_note(chat, model):
    chat.put("wide.jpg", picture("RGB", (8100, 10), "BMP"))
    chat.put("vast.png", picture("1", (8000, 8000)))
    chat.put("torn.png", picture("RGB", (50, 50))[:50])
    chat.together(("read", {"path": "wide.jpg"}))
    assert "too many pixels" in chat.says("read", path="vast.png")
    assert "damaged" in chat.says("read", path="torn.png")
    assert [each for each in model.requests[-1].transcript if each[0] == "image"] == [("image", "image/png")]


def test_documents_are_read_and_searched_as_text(chat):
    chat.put("a.PDF", documents.pdf("Total due", ""))
    chat.put("b.docx", documents.word("見積書", ["Item", "Total"], ["りんご", "3"]))
    chat.put("c.xlsx", documents.excel("売上", B1="Total, net", C1=1200, B2="率", C2=0.1 + 0.2))
    assert chat.says("read", path="a.PDF") == (
        "[Page 1 of 2]\nTotal due\n[Page 2 of 2]\n[This page is blank.]\n"
    )
    assert chat.says("read", path="b.docx") == "見積書\n| Item | Total |\n|---|---|\n| りんご | 3 |\n"
    assert chat.says("read", path="c.xlsx") == (
        "[Sheet: 売上]\n|  | B | C |\n|---|---|---|\n| 1 | Total, net | 1200 |\n| 2 | 率 | 0.3 |\n"
    )
    assert chat.says("search", pattern="total").splitlines() == [
        "/volume/tmp/a.PDF:2 (page 1): Total due",
        "/volume/tmp/b.docx:2: | Item | Total |",
        '/volume/tmp/c.xlsx:4 (sheet "売上"): | 1 | Total, net | 1200 |',
    ]
    assert "Only a text file" in chat.refuses("edit", path="a.PDF", old_text="PDF", new_text="")


def test_a_damaged_or_vast_file_fails_its_call_alone(chat):
    chat.put("torn.docx", documents.word("a")[:200])
    chat.put("corners.xlsx", documents.excel("S", A1=1, CV900000=2))  # 90 million cells between them
    chat.put("bomb.docx", documents.word("<a/>" * 8_000_000))
    with (chat.tmp / "big.txt").open("wb") as file:
        file.truncate(2**30)
    assert "damaged" in chat.refuses("read", path="torn.docx")
    assert chat.says("read", path="corners.xlsx").endswith("| 1 | 1 |  |\n| 900000 |  | 2 |\n")
    assert "more memory" in chat.refuses("read", path="bomb.docx")
    assert "too large to read: 1,073,741,824 bytes" in chat.refuses("read", path="big.txt")
    chat.put("z.txt", b"needle")
    found, note = chat.says("search", pattern="needle").splitlines()
    assert found == "/volume/tmp/z.txt:1: needle"
    assert all(name in note for name in ("torn.docx", "bomb.docx", "big.txt"))


def test_an_edit_changes_no_other_byte(chat):
    files = {
        "bom": ("\ufeff", "utf-8", "\n"),
        "little": ("\ufeff", "utf-16-le", "\r\n"),
        "big": ("\ufeff", "utf-16-be", "\r"),
        "sjis": ("", "cp932", "\r\n"),
    }

    def saved(name, middle):
        mark, encoding, ending = files[name]
        data = f"{mark}髙橋,1\n{middle}\n".replace("\n", ending).encode(encoding) + "末\n".encode(encoding)
        return data.replace("髙".encode("cp932"), b"\xfb\xfc")  # as Windows spells it

    for name in files:
        chat.put(name, saved(name, "東京,2\n大阪,3"))
    change = {"old_text": "東京,2\n大阪", "new_text": "京都,4\n奈良,5\n堺"}
    chat.together(*(("edit", {"path": name, **change}) for name in files))
    assert "has no '😀'" in chat.refuses("edit", path="sjis", old_text="堺", new_text="😀")
    for name in files:
        assert chat.get(name) == saved(name, "京都,4\n奈良,5\n堺,3")


def test_an_edit_must_be_unambiguous_and_edits_made_together_all_last(chat):
    chat.put("a.txt", b"a b c d e x x")
    assert "not in the file" in chat.refuses("edit", path="a.txt", old_text="z", new_text="")
    assert "2 times" in chat.refuses("edit", path="a.txt", old_text="x", new_text="")
    edits = [{"old_text": old, "new_text": old.upper(), "replace_all": True} for old in "abcdex"]
    chat.together(*(("edit", {"path": "a.txt", **edit}) for edit in edits))
    assert chat.get("a.txt") == b"A B C D E X X"


def test_a_search_takes_text_or_a_pattern_and_says_what_it_left_out(chat):
    chat.put("a.csv", "price (USD)\r\n東京,12\r\n".encode("cp932"))
    chat.put("many/b.txt", b"y" * 50_000 + b"needle\n" + b"needle\n" * 300)
    assert chat.says("search", pattern=r"^東京,\d+$") == "/volume/tmp/a.csv:2: 東京,12"
    assert chat.says("search", pattern="price (usd)", path="a.csv") == "/volume/tmp/a.csv:1: price (USD)"
    assert chat.says("search", pattern="(usd", match_case=True).startswith("No line matches.\n[The pattern")
    first, *rest, note = chat.says("search", pattern="needle", path="many").splitlines()
    assert first == f"/volume/tmp/many/b.txt:1 (column 50001): …{'y' * 100}needle…"
    assert (len(rest), note) == (199, "[There are more matches. Narrow the pattern or the path.]")


def test_a_pattern_that_would_never_finish_is_ended(roost, model):
    chat = PackageSession(roost, model, timeout_secs=1)
    chat.put("a.txt", b"a" * 100 + b"!")
    assert "Time ran out" in chat.refuses("search", pattern="(a+)+$")
    assert chat.children() == []
