"""XML Spreadsheet 2003, which many programs export under the name .xls."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from io import BytesIO
from typing import NamedTuple

from lxml import etree

from roost.tools.documents.document import Piece, Unreadable
from roost.tools.documents.formats.html.tables import integer
from roost.tools.documents.formats.workbook import number_formats, sheet

_SS = "{urn:schemas-microsoft-com:office:spreadsheet}"
_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_MAX_COLUMNS = 16_384
_NAMED_FORMATS = {
    "General Number": "General",
    "General Date": "yyyy-mm-dd hh:mm",
    **dict.fromkeys(["Long Date", "Medium Date", "Short Date"], "yyyy-mm-dd"),
    "Long Time": "h:mm:ss",
    "Medium Time": "h:mm AM/PM",
    "Short Time": "h:mm",
    "Currency": "#,##0.00",
    "Euro Currency": "€#,##0.00",
    "Fixed": "0.00",
    "Standard": "#,##0.00",
    "Percent": "0.00%",
    "Scientific": "0.00E+00",
    "Yes/No": '"Yes";"Yes";"No"',
    "True/False": '"True";"True";"False"',
    "On/Off": '"On";"On";"Off"',
}

Element = etree._Element


class _Style(NamedTuple):
    code: str = "General"
    is_struck: bool = False


def read(source: str) -> Iterator[Piece]:
    data = BytesIO(source.lstrip().encode(errors="replace"))
    book = _Book()
    tags = [f"{_SS}{name}" for name in ("Style", "Column", "Row", "Worksheet")]
    try:
        for _, element in etree.iterparse(data, tag=tags, encoding="utf-8", resolve_entities=False):
            yield from book.add(element)
            element.clear()
    except etree.XMLSyntaxError as error:
        yield from book.end_sheet()
        raise Unreadable(
            f"It is an XML spreadsheet that is damaged or cut short at line {error.lineno}."
        ) from None


class _Book:
    def __init__(self) -> None:
        self._styles: dict[str | None, _Style] = {}
        self._formats: dict[str, number_formats.Show] = {}
        self._column = 0
        self._name: str | None = None
        self._start_sheet()

    def add(self, element: Element) -> Iterator[Piece]:
        match etree.QName(element).localname:
            case "Style":
                self._add_style(element)
            case "Column":
                first = integer(_get(element, "Index"), self._column + 1)
                self._column = first + integer(_get(element, "Span"), 0)
                for column in range(
                    max(first, len(self._column_styles) + 1), min(self._column, _MAX_COLUMNS) + 1
                ):
                    self._column_styles[column] = _get(element, "StyleID")
                    if _get(element, "Hidden") == "1":
                        self._hidden_columns.add(column)
            case "Row":
                if not self._rows:
                    self._name = next(
                        (_get(each, "Name") for each in element.iterancestors(f"{_SS}Worksheet")), ""
                    )
                self._add_row(element)
            case "Worksheet":
                self._name = _get(element, "Name")
                yield from self.end_sheet(element.findtext("{*}WorksheetOptions/{*}Visible"))

    def end_sheet(self, visibility: str | None = None) -> Iterator[Piece]:
        if self._name is not None:
            is_hidden = "Hidden" in (visibility or "")
            parts = self._rows, self._hidden_columns, self._merged, self._extras
            yield from sheet.pieces(sheet.Sheet(self._name, is_hidden, *parts))
        self._start_sheet()

    def _start_sheet(self) -> None:
        self._name = None
        self._row = self._column = 0
        self._rows: list[sheet.Row] = []
        self._column_styles: dict[int, str | None] = {}
        self._hidden_columns: set[int] = set()
        self._merged: list[sheet.Area] = []
        self._extras: list[sheet.Item] = []

    def _add_style(self, element: Element) -> None:
        style = self._styles.get(_get(element, "Parent"), _Style())
        for each in element:
            if each.tag == f"{_SS}NumberFormat":
                code = _get(each, "Format") or "General"
                style = style._replace(code=_NAMED_FORMATS.get(code, code))
            elif each.tag == f"{_SS}Font":
                style = style._replace(is_struck=_get(each, "StrikeThrough") == "1")
        self._styles[_get(element, "ID")] = style

    def _add_row(self, element: Element) -> None:
        row = max(integer(_get(element, "Index"), 0), self._row + 1)
        self._row = row + max(integer(_get(element, "Span"), 0), 0)
        texts, last = {}, 0
        for cell in element.iterchildren(f"{_SS}Cell"):
            column = max(integer(_get(cell, "Index"), 0), last + 1)
            last = column + max(integer(_get(cell, "MergeAcross"), 0), 0)
            if (down := integer(_get(cell, "MergeDown"), 0)) > 0 or last > column:
                self._merged.append(sheet.Area(row, column, row + max(down, 0), last))
            style = _get(cell, "StyleID") or _get(element, "StyleID") or self._column_styles.get(column)
            if text := self._text(cell, self._styles.get(style or "Default", _Style())):
                texts[column] = text
            for comment in cell.iterchildren(f"{_SS}Comment"):
                words = "".join(run.text for run in _runs(comment))
                self._extras.append(sheet.remark("Note", sheet.address(row, column), words))
            if url := _get(cell, "HRef"):
                self._extras.append(sheet.remark("Link", sheet.address(row, column), url))
        if texts:
            self._rows.append((row, texts, _get(element, "Hidden") == "1"))

    def _text(self, cell: Element, style: _Style) -> str:
        if (data := cell.find(f"{_SS}Data")) is None:
            if formula := _get(cell, "Formula"):
                self._extras.append(sheet.UNSAVED)
            return formula or ""
        kind, text = _get(data, "Type"), (data.text or "").strip()
        try:
            if kind == "Boolean":
                text = "TRUE" if text in ("1", "true") else "FALSE"
            elif kind == "Number":
                text = self._show(style.code, float(text))
            elif kind == "DateTime" and style.code != "General":
                days = (datetime.fromisoformat(text).replace(tzinfo=UTC) - _EPOCH) / timedelta(days=1)
                text = self._show(style.code, days - (days < 61))  # Excel counts a 29 February 1900
            else:
                return sheet.rich_text(_runs(data, style.is_struck))
        except (ValueError, TypeError, OverflowError):
            pass  # an exporter named the wrong type, so the text is given as written
        return sheet.rich_text([sheet.Run(text, style.is_struck)])

    def _show(self, code: str, number: float) -> str:
        if code not in self._formats:
            self._formats[code] = number_formats.for_numbers(code)
        return self._formats[code](number)


def _get(element: Element, name: str) -> str | None:
    return element.get(f"{_SS}{name}", element.get(name))


def _runs(element: Element, is_struck: bool = False, script: str = "") -> Iterator[sheet.Run]:
    name = etree.QName(element).localname
    is_struck, script = is_struck or name == "S", {"Sup": "^", "Sub": "_"}.get(name, script)
    yield sheet.Run(element.text or "", is_struck, script)
    for child in element:
        if isinstance(child.tag, str):
            yield from _runs(child, is_struck, script)
        yield sheet.Run(child.tail or "", is_struck, script)
