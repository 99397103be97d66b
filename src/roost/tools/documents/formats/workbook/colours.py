"""The colours of cells. A schedule's bars are only fills, and a legend may say what red figures mean."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from roost.tools.documents.document import LeftOut
from roost.tools.documents.formats.shared import colours
from roost.tools.documents.formats.workbook.sheet import Area, Item, remark

Span = tuple[int, int, str]  # its first and last columns, and the words for its colours

_MAX_COLOURS = 20
_MAX_AREAS = 100  # of one colour. More are most often the stripes of a long table
_GREYISH = 64  # the most by which the red, green and blue of ordinary text differ


class Paint(NamedTuple):
    """The words for a style's colours, in an empty cell and in one with a value. Index it with a bool."""

    empty: str = ""
    written: str = ""

    @classmethod
    def of(cls, fill: bytes, text: bytes, *, is_underlined: bool) -> "Paint":
        """Each is red, green and blue, or nothing."""
        filled = colours.fill(fill)
        is_link = is_underlined and text[2:] > text[:1]  # more blue than red
        if not text or is_link or max(text) - min(text) <= _GREYISH:
            return cls(filled, filled)
        return cls(filled, f"{f'{filled} and text' if filled else 'Text'} in #{text.hex().upper()}")


class Colours:
    """Joins one sheet's cells of a colour into areas."""

    def __init__(self) -> None:
        self._areas: dict[str, list[Area]] = {}
        self._latest: dict[Span, int] = {}  # the place in its list of the last area with those columns
        self._has_more = False

    def add(self, top: int, bottom: int, spans: Iterable[Span]) -> None:
        """Rows come from the top, and their spans from the left."""
        joined: list[Span] = []
        for left, right, words in spans:
            if joined and joined[-1][1:] == (left - 1, words):
                left = joined.pop()[0]
            joined.append((left, right, words))
        for span in joined:
            left, right, words = span
            if (words not in self._areas and len(self._areas) == _MAX_COLOURS) or len(
                areas := self._areas.setdefault(words, [])
            ) > _MAX_AREAS:
                self._has_more = True
            elif (at := self._latest.get(span)) is not None and areas[at].bottom == top - 1:
                areas[at] = Area(areas[at].top, left, bottom, right)
            else:
                self._latest[span] = len(areas)
                areas.append(Area(top, left, bottom, right))

    def remarks(self) -> Iterator[Item]:
        listed = {words: areas for words, areas in self._areas.items() if len(areas) <= _MAX_AREAS}
        yield from (remark(words, ", ".join(map(str, areas))) for words, areas in listed.items())
        if self._has_more or len(listed) < len(self._areas):
            yield LeftOut("colours of cells that are too many to list")
