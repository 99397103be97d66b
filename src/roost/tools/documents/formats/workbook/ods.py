"""OpenDocument spreadsheets (.ods). They save the text that each cell shows, so no format is applied here."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from lxml import etree

from roost.tools.documents.document import LOCKED, LeftOut, Piece, Unreadable
from roost.tools.documents.formats.open_document.content import Content
from roost.tools.documents.formats.open_document.styles import Styles, attribute, count
from roost.tools.documents.formats.shared.colours import WHITE, rgb
from roost.tools.documents.formats.shared.elements import DAMAGE, find, name_of
from roost.tools.documents.formats.shared.line import PLAIN
from roost.tools.documents.formats.shared.ooxml import Element, Package
from roost.tools.documents.formats.workbook import sheet
from roost.tools.documents.formats.workbook.colours import Colours, Paint
from roost.tools.documents.formats.workbook.sheet import (
    MAX_COLUMNS,
    MAX_ROWS,
    Area,
    Item,
    Row,
    Sheet,
    hidden,
    remark,
)

_Events = Iterator[tuple[str, Element]]

_MANIFEST = "META-INF/manifest.xml"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_DRAWING = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_TAGS = ("{*}automatic-styles", "{*}table", "{*}table-column", "{*}table-row")
_VALUES = ("string-value", "date-value", "time-value", "boolean-value", "value")
_FIELDS = {
    "page-number": "[page]",
    "page-count": "[pages]",
    "sheet-name": "[sheet]",
    "title": "[file]",
    "file-name": "[file]",
    "date": "[date]",
    "time": "[time]",
}
_VALUE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value"
_SIGN = re.compile("[-−－(（▲△▼▽]")


class _Style(NamedTuple):
    is_struck: bool
    is_white: bool  # in a cell with no fill
    is_negative_coloured: bool
    paint: Paint


def read(package: Package) -> Iterator[Piece]:
    if _MANIFEST in package and package.xml(_MANIFEST).find("*/{*}encryption-data") is not None:
        raise Unreadable(LOCKED)
    common = None
    try:
        common = package.xml("styles.xml") if "styles.xml" in package else None
    except DAMAGE:
        yield LeftOut("fonts and page headers that are damaged")
    if "Basic/script-lc.xml" in package:
        yield LeftOut("macros")
    content = Content(Styles())
    with package.open("content.xml") as stream:
        events = etree.iterparse(
            stream, ("start", "end"), tag=_TAGS, resolve_entities=False, remove_comments=True, remove_pis=True
        )
        for event, element in events:
            if (event, name_of(element)) == ("end", "automatic-styles"):
                content = Content(Styles(find(common, "styles"), element))
            elif (event, name_of(element)) == ("start", "table"):
                yield from sheet.pieces(_Reader(element, content, common).sheet(events))


class _Reader:
    def __init__(self, table: Element, content: Content, common: Element | None) -> None:
        self._table, self._content, self._common = table, content, common
        self._look = content.styles.look("table", table)
        self._sheet = Sheet(attribute(table, "name"), self._look.get("display") == "false")
        self._column_styles: list[str] = []
        self._style, self._colours = cache(self._read_style), Colours()
        self._boxes: dict[str, Element] | None = None  # by id. The parser reaches them before any shape
        self._items: list[Item] = []
        self._merged: list[Area] = []

    def sheet(self, events: _Events) -> Sheet:
        self._sheet.rows, self._sheet.extras = self._rows(events), self._extras()
        return self._sheet

    def _rows(self, events: _Events) -> Iterator[Row]:
        number = 1
        for event, element in events:
            if event == "start":
                continue
            if element is self._table:
                return
            if next(element.iterancestors("{*}table"), None) is not self._table:
                continue
            is_hidden = element.get(f"{_TABLE}visibility", "visible") != "visible"
            if name_of(element) == "table-column":
                self._add_columns(element, is_hidden)
            elif name_of(element) == "table-row":
                end = number + count(element, "number-rows-repeated")
                cells = self._cells(element, number, end - 1)
                for each in range(number, min(end, MAX_ROWS + 1)) if cells else [number]:
                    yield each, cells, is_hidden
                number = end
                element.clear()

    def _add_columns(self, column: Element, is_hidden: bool) -> None:
        before = len(self._column_styles)
        times = min(count(column, "number-columns-repeated"), MAX_COLUMNS - before)
        self._column_styles += [attribute(column, "default-cell-style-name")] * times
        if is_hidden:
            self._sheet.hidden_columns.update(range(before + 1, before + times + 1))

    def _read_style(self, name: str) -> _Style:
        look = self._content.styles.named("table-cell", name)
        fill, ink = (rgb(look.get(key, "")) for key in ("background-color", "color"))
        paint = Paint.of(fill, ink, is_underlined=look.get("text-underline-style", "none") != "none")
        return _Style(
            is_struck=look.get("text-line-through-style", "none") != "none",
            is_white=ink == WHITE and not paint.empty,
            is_negative_coloured="color" in self._content.styles.named("", look.get("data-style-name", "")),
            paint=paint,
        )

    def _cells(self, row: Element, number: int, last: int) -> dict[int, str]:
        cells: dict[int, str] = {}
        column, spans = 1, []
        for cell in row:
            end = column + int(cell.get(f"{_TABLE}number-columns-repeated", 1))
            style = self._style(
                cell.get(f"{_TABLE}style-name") or "".join(self._column_styles[column - 1 : column])
            )
            text = self._text(cell, style, number, column)
            if words := style.paint[text != ""]:
                spans.append((column, min(end - 1, MAX_COLUMNS), words))
            if text:
                is_covered = cell.tag == f"{_TABLE}covered-table-cell"
                columns = range(column, min(end, MAX_COLUMNS + 1))
                cells.update(dict.fromkeys(columns, hidden(text) if is_covered else text))
                down, across = (
                    int(cell.get(f"{_TABLE}number-{each}-spanned", 1)) for each in ("rows", "columns")
                )
                if down * across > 1:
                    self._merged.append(Area(number, column, number + down - 1, column + across - 1))
            column = end
        self._colours.add(number, last, spans)
        return cells

    def _text(self, cell: Element, style: _Style, row: int, column: int) -> str:
        if not len(cell):  # a program other than a spreadsheet may save only the value or the formula
            value = next(filter(None, (attribute(cell, name) for name in _VALUES)), "")
            if value or attribute(cell, "value-type") or not (formula := attribute(cell, "formula")):
                return value
            self._items.append(sheet.UNSAVED)
            return f"={formula.partition('=')[2]}"
        lines, is_struck = [], style.is_struck
        for child in cell:
            if child.tag == f"{_TEXT}p" and not is_struck and not len(child):
                lines.append(child.text or "")
            elif str(child.tag).startswith(_TEXT):
                lines += self._content.block(child, PLAIN._replace(is_struck=is_struck))
            elif name_of(child) == "annotation":
                note = "\n".join(self._content.blocks(child, PLAIN))
                self._items.append(remark("Note", sheet.address(row, column), note))
            elif str(child.tag).startswith(_DRAWING):
                self._items += self._shape(child, sheet.address(row, column))
        text, value = "\n".join(lines).strip(), cell.get(_VALUE, "0")
        if not text:  # its number format may show nothing
            return "" if value == "0" else hidden(value)
        if style.is_negative_coloured and value.startswith("-") and not _SIGN.search(text):
            text = f"-{text}"  # only its colour says so
        return sheet.white(text) if style.is_white else text

    def _shape(self, shape: Element, where: str) -> Iterator[Item]:
        if self._boxes is None:
            boxes = (
                box
                for forms in self._table.iterfind("{*}forms")
                for box in forms.iter("{*}checkbox", "{*}radio")
            )
            self._boxes = {attribute(box, "id"): box for box in boxes}
        if (box := self._boxes.get(attribute(shape, "control"))) is None:
            yield remark("Shape", where, "\n".join(self._content.shape(shape, PLAIN)))
            return
        is_ticked = (
            attribute(box, "current-state") == "checked" or attribute(box, "current-selected") == "true"
        )
        what = "Option button" if name_of(box) == "radio" else "Check box"
        yield remark(what, where, sheet.tick(is_ticked, attribute(box, "label")))

    def _extras(self) -> Iterator[Item]:
        yield from sheet.merged_cells(self._merged)
        yield from self._colours.remarks()
        yield from self._items
        for shape in self._table.iterfind("{*}shapes/*"):
            yield from self._shape(shape, "")
        if self._table.find("{*}conditional-formats") is not None:
            yield LeftOut("effects of conditional formatting")
        pages = () if self._common is None else self._common.iterfind("{*}master-styles/{*}master-page")
        for page in pages:
            if attribute(page, "name") == self._look.get("master-page-name"):
                for margin in page.iterchildren("{*}header", "{*}footer"):
                    for field in margin.iter(*(f"{_TEXT}{name}" for name in _FIELDS)):
                        field.text = _FIELDS[name_of(field)]  # what is saved there is only an example
                    text = " ".join(self._content.blocks(margin, PLAIN))
                    if text and attribute(margin, "display") != "false":
                        yield remark(f"Page {name_of(margin)}", text=text)
        yield from self._content.take_left_out(None)
        self._table.clear()
