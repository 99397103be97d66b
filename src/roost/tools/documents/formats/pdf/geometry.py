"""Rectangles on a page."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")
_BANDS = 64


class Box(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float

    @classmethod
    def around(cls, points: Iterable[tuple[float, float]]) -> "Box":
        xs, ys = zip(*points, strict=True)
        return cls(min(xs), min(ys), max(xs), max(ys))

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    @property
    def height(self) -> float:
        return self.y1 - self.y0

    @property
    def center(self) -> tuple[float, float]:
        return (self.x0 + self.x1) / 2, (self.y0 + self.y1) / 2

    def holds(self, x: float, y: float) -> bool:
        return self.x0 <= x <= self.x1 and self.y0 <= y <= self.y1

    def meets(self, other: "Box") -> bool:
        return self.x0 <= other.x1 and other.x0 <= self.x1 and self.y0 <= other.y1 and other.y0 <= self.y1

    def shared_area(self, other: "Box") -> float:
        width = min(self.x1, other.x1) - max(self.x0, other.x0)
        return max(width, 0) * max(min(self.y1, other.y1) - max(self.y0, other.y0), 0)

    def turned(self, turns: int) -> "Box":
        """As a reader sees it: x runs along a line, and y from one line to the next.

        `turns` is the direction of the line on the page, in quarter turns anticlockwise.
        """
        x0, y0, x1, y1 = self
        if turns == 0:
            return Box(x0, -y1, x1, -y0)
        if turns == 1:
            return Box(y0, x0, y1, x1)
        return Box(-x1, y0, -x0, y1) if turns == 2 else Box(-y1, -x1, -y0, -x0)


class Index(Generic[T]):
    """Finds what meets a box without going through everything on the page."""

    def __init__(self, page: Box, items: Iterable[tuple[Box, T]]) -> None:
        self._bottom, self._scale = page.y0, _BANDS / max(page.height, 1)
        self._bands: defaultdict[int, list[tuple[int, Box, T]]] = defaultdict(list)
        for number, (box, item) in enumerate(items):
            for band in self._span(box):
                self._bands[band].append((number, box, item))

    def meeting(self, box: Box) -> list[T]:
        """In the order in which they were given."""
        if not self._bands:
            return []
        bands = (self._bands[band] for band in self._span(box))
        found = {number: item for band in bands for number, other, item in band if box.meets(other)}
        return [found[number] for number in sorted(found)]

    def _span(self, box: Box) -> range:
        low, high = ((y - self._bottom) * self._scale for y in (box.y0, box.y1))
        return range(int(min(_BANDS, max(0, low))), int(min(_BANDS, max(0, high))) + 1)
