"""What a page draws besides text: pictures, ruled lines, filled areas and drawings."""

from collections.abc import Iterator
from ctypes import c_float, c_int, c_uint
from typing import Any, NamedTuple

from pypdfium2 import PdfMatrix, PdfPage, raw

from roost.tools.documents.formats.pdf.characters import text_from
from roost.tools.documents.formats.pdf.geometry import Box

Color = tuple[int, int, int, int]  # red, green, blue and alpha

_MAX_PATHS = 5000  # more than any table has. The rest are counted as a drawing
_MAX_SEGMENTS = 1000  # likewise, in one path
_MAX_RULE_WIDTH = 3.5
_MIN_DRAWING = 7  # a smaller shape is a bullet or a rounded corner
_CHANNELS = (c_uint(), c_uint(), c_uint(), c_uint())


class Area(NamedTuple):
    box: Box
    order: int  # what has a higher one is drawn later
    color: Color | None  # None for a picture or a gradient
    handle: Any
    is_rectangle: bool = False  # a path that fills all of its box


class Graphics:
    def __init__(self, page: PdfPage, bounds: Box) -> None:
        self.pictures: list[Area] = []
        self.areas: list[Area] = []  # all that can be behind text or cover it, with the pictures
        self.rules: list[Box] = []
        self.has_drawing = False
        self.curved_segments = 0  # in filled shapes, which is what text drawn as outlines consists of
        self.texts: dict[bytes, tuple[int, int]] = {}  # by handle: its order, and that of its form or 0
        self._bounds, self._order, self._paths = bounds, 0, 0
        count = raw.FPDFPage_CountObjects(page.raw)
        self._walk((raw.FPDFPage_GetObject(page.raw, i) for i in range(count)), PdfMatrix(), 0)

    def _walk(self, handles: Iterator[Any], matrix: PdfMatrix, form: int) -> None:
        for handle in handles:
            self._order += 1
            kind = raw.FPDFPageObj_GetType(handle)
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                self.texts[bytes(handle)] = self._order, form
            elif kind == raw.FPDF_PAGEOBJ_FORM:
                count = raw.FPDFFormObj_CountObjects(handle)
                children = (raw.FPDFFormObj_GetObject(handle, i) for i in range(count))
                self._walk(children, _matrix(handle).multiply(matrix), self._order)
            elif kind == raw.FPDF_PAGEOBJ_PATH and self._paths >= _MAX_PATHS:
                self.has_drawing = True
            elif (box := _box(handle, matrix if form else None)).meets(self._bounds):
                if kind == raw.FPDF_PAGEOBJ_PATH:
                    self._paths += 1
                    self._add_path(handle, box, matrix)
                else:
                    self.areas.append(Area(box, self._order, None, handle))
                    if kind == raw.FPDF_PAGEOBJ_IMAGE:
                        self.pictures.append(self.areas[-1])

    def _add_path(self, handle: Any, box: Box, matrix: PdfMatrix) -> None:
        count = raw.FPDFPath_CountSegments(handle)
        if min(box.width, box.height) <= _MAX_RULE_WIDTH and count <= 6:
            self.rules.append(box)
            return
        raw.FPDFPath_GetDrawMode(handle, filled := c_int(), stroked := c_int())
        if filled:
            self.areas.append(Area(box, self._order, fill_color(handle), handle, count <= 5))
            if count <= 5 and not stroked:
                return
        edges = _edges(handle, count, _matrix(handle).multiply(matrix)) if count <= _MAX_SEGMENTS else None
        if edges is None:
            self.has_drawing |= max(box.width, box.height) >= _MIN_DRAWING
            self.curved_segments += count if filled else 0
        elif stroked:
            self.rules += edges


def fill_color(handle: Any) -> Color:
    red, green, blue, alpha = _CHANNELS
    if not raw.FPDFPageObj_GetFillColor(handle, red, green, blue, alpha):
        return 0, 0, 0, 255
    return red.value, green.value, blue.value, alpha.value


def _matrix(handle: Any) -> PdfMatrix:
    raw.FPDFPageObj_GetMatrix(handle, matrix := raw.FS_MATRIX())
    return PdfMatrix.from_raw(matrix)


def _box(handle: Any, matrix: PdfMatrix | None) -> Box:
    sides = c_float(), c_float(), c_float(), c_float()
    raw.FPDFPageObj_GetBounds(handle, *sides)
    box = Box(*(side.value for side in sides))
    return Box(*matrix.on_rect(*box)) if matrix else box


def _edges(handle: Any, count: int, matrix: PdfMatrix) -> list[Box] | None:
    """None unless they are all level or upright."""
    edges, last = [], (0.0, 0.0)
    for index in range(count):
        segment = raw.FPDFPath_GetPathSegment(handle, index)
        kind = raw.FPDFPathSegment_GetType(segment)
        point = matrix.on_point(*_point(segment))
        if kind != raw.FPDF_SEGMENT_MOVETO:
            edge = Box.around([last, point])
            if kind == raw.FPDF_SEGMENT_BEZIERTO or min(edge.width, edge.height) > 1:
                return None
            edges.append(edge)
        last = point
    return edges


def picture_descriptions(page: PdfPage) -> dict[int, str]:
    """The alternative text of a tagged page's figures, by the id of their content."""
    if not (tree := raw.FPDF_StructTree_GetForPage(page)):
        return {}
    found = {}
    pending = [
        raw.FPDF_StructTree_GetChildAtIndex(tree, i) for i in range(raw.FPDF_StructTree_CountChildren(tree))
    ]
    visited = set()
    while pending:
        if not (element := pending.pop()) or bytes(element) in visited:
            continue
        visited.add(bytes(element))
        if text := " ".join(text_from(raw.FPDF_StructElement_GetAltText, element).split()):
            for index in range(raw.FPDF_StructElement_GetMarkedContentIdCount(element)):
                found[raw.FPDF_StructElement_GetMarkedContentIdAtIndex(element, index)] = text
        count = raw.FPDF_StructElement_CountChildren(element)
        pending += (raw.FPDF_StructElement_GetChildAtIndex(element, i) for i in range(count))
    raw.FPDF_StructTree_Close(tree)
    found.pop(-1, None)
    return found


def clip_box(handle: Any) -> Box | None:
    """Around the part of the page to which an object is confined, if there is one."""
    clip, box = raw.FPDFPageObj_GetClipPath(handle), None
    for path in range(raw.FPDFClipPath_CountPaths(clip)):
        if not 0 < (count := raw.FPDFClipPath_CountPathSegments(clip, path)) <= 5:
            continue
        new = Box.around(_point(raw.FPDFClipPath_GetPathSegment(clip, path, index)) for index in range(count))
        old = box or new
        box = Box(max(old.x0, new.x0), max(old.y0, new.y0), min(old.x1, new.x1), min(old.y1, new.y1))
    return box


def _point(segment: Any) -> tuple[float, float]:
    raw.FPDFPathSegment_GetPoint(segment, x := c_float(), y := c_float())
    return x.value, y.value
