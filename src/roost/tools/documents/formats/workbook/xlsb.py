"""Excel's binary workbooks (.xlsb), of which calamine reads the values."""

from collections.abc import Iterator
from datetime import datetime, time, timedelta
from io import BytesIO

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from roost.tools.documents.document import LeftOut, Note, Piece
from roost.tools.documents.formats.workbook import number_formats, sheet
from roost.tools.documents.formats.workbook.sheet import Row, Sheet

_VALUES_ONLY = Note(
    "Only the values of cells are read from an .xlsb file. Number formats are not applied, so 7.5% is 0.075. "
    "Errors are blank, hidden rows and columns and struck text are not marked, and any notes, links, shapes "
    "and charts are left out. For those, ask for it as .xlsx."
)


def read(data: bytes) -> Iterator[Piece]:
    book = CalamineWorkbook.from_filelike(BytesIO(data))
    yield _VALUES_ONLY
    for index, about in enumerate(book.sheets_metadata):
        found = Sheet(about.name, about.visible != SheetVisibleEnum.Visible)
        if about.typ == SheetTypeEnum.ChartSheet:
            found.extras = [LeftOut("charts")]
        else:
            found.rows = _rows(book, index)
        yield from sheet.pieces(found)


def _rows(book: CalamineWorkbook, index: int) -> Iterator[Row]:
    source = book.get_sheet_by_index(index)
    if source.start:  # its rows begin with the sheet's first, and its columns with the first that is used
        for number, values in enumerate(source.iter_rows(), 1):
            cells = enumerate(values, source.start[1] + 1)
            yield number, {at: text for at, value in cells if value != "" and (text := _text(value))}, False


def _text(value: object) -> str:
    match value:
        case bool():
            return str(value).upper()
        case float():
            return number_formats.general(value)
        case datetime() if value.time() == time():
            return str(value.date())
        case timedelta():
            return number_formats.for_numbers("[h]:mm:ss", from_1904=True)(value / timedelta(days=1))
    return str(value).strip()
