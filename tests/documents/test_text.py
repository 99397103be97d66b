import gzip
import random
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from roost.tools.documents import text
from roost.tools.documents.document import File, Unreadable
from support.package_session import CSVS, ENCODINGS, PackageSession

LETTER = "お世話になっております。見積書を添付しますので、ご確認ください。\n"


@pytest.mark.parametrize("words", ["Béatrice", "It’s Bob’s", "£12"])
def test_western_text_is_read_rightly_and_its_encoding_is_named(files, words):
    result = files.text("note.txt", words.encode("cp1252"))

    assert words in result
    assert "It was read as cp1252." in result


def test_a_named_encoding_is_used_in_place_of_a_guess(files):
    assert "Łódź" in files.text("city.txt", "Łódź".encode("cp1250"), encoding="cp1250")
    assert "It is not utf-8 text" in files.refusal("city.txt", "Łódź".encode("cp1250"), encoding="utf-8")


def test_bytes_that_were_replaced_are_counted(files):
    result = files.text("app.log", LETTER.encode() + b"a\xffb\n" + "東".encode()[:2])

    assert f"{LETTER}a\ufffdb\n\ufffd" in result
    assert "In 2 places, bytes that are not valid utf-8 are shown as \ufffd." in result


def test_a_binary_file_is_refused_by_its_kind(files):
    assert "It is a gzip archive" in files.refusal("rows.csv", gzip.compress(b"a,b\n"))


@pytest.mark.parametrize("encoding", [*ENCODINGS, "utf-32"])
@pytest.mark.parametrize("content", [*CSVS.values(), "品名,単位\n" + "1,円\n" * 500, "ﾔﾏﾀﾞ ﾀﾛｳ,100\n" * 50])
def test_japanese_tables_are_read_however_little_text_they_have(content, encoding):
    found, notes = text.read(File("a.csv", content.encode(encoding)))

    assert found == content
    assert ["cp932" in note.text for note in notes] == ([True] if encoding == "cp932" else [])


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (LETTER, "euc_jp"),
        (LETTER, "iso2022_jp"),
        ("name,count\n東京,3\n", "utf-16-le"),
        ("Größe;Straße\n20°C;„Köln“\n", "cp1252"),
        ("1,José\n" * 500, "cp1252"),
    ],
    ids=lambda value: ascii(value[:10]),
)
def test_other_common_encodings_are_detected_and_named(content, encoding):
    found, (note,) = text.read(File("a.txt", content.encode(encoding)))

    assert found == content
    assert note.text.startswith("It was read as ")


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("Здравствуйте! Отправляем вам счёт за прошлый месяц, проверьте его.", "cp1251"),
        ("您好，附件是上个月的发票，请确认金额和日期是否正确。", "gbk"),
        ("안녕하세요. 지난달 청구서를 첨부하오니 금액과 날짜를 확인해 주세요.", "cp949"),
    ],
    ids=lambda value: ascii(value[:10]),
)
def test_a_rarer_encoding_is_read_once_it_is_named_and_is_called_a_guess_until_then(content, encoding):
    file = File("a.txt", content.encode(encoding))

    assert text.read(file)[1][0].text.endswith("That is a guess.")
    assert text.read(file._replace(encoding=encoding))[0] == content


@pytest.mark.parametrize(("last", "encoding"), [("髙橋", "cp932"), ("Béatrice", "cp1252"), ("髙橋", "utf-8")])
def test_the_first_letter_outside_ascii_may_come_after_megabytes(last, encoding):
    content = "1,abcde\n" * (text.STEP - 1) + f"2,3,45,{last}"  # and its bytes lie in two steps

    assert text.decode(content.encode(encoding)).text == content


def test_a_cut_end_or_a_stray_byte_does_not_change_the_encoding():
    assert text.read(File("a", "東京".encode()[:-1]))[0] == "東\ufffd"
    assert text.read(File("a", (LETTER * 3).encode("cp932") + b"\x93"))[0] == f"{LETTER * 3}\ufffd"
    assert text.read(File("a", f"{LETTER}\0".encode("cp932")))[0] == f"{LETTER}\0"
    assert text.read(File("a", "ID3,\ufffd\n".encode())) == ("ID3,\ufffd\n", [])


def test_common_binary_kinds_are_named():
    noise = random.Random(1).randbytes(2000)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("create table sales (amount)")
        stored = database.serialize()
    kinds = {
        "an SQLite database": stored,
        "a 7z archive": b"7z\xbc\xaf\x27\x1c\0\4" + noise,
        "a sound recording": b"ID3\3\0\0\0\0" + noise,
        "a video": b"\0\0\0\x18ftypmp42" + noise,
        "a binary file": noise,
    }
    for kind, data in kinds.items():
        with pytest.raises(Unreadable, match=f"It is {kind}"):
            text.read(File("a", data))


def test_the_detector_is_not_imported_for_utf_8():
    code = "import sys, roost.cli.text_files as f; f.standard_input(); print('chardet' in sys.modules)"

    done = subprocess.run(
        [sys.executable, "-c", code], input=LETTER.encode(), capture_output=True, check=True
    )

    assert (done.stdout, done.stderr) == (b"False\n", b"")


def test_an_edit_is_made_only_if_a_wrong_guess_could_do_no_harm(roost, model):
    chat = PackageSession(roost, model)
    chat.put("names.csv", "Béatrice;£12\n".encode("cp1252"))
    chat.put("jis.txt", LETTER.encode("iso2022_jp"))

    chat.says("edit", path="names.csv", old_text="£12", new_text="£15;Renée")
    new_letter = chat.refuses("edit", path="names.csv", old_text="15", new_text="Müller")
    half_word = chat.refuses("edit", path="names.csv", old_text="atrice", new_text="a")
    stateful = chat.refuses("edit", path="jis.txt", old_text="見積書", new_text="A")

    assert "seems to be in cp1252, but that is a guess, and 'ü' might be saved wrongly" in new_letter
    assert "inside a character" in half_word
    assert "cannot be edited in place" in stateful
    assert chat.get("names.csv") == "Béatrice;£15;Renée\n".encode("cp1252")
    assert chat.get("jis.txt") == LETTER.encode("iso2022_jp")


def test_python_code_neither_reads_nor_appends_on_a_guess(roost, model):
    chat = PackageSession(roost, model)
    chat.put("names.csv", "It’s Béatrice\n".encode("cp1252"))

    assert 'pass open() encoding="cp1252"' in chat.refuses("run", code='open("names.csv").read()')
    assert "Nothing was appended" in chat.refuses("run", code='open("names.csv", "a").write("Zoë")')
    chat.says("run", code='open("names.csv", "a", encoding="cp1252").write("Zoë")')

    assert chat.get("names.csv") == "It’s Béatrice\nZoë".encode("cp1252")
