"""Puts rows in reading order: each column of prose to its end, but a table row by row."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, groupby
from statistics import median

from roost.tools.documents.formats.pdf import lines
from roost.tools.documents.formats.pdf.characters import is_wide
from roost.tools.documents.formats.pdf.lines import Phrase, Row

NUMBER = re.compile(r"[\W\d円]*\d[\W\d円]*")
_MIN_LINE = 6  # in ems
_MIN_INTERLEAVED_LINE = 11
_GUTTERS_TRIED = 4
_MAX_DEPTH = 6


def blocks(rows: list[Row], is_ruled: Callable[[Row], bool], depth: int = 0) -> Iterator[list[Row]]:
    """`is_ruled` tells whether a row is in a ruled table."""
    for gutter in _gutters(rows) if depth < _MAX_DEPTH else ():
        groups = groupby(rows, lambda row: _is_open_at(row, gutter) and not is_ruled(row))  # noqa: B023
        stretches = [(is_open, list(group)) for is_open, group in groups]
        parts = [_columns(stretch, gutter) if is_open else [stretch] for is_open, stretch in stretches]
        if all(len(part) == 1 for part in parts):
            continue
        for is_split, group in groupby(parts, lambda part: len(part) > 1):
            found = list(chain.from_iterable(group))
            for block in found if is_split else [list(chain.from_iterable(found))]:
                yield from blocks(block, is_ruled, depth + 1)
        return
    yield rows


def _gutters(rows: list[Row]) -> list[float]:
    """Places just left of where long lines often start, with other text further left."""
    margin = min((row[0].x0 + _MIN_LINE * row[0].size for row in rows), default=0)
    starts = Counter(round(each.x0) for row in rows for each in row if each.x0 > margin and _is_long(each))
    return sorted(x - 2 for x, count in starts.most_common(_GUTTERS_TRIED) if count > 1)


def _is_open_at(row: Row, x: float) -> bool:
    return not any(each.x0 < x < each.x1 for each in row)


def _is_long(phrase: Phrase, ems: float = _MIN_LINE) -> bool:
    return phrase.x1 - phrase.x0 >= ems * phrase.size


def _columns(rows: list[Row], gutter: float) -> list[list[Row]]:
    """Columns may fill only a part of the rows, with a narrow table or a list above or below them."""
    if len(whole := _split(rows, gutter)) > 1:
        return whole
    inside = [
        index
        for index, row in enumerate(rows)
        if any(0 <= each.x0 - gutter < each.size and _is_long(each, _MIN_INTERLEAVED_LINE) for each in row)
    ]
    if len(inside) < 3:
        return [rows]
    start, end = inside[0], inside[-1] + 1
    while end < len(rows) and _goes_on(rows[end - 1], rows[end]):
        end += 1
    if len(middle := _split(rows[start:end], gutter)) == 1:
        return [rows]
    return [block for block in (rows[:start], *middle, rows[end:]) if block]


def _split(rows: list[Row], gutter: float) -> list[list[Row]]:
    """The two columns with any running head and foot, or else the rows as they were."""
    head = rows[:1] if len(rows) > 3 and _is_apart(rows[0], rows[1]) else []
    foot = rows[-1:] if len(rows) > 3 and _is_apart(rows[-2], rows[-1]) else []
    body = rows[len(head) : len(rows) - len(foot)]
    left = [each for row in body for each in row if each.x0 < gutter]
    right = [each for row in body for each in row if each.x0 >= gutter]
    with_numbers = sum(any(NUMBER.fullmatch(each.plain) for each in row) for row in body)
    if not (_is_text(left) and _is_text(right)) or with_numbers > 0.6 * len(body):
        return [rows]
    drawn = sorted((each.runs[0].start, each.x0 < gutter) for each in left + right)
    changes = len(list(groupby(is_left for _, is_left in drawn))) - 1
    is_interleaved = changes > max(1, min(len(left), len(right)) / 2)
    if is_interleaved and not (_flows(left) and _flows(right)):
        return [rows]
    return [block for block in (head, lines.rows(left), lines.rows(right), foot) if block]


def _is_apart(above: Row, below: Row) -> bool:
    return below[0].middle - above[0].middle > 2.5 * max(above[0].size, below[0].size)


def _goes_on(above: Row, below: Row) -> bool:
    """As a paragraph's next line, or as the next paragraph."""
    is_next_line = below[0].middle - above[0].middle < 1.8 * above[0].size
    return is_next_line or (_is_long(below[0], _MIN_INTERLEAVED_LINE) and not _is_apart(above, below))


def _is_text(side: list[Phrase]) -> bool:
    """Rather than labels, values or fields."""
    if len(side) < 2 or any(run.label for each in side for run in each.runs):
        return False
    if sum(each.plain.endswith((":", "\uff1a")) for each in side) > len(side) / 2:
        return False
    return sum(len(each.plain) for each in side if _is_long(each)) > 0.7 * sum(
        len(each.plain) for each in side
    )


def _flows(side: list[Phrase]) -> bool:
    """Whether sentences run on from line to line, as they do not from cell to cell."""
    long = [each for each in side if _is_long(each, _MIN_INTERLEAVED_LINE)]
    if len(long) < max(3, 0.6 * len(side)):
        return False
    width = median(each.x1 - each.x0 for each in long)
    full = [each for each in long if abs(each.x1 - each.x0 - width) < each.size]
    continued = sum(each.plain[0].islower() for each in long) + sum(is_wide(each.plain[0]) for each in full)
    return continued >= len(side) / 2 or (len(long) >= 8 and len(full) > 0.7 * len(side))
