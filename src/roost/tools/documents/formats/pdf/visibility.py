"""Tells the text that a person sees from the text that is only in the file.

Text that might be hidden is tested by drawing its small part of the page with and without it. That covers
white on white, text under a black bar and layers that are off, about which PDFium cannot be asked.
"""

from collections import Counter
from ctypes import c_float, c_ulong
from functools import partial
from typing import Any

from pypdfium2 import PdfBitmap, PdfPage, raw

from roost.tools.documents.formats.pdf.characters import text_from
from roost.tools.documents.formats.pdf.geometry import Box, Index
from roost.tools.documents.formats.pdf.graphics import Area, Graphics, clip_box, fill_color
from roost.tools.documents.formats.pdf.runs import PageText, Run

_MAX_TESTS = 400  # for a page. The rest of its doubtful text is taken to be like the last that was tested
_TESTS_OF_A_WATERMARK = 3  # after which it is taken to be transparent everywhere
_PIXELS = 96, 16
_MIN_CONTRAST = 12  # of 255
_MIN_SIZE = 1.1  # in points


class Visibility:
    def __init__(self, page: PdfPage, bounds: Box, graphics: Graphics, text: PageText) -> None:
        self._page, self._text, self._texts = page, text, graphics.texts
        self._areas = Index(bounds, ((area.box, area) for area in graphics.areas))
        self._min_size = _MIN_SIZE * min(1, max(bounds.width, bounds.height) / 800)
        self._shown_groups: set[tuple[int, str]] = {(0, "")}  # by form and layer
        self._seen_through: Counter[int] = Counter()  # how often, by the area's order
        self._tests, self._last_result = 0, True

    def sort(self, runs: list[Run]) -> tuple[list[Run], list[Run]]:
        """The seen and the hidden. Among the seen, a label stands for what is under a black bar."""
        seen, hidden, last_bar = [], [], None
        for run in runs:
            order, form = self._texts.get(bytes(run.handle), (0, 0))
            areas = self._areas.meeting(run.box)
            clip = None if form else clip_box(run.handle)  # in a form, it is not in the page's units
            edges = [area.box for area in areas if area.order > order] + ([clip] if clip else [])
            parts = [run]
            if len(run.text) > 1 and any(_is_partly_in(run.box, box) for box in edges):
                parts = [part for _, part in self._text.split(run, partial(_which_hold, edges))]
            for part in parts:
                layers = [area for area in areas if area.box.holds(*part.box.center)]
                over = [area for area in layers if area.order > order]
                under = layers[: len(layers) - len(over)]
                is_clipped = clip is not None and not clip.holds(*part.box.center)
                if self._is_seen(part, form, over, is_clipped or _blends_in(part, under)):
                    seen.append(part)
                    continue
                hidden.append(part)
                bar = next((area for area in over if area.color and max(area.color[:3]) < 64), None)
                if bar and bar is not last_bar:
                    seen.append(Run("[Blacked out]", part.box, part.size, part.turns))
                last_bar = bar
        return seen, hidden

    def _is_seen(self, run: Run, form: int, over: list[Area], seems_hidden: bool) -> bool:
        if not run.handle:
            return True
        mode = raw.FPDFTextObj_GetTextRenderMode(run.handle)
        if mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE or run.size < self._min_size:
            return False
        over = [area for area in over if self._seen_through[area.order] < _TESTS_OF_A_WATERMARK]
        group = form, _layer(run.handle)
        if mode == raw.FPDF_TEXTRENDERMODE_CLIP or (
            group in self._shown_groups and not (over or seems_hidden)
        ):
            return True
        if lacks_font(run):  # the test would show nothing
            return not seems_hidden and not any(each.is_rectangle and _is_opaque(each) for each in over)
        if self._tests >= _MAX_TESTS:
            return self._last_result
        self._tests += 1
        self._last_result = self._changes_the_page(run)
        if self._last_result:
            self._shown_groups.add(group)
            self._seen_through.update(area.order for area in over)
        return self._last_result

    def _changes_the_page(self, run: Run) -> bool:
        box = run.box
        if any(map(str.isalnum, run.text)):  # a bar may leave the edges of letters uncovered
            x, y = (min(0.4 * run.size, side / 5) for side in (box.width, box.height))
            box = Box(box.x0 + x, box.y0 + y, box.x1 - x, box.y1 - y)
        with_it = self._draw(box)
        handles = self._text.handles(run)
        for handle in handles:
            raw.FPDFPageObj_SetIsActive(handle, False)
        without_it = self._draw(box)
        for handle in handles:
            raw.FPDFPageObj_SetIsActive(handle, True)
        return with_it != without_it and any(abs(a - b) > 2 for a, b in zip(with_it, without_it, strict=True))

    def _draw(self, box: Box) -> bytes:
        page, (width, height) = self._page, _PIXELS
        # The matrix applies to the page as it is shown: turned, and with y from the top.
        x0, y0, x1, y1 = page.get_bbox()
        turns = page.get_rotation() // 90
        shown, whole = box.turned(turns), Box(x0, y0, x1, y1).turned(turns)
        if shown.height > shown.width:
            width, height = height, width
        x_scale, y_scale = width / max(shown.width, 1), height / max(shown.height, 1)
        x_shift, y_shift = (whole.x0 - shown.x0) * x_scale, (whole.y0 - shown.y0) * y_scale
        bitmap = PdfBitmap.new_native(width, height, raw.FPDFBitmap_BGR)
        bitmap.fill_rect((255, 255, 255, 255), 0, 0, width, height)
        matrix, clip = (
            raw.FS_MATRIX(x_scale, 0, 0, y_scale, x_shift, y_shift),
            raw.FS_RECTF(0, 0, width, height),
        )
        raw.FPDF_RenderPageBitmapWithMatrix(bitmap, page, matrix, clip, 0)
        return bytes(bitmap.buffer)


def _is_partly_in(text: Box, box: Box) -> bool:
    return 0 < text.shared_area(box) < 0.95 * text.width * text.height


def _which_hold(boxes: list[Box], x: float, y: float) -> list[bool]:
    return [box.holds(x, y) for box in boxes]


def _is_opaque(area: Area) -> bool:
    return not raw.FPDFPageObj_HasTransparency(area.handle)


def _blends_in(run: Run, under: list[Area]) -> bool:
    color, behind = fill_color(run.handle), under[-1].color if under else (255, 255, 255, 255)
    if color[3] < _MIN_CONTRAST:
        return True
    return behind is not None and abs(sum(color[:3]) - sum(behind[:3])) < 3 * _MIN_CONTRAST


def lacks_font(run: Run) -> bool:
    """Whether it cannot be drawn, since its font is neither in the file nor on this machine."""
    letter = next((each for each in run.text if each > "\u036f" and each.isalpha()), None)
    if not letter or not run.handle:
        return False
    font = raw.FPDFTextObj_GetFont(run.handle)
    return not raw.FPDFFont_GetIsEmbedded(font) and not raw.FPDFFont_GetGlyphPath(
        font, ord(letter), c_float(1)
    )


def _layer(handle: Any) -> str:
    layer = ""
    for index in range(raw.FPDFPageObj_CountMarks(handle)):
        mark = raw.FPDFPageObj_GetMark(handle, index)
        if text_from(_mark_name, mark) == "OC":
            layer += bytes(mark).hex()
    return layer


def _mark_name(mark: Any, buffer: Any, size: int) -> int:
    raw.FPDFPageObjMark_GetName(mark, buffer, size, needed := c_ulong())
    return needed.value
