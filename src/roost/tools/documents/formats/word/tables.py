"""Tables. Cells that a merged one covers are still written, so that the others stay in their columns."""

from collections.abc import Callable, Iterable, Iterator

from roost.tools.documents.formats.shared import markdown
from roost.tools.documents.formats.shared.line import Marks
from roost.tools.documents.formats.shared.ooxml import Element
from roost.tools.documents.formats.word.controls import content_marks
from roost.tools.documents.formats.word.elements import (
    attribute,
    child,
    integer,
    is_on,
    name,
    unwrapped,
    value,
)

_MAX_SPAN = 256  # Word allows 63 cells in a row, but rows of unlike widths need a finer grid

ReadCell = Callable[[Element, Marks], list[str]]


def lines(children: Iterable[Element], marks: Marks, read: ReadCell, *, is_nested: bool) -> Iterator[str]:
    width, is_first = 0, True
    for each in children:
        if name(each) == "tblGrid":
            width = len(each.findall("{*}gridCol"))
        for row in unwrapped([each], "tr"):
            if not (cells := _cells(row, marks, read, is_first=is_first)):
                continue
            if is_first and not is_nested:
                cells += [""] * (width - len(cells))
                yield from (line.rstrip() for line in markdown.table([cells]))
            else:
                yield markdown.row(cells).rstrip()
            is_first = False


def _cells(row: Element, marks: Marks, read: ReadCell, *, is_first: bool) -> list[str]:
    settings = child(row, "trPr")
    if child(settings, "del") is not None:
        marks = marks.tagged("Deleted")
    elif is_on(child(settings, "hidden")):
        marks = marks.tagged("Hidden")
    found = [""] * _span(value(settings, "gridBefore"), 0)
    for cell in unwrapped(row, "tc"):
        own = child(cell, "tcPr")
        if not is_first and _continues(child(own, "vMerge")):  # Word does not show what such a cell holds
            found.append(" ".join(["[merged with above]", *read(cell, marks.tagged("Hidden"))]))
        else:
            found.append("\n".join(read(cell, _cell_marks(cell, own, marks))))
        found += [""] * (_span(value(own, "gridSpan"), 1) - 1)
    return found + [""] * _span(value(settings, "gridAfter"), 0)


def _continues(merge: Element | None) -> bool:
    return merge is not None and attribute(merge) != "restart"


def _cell_marks(cell: Element, settings: Element | None, marks: Marks) -> Marks:
    if _continues(child(settings, "hMerge")):
        return marks.tagged("Hidden")
    if child(settings, "cellDel") is not None:
        return marks.tagged("Deleted")
    content = cell.getparent()
    if content is not None and name(content) == "sdtContent":
        return content_marks(content.getparent(), marks)
    return marks


def _span(text: str, least: int) -> int:
    return min(max(integer(text), least), _MAX_SPAN)
