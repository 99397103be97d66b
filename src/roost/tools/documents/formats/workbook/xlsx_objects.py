"""What floats over the cells of an .xlsx sheet: shapes, pictures, charts and form controls."""

import re
from collections.abc import Iterator

from lxml import etree

from roost.tools.documents.document import LeftOut
from roost.tools.documents.formats.drawings import graphic, paragraphs
from roost.tools.documents.formats.shared.elements import children, name_of, reference
from roost.tools.documents.formats.shared.ooxml import Element, Package
from roost.tools.documents.formats.workbook.sheet import Area, Item, guarded, hidden, remark, tick
from roost.tools.documents.formats.workbook.xlsx_cells import is_on

_LENIENT = etree.XMLParser(recover=True, resolve_entities=False, remove_comments=True, remove_pis=True)
_TICKED = {"Checkbox": "Check box", "Radio": "Option button"}
_LABELLED = {"Button": "Button", "Label": "Label", "GBox": "Group box", "Edit": "Text box"}


def drawings(package: Package, sheet: str) -> Iterator[Item]:
    for part in package.related(sheet, "drawing"):
        links = {key: each.target for key, each in package.relationships(part).items() if each.is_external}
        anchors = [(_area(each), each) for each in children(package.xml(part))]
        for area, anchor in sorted(anchors, key=lambda each: each[0] or ()):
            yield from guarded("drawings", _shapes(package, part, links, anchor, area, is_hidden=False))


def _area(anchor: Element) -> Area | None:
    corners = [
        (int(corner.findtext("{*}row") or 0) + 1, int(corner.findtext("{*}col") or 0) + 1)
        for corner in anchor.iterchildren("{*}from", "{*}to")
    ]
    return Area(*corners[0], *corners[-1]) if corners else None


def _shapes(
    package: Package, part: str, links: dict[str, str], group: Element, area: Area | None, is_hidden: bool
) -> Iterator[Item]:
    for shape in children(group):
        kind, about = name_of(shape), shape.find("*/{*}cNvPr")
        if kind == "contentPart":
            yield LeftOut("drawings in ink")
        if about is None or about.find(".//{*}compatExt") is not None:  # a copy of a form control
            continue
        is_unseen = is_hidden or is_on(about.get("hidden"))
        where = hidden(str(area or "")).strip() if is_unseen else area
        match kind:
            case "grpSp":
                yield from _shapes(package, part, links, shape, area, is_unseen)
            case "pic":
                yield remark("Picture", where, about.get("descr") or about.get("title", ""))
                yield LeftOut("pictures")
            case "graphicFrame":
                if where or about.get("descr"):
                    yield remark("Drawing", where, about.get("descr", ""))
                for data in shape.iterfind("{*}graphic/{*}graphicData"):
                    yield from guarded("charts", graphic(package, part, data))
            case _:
                yield from _shape(shape, where)
        for click in about.iterfind("{*}hlinkClick"):
            if url := links.get(reference(click)):
                yield remark("Link", where, url)


def _shape(shape: Element, where: object) -> Iterator[Item]:
    text = "\n".join(line for body in shape.iterfind("{*}txBody") for line in paragraphs(body))
    if text.strip():
        yield remark("Text box", where, text)
    else:  # on a form, an ellipse may circle the answer and a line may cross it out
        outline = shape.find("{*}spPr/{*}prstGeom")
        yield remark("Shape", where, "" if outline is None else outline.get("prst", ""))
    if shape.find("{*}spPr/{*}blipFill") is not None:
        yield LeftOut("pictures")


def controls(package: Package, sheet: str) -> Iterator[Item]:
    """Every version of Excel saves these as VML, which is not always well-formed XML."""
    for part in package.related(sheet, "vmlDrawing"):
        with package.open(part) as stream:
            root = etree.fromstring(re.sub(rb"<br\s*/?>", b" ", stream.read()), _LENIENT)
        for shape in root.iter("{*}shape"):
            if (data := shape.find("{*}ClientData")) is not None:
                yield from _control(shape, data)


def _control(shape: Element, data: Element) -> Iterator[Item]:
    kind = data.get("ObjectType", "")
    if kind in ("Note", "Pict"):  # each has a part of its own
        return
    anchor = [int(each) + 1 for each in re.findall(r"-?\d+", data.findtext("{*}Anchor") or "")]
    where = str(Area(anchor[2], anchor[0], anchor[6], anchor[4])) if len(anchor) == 8 else ""
    if re.search(r"visibility:\s*hidden", shape.get("style", "")):
        where = hidden(where)
    label = " ".join(" ".join("".join(each.itertext()) for each in shape.iterfind("{*}textbox/*")).split())
    if kind in _TICKED:
        yield remark(_TICKED[kind], where, tick((data.findtext("{*}Checked") or "").strip() == "1", label))
    elif kind in ("Drop", "List"):
        chosen, choices = int(data.findtext("{*}Sel") or 0), data.findtext("{*}FmlaRange") or "its list"
        yield remark(
            "List box", where, f"item {chosen} of {choices} is chosen" if chosen else "nothing is chosen"
        )
    elif label:
        yield remark(_LABELLED.get(kind, "Text box"), where, label)
    elif kind not in _LABELLED:
        yield LeftOut("form controls")
