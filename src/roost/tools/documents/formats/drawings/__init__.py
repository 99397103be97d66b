"""DrawingML: the charts, SmartArt, tables and shape text of Word, Excel and PowerPoint files."""

from collections.abc import Iterator

from roost.tools.documents.document import LeftOut
from roost.tools.documents.formats.drawings import charts, smart_art
from roost.tools.documents.formats.drawings.text import NO_CONTEXT, Context, paragraphs
from roost.tools.documents.formats.shared import colours, markdown
from roost.tools.documents.formats.shared.elements import (
    DAMAGE,
    attribute,
    find,
    is_on,
    name_of,
    number,
    reference,
)
from roost.tools.documents.formats.shared.ooxml import Element, Package

__all__ = ["graphic", "paragraphs", "table"]

_UNREAD = {
    "pic": "pictures",
    "oleObj": "embedded objects",
    "model3d": "3D models",
    "contentPart": "ink drawings",
    "slicer": "slicers",
    "timeslicer": "slicers",
}


def graphic(package: Package, part: str, graphic_data: Element) -> Iterator[str | LeftOut]:
    """Lines of Markdown, without line feeds, for an `a:graphicData` in that part."""
    for content in graphic_data.iterchildren("{*}*"):
        match name := name_of(content):
            case "tbl":
                yield from table(content)
            case "chart" | "relIds":
                is_chart = name == "chart"
                try:
                    target = package.relationships(part)[
                        reference(content, "id" if is_chart else "dm")
                    ].target
                    yield from (charts if is_chart else smart_art).read(package, target)
                except DAMAGE:
                    yield LeftOut("damaged charts" if is_chart else "damaged SmartArt diagrams")
            case _:
                yield LeftOut(_UNREAD.get(name, "drawings"))


def table(tbl: Element, context: Context = NO_CONTEXT) -> Iterator[str | LeftOut]:
    """A merged cell's text is given once. The cells that it covers are in the file, and may hold old text."""
    rows = [[_cell(each, context) for each in row.iterchildren("{*}tc")] for row in tbl.iterchildren("{*}tr")]
    yield from (line.removesuffix("\n") for line in markdown.table(rows))
    if tbl.find("{*}tr/{*}tc/{*}tcPr/{*}blipFill") is not None:
        yield LeftOut("pictures")


def _fill(colour: Element | None) -> str:
    """A colour of the theme goes by its name. Those of the background and the text only make stripes."""
    if (name := attribute(colour, "val")).startswith("accent"):
        return f"[Fill {name}]"
    return colours.empty_cell(colours.rgb(name))


def _cell(cell: Element, context: Context) -> str:
    body = cell.find("{*}txBody")
    if body is None or is_on(cell, "hMerge") or is_on(cell, "vMerge"):
        return ""
    text = "\n".join(paragraphs(body, context)) or _fill(find(cell, "tcPr", "solidFill", "*"))
    spans = ((number(cell, "rowSpan", 1), "rows"), (number(cell, "gridSpan", 1), "columns"))
    merged = " and ".join(f"{count} {what}" for count, what in spans if count > 1)
    return f"{text} [spans {merged}]" if text and merged else text
