"""Excel 97-2003 files (.xls). xlrd reads the cells, and `xls_records` what xlrd skips."""

from collections.abc import Iterator
from io import BytesIO, StringIO
from itertools import pairwise

import xlrd
from olefile import OleFileIO
from xlrd.book import Book
from xlrd.formula import FMLA_TYPE_CELL, decompile_formula
from xlrd.sheet import Sheet as XlrdSheet

from roost.tools.documents.document import LOCKED, LeftOut, Piece, Unreadable
from roost.tools.documents.formats import markdown
from roost.tools.documents.formats.workbook import number_formats, sheet, xls_records
from roost.tools.documents.formats.workbook.sheet import Area, Item, Row, Run, Sheet, guarded, remark

_SCRIPTS = {1: "^", 2: "_"}


def read(data: bytes) -> Iterator[Piece]:
    with OleFileIO(BytesIO(data)) as container:
        stream = container.openstream("Workbook" if container.exists("Workbook") else "Book").read()
        has_macros = container.exists("_VBA_PROJECT_CUR")
    outline = xls_records.outline(stream)
    if outline.is_locked:
        raise Unreadable(LOCKED)
    book = xlrd.open_workbook(
        file_contents=stream, logfile=StringIO(), formatting_info=True, on_demand=True, ragged_rows=True
    )
    if has_macros:
        yield LeftOut("macros")
    worksheets = iter(range(book.nsheets))  # xlrd counts no other kind of sheet
    for entry in outline.sheets:
        if not entry.is_worksheet:
            name = entry.name(book.encoding or "cp1252")
            yield from sheet.pieces(Sheet(name, entry.is_hidden, extras=[LeftOut(entry.content)]))
            continue
        index = next(worksheets)
        found = Sheet(book.sheet_names()[index], entry.is_hidden)
        records = xls_records.SheetRecords(stream, entry.start, outline.is_calculated, book)
        found.extras = list(guarded("sheets", _fill(found, book, index, records)))
        yield from sheet.pieces(found)
        book.unload_sheet(index)


def _fill(found: Sheet, book: Book, index: int, records: xls_records.SheetRecords) -> Iterator[Item]:
    skipped = list(guarded("drawings and settings", records.items()))
    source = book.sheet_by_index(index)
    found.rows = _rows(book, source, records.unsaved)
    found.hidden_columns = {
        at + 1 for at, each in source.colinfo_map.items() if each.hidden or not each.width
    }
    found.merged = [
        Area(top + 1, left + 1, bottom, right) for top, bottom, left, right in source.merged_cells
    ]
    if records.unsaved:
        yield sheet.UNSAVED
    for link in source.hyperlink_list:
        path = link.url_or_path
        path = path.decode(errors="replace") if isinstance(path, bytes) else path
        area = Area(link.frowx + 1, link.fcolx + 1, link.lrowx + 1, link.lcolx + 1)
        yield remark("Link", area, "#".join(filter(None, [path, link.textmark])))
    for (row, column), note in sorted(source.cell_note_map.items()):
        yield remark("Note", sheet.address(row + 1, column + 1), note.text)
    yield from skipped


def _rows(book: Book, source: XlrdSheet, unsaved: dict[tuple[int, int], bytes]) -> Iterator[Row]:
    codes = [_number_format(book, style.format_key) for style in book.xf_list]
    for row in range(source.nrows):
        cells = {}
        for column, kind in enumerate(source.row_types(row)):
            if kind in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                continue
            if (row, column) in unsaved:
                cells[column + 1] = _formula(book, unsaved[row, column], row, column)
            elif shown := _cell(book, source, codes, row, column):
                cells[column + 1] = shown
        about = source.rowinfo_map.get(row)
        yield row + 1, cells, bool(about and about.hidden)


def _number_format(book: Book, key: int) -> str:
    """xlrd fills in the built-in formats as they are in the United States."""
    code = book.format_map[key].format_str if key in book.format_map else None
    if code and any(each.format_key == key for each in book.format_list):
        return str(code)
    return number_formats.built_in(key, book.font_list[0].character_set)


def _cell(book: Book, source: XlrdSheet, codes: list[str], row: int, column: int) -> str:
    value, style = source.cell_value(row, column), source.cell_xf_index(row, column)
    font = book.xf_list[style].font_index
    match source.cell_type(row, column):
        case xlrd.XL_CELL_TEXT:
            starts = [(0, font), *source.rich_text_runlist_map.get((row, column), ())]
            text, show = _text(book, str(value), starts), number_formats.for_text(codes[style])
            return show(text) if show and text else text
        case xlrd.XL_CELL_BOOLEAN:
            text = "TRUE" if value else "FALSE"
        case xlrd.XL_CELL_ERROR:
            text = xlrd.error_text_from_code.get(int(value), "#N/A")
        case _:
            text = number_formats.for_numbers(codes[style], bool(book.datemode))(float(value))
    return markdown.struck(text) if _run(book, text, font).is_struck else text


def _text(book: Book, text: str, starts: list[tuple[int, int]]) -> str:
    """`starts` has where each font begins, counted in UTF-16."""
    if len(starts) == 1:
        return markdown.struck(text.strip()) if _run(book, text, starts[0][1]).is_struck else text.strip()
    units = text.encode("utf-16-le", "replace")
    return sheet.rich_text(
        _run(book, units[2 * start : 2 * end].decode("utf-16-le", "replace"), font)
        for (start, font), (end, _) in pairwise([*starts, (len(units), 0)])
        if start < end
    )


def _run(book: Book, text: str, font_index: int) -> Run:
    font = book.font_list[font_index if font_index < len(book.font_list) else 0]
    return Run(text, bool(font.struck_out), _SCRIPTS.get(font.escapement, ""))


def _formula(book: Book, tokens: bytes, row: int, column: int) -> str:
    try:
        text = decompile_formula(book, tokens, len(tokens), FMLA_TYPE_CELL, browx=row, bcolx=column)
    except Exception:  # xlrd knows only the usual tokens, and fails in many ways on the others
        text = None
    return f"={text}" if text else sheet.UNKNOWN_FORMULA
