"""Where shapes are on a slide, and the order in which a person reads them."""

import cmath
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from roost.tools.documents.formats.shared.elements import find, is_on, number
from roost.tools.documents.formats.shared.ooxml import Element

Transform = Callable[[complex], complex]  # a point is x + yj, with y growing downwards

_UNITS_PER_DEGREE = 60_000
_OVERLAP = 0.15  # of a box on each side. Boxes are often larger than their text, and so overlap a little
_MAX_CUTS = 24


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, points: Sequence[complex]) -> "Box":
        xs, ys = [point.real for point in points], [point.imag for point in points]
        return cls(min(xs), min(ys), max(xs), max(ys))

    @property
    def corners(self) -> tuple[complex, complex]:
        return complex(self.left, self.top), complex(self.right, self.bottom)

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.bottom - self.top)

    def touches(self, other: "Box") -> bool:
        return all(self[axis] <= other[axis + 2] and other[axis] <= self[axis + 2] for axis in (0, 1))

    def holds(self, other: "Box") -> bool:
        return all(self[axis] <= other[axis] and other[axis + 2] <= self[axis + 2] for axis in (0, 1))


def unmoved(point: complex) -> complex:
    return point


def placement(xfrm: Element, outer: Transform) -> Transform:
    """From a point of the shape, where its corners are 0 and 1+1j, to a point of the slide."""
    corner, size = _pair(find(xfrm, "off"), "x", "y"), _pair(find(xfrm, "ext"), "cx", "cy")
    turn = cmath.rect(1, math.radians(number(xfrm, "rot") / _UNITS_PER_DEGREE))
    width = -size.real if is_on(xfrm, "flipH") else size.real
    height = -size.imag if is_on(xfrm, "flipV") else size.imag
    centre = corner + size / 2
    return lambda point: outer(
        centre + turn * complex((point.real - 0.5) * width, (point.imag - 0.5) * height)
    )


def box_of(place: Transform) -> Box:
    return Box.around([place(corner) for corner in (0, 1, 1j, 1 + 1j)])


def inside_group(xfrm: Element | None, outer: Transform) -> Transform:
    """A group gives its shapes coordinates of their own."""
    corner, size = _pair(find(xfrm, "chOff"), "x", "y"), _pair(find(xfrm, "chExt"), "cx", "cy")
    if xfrm is None or not size.real or not size.imag:
        return outer
    place = placement(xfrm, outer)
    return lambda point: place(complex((point - corner).real / size.real, (point - corner).imag / size.imag))


def _pair(element: Element | None, x: str, y: str) -> complex:
    return complex(number(element, x), number(element, y))


class Block(NamedTuple):
    """The text of a shape or a group."""

    box: Box
    lines: list[str]
    is_vertical: bool = False  # Japanese text whose lines run down, and follow each other leftwards

    @property
    def is_label(self) -> bool:
        return len(self.lines) == 1 and not self.lines[0].startswith(("- ", " ", "# "))


def in_reading_order(blocks: list[Block], cuts_left: int = _MAX_CUTS) -> Iterator[str]:
    """Cuts the slide into rows, those into columns, and so on. The file's order is only that of stacking."""
    if len(blocks) < 2 or not cuts_left:
        for block in sorted(blocks, key=lambda block: (block.box.top, block.box.left)):
            yield from block.lines
        return
    groups = list(_with_headings(_split(blocks, axis=1)))
    if len(groups) == 1:
        groups = _split(blocks, axis=0)
        if all(block.is_vertical for block in blocks):
            groups.reverse()
        if _are_labels(groups):  # on one line, so that a name stays with its value
            yield " | ".join(column[0].lines[0] for column in groups)
            return
    if len(groups) == 1:  # they overlap, as when text lies on a picture
        largest = max(blocks, key=lambda block: block.box.area)
        groups = [[largest], [block for block in blocks if block is not largest]]
    for group in groups:
        yield from in_reading_order(group, cuts_left - 1)


def _split(blocks: list[Block], axis: int) -> list[list[Block]]:
    """At each gap from left to right (axis 0) or from top to bottom (axis 1)."""

    def span(block: Block) -> tuple[float, float]:
        start, end = block.box[axis], block.box[axis + 2]
        return start + (end - start) * _OVERLAP, end - (end - start) * _OVERLAP

    groups: list[list[Block]] = []
    reach = -math.inf
    for block in sorted(blocks, key=span):
        start, end = span(block)
        if not groups or start >= reach:
            groups.append([])
        groups[-1].append(block)
        reach = max(reach, end)
    return groups


def _are_labels(columns: list[list[Block]]) -> bool:
    return all(len(column) == 1 and column[0].is_label for column in columns)


def _with_headings(rows: Iterable[list[Block]]) -> Iterator[list[Block]]:
    """Joins a row of headings to the row of texts below it, so that each is read with its own text."""
    above: list[Block] = []
    for row in rows:
        if len(above) > 1 and _are_labels(_split(above, axis=0)) and not any(each.is_label for each in row):
            counts = {len(_split(each, axis=0)) for each in (above, row, above + row)}
            if len(counts) == 1:
                above += row
                continue
        if above:
            yield above
        above = row
    yield above
