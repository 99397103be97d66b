"""Finds a table's rows, and the column that each cell stands in."""

import re
import sys
from collections.abc import Iterable, Iterator

from selectolax.lexbor import LexborNode

_MAX_COLSPAN = 1000  # as in browsers
_PLACES_PER_CELL = 20
_FREE_PLACES = 20_000

# A cell that starts here, True under a cell that spans rows, or False beside one that spans columns.
Place = LexborNode | bool
Rows = Iterable[list[LexborNode]]  # the cells of each


def integer(text: str | None, default: int) -> int:
    found = re.match(r"\s*([-+]?[0-9]{1,9})", text) if text else None
    return int(found[1]) if found else default


def children(node: LexborNode, *tags: str) -> list[LexborNode]:
    return [child for child in node.iter() if child.tag in tags]


def row_groups(table: LexborNode) -> list[LexborNode]:
    """In the order shown, which puts the footer last wherever it was written."""
    return [group for tag in ("thead", "tbody", "tfoot") for group in children(table, tag)]


def cells(row: LexborNode) -> list[LexborNode]:
    return children(row, "td", "th")


def width_of(groups: list[Rows]) -> int | None:
    """The number of columns. None if the spans ask for a grid far larger than the table's markup."""
    room, width = _FREE_PLACES, 0
    for rows in groups:
        for places in grid(rows):
            room += _PLACES_PER_CELL * (1 + sum(not isinstance(each, bool) for each in places)) - len(places)
            if room < 0:
                return None
            width = max(width, len(places))
    return width


def grid(rows: Rows) -> Iterator[list[Place]]:
    """The places of each row of a group, up to the last that has something to show."""
    spanning: dict[int, tuple[int, int]] = {}  # by first column: the last row, and the number of columns
    for number, row in enumerate(rows):
        spanning = {column: span for column, span in spanning.items() if span[0] >= number}
        above, column = dict(spanning), 0
        places: dict[int, Place] = dict.fromkeys(above, True)
        for cell in row:
            while column in above:
                column += above[column][1]
            attributes = cell.attributes
            columns = min(max(integer(attributes.get("colspan"), 1), 1), _MAX_COLSPAN)
            if (height := integer(attributes.get("rowspan"), 1)) > 1 or height == 0:
                spanning[column] = number + (height or sys.maxsize) - 1, columns
            places[column] = cell
            column += columns
        yield [places.get(at, False) for at in range(max(places, default=-1) + 1)]
