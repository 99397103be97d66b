"""Reads a PDF with PDFium."""

from collections.abc import Iterator
from io import BytesIO

from pypdfium2 import PdfDocument, PdfiumError, raw

from roost.tools.documents.document import LOCKED, File, Locator, Part, Piece, Unreadable


def read(file: File) -> Iterator[Piece]:
    pdf = _open(file.data)
    for number, page in enumerate(pdf, 1):
        text = page.get_textpage().get_text_bounded().strip()
        page.close()
        body = text or "[This page is a scan, with no text.]"
        yield Part(Locator("page", str(number)), f"[Page {number} of {len(pdf)}]\n{body}\n", not text)


def render(data: bytes, page: int) -> bytes:
    pdf = _open(data)
    if page > len(pdf):
        raise Unreadable(f"It has no page {page}: its last is page {len(pdf)}.")
    sheet = pdf[page - 1]
    sheet.render(scale=1600 / max(sheet.get_size())).to_pil().save(encoded := BytesIO(), "PNG")
    return encoded.getvalue()


def _open(data: bytes) -> PdfDocument:
    try:
        return PdfDocument(data)
    except PdfiumError as error:
        raise Unreadable(LOCKED if error.err_code == raw.FPDF_ERR_PASSWORD else "It is damaged.") from None
