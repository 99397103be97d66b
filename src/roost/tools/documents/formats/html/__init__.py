"""HTML, as a browser shows it. Lexbor builds the tree, and mends broken markup as browsers do."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser

from roost.tools.documents import text
from roost.tools.documents.document import File, Piece, Unreadable
from roost.tools.documents.formats.html.page import Page

_DECLARED = re.compile(
    rb"""<(?:meta\s[^<>]{0,200}?charset|\?xml\s[^<>]{0,50}?encoding)\s*=["'\s]*([\w.:-]+)""", re.I
)
_HEAD_BYTES = 16 * 1024
_XML_ROOT = re.compile(r"\s*(?:<[?!][^<>]*>\s*){0,20}<(?:\w+:)?(\w+)[^<>]*")
_SPREADSHEET = "urn:schemas-microsoft-com:office:spreadsheet"
_EMPTY_ELEMENT = re.compile(r"<(script|style|title|textarea|iframe|select|a|s|del|sup)(\s[^<>]*)?/>")


def read(file: File) -> Iterator[Piece]:
    source, notes = text.read(file._replace(encoding=_charset(file)), errors="replace")
    root = _XML_ROOT.match(source)
    if root and root[1] == "Workbook" and _SPREADSHEET in source[:_HEAD_BYTES]:
        from roost.tools.documents.formats.html import xml_spreadsheet

        yield from xml_spreadsheet.read(source)
    elif root and root[1] in ("wordDocument", "package"):
        raise Unreadable("It is a Word XML document, which Roost does not read. Ask for it as .docx or PDF.")
    else:
        yield from markdown(source, file.url)
    yield from notes


def markdown(source: str, url: str = "") -> Iterator[Piece]:
    """Relative links start from `url`, or from the page's <base>."""
    if source.lstrip().startswith("<?xml"):  # to HTML's rules, <script/> stays open and swallows the page
        source = _EMPTY_ELEMENT.sub(r"<\1\2></\1>", source)
    first = re.search(r"<(table|tr)[\s>]", source, re.I)
    if first and first[1].lower() == "tr":  # outside a table, the cells of an export would run together
        source = f"{source[: first.start()]}<table>{source[first.start() :]}"
    yield from Page(LexborHTMLParser(source), url).pieces()


def _charset(file: File) -> str | None:
    """The header's charset, or else the page's own."""
    if file.data.isascii() and b"\0" not in file.data:
        return None
    declared = _DECLARED.search(file.data, 0, _HEAD_BYTES)
    labels = [each.lower() for each in (file.encoding, declared and declared[1].decode()) if each]
    labels.sort(key=lambda label: label == "iso-8859-1")  # servers name it by default
    # A page that was saved again often keeps its old <meta>. In UTF-16, its tags would have zero bytes.
    return text.fitting(file.data, *(each for each in labels if "utf-16" not in each or b"\0" in file.data))
