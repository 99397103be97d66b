"""Writes rows as lines, and as a table where rules or alignment show one, so that empty cells are kept."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby, pairwise

from roost.tools.documents.formats.pdf import lines
from roost.tools.documents.formats.pdf.columns import NUMBER
from roost.tools.documents.formats.pdf.geometry import Box, Index
from roost.tools.documents.formats.pdf.lines import Row
from roost.tools.documents.formats.pdf.runs import Run
from roost.tools.documents.formats.shared import markdown

_SAME_RULE = 4  # in points: a double line, or the edges of two cells
_MAX_COLUMNS = 100
_MAX_LONE_CELLS = 4
_MAX_LINE_STEP = 1.5  # in ems, within a cell
_MAX_ROW_STEP = 2.5


class Rules:
    def __init__(self, page: Box, rules: list[Box]) -> None:
        self._page = page
        self._upright = Index(page, ((box, box.center[0]) for box in rules if box.height > max(box.width, 5)))
        self._level = Index(page, ((box, box) for box in rules if box.width > box.height))

    def walls(self, row: Row) -> list[float]:
        """Where upright rules cross the row, if they make cells of it."""
        y = row[0].middle
        walls = _distinct(self._upright.meeting(Box(self._page.x0, y, self._page.x1, y)))
        return walls if 3 <= len(walls) <= _MAX_COLUMNS else []

    def is_ruled(self, row: Row) -> bool:
        """Not if the table is in one column of the page, and the row goes on in another."""
        walls = self.walls(row)
        outside = [each for each in row if walls and not walls[0] < (each.x0 + each.x1) / 2 < walls[-1]]
        return bool(walls) and all(each.x1 - each.x0 < 10 * each.size for each in outside)

    def divide(self, above: Row, below: Row) -> bool:
        x0, x1 = min(above[0].x0, below[0].x0), max(above[-1].x1, below[-1].x1)
        return bool(self._level.meeting(Box(x0, above[0].middle, x1, below[0].middle)))


def write(rows: list[Row], rules: Rules) -> Iterator[str]:
    was_table = False
    for _, stretch in groupby(rows, lambda row: bool(rules.walls(row))):
        for is_table, group in groupby(
            _lines_and_cells(list(stretch), rules), lambda each: isinstance(each, list)
        ):
            found = list(group)
            if is_table and was_table:
                yield ""  # or its rows would stand under the other table's headings
            if is_table:
                yield from (line.removesuffix("\n") for line in markdown.table(found))
            else:
                yield from map(str, found)
            was_table = is_table


def _lines_and_cells(rows: list[Row], rules: Rules) -> Iterator[str | list[str]]:
    """Either all of the rows are ruled, or none is."""
    if rules.walls(rows[0]):
        yield from _ruled([(row, rules.walls(row)) for row in rows], rules)
        return
    for stretch in _stretches(rows):
        yield from _aligned(stretch) or _aligned_in_parts(stretch)


def _stretches(rows: list[Row]) -> Iterator[list[Row]]:
    """Rows that may be one table. Among them may be a few with one cell, such as the lines of a label."""
    groups = [list(group) for _, group in groupby(rows, lambda row: len(row) > 1)]
    stretch: list[Row] = []
    for index, group in enumerate(groups):
        has_both_sides = stretch and index + 1 < len(groups)
        if len(group[0]) > 1 or (has_both_sides and _is_inside(stretch[-1], group, groups[index + 1][0])):
            stretch += group
        else:
            yield from (stretch, group)
            stretch = []
    yield stretch


def _is_inside(above: Row, lone: list[Row], below: Row) -> bool:
    """As the lines of a wrapped label are, or a subheading among figures."""
    steps = [(b[0].middle - a[0].middle) / a[0].size for a, b in pairwise([above, *lone, below])]
    if len(lone) > _MAX_LONE_CELLS or max(steps) > _MAX_ROW_STEP:
        return False
    return min(steps) < _MAX_LINE_STEP or any(NUMBER.fullmatch(each.plain) for each in below)


def _aligned_in_parts(rows: list[Row]) -> Iterator[str | list[str]]:
    for _, group in groupby(rows, lambda row: len(row) > 1):
        found = list(group)
        yield from _aligned(found) or map(lines.row_text, found)


def _distinct(places: list[float]) -> list[float]:
    kept: list[float] = []
    for x in sorted(places):
        if not kept or x - kept[-1] > _SAME_RULE:
            kept.append(x)
    return kept


def _ruled(rows: list[tuple[Row, list[float]]], rules: Rules) -> list[list[str]]:
    all_walls = _distinct([x for _, walls in rows for x in walls])
    most = max(len(walls) for _, walls in rows)
    is_grid = len(all_walls) <= most + 2  # a form's rows each have walls of their own
    bands: list[list[list[str]]] = []
    for index, (row, walls) in enumerate(rows):
        cells = _cells(row, walls, all_walls if is_grid else walls)
        if index and len(cells) == len(bands[-1][0]) and not rules.divide(rows[index - 1][0], row):
            bands[-1].append(cells)
        else:
            bands.append([cells])
    table = [cells for band in bands for cells in _unwrapped(band)]
    if not any(cells[0] for cells in table):  # nothing stands left of the first wall
        table = [cells[1:] for cells in table]
    if not any(cells[-1] for cells in table):
        table = [cells[:-1] for cells in table]
    return table


def _cells(row: Row, walls: list[float], columns: list[float]) -> list[str]:
    """A merged cell's text goes in the first of its columns."""
    cells: list[list[Run]] = [[] for _ in range(len(columns) + 1)]
    for run in (run for phrase in row for run in phrase.runs):
        passed = bisect_right(walls, run.box.x0 + min(run.box.width, run.size) / 2)
        cells[bisect_right(columns, walls[passed - 1]) if passed else 0].append(run)
    return [lines.text_of(runs) if runs else "" for runs in cells]


def _unwrapped(band: list[list[str]]) -> list[list[str]]:
    """The lines between two rules are one row, unless they are items with no rules between them."""
    columns = list(zip(*band, strict=True))
    is_full = len(band) > 2 and all(sum(map(bool, cells)) > 1 for cells in band)
    if is_full or any(sum(bool(NUMBER.fullmatch(cell)) for cell in column) > 1 for column in columns):
        return band
    return [["\n".join(filter(None, column)) for column in columns]]


def _aligned(rows: list[Row]) -> list[list[str]]:
    """The cells, if gaps run through all the rows."""
    starts: list[float] = []
    end = float("-inf")
    for phrase in sorted((each for row in rows for each in row), key=lambda each: each.x0):
        if phrase.x0 > end:
            starts.append(phrase.x0)
        end = max(end, phrase.x1)
    if any(run.label for row in rows for phrase in row for run in phrase.runs):
        return []  # a box is easier to read beside its label than in a cell of its own
    if len(rows) < 2 or not 3 <= len(starts) <= min(max(map(len, rows)) + 1, _MAX_COLUMNS):
        return []
    if min(map(len, rows)) == 1 and len(starts) < max(map(len, rows)):  # a line of prose bridges columns
        return []
    table = []
    for row in rows:
        table.append([""] * len(starts))
        for column, group in groupby(row, lambda each: bisect_right(starts, each.x0) - 1):
            table[-1][column] = " ".join(lines.text_of(phrase.runs) for phrase in group)
    return table
