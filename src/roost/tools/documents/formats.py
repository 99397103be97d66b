"""Detects a file's kind, and extracts its text.

The document libraries are heavy, and only the child process needs them. So each is imported where it is used,
and a child that searches plain text loads none.
"""

import csv
from collections.abc import Iterator
from datetime import datetime, time
from io import BytesIO, StringIO
from typing import Literal
from zipfile import ZipFile

from roost.tools.documents.text import Unreadable, decode, with_plain_newlines

MAX_BYTES = 32 * 1024 * 1024
MAX_DOCUMENT_CHARS = 4_000_000

Kind = Literal["image", "pdf", "office", "text"]

_IMAGES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*")
_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def kind(data: bytes) -> Kind:
    """Decides by content, since names can be wrong: an exported `.xls` is often a CSV."""
    webp = data[:4] + data[8:12] == b"RIFFWEBP"
    bmp = data[:2] + data[6:10] == b"BM\0\0\0\0"
    if data.startswith(_IMAGES) or webp or bmp:
        return "image"
    if data[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"%PDF-"):
        return "pdf"
    return "office" if data.startswith((_ZIP, _OLD_OFFICE)) else "text"


def plain_text(data: bytes, encoding: str | None = None) -> str:
    text = decode(data, encoding, errors="strict" if encoding else "replace", newline=None).text
    if text.count("\0") * 20 > len(text):  # an export may have a stray one
        raise Unreadable("It is a binary file. If it is text, name its encoding, such as utf-16-le.")
    return text


def document_text(data: bytes) -> str:
    """Call only in a child process: a hostile file can make the libraries hang, use up memory or crash."""
    text = StringIO()
    try:
        for piece in _pdf(data) if kind(data) == "pdf" else _office(data):
            text.write(piece[: MAX_DOCUMENT_CHARS - text.tell()])
            if text.tell() >= MAX_DOCUMENT_CHARS:
                text.write(f"\n[Only the first {MAX_DOCUMENT_CHARS:,} characters of a document are read.]")
                break
    except (Unreadable, MemoryError):
        raise
    except Exception:  # each library has errors of its own
        raise Unreadable(
            "It is damaged, too large or locked by a password, or is not a PDF, Word (.docx) or Excel file."
        ) from None
    return with_plain_newlines(text.getvalue())


def _pdf(data: bytes) -> Iterator[str]:
    from pypdfium2 import PdfDocument

    pdf = PdfDocument(data)
    for number, page in enumerate(pdf, 1):
        text = page.get_textpage().get_text_bounded().strip()
        page.close()
        yield f"[Page {number} of {len(pdf)}]\n{text or '[This page has no text. It may be a scan.]'}\n"


def _office(data: bytes) -> Iterator[str]:
    is_word = data.startswith(_ZIP) and any(n.startswith("word/") for n in ZipFile(BytesIO(data)).namelist())
    return _word(data) if is_word else _workbook(data)


def _word(data: bytes) -> Iterator[str]:
    from roost.tools.documents import word

    return iter(word.lines(data))


def _workbook(data: bytes) -> Iterator[str]:
    from python_calamine import CalamineWorkbook

    workbook = CalamineWorkbook.from_filelike(BytesIO(data))
    for name in workbook.sheet_names:
        yield f"[Sheet: {name}]\n"
        sheet = workbook.get_sheet_by_name(name)
        if not sheet.start:
            continue
        margin = [""] * sheet.start[1]  # so that the third value is still column C
        for row in sheet.iter_rows():
            csv.writer(line := StringIO()).writerow([*margin, *map(_cell, row)])
            yield line.getvalue()


def _cell(value: object) -> object:
    match value:
        case float():
            return f"{value:.15g}"  # Excel's own precision: 100, not 100.0, and 0.3 for 0.1 + 0.2
        case datetime() if value.time() == time():
            return value.date()
        case _:
            return value
