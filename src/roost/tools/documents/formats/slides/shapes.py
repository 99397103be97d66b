"""The shapes of one slide, layout or notes page."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from roost.tools.documents.document import LeftOut
from roost.tools.documents.formats import drawings
from roost.tools.documents.formats.drawings.text import Context
from roost.tools.documents.formats.shared.elements import (
    attribute,
    children,
    find,
    is_on,
    name_of,
    number,
    one_line,
    reference,
)
from roost.tools.documents.formats.shared.ooxml import Element, Package
from roost.tools.documents.formats.slides import arrows, geometry
from roost.tools.documents.formats.slides.geometry import Block, Box, Transform
from roost.tools.documents.formats.slides.template import (
    FOOTERS,
    Inheritance,
    Template,
    placeholder_of,
    role_of,
    shapes_of,
)

_VIDEO, _AUDIO, _PICTURE = ("Video", "videos"), ("Audio", "sounds"), ("Picture", "pictures")
_MEDIA = {
    "videoFile": _VIDEO,
    "quickTimeFile": _VIDEO,
    "audioFile": _AUDIO,
    "wavAudioFile": _AUDIO,
    "audioCd": _AUDIO,
}
_FILLS = ("{*}noFill", "{*}solidFill", "{*}gradFill", "{*}pattFill", "{*}blipFill", "{*}grpFill")
_DECORATION = LeftOut("shapes and lines without text")
_NOWHERE = Box(0, 0, 0, 0)
_MAX_COVERS = 32  # that each shape is compared with
_MAX_LABEL_CHARS = 200


class Shapes:
    def __init__(
        self,
        package: Package,
        part: str,
        template: Template,
        edges: Box | None,
        *,
        positions: Mapping[str, int],  # of the slides, by the names of their parts
        slide_number: str,
    ) -> None:
        self._package, self._part, self._template, self._edges = package, part, template, edges
        self._positions, self._slide_number = positions, slide_number
        self._titles: list[str] = []
        self._unseen: list[list[str]] = []
        self._left_out: dict[LeftOut, None] = {}
        self._labels: dict[str, str] = {}  # of the shapes that are seen, by their ids
        self._connectors: list[Element] = []
        self._covers: deque[Box] = deque(maxlen=_MAX_COVERS)

    def of_slide(self, root: Element) -> Iterator[str | LeftOut]:
        yield from self._read(shapes_of(root))
        for lines in reversed(self._unseen):
            yield from lines
        background = find(root, "cSld", "bg")
        if (
            find(self._template.background if background is None else background, "bgPr", "blipFill")
            is not None
        ):
            yield LeftOut("background pictures")
        if root.find("{*}cSld/{*}controls/*") is not None:
            yield LeftOut("form controls")
        if root.find(".//{*}cTn[@presetClass]") is not None:
            yield LeftOut("animations")

    def of_template(self, artwork: list[Element]) -> Iterator[str | LeftOut]:
        return (line for line in self._read(artwork) if line != _DECORATION)

    def of_notes(self) -> Iterator[str | LeftOut]:
        shapes = shapes_of(self._package.xml(self._part))
        lines = list(self._read(each for each in shapes if role_of(placeholder_of(each)) not in FOOTERS))
        if any(isinstance(line, str) for line in lines):
            yield "[Notes]"
        yield from lines

    def _read(self, shapes: Iterable[Element]) -> Iterator[str | LeftOut]:
        blocks = self._blocks(shapes, geometry.unmoved, is_hidden=False)
        yield from reversed(self._titles)
        yield from geometry.in_reading_order(blocks)
        for connector in reversed(self._connectors):
            yield arrows.connection(connector, self._labels) or _DECORATION
        yield from self._left_out

    def _blocks(self, shapes: Iterable[Element], outer: Transform, is_hidden: bool) -> list[Block]:
        """Goes from front to back, so that what covers a shape is known before the shape."""
        found = (self._block(shape, outer, is_hidden) for shape in reversed(list(shapes)))
        return [block for block in found if block][::-1]

    def _block(self, shape: Element, outer: Transform, is_hidden: bool) -> Block | None:
        identity = find(shape[0], "cNvPr") if len(shape) else None
        is_hidden = is_hidden or is_on(identity, "hidden")
        match name_of(shape):
            case "grpSp":
                inner = geometry.inside_group(find(shape, "grpSpPr", "xfrm"), outer)
                if blocks := self._blocks(children(shape), inner, is_hidden):
                    around = Box.around([corner for block in blocks for corner in block.box.corners])
                    return Block(around, list(geometry.in_reading_order(blocks)))
            case "contentPart":
                self._left_out[LeftOut("ink drawings")] = None
            case "cxnSp" if arrows.is_attached(shape):
                self._connectors += [] if is_hidden else [shape]
            case "sp" | "pic" | "graphicFrame" | "cxnSp":
                return self._shape(shape, identity, outer, is_hidden)
        return None

    def _shape(
        self, shape: Element, identity: Element | None, outer: Transform, is_hidden: bool
    ) -> Block | None:
        placeholder = placeholder_of(shape)
        inherited = self._template.inheritance(placeholder)
        frames = (find(each, "spPr", "xfrm") for each in (shape, *inherited.shapes))
        xfrm = next((each for each in (find(shape, "xfrm"), *frames) if each is not None), None)
        place = geometry.unmoved if xfrm is None else geometry.placement(xfrm, outer)
        box = _NOWHERE if xfrm is None else geometry.box_of(place)
        content = list(self._content(shape, identity, inherited, place))
        lines = [each for each in content if isinstance(each, str)]
        if why := "Hidden" if is_hidden else self._why_unseen(box):
            self._unseen.append([f"[{why}: {line.strip()}]" for line in lines if line.strip("|-")])
            self._left_out |= {each: None for each in content if isinstance(each, LeftOut) and lines}
            return None
        self._left_out |= {each: None for each in content if isinstance(each, LeftOut)}
        if outer is geometry.unmoved and not number(xfrm, "rot") and _is_opaque_rectangle(shape):
            self._covers.append(box)
        if not lines:
            return None
        label = " ".join(map(str.strip, lines)) if name_of(shape) != "graphicFrame" else ""
        is_short = 0 < len(label) <= _MAX_LABEL_CHARS
        self._labels[attribute(identity, "id")] = label if is_short else one_line(attribute(identity, "name"))
        if role_of(placeholder) == "title":
            self._titles.append(f"# {' '.join(map(str.strip, lines))}")
            return None
        return Block(box, lines, attribute(find(shape, "txBody", "bodyPr"), "vert") == "eaVert")

    def _why_unseen(self, box: Box) -> str:
        if self._edges and not self._edges.touches(box):
            return "Off the slide"
        return "Behind another shape" if box.area and any(each.holds(box) for each in self._covers) else ""

    def _content(
        self, shape: Element, identity: Element | None, inherited: Inheritance, place: Transform
    ) -> Iterator[str | LeftOut]:
        description = one_line(attribute(identity, "descr") or attribute(identity, "title"))
        link = self._links.get(reference(find(identity, "hlinkClick")), "")
        context = Context(inherited.list_styles, self._links, self._slide_number)
        if (graphic := find(shape, "graphic", "graphicData")) is not None:
            yield from self._graphic(graphic, description, context)
            return
        is_picture = name_of(shape) == "pic" or find(shape, "spPr", "blipFill") is not None
        if is_picture:
            media = (_MEDIA.get(name_of(each)) for each in shape.iterfind("*/{*}nvPr/*"))
            label, what = next(filter(None, media), _PICTURE)
            yield from (_linked(_mark(label, description), link), LeftOut(what))
        body = find(shape, "txBody")
        if lines := [] if body is None else list(drawings.paragraphs(body, context)):
            yield from (*lines[:-1], lines[-1] if is_picture else _linked(lines[-1], link))
        elif is_picture:
            return
        elif sign := arrows.direction(shape, place):
            yield _linked(_mark("Arrow", sign), link)
        elif _is_drawn(shape):
            if description or link:
                yield _linked(_mark("Shape", description), link)
            yield _DECORATION

    def _graphic(self, graphic: Element, description: str, context: Context) -> Iterator[str | LeftOut]:
        content = next(children(graphic), None)
        if content is not None and name_of(content) == "tbl":
            yield from ("", *drawings.table(content, context), "")
        elif content is not None and name_of(content) == "oleObj":
            about = description or one_line(content.get("progId") or content.get("name", ""))
            yield from (_mark("Embedded object", about), LeftOut("embedded objects"))
        else:
            read = list(drawings.graphic(self._package, self._part, graphic))
            if any(isinstance(each, str) for each in read):
                yield from (*read, "")
            else:
                yield from (_mark("Drawing", description), *read)

    @cached_property
    def _links(self) -> dict[str, str]:
        return {
            key: each.target if each.is_external else f"#slide-{self._positions[each.target]}"
            for key, each in self._package.relationships(self._part).items()
            if each.is_external or each.target in self._positions
        }


def _mark(label: str, description: str) -> str:
    return f"[{label}: {description}]" if description else f"[{label}]"


def _linked(line: str, link: str) -> str:
    """A link that the whole shape has."""
    return f"{line} [Link: {link}]" if link else line


def _fill(shape: Element, properties: Element | None, style: str) -> Element | None:
    """What paints the shape's inside or its outline: a fill of its own, or else its style's."""
    own = None if properties is None else next(properties.iterchildren(*_FILLS), None)
    if own is not None:
        return None if name_of(own) == "noFill" else own
    styled = find(shape, "style", style)
    return styled if number(styled, "idx") else None


def _is_drawn(shape: Element) -> bool:
    inside = _fill(shape, find(shape, "spPr"), "fillRef")
    return inside is not None or _fill(shape, find(shape, "spPr", "ln"), "lnRef") is not None


def _is_opaque_rectangle(shape: Element) -> bool:
    if name_of(shape) != "sp" or arrows.outline_of(shape) != "rect":
        return False
    fill = _fill(shape, find(shape, "spPr"), "fillRef")
    return fill is not None and name_of(fill) in ("solidFill", "fillRef") and fill.find("*/{*}alpha") is None
