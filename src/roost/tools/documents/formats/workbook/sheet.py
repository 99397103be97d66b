"""Writes a sheet as Markdown, whichever kind of file it came from."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, groupby, repeat
from typing import NamedTuple

from roost.tools.documents.document import LeftOut, Locator, Note, Part, Piece
from roost.tools.documents.formats.shared import markdown

UNSAVED = Note("A formula whose result is not saved in the file is shown in its place, as =FORMULA.")
UNKNOWN_FORMULA = "[Formula with no saved result]"
MAX_COLUMNS = 16_384
MAX_ROWS = 1_048_576

_BATCH_CELLS = 20_000
_BATCH_CHARS = 500_000
_NARROW = 30  # columns. A wider table must have a value in one of every `_SPARSE` cells
_SPARSE = 10
_MERGES_IN_LINE = 100
_ADDRESS = re.compile(r"\$?([A-Za-z]{1,3})\$?(\d+)")
_HEADER_CODE = re.compile(r'&("[^"]*"|\d+|K[0-9A-Fa-f+-]{6}|.)')
_HEADER_FIELDS = {
    "&": "&", "L": " ", "C": " ", "R": " ", "P": "[page]", "N": "[pages]", "D": "[date]", "T": "[time]",
    "A": "[sheet]", "F": "[file]", "Z": "[folder]", "G": "[Picture]",
}  # fmt: skip

# Its number, the text of its cells by column, and whether it is hidden. Rows and columns count from 1.
Row = tuple[int, dict[int, str], bool]
Item = str | LeftOut | Note  # a str is a line


class Area(NamedTuple):
    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def of(cls, reference: str) -> "Area | None":
        corners = [(int(row), column_number(letters)) for letters, row in _ADDRESS.findall(reference)]
        return cls(*corners[0], *corners[-1]) if corners else None

    def __str__(self) -> str:
        first, last = address(self.top, self.left), address(self.bottom, self.right)
        return first if first == last else f"{first}:{last}"


class Run(NamedTuple):
    text: str
    is_struck: bool
    script: str = ""  # ^ if it is raised, and _ if it is lowered
    is_red: bool = False


@dataclass
class Sheet:
    name: str
    is_hidden: bool
    rows: Iterable[Row] = ()
    hidden_columns: set[int] = field(default_factory=set)
    merged: Sequence[Area] = ()
    extras: Iterable[Item] = ()  # read after the rows


@cache
def column_number(letters: str) -> int:
    return column_number(letters[:-1]) * 26 + ord(letters[-1].upper()) - 64 if letters else 0


def column_letters(number: int) -> str:
    return column_letters((number - 1) // 26) + chr(65 + (number - 1) % 26) if number > 0 else ""


def address(row: int, column: int) -> str:
    return f"{column_letters(column)}{row}"


def hidden(text: str) -> str:
    return f"{text} (hidden)"


def white(text: str) -> str:
    """Not called hidden, since a table's style or a conditional format may still darken its cell."""
    return text and f"{text} (white text, no fill)"


def rich_text(runs: Iterable[Run]) -> str:
    pieces = []
    for is_struck, group in groupby(runs, key=lambda run: run.is_struck):
        text = ""
        for is_red, alike in groupby(group, key=lambda run: run.is_red):
            part = "".join(
                f"{run.script}({run.text})" if run.script and run.text.strip() else run.text for run in alike
            )
            text += f"[Red: {part}]" if is_red and part.strip() else part
        pieces.append(markdown.struck(text) if is_struck else text)
    return "".join(pieces).strip()


def remark(what: str, where: object = "", text: str = "") -> str:
    """A line for something that is not a cell's value, such as `[Note at B2: Ask first]`."""
    text = "<br>".join(line.strip() for line in text.splitlines() if line.strip())
    return f"[{what}{f' at {where}' if where else ''}{f': {text}' if text else ''}]"


def tick(is_ticked: bool, label: str) -> str:
    return f"{'☒' if is_ticked else '☐'} {label.strip()}"


def merged_cells(areas: Sequence[Area]) -> Iterator[str]:
    for start in range(0, len(areas), _MERGES_IN_LINE):
        yield remark("Merged cells", text=", ".join(map(str, areas[start : start + _MERGES_IN_LINE])))


def page_margin(what: str, code: str) -> Iterator[Item]:
    """A printed page's header or footer, without the codes that choose fonts."""
    if text := " ".join(_HEADER_CODE.sub(lambda found: _HEADER_FIELDS.get(found[1], ""), code).split()):
        yield remark(what, text=text)
    if "[Picture]" in text:
        yield LeftOut("pictures")


def guarded(what: str, items: Iterable[Item]) -> Iterator[Item]:
    """Names a part that is damaged, so that the others are still read."""
    try:
        yield from items
    except MemoryError:
        raise
    except Exception:  # each library has errors of its own
        yield LeftOut(f"{what} that are damaged")


def pieces(sheet: Sheet) -> Iterator[Piece]:
    locator, title = Locator("sheet", sheet.name), f"[Sheet: {sheet.name}]"
    yield Part(locator, hidden(title) if sheet.is_hidden else title)
    table = _Table(sheet)
    for item in guarded("rows", table.text()):
        yield Part(locator, item) if isinstance(item, str) else _placed(item, locator)
    is_in_table = table.has_rows
    for item in chain(merged_cells(table.filled_merges), sheet.extras):
        if isinstance(item, str):
            # A line straight after a table would be read as one of its rows.
            was_in_table, is_in_table = is_in_table, item.startswith("|")
            yield Part(locator, f"\n{item}" if was_in_table and not is_in_table else item)
        else:
            yield _placed(item, locator)


def _placed(item: LeftOut | Note, locator: Locator) -> Piece:
    return LeftOut(item.what, locator) if isinstance(item, LeftOut) else item


class _Table:
    """Has only the rows and columns that hold something, so a stray cell far away costs one line.

    Rows are written in batches. A batch that needs more columns starts a new table.
    """

    def __init__(self, sheet: Sheet) -> None:
        self.has_rows = False
        self._sheet = sheet
        self._header = ""
        self._columns: list[int] = []
        self._later_merges = sorted(sheet.merged, reverse=True)
        self._open_merges: list[Area] = []  # those that the current row crosses, from the left
        self.filled_merges: list[Area] = []

    def text(self) -> Iterator[str]:
        batch: list[Row] = []
        size = 0
        try:
            for row in self._sheet.rows:
                size += len(row[1]) + 1
                if row[1]:
                    batch.append(row)
                if size > _BATCH_CELLS:
                    full, batch, size = batch, [], 0
                    yield from self._batch(full)
        except Exception:
            yield from self._batch(batch)
            raise
        yield from self._batch(batch)

    def _batch(self, rows: Sequence[Row]) -> Iterator[str]:
        lines: list[str] = []
        size = 0
        for line in self._lines(rows) if rows else ():
            lines.append(line)
            if (size := size + len(line)) > _BATCH_CHARS:
                yield "".join(lines)
                lines, size = [], 0
        yield "".join(lines)  # even if it is empty, so that the time limit is checked

    def _lines(self, rows: Sequence[Row]) -> Iterator[str]:
        if self._sheet.merged:
            for number, cells, _ in rows:
                self._mark_covered(number, cells)
        used = set[int]().union(*(cells for _, cells, _ in rows))
        widest = max(_NARROW, _SPARSE * sum(len(cells) for _, cells, _ in rows) // len(rows))
        if len(used) > widest:
            yield from self._list(rows)
            return
        together = used.union(self._columns)
        columns = self._columns = sorted(together if len(together) <= widest else used)
        yield self._start(["", *(self._label(column_letters(each), each) for each in columns)])
        bars, blanks = len(columns) - 1, repeat("")
        for number, cells, is_hidden in rows:
            line = " | ".join(map(cells.get, columns, blanks))
            if line.count("|") != bars or not line.isprintable():
                line = " | ".join(markdown.cell(cells.get(each, "")) for each in columns)
            yield f"| {hidden(str(number)) if is_hidden else number} | {line} |\n"

    def _list(self, rows: Sequence[Row]) -> Iterator[str]:
        yield self._start(["Cell", "Value"])
        for number, cells, is_hidden in rows:
            for column in sorted(cells):
                name = address(number, column)
                yield markdown.row([hidden(name) if is_hidden else self._label(name, column), cells[column]])

    def _label(self, name: str, column: int) -> str:
        return hidden(name) if column in self._sheet.hidden_columns else name

    def _start(self, names: Sequence[str]) -> str:
        """Nothing if the table that is being written has these columns."""
        if (header := markdown.row(names) + markdown.rule(len(names))) == self._header:
            return ""
        gap, self._header, self.has_rows = "\n" if self.has_rows else "", header, True
        return gap + header

    def _mark_covered(self, number: int, cells: dict[int, str]) -> None:
        """A merged area shows only its first cell, but the others can still hold old values."""
        later, crossing = self._later_merges, self._open_merges
        while later and later[-1].top <= number:
            if (area := later.pop()).bottom >= number:  # it replaces the areas above it, which have ended
                start = bisect_left(crossing, area.left, key=lambda each: each.right)
                end = bisect_right(crossing, area.right, key=lambda each: each.left)
                crossing[start:end] = [area]
        for column in cells:
            after = bisect_right(crossing, column, key=lambda each: each.left)
            if after and column <= (area := crossing[after - 1]).right and number <= area.bottom:
                if (number, column) == (area.top, area.left):
                    self.filled_merges.append(area)
                else:
                    cells[column] = hidden(cells[column])
