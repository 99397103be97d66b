"""The records of an .xls file that xlrd skips: drawings, controls, page headers and formulas (MS-XLS)."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from struct import unpack_from
from typing import NamedTuple

from xlrd.book import Book

from roost.tools.documents.document import LeftOut
from roost.tools.documents.formats.workbook.sheet import Area, Item, page_margin, remark, tick

_BOF, _EOF, _CONTINUE = 0x809, 0x0A, 0x3C
_FILE_PASS, _BOUND_SHEET, _RECALC_ID = 0x2F, 0x85, 0x1C1
_FORMULA, _FILTER_MODE, _PIVOT_VIEW = 0x06, 0x9B, 0xB0
_DRAWING, _OBJECT, _TEXT_OBJECT = 0xEC, 0x5D, 0x1B6
_MARGINS = {0x14: "Page header", 0x15: "Page footer"}
_UNREAD_RECORDS = {
    0x1B0: "effects of conditional formatting",
    0x1BE: "choices and hints of cells",
    0xE9: "pictures",
}

_ANCHOR = b"\x00\x00\x10\xf0\x12\x00\x00\x00"  # how an OfficeArtClientAnchorSheet begins
_EMPTY_TEXT = b"\x03\0\0\0\0\0\xff\xff"
_CALCULATE_ON_OPENING = 0x02
_CHECK_STATES = (0x0A, 0x12)  # LibreOffice writes only the first. Excel writes both, and goes by the second
_IS_FILTER_ARROW = 0x100

_GROUP, _CHART, _PICTURE, _NOTE = 0, 5, 8, 25
_TICKED = {11: "Check box", 12: "Option button"}
_LABELLED = {7: "Button", 14: "Label", 19: "Group box"}
_SHAPES = {1: "line", 2: "rect", 3: "ellipse", 4: "arc", 6: "rect", 9: "", 30: ""}


class Entry(NamedTuple):
    start: int
    is_hidden: bool
    kind: int
    encoded_name: bytes
    is_unicode: bool

    @property
    def is_worksheet(self) -> bool:
        return self.kind == 0

    @property
    def content(self) -> str:
        return "charts" if self.kind == 2 else "macros"

    def name(self, encoding: str) -> str:
        return (
            _characters(self.encoded_name)
            if self.is_unicode
            else self.encoded_name.decode(encoding, "replace")
        )


@dataclass
class Outline:
    sheets: list[Entry] = field(default_factory=list)
    is_locked: bool = False
    is_calculated: bool = False  # whether a program that calculates formulas saved it


@dataclass
class _Object:
    kind: int
    area: Area | None
    is_ticked: bool
    text: str = ""
    text_size: int = 0


def outline(stream: bytes) -> Outline:
    found, is_unicode = Outline(), stream[4:6] == b"\x00\x06"  # as it is from Excel 97 on
    for code, data in _records(stream, 0):
        if code == _FILE_PASS:
            return Outline(is_locked=True)
        if code == _RECALC_ID:
            found.is_calculated = True
        elif code == _BOUND_SHEET:
            start, state, kind = unpack_from("<IBB", data)
            found.sheets.append(Entry(start, bool(state & 3), kind, data[7:], is_unicode))
    return found


def _records(stream: bytes, at: int) -> Iterator[tuple[int, bytes]]:
    """Those of one sheet, without those of the charts inside it."""
    depth = 0
    while at + 4 <= len(stream):
        code, size = unpack_from("<HH", stream, at)
        at += 4 + size
        if code == _BOF:
            depth += 1
        elif code == _EOF:
            if (depth := depth - 1) <= 0:
                return
        elif depth == 1:
            yield code, stream[at - size : at]


def _characters(data: bytes) -> str:
    """The first byte says whether each has one byte or two."""
    return data[1:].decode("utf-16-le" if data[0] & 1 else "latin-1", "replace")


class SheetRecords:
    def __init__(self, stream: bytes, start: int, is_calculated: bool, book: Book) -> None:
        self.unsaved: dict[tuple[int, int], bytes] = {}  # the tokens of formulas, by row and column from 0
        self._stream, self._start, self._is_calculated, self._book = stream, start, is_calculated, book

    def items(self) -> Iterator[Item]:
        objects: list[_Object] = []
        area = None
        for code, data in _records(self._stream, self._start):
            if code == _FORMULA and not self._is_calculated:
                row, column, _, result, flags = unpack_from("<HHH8sH", data)
                if result == _EMPTY_TEXT or (not any(result) and flags & _CALCULATE_ON_OPENING):
                    self.unsaved[row, column] = data[22:]
            elif code == _CONTINUE and objects and len(objects[-1].text) < objects[-1].text_size:
                objects[-1].text += _characters(data)
                objects[-1].text_size -= sum(each > "\uffff" for each in _characters(data))
            elif code in (_DRAWING, _CONTINUE) and (at := data.rfind(_ANCHOR)) >= 0:
                left, top, right, bottom = unpack_from("<2xH2xH2xH2xH", data, at + len(_ANCHOR))
                area = Area(top + 1, left + 1, bottom + 1, right + 1)  # shapes in a group share its anchor
            elif code == _OBJECT:
                objects += self._object(data, area)
            elif code == _TEXT_OBJECT and objects:
                objects[-1].text_size = unpack_from("<H", data, 10)[0]
            elif code in _MARGINS and data:
                yield from page_margin(_MARGINS[code], self._margin(data))
            elif code == _FILTER_MODE:
                yield remark("Filter", text="the rows that do not match are hidden")
            elif code == _PIVOT_VIEW:
                top, bottom, left, right = unpack_from("<4H", data)
                yield remark("Pivot table", Area(top + 1, left + 1, bottom + 1, right + 1))
            elif code in _UNREAD_RECORDS:
                yield LeftOut(_UNREAD_RECORDS[code])
        for each in sorted(objects, key=lambda each: each.area or ()):
            yield from _described(each)

    def _margin(self, data: bytes) -> str:
        if self._book.biff_version >= 80:
            return _characters(data[2:])
        return data[1:].decode(self._book.encoding or "cp1252", "replace")

    def _object(self, data: bytes, area: Area | None) -> Iterator[_Object]:
        if self._book.biff_version < 80:
            yield _Object(_PICTURE, None, False)
            return
        kind, _, flags = unpack_from("<3H", data, 4)
        at, is_ticked = 0, False
        while kind in _TICKED and at + 6 <= len(data):
            code, size, state = unpack_from("<3H", data, at)
            is_ticked = state == 1 if code in _CHECK_STATES else is_ticked
            at += 4 + size
        if not (kind == 20 and flags & _IS_FILTER_ARROW):
            yield _Object(kind, area, is_ticked)


def _described(found: _Object) -> Iterator[Item]:
    kind, area, text = found.kind, found.area, found.text
    if kind in (_GROUP, _NOTE):
        return
    if kind in _TICKED:
        yield remark(_TICKED[kind], area, tick(found.is_ticked, text))
    elif text.strip():
        yield remark(_LABELLED.get(kind, "Text box"), area, text)
    elif kind in _SHAPES:
        yield remark("Shape", area, _SHAPES[kind])
    elif kind == _CHART:
        yield from (remark("Chart", area), LeftOut("charts"))
    elif kind == _PICTURE:
        yield from (remark("Picture", area), LeftOut("pictures or embedded objects"))
    elif kind not in _LABELLED:
        yield LeftOut("form controls")
