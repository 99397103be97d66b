"""Collects the paragraphs and tables of an RTF body, header, note or text box."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from roost.tools.documents.formats.shared import markdown
from roost.tools.documents.formats.shared.line import Line

_SAME_EDGE = 30  # in twentieths of a point
_MAX_COLUMNS = 64


class Block(NamedTuple):
    text: str
    heading: str = ""


class _Row(NamedTuple):
    cells: list[str]
    edges: list[int]  # the right edge of each cell


class Story:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.line = Line()
        self.edges: list[int] = []
        self.blanks: dict[int, str] = {}  # what the row's empty cells show, by their places
        self._cell: list[str] = []
        self._cells: list[str] = []
        self._rows: list[_Row] = []
        self._after_table: list[str] = []

    def end_paragraph(self, *, is_in_table: bool, level: int = 0) -> None:
        line, self.line = self.line, Line()
        text = line.markdown()
        if is_in_table:
            self._cell += [text.replace("<br>", "\n")] if text else []
            self._after_table += line.after
            return
        self._end_table()
        if text:
            self.blocks.append(Block(f"{'#' * level} {text}", line.finished_text) if level else Block(text))
        self.blocks += map(Block, line.after)

    def end_cell(self) -> None:
        self.end_paragraph(is_in_table=True)
        self._cells.append("\n".join(self._cell))
        self._cell = []

    def end_row(self) -> None:
        if self._cells:
            cells = [text or self.blanks.get(at, "") for at, text in enumerate(self._cells)]
            self._rows.append(_Row(cells, self.edges[: len(self._cells)]))
        self._cells = []

    def _end_table(self) -> None:
        if self._cell:
            self.end_cell()
        self.end_row()
        if self._rows:
            self.blocks += (Block(line.rstrip()) for line in markdown.table(list(_aligned(self._rows))))
        self.blocks += map(Block, self._after_table)
        self._rows, self._after_table = [], []


def _aligned(rows: list[_Row]) -> Iterator[list[str]]:
    """A merged cell is only wider than the others. Empty cells after it keep the rest in their columns."""
    grid: list[int] = []
    for edge in sorted({edge for row in rows for edge in row.edges}):
        if not grid or edge - grid[-1] > _SAME_EDGE:
            grid.append(edge)
    is_grid = len(grid) <= _MAX_COLUMNS and len({len(row.cells) for row in rows}) > 1
    for cells, edges in rows:
        if not is_grid or len(edges) < len(cells):
            yield cells
            continue
        aligned: list[str] = []
        for cell, edge in zip(cells, edges, strict=True):
            aligned += [cell] + [""] * (bisect_right(grid, edge) - len(aligned) - 1)
        yield aligned
