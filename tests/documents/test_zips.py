"""A zip is read as a list of its files."""

import io
import struct
import unicodedata
import zipfile
import zlib

import pytest

from roost.tools.documents import zip_names

UTF_8, LOCKED = 0x800, 0x1


def member(name, flags=0, extra=b"", mode=0o100644):
    return name, flags, extra, mode


def zipped(*members):
    """Each file holds five bytes. `zipfile` cannot write a name as given bytes."""
    files, directory = bytearray(), bytearray()
    for name, flags, extra, mode in members:
        data = b"" if name.endswith(b"/") else b"hello"
        sizes = (zlib.crc32(data), len(data), len(data), len(name), len(extra))
        shared = struct.pack("<5H3I2H", 20, flags, 0, 9 << 11 | 30 << 5, 46 << 9 | 4 << 5 | 1, *sizes)
        directory += b"PK\1\2\x14\3" + shared + struct.pack("<6xII", mode << 16, len(files)) + name + extra
        files += b"PK\3\4" + shared + name + extra + data
    end = struct.pack("<4x2H2I2x", len(members), len(members), len(directory), len(files))
    return bytes(files + directory + b"PK\5\6" + end)


def unicode_path(name, of):
    field = struct.pack("<BI", 1, zlib.crc32(of)) + name.encode()
    return struct.pack("<HH", 0x7075, len(field)) + field


def test_a_zip_from_japanese_windows_is_listed_with_its_names_right(files):
    names = ["請求書/", "請求書/予定表①.xlsx", "請求書\\ソフト.txt"]
    data = zipped(
        *(member(name.encode("cp932")) for name in names),
        member("給与|4月.pdf".encode("cp932"), LOCKED),
        member(b"latest", mode=0o120777),
    )
    assert files.text("請求書.zip", data).splitlines() == [
        "[The zip does not state the encoding of its names. They were read as cp932.]",
        "[Left out of this text: the contents of the files in this zip.]",
        "[Zip: 4 files, 20 bytes when unpacked]",
        "| Name | Bytes | Modified |",
        "|---|---|---|",
        "| 請求書/ |  | 2026-04-01 09:30 |",
        "| 請求書/予定表①.xlsx | 5 | 2026-04-01 09:30 |",
        "| 請求書/ソフト.txt | 5 | 2026-04-01 09:30 |",
        "| 給与\\|4月.pdf [locked by a password] | 5 | 2026-04-01 09:30 |",
        "| latest [symbolic link] | 5 | 2026-04-01 09:30 |",
    ]


def test_a_zip_from_macos_is_listed_as_the_finder_shows_it(files):
    name = unicodedata.normalize("NFD", "ガイド") + "\ufa19田.pdf"
    data = zipped(member(name.encode()), member(f"__MACOSX/._{name}".encode()), member(b".DS_Store"))
    assert files.text("Archive.zip", data).splitlines() == [
        "[Left out of this text: the contents of the files in this zip; "
        "hidden files of macOS, such as __MACOSX and .DS_Store.]",
        "[Zip: 1 file, 5 bytes when unpacked]",
        "| Name | Bytes | Modified |",
        "|---|---|---|",
        "| ガイド\ufa19田.pdf | 5 | 2026-04-01 09:30 |",
    ]


def test_names_that_are_wrongly_flagged_as_utf_8_are_still_read(files):
    assert "| 見積書.pdf | 5 |" in files.text("a.zip", zipped(member("見積書.pdf".encode("cp932"), UTF_8)))


def test_an_empty_zip_leaves_nothing_out(files):
    assert files.text("a.zip", zipped()).strip() == "[Zip: 0 files, 0 bytes when unpacked]"


def test_a_long_list_can_be_read_to_its_end(files):
    data = zipped(*(member(b"%d.txt" % n) for n in range(20_000)))
    assert "| 19999.txt | 5 |" in files.text("a.zip", data, offset=20_003)


@pytest.mark.parametrize(
    ("given", "name"),
    [
        (member("Béatrice.txt".encode(), UTF_8), "Béatrice.txt"),
        (member(b"??.txt", extra=unicode_path("한글.txt", of=b"??.txt")), "한글.txt"),
        (member(b"renamed.txt", extra=unicode_path("old.txt", of=b"old.txt")), "renamed.txt"),
        (member("資料.pdf".encode("cp932")), "資料.pdf"),
        (member("Béatrice à Köln.txt".encode("cp850")), "Béatrice à Köln.txt"),
        (member("テスト.txt".encode("cp932")), "テスト.txt"),
        (member("PDF版.txt".encode("cp932")), "PDF版.txt"),
        (member("report用.txt".encode("cp932")), "report用.txt"),
        (member("ação.txt".encode("cp850")), "ação.txt"),
        (member("表.xls".encode("cp932")), "表.xls"),
        (member("ﾃﾞｰﾀ.csv".encode("cp932")), "ﾃﾞｰﾀ.csv"),
    ],
)
def test_a_single_name_is_read_as_its_maker_saw_it(given, name):
    assert list(zip_names.names(zipfile.ZipFile(io.BytesIO(zipped(given)))).values()) == [name]
