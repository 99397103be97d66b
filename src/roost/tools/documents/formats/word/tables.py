"""Tables. Cells that a merged one covers are still written, so that the others stay in their columns."""

from collections.abc import Callable, Iterable, Iterator

from roost.tools.documents.formats.shared import colours, markdown
from roost.tools.documents.formats.shared.elements import find, name_of
from roost.tools.documents.formats.shared.line import Marks
from roost.tools.documents.formats.shared.ooxml import Element
from roost.tools.documents.formats.word.controls import content_marks
from roost.tools.documents.formats.word.elements import attribute, integer, is_on, unwrapped, value

_MAX_SPAN = 256  # Word allows 63 cells in a row, but rows of unlike widths need a finer grid

ReadCell = Callable[[Element, Marks], list[str]]


def lines(children: Iterable[Element], marks: Marks, read: ReadCell, *, is_nested: bool) -> Iterator[str]:
    width, is_first = 0, True
    for each in children:
        if name_of(each) == "tblGrid":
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
    settings = find(row, "trPr")
    if find(settings, "del") is not None:
        marks = marks.tagged("Deleted")
    elif is_on(find(settings, "hidden")):
        marks = marks.tagged("Hidden")
    found = [""] * _span(value(settings, "gridBefore"), 0)
    for cell in unwrapped(row, "tc"):
        own = find(cell, "tcPr")
        if not is_first and _continues(find(own, "vMerge")):  # Word does not show what such a cell holds
            found.append(" ".join([markdown.MERGED_WITH_ABOVE, *read(cell, marks.tagged("Hidden"))]))
        else:
            text = "\n".join(read(cell, _cell_marks(cell, own, marks)))
            found.append(text or colours.empty_cell(colours.rgb(attribute(find(own, "shd"), "fill"))))
        found += [""] * (_span(value(own, "gridSpan"), 1) - 1)
    return found + [""] * _span(value(settings, "gridAfter"), 0)


def _continues(merge: Element | None) -> bool:
    return merge is not None and attribute(merge) != "restart"


def _cell_marks(cell: Element, settings: Element | None, marks: Marks) -> Marks:
    if _continues(find(settings, "hMerge")):
        return marks.tagged("Hidden")
    if find(settings, "cellDel") is not None:
        return marks.tagged("Deleted")
    content = cell.getparent()
    if content is not None and name_of(content) == "sdtContent":
        return content_marks(content.getparent(), marks)
    return marks


def _span(text: str, least: int) -> int:
    return min(max(integer(text), least), _MAX_SPAN)
