"""Pictures, shapes, text boxes, charts and embedded objects, in DrawingML and in the older VML."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from roost.tools.documents.document import LeftOut
from roost.tools.documents.formats.shared.elements import find, name_of
from roost.tools.documents.formats.shared.line import Line, Marks, aside
from roost.tools.documents.formats.shared.ooxml import Element
from roost.tools.documents.formats.word.elements import alternative, attribute
from roost.tools.documents.formats.word.source import Source

_VML_SHAPES = frozenset({"shape", "rect", "roundrect", "oval", "line", "polyline", "curve", "arc", "image"})
_LEFT_OUT = {
    "Picture": "pictures",
    "Watermark picture": "pictures",
    "Shape": "shapes, and what they point at or enclose",
    "Drawing": "drawings",
    "Handwriting": "handwritten marks",
    "Embedded object": "the contents of embedded objects",
    "Control": "the values of ActiveX controls",
}


@dataclass(frozen=True, slots=True)
class Graphics:
    """Adds them to the line in which they are anchored."""

    source: Source
    part: str
    line: Line
    text_box: Callable[[Element, Marks], list[str]]

    def add(self, elements: Iterable[Element], marks: Marks, about: Element | None = None) -> None:
        """`about` is the `wp:docPr` of the drawing that they are in."""
        for each in elements:
            match name_of(each):
                case "AlternateContent":
                    self.add(alternative(each), marks, about)
                case "inline" | "anchor":
                    own = find(each, "docPr")
                    is_hidden = own is not None and own.get("hidden") in ("1", "true")
                    self.add(each, marks.tagged("Hidden") if is_hidden else marks, own)
                case "graphicData":
                    self._graphic(each, marks, about)
                case "pic":
                    self._picture(
                        _description(about) or _description(find(each, "nvPicPr", "cNvPr")), marks, about
                    )
                case "wsp":
                    self._shape(each, marks, about)
                case "wgp" | "wpc" if _description(about):
                    self._name("Drawing", _description(about), marks)
                    self.add(each, marks)
                case "contentPart":
                    self._name("Handwriting", "", marks)
                case "object" | "pict" if (control := find(each, "control")) is not None:
                    self._name("Control", attribute(control, "name"), marks)
                case "object" | "pict" if (program := _program(each)) is not None:
                    self._name("Embedded object", program, marks)
                case kind if kind in _VML_SHAPES:
                    self._vml_shape(each, marks)
                case (
                    "drawing"
                    | "object"
                    | "pict"
                    | "graphic"
                    | "graphicFrame"
                    | "group"
                    | "wgp"
                    | "wpc"
                    | "grpSp"
                ):
                    self.add(each, marks, about)

    def _graphic(self, data: Element, marks: Marks, about: Element | None) -> None:
        kinds = set(map(name_of, data))
        if kinds & {"chart", "relIds"}:
            self._chart(data, marks)
        elif kinds & {"pic", "wsp", "wgp", "wpc", "contentPart", "AlternateContent"}:
            self.add(data, marks, about)
        else:
            self._name("Drawing", _description(about), marks)
            self._show("Text in the drawing", [each.text for each in data.iter("{*}t") if each.text], marks)

    def _chart(self, data: Element, marks: Marks) -> None:
        from roost.tools.documents.formats import drawings

        lines = []
        with self.source.unless_damaged("charts or diagrams"):
            for each in drawings.graphic(self.source.package, self.part, data):
                if isinstance(each, LeftOut):
                    self.source.leave_out(each.what)
                else:
                    lines += each.splitlines()
        self.line.after += aside(marks.tag, lines) if marks.tag else lines

    def _picture(self, description: str, marks: Marks, about: Element | None) -> None:
        is_watermark = about is not None and "watermark" in about.get("name", "").lower()
        self._name("Watermark picture" if is_watermark else "Picture", description, marks)

    def _shape(self, shape: Element, marks: Marks, about: Element | None) -> None:
        content = find(shape, "txbx", "txbxContent")
        if content is not None and (lines := self.text_box(content, marks)):
            is_watermark = about is not None and "watermark" in about.get("name", "").lower()
            self.line.after += aside("Watermark" if is_watermark else "Text box", lines)
        elif find(shape, "spPr", "blipFill") is not None:
            self._picture(_description(about), marks, about)
        elif find(shape, "linkedTxbx") is None:  # a linked box shows the rest of another's text
            outline = find(shape, "spPr", "prstGeom")
            self._name(
                "Shape", _description(about) or ("" if outline is None else outline.get("prst", "")), marks
            )

    def _vml_shape(self, shape: Element, marks: Marks) -> None:
        if "visibility:hidden" in shape.get("style", "").replace(" ", ""):
            marks = marks.tagged("Hidden")
        is_watermark = "watermark" in shape.get("id", "").lower()
        content, art = next(shape.iter("{*}txbxContent"), None), find(shape, "textpath")
        if art is not None and (words := art.get("string", "").strip()):
            self._show("Watermark" if is_watermark else "WordArt", words.splitlines(), marks)
        elif content is not None and (lines := self.text_box(content, marks)):
            self.line.after += aside("Watermark" if is_watermark else "Text box", lines)
        elif find(shape, "imagedata") is not None:
            self._name("Watermark picture" if is_watermark else "Picture", shape.get("alt", ""), marks)
        elif shape.get("{urn:schemas-microsoft-com:office:office}hr"):
            self.line.after.append("---")
        else:
            self._name("Shape", shape.get("alt") or name_of(shape).removeprefix("shape"), marks)

    def _show(self, title: str, lines: list[str], marks: Marks) -> None:
        self.line.after += aside(f"{title}, {marks.tag.lower()}" if marks.tag else title, lines)

    def _name(self, kind: str, description: str, marks: Marks) -> None:
        description = " ".join(description.split())
        self.line.add(
            f"[{kind}: {description}]" if description else f"[{kind}]", Marks(marks.tag, marks.link)
        )
        self.source.leave_out(_LEFT_OUT[kind])


def _description(properties: Element | None) -> str:
    return "" if properties is None else properties.get("descr") or properties.get("title", "")


def _program(element: Element) -> str | None:
    """The program that made an embedded object. None if the element is no such object."""
    found = next(element.iterchildren("{*}OLEObject", "{*}objectEmbed", "{*}objectLink"), None)
    return None if found is None else found.get("ProgID") or attribute(found, "progId")
