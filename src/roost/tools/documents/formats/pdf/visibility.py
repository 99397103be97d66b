"""Tells the text that a person sees from the text that is only in the file.

Text that might be hidden is tested by drawing its small part of the page with and without it. That covers
white on white, text under a black bar and layers that are off, about which PDFium cannot be asked.
"""

from ctypes import c_float, c_ulong
from typing import Any

from pypdfium2 import PdfBitmap, PdfPage, raw

from roost.tools.documents.formats.pdf.geometry import Box, Index
from roost.tools.documents.formats.pdf.graphics import Graphics, fill_color
from roost.tools.documents.formats.pdf.characters import text_from
from roost.tools.documents.formats.pdf.runs import Run

_MAX_TESTS = 400  # for a page. The rest of its doubtful text is taken to be like the last that was tested
_PIXELS = 96, 16
_MIN_CONTRAST = 12  # of 255
_MIN_SIZE = 1.1  # in points


class Visibility:
    def __init__(self, page: PdfPage, bounds: Box, graphics: Graphics) -> None:
        self._page, self._texts = page, graphics.texts
        self._areas = Index(bounds, ((area.box, area) for area in graphics.areas))
        self._min_size = _MIN_SIZE * min(1, max(bounds.width, bounds.height) / 800)
        self._shown_groups: set[tuple[int, str]] = {(0, "")}  # by form and layer
        self._tests, self._last_result = 0, True

    def is_seen(self, run: Run) -> bool:
        if not run.handle:
            return True
        mode = raw.FPDFTextObj_GetTextRenderMode(run.handle)
        if mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE or run.size < self._min_size:
            return False
        order, form = self._texts.get(bytes(run.handle), (0, 0))
        group = form, _layer(run.handle)
        if group in self._shown_groups and not self._may_be_hidden(run, order):
            return True
        if mode == raw.FPDF_TEXTRENDERMODE_CLIP or lacks_font(run):  # the test would show nothing
            return True
        if self._tests < _MAX_TESTS:
            self._tests += 1
            self._last_result = self._changes_the_page(run)
        if self._last_result:
            self._shown_groups.add(group)
        return self._last_result

    def _may_be_hidden(self, run: Run, order: int) -> bool:
        color = fill_color(run.handle)
        behind: tuple[int, ...] | None = (255, 255, 255)
        for area in self._areas.meeting(run.box):
            if area.box.holds(*run.box.center):
                if area.order > order:
                    return True
                behind = area.color
        if color[3] < _MIN_CONTRAST:
            return True
        return behind is not None and abs(sum(color[:3]) - sum(behind[:3])) < 3 * _MIN_CONTRAST

    def _changes_the_page(self, run: Run) -> bool:
        with_it = self._draw(run.box)
        raw.FPDFPageObj_SetIsActive(run.handle, False)
        without_it = self._draw(run.box)
        raw.FPDFPageObj_SetIsActive(run.handle, True)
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
