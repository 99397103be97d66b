"""What the cells of an .xlsx file show: their values, with their styles and the shared strings."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime, time
from functools import cache
from html import unescape
from typing import IO

from roost.tools.documents.document import LeftOut, Note
from roost.tools.documents.formats.shared import colours, markdown
from roost.tools.documents.formats.shared.elements import attribute, find, name_of
from roost.tools.documents.formats.shared.ooxml import Element, Package
from roost.tools.documents.formats.workbook import number_formats, xlsx_styles
from roost.tools.documents.formats.workbook.colours import Colours, Paint, Span
from roost.tools.documents.formats.workbook.scanning import Scan
from roost.tools.documents.formats.workbook.sheet import (
    MAX_COLUMNS,
    UNKNOWN_FORMULA,
    UNSAVED,
    Item,
    Row,
    Run,
    address,
    column_number,
    rich_text,
    white,
)
from roost.tools.documents.formats.workbook.xlsx_styles import Style

_Show = Callable[[str], str]

# The two halves of a surrogate pair are one match.
_ESCAPE = re.compile(r"(?:_x[0-9A-Fa-f]{4}_)+?(?<!_x[dD][89abAB]\w\w_)")
_SCRIPTS = {"superscript": "^", "subscript": "_"}
_STRING = re.compile(
    r"<si><t(?: [^>/]*)?>([^<]*)</t>(?:<rPh [^>]*><t[^>]*>[^<]*</t></rPh>)*(?:<phoneticPr[^>]*/>)?</si>"
)
_FORMULA = r"<f\b[^>]*(?:/>|>[^<]*</f>)"
# A cell with a value, with plain text, or with a formula and its result; or else an empty one.
_CELL = (
    r'<c r="([A-Z]{1,3})\d+"([^>]*)>(?:'
    r'(?:<v>|<is><t(?: [^>/]*)?>|%s<v>(?!%s)|(?<=t="str">)%s<v>)([^<]*)(?:</v>|</t></is>)</c>|(?<=/>)|</c>)'
)
_ROW = re.compile(r' r="(\d+)"([^>]*)>')
_HIDDEN_ROW = re.compile(r"""hidden=["'][1t]|\bht=["']0["']""")
_ATTRIBUTE = re.compile(r"""(\w+)\s*=\s*["']([^"']*)""")
_MISSING_STRING = "[Text that is missing from the file]"


def is_on(value: str | None) -> bool:
    return value in ("1", "true")


def unescaped(text: str) -> str:
    """Characters that XML cannot hold are written as _x000D_."""
    if "_x" not in text:
        return text
    return _ESCAPE.sub(
        lambda found: bytes.fromhex(re.sub("[_x]", "", found[0])).decode("utf-16-be", "replace"), text
    )


def string(element: Element, is_struck: bool = False) -> str:
    """A run with no font of its own has the cell's. Furigana (rPh) is a reading, and not part of the text."""
    runs = []
    for child in element.iterchildren("{*}t", "{*}r"):
        text = unescaped((child.text if name_of(child) == "t" else child.findtext("{*}t")) or "")
        if (font := child.find("{*}rPr")) is None:
            runs.append(Run(text, is_struck))
        else:
            script = _SCRIPTS.get(attribute(find(font, "vertAlign"), "val"), "")
            is_red = colours.is_red(colours.rgb(attribute(find(font, "color"), "rgb")))
            runs.append(Run(text, xlsx_styles.is_struck(font), script, is_red))
    return rich_text(runs)


class Cells:
    """What the sheets of one workbook share."""

    def __init__(self, from_1904: bool, is_calculated: bool) -> None:
        self.styles: list[Style] = []
        self.has_colours = False
        self.strings: list[str] = []
        self.struck_strings: dict[int, str] = {}  # those with runs, as a struck cell shows them
        self.from_1904 = from_1904
        # A program that cannot calculate saves 0 for each formula, and asks Excel to calculate on opening.
        self.is_calculated = is_calculated

    def load_styles(self, root: Element, theme: Element | None) -> None:
        saved = root.iterfind("{*}numFmts/{*}numFmt")
        codes = {each.get("numFmtId", ""): unescaped(each.get("formatCode", "")) for each in saved}
        self.styles = xlsx_styles.styles(root, theme, codes)
        self.has_colours = any(style.paint.written for style in self.styles)

    def load_strings(self, stream: IO[bytes]) -> None:
        for text in Scan(stream, "sst", "si", self._plain_strings, self._string):
            self.strings.append(text)

    def _plain_strings(self, block: bytes) -> list[str] | None:
        found = _STRING.findall(text := block.decode(errors="replace"))
        if len(found) != text.count("<si"):
            return None
        if "&" in text or "_x" in text:
            return [unescaped(unescape(each)).strip() for each in found]
        return list(map(str.strip, found))

    def _string(self, element: Element) -> str:
        if element.find("{*}r") is not None:
            self.struck_strings[len(self.strings)] = string(element, is_struck=True)
        return string(element)

    def style(self, index: str) -> Style:
        return self.styles[int(index)] if index.isdecimal() and int(index) < len(self.styles) else Style()


class SheetRows(dict[str, _Show]):
    """One sheet's rows. As a dict, it holds the function that shows a value, by its cell's attributes."""

    def __init__(self, cells: Cells) -> None:
        self._remarks: dict[LeftOut | Note, None] = {}
        self._cells = cells
        self._number = 0
        self._colours = Colours()
        self._by_parsed_attributes: dict[tuple[tuple[str, str], ...], _Show] = {}
        self._shared_formulas: dict[str | None, str] = {}
        self._find_cells = re.compile(
            _CELL % (_FORMULA, "<" if cells.is_calculated else "0?<", _FORMULA)
        ).findall

    def read(self, package: Package, part: str) -> Iterator[Row]:
        with package.open(part) as stream:
            yield from Scan(stream, "sheetData", "row", self._plain_rows, self._row)

    def remarks(self) -> Iterator[Item]:
        """What the rows could not show. Iterate over it after them."""
        yield from self._colours.remarks()
        yield from self._remarks

    def __missing__(self, attributes: str) -> _Show:
        found = dict(_ATTRIBUTE.findall(attributes))
        show = self._show(found)
        if found.get("t") in ("str", "inlineStr", "e"):
            return self.setdefault(attributes, lambda value: show(unescape(value)))
        return self.setdefault(attributes, show)

    def _plain_rows(self, block: bytes) -> list[Row] | None:
        text = block.decode(errors="replace")
        rows: list[Row] = []
        painted = []
        count, find_cells, column, paint = 0, self._find_cells, column_number, cache(self._paint)
        for source in text.split("<row")[1:]:
            if not (start := _ROW.match(source)):
                return None
            found = find_cells(source)
            count += len(found)
            try:
                cells = {
                    column(letters): shown
                    for letters, attributes, value in found
                    if value and (shown := self[attributes](value))
                }
            except (ValueError, IndexError):
                return None
            if self._cells.has_colours:
                spans = [
                    (column(letters), column(letters), words)
                    for letters, attributes, value in found
                    if (words := paint(attributes)[value != ""])
                ]
                if "customFormat" in start[2] and (words := paint(start[2]).empty):
                    spans = _with_row(spans, words)
                painted.append((int(start[1]), spans))
            rest = start[2]
            rows.append((int(start[1]), cells, "h" in rest and bool(_HIDDEN_ROW.search(rest))))
        if not rows or count != text.count("<c"):
            return None
        for number, spans in painted:
            self._colours.add(number, number, spans)
        self._number = rows[-1][0]
        return rows

    def _paint(self, attributes: str) -> Paint:
        return self._cells.style(dict(_ATTRIBUTE.findall(attributes)).get("s", "0")).paint

    def _row(self, row: Element) -> Row:
        """A row or a cell that does not say where it is comes after the one before."""
        number, column, cells = int(row.get("r") or self._number + 1), 0, {}
        spans = []
        for cell in row.iterchildren("{*}c"):
            reference = cell.get("r", "")
            letters = reference.rstrip("0123456789")
            column = column_number(letters.strip("$")) if letters else column + 1
            if reference != letters and not row.get("r"):
                number = int(reference[len(letters) :])
            if len(cell) and (shown := self._cell(cell, number, column)):
                cells[column] = shown
            if words := self._cells.style(cell.get("s", "0")).paint[column in cells]:
                spans.append((column, column, words))
        if is_on(row.get("customFormat")) and (words := self._cells.style(row.get("s", "0")).paint.empty):
            spans = _with_row(spans, words)
        self._colours.add(number, number, spans)
        self._number = number
        return number, cells, is_on(row.get("hidden")) or row.get("ht") == "0"

    def _cell(self, cell: Element, row: int, column: int) -> str:
        children = {name_of(child): child for child in cell}
        value = (children["v"].text or "") if "v" in children else None
        if (inline := children.get("is")) is not None:
            style = self._cells.style(cell.get("s", "0"))
            text, show = string(inline, style.is_struck), number_formats.for_text(style.number_format)
            text = show(text) if show and text else text
            return white(text) if style.is_white and inline.find("{*}r") is None else text
        if (formula := children.get("f")) is not None:
            if formula.text and formula.get("t") == "shared":
                self._shared_formulas[formula.get("si")] = f"={formula.text} (as in {address(row, column)})"
            is_saved = value is not None and (
                cell.get("t") == "str" or (value != "" and (value != "0" or self._cells.is_calculated))
            )
            if not is_saved:
                self._remarks[UNSAVED] = None
                if formula.text:
                    return f"={formula.text.removeprefix('=')}"
                return self._shared_formulas.get(formula.get("si"), UNKNOWN_FORMULA)
        if not value:
            return ""
        key = tuple([each for each in cell.items() if each[0] != "r"])
        if key not in self._by_parsed_attributes:
            self._by_parsed_attributes[key] = self._show(dict(key))
        try:
            return self._by_parsed_attributes[key](value)
        except (ValueError, IndexError):
            if cell.get("t") != "s":
                return value.strip()
            self._remarks[LeftOut("texts of cells that are damaged")] = None
            return _MISSING_STRING

    def _show(self, attributes: dict[str, str]) -> _Show:
        kind, style = attributes.get("t", "n"), self._cells.style(attributes.get("s", "0"))
        if is_on(attributes.get("ph")):
            self._remarks[LeftOut("furigana above cells")] = None
        if kind == "e" and "vm" in attributes:  # the saved #VALUE! is only for old versions of Excel
            self._remarks[LeftOut("pictures or linked data in cells")] = None
            return lambda _: "[Picture or linked data]"
        show = self._unstruck(kind, style.number_format)
        if not (style.is_struck or style.is_white):
            return show
        with_runs = self._cells.struck_strings if kind == "s" else {}

        def styled(value: str) -> str:
            if with_runs and int(value) in with_runs:  # runs have fonts of their own
                return with_runs[int(value)] if style.is_struck else show(value)
            text = markdown.struck(show(value)) if style.is_struck else show(value)
            return white(text) if style.is_white else text

        return styled

    def _unstruck(self, kind: str, code: str) -> _Show:
        strings, text = self._cells.strings, number_formats.for_text(code)
        number = number_formats.for_numbers(code, self._cells.from_1904)
        match kind:
            case "s" if text:
                return lambda value: (found := strings[int(value)]) and text(found)
            case "s":
                return lambda value: strings[int(value)]
            case "str" | "inlineStr":
                return lambda value: (found := unescaped(value).strip()) and (text(found) if text else found)
            case "b":
                return lambda value: "TRUE" if is_on(value.strip().lower()) else "FALSE"
            case "e":
                return str.strip
            case "d":
                if number is number_formats.general:
                    return str.strip
                return lambda value: number(_serial(value, self._cells.from_1904))
        if number is number_formats.general:
            return lambda value: value if value.isdigit() and len(value) < 16 else number(float(value))
        return lambda value: number(float(value))


def _with_row(spans: list[Span], words: str) -> list[Span]:
    """A row that is filled as a whole saves none of its empty cells."""
    return [(1, MAX_COLUMNS, words), *(span for span in spans if span[2] != words)]


def _serial(text: str, from_1904: bool) -> float:
    """Strict files write dates as ISO 8601 does."""
    if "-" not in text[:5]:
        clock = time.fromisoformat(text)
        return (clock.hour * 3600 + clock.minute * 60 + clock.second + clock.microsecond / 1e6) / 86400
    zero = datetime.fromisoformat("1904-01-01" if from_1904 else "1899-12-30")
    return (datetime.fromisoformat(text).replace(tzinfo=None) - zero).total_seconds() / 86400
