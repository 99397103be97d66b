"""Runs in markitdown's own environment. `make PATH COUNT` writes a file, and `read PATH` converts it."""

import json
import random
import resource
import sys
import time
from datetime import date, timedelta
from pathlib import Path

LAST_WORDS = "The very end"
_VOCABULARY = (
    "invoice order customer delivery quarter total payment contract supplier review the of and for with "
    "within before after shall must notice period amount balance region product service agreement"
)
WORDS = _VOCABULARY.split()
NAMES = ["東京本社", "大阪支店", "名古屋営業所", "Acme Mills", "Northwind", "札幌物流センター"]

rng = random.Random(1)


def _sentence(words: int) -> str:
    return f"{' '.join(rng.choices(WORDS, k=words)).capitalize()} {rng.randrange(100_000):,}."


def _pdf(path: str, pages: int) -> None:
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(path)
    for page in range(1, pages + 1):
        text = canvas.beginText(60, 790)
        text.setFont("Helvetica", 10)
        text.textLines([f"Section {page}", *(_sentence(11) for _ in range(45)), LAST_WORDS * (page == pages)])
        canvas.drawText(text)
        canvas.showPage()
    canvas.save()


def _xlsx(path: str, rows: int) -> None:
    from xlsxwriter import Workbook

    with Workbook(path) as book:
        sheet = book.add_worksheet("Orders")
        for column, code in {0: "000000", 1: "yyyy/mm/dd", 5: "#,##0", 6: "0.0%"}.items():
            sheet.set_column(column, column, 12, book.add_format({"num_format": code}))
        sheet.write_row(0, 0, ["Order", "Date", "Office", "Item", "Count", "Price", "Discount", "Note"])
        for row in range(1, rows + 1):
            day = (date(2026, 1, 1) + timedelta(rng.randrange(365)) - date(1899, 12, 30)).days
            amounts = [rng.randrange(1, 50), rng.randrange(100, 900_000), rng.randrange(200) / 1000]
            note = LAST_WORDS if row == rows else rng.choice(WORDS)
            sheet.write_row(row, 0, [row, day, rng.choice(NAMES), f"P-{rng.randrange(5000)}", *amounts, note])


def _pptx(path: str, slides: int) -> None:
    from pptx import Presentation
    from pptx.util import Inches

    deck = Presentation()
    for number in range(1, slides + 1):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = LAST_WORDS if number == slides else _sentence(4)
        slide.placeholders[1].text = "\n".join(_sentence(9) for _ in range(5))
        slide.notes_slide.notes_text_frame.text = _sentence(40)
        table = slide.shapes.add_table(5, 4, Inches(1), Inches(5), Inches(8), Inches(2)).table
        for cell in table.iter_cells():
            cell.text = rng.choice(NAMES)
    deck.save(path)


def _read(path: str) -> None:
    """Its imports and its set-up are not timed."""
    from markitdown import MarkItDown, PdfLimits

    converter = MarkItDown()
    limits = PdfLimits(max_total_chars=100_000_000)  # by default it refuses the longer PDF
    began = time.process_time()
    assert LAST_WORDS in converter.convert(path, pdf_limits=limits).markdown
    print(
        json.dumps([time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024])
    )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["make", path, count]:
            {".pdf": _pdf, ".xlsx": _xlsx, ".pptx": _pptx}[Path(path).suffix](path, int(count))
        case ["read", path]:
            _read(path)
