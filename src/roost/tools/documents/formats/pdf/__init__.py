"""Reads a PDF with PDFium, and draws its pages."""

from collections.abc import Iterator

from pypdfium2 import PdfDocument, PdfiumError, raw

from roost.tools.documents.document import LOCKED, File, LeftOut, Locator, Note, Part, Piece, Unreadable
from roost.tools.documents.formats.pdf.page import Page
from roost.tools.documents.formats.pdf.runs import PageText
from roost.tools.documents.formats.pdf.visibility import lacks_font

_CUT_SHORT = "Its end is missing, as when a download was cut short."
_XFA = (
    "It is an XFA form, which only Adobe's programs show. Its pages here may be a placeholder. "
    "Ask for a copy that was printed to PDF."
)
_NO_FONT = (
    "Some text is missing from this picture, since the server lacks its font. Read the page's text too."
)
_MAX_SCALE = 4  # 288 dots per inch


def read(file: File) -> Iterator[Piece]:
    pdf = _open(file.data)
    if _is_cut_short(file.data):
        yield Note(f"{_CUT_SHORT} Some of its contents may be lost.")
    if pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
        yield Note(_XFA)
        yield LeftOut("the XFA form and its values")
    elif pdf.get_formtype() == raw.FORMTYPE_XFA_FOREGROUND:
        yield LeftOut("any values that are only in its XFA form")
    if names := [pdf.get_attachment(index).get_name() for index in range(pdf.count_attachments())]:
        yield Part(None, "".join(f"[Embedded file: {' '.join(name.split())}]\n" for name in names))
        yield LeftOut("embedded files")
    count = len(pdf)
    for index in range(count):
        locator, title = Locator("page", str(index + 1)), f"[Page {index + 1} of {count}]"
        try:
            page = Page(pdf, index)
        except PdfiumError:
            yield Part(locator, f"{title}\n[This page is damaged.]")
            yield LeftOut("damaged pages", locator)
            continue
        yield Part(locator, "\n".join([title, *(page.lines or ["[This page is blank.]"])]), page.is_scan)
        yield from (LeftOut(what, locator) for what in dict.fromkeys(page.left_out))


def render(data: bytes, page: int) -> bytes:
    from roost.tools import image_fitting  # imported late, because Pillow is slow to load

    pdf = _open(data)
    if not 1 <= page <= len(pdf):
        raise Unreadable(f"It has no page {page}. Its last is page {len(pdf)}.")
    try:
        sheet = pdf[page - 1]
    except PdfiumError:
        raise Unreadable(f"Page {page} is damaged.") from None
    if pdf.formenv:
        raw.FPDF_SetFormFieldHighlightAlpha(pdf.formenv, 0)
    scale = min((image_fitting.MAX_EDGE - 1) / max(sheet.get_size()), _MAX_SCALE)
    picture = sheet.render(scale=scale).to_pil()
    is_incomplete = any(map(lacks_font, PageText(sheet).runs()))
    return image_fitting.encode(picture, caption=_NO_FONT if is_incomplete else "")


def _open(data: bytes) -> PdfDocument:
    try:
        pdf = PdfDocument(data)
    except PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            raise Unreadable(LOCKED) from None
        if error.err_code == raw.FPDF_ERR_SECURITY:
            raise Unreadable(
                "It is locked by a certificate or by rights management. Ask for a copy that is not."
            ) from None
        if error.err_code == raw.FPDF_ERR_SUCCESS:
            raise Unreadable("It has no pages.") from None
        raise Unreadable(
            f"It is damaged. {_CUT_SHORT}" if _is_cut_short(data) else "It is damaged."
        ) from None
    pdf.init_forms()
    return pdf


def _is_cut_short(data: bytes) -> bool:
    return b"%%EOF" not in data.rstrip(b"\0")[-2048:]
