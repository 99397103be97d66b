"""Excel 97-2003 files (.xls). xlrd reads the cells, and `xls_records` what xlrd skips."""

from collections.abc import Iterator
from io import BytesIO, StringIO
from itertools import pairwise

import xlrd
from olefile import OleFileIO
from xlrd.book import Book
from xlrd.formatting import Font
from xlrd.formula import FMLA_TYPE_CELL, decompile_formula
from xlrd.sheet import Sheet as XlrdSheet

from roost.tools.documents.document import LeftOut, Piece
from roost.tools.documents.formats.shared import colours, markdown
from roost.tools.documents.formats.workbook import number_formats, sheet, xls_records
from roost.tools.documents.formats.workbook.colours import Colours, Paint
from roost.tools.documents.formats.workbook.sheet import Area, Item, Row, Run, Sheet, guarded, remark

_SCRIPTS = {1: "^", 2: "_"}


def read(data: bytes) -> Iterator[Piece]:
    stream, has_macros = _contents(BytesIO(data))
    if (outline := xls_records.outline(stream)).is_locked:
        from roost.tools.documents.formats.workbook.encryption import decrypted

        stream, _ = _contents(BytesIO(decrypted(data)))
        outline = xls_records.outline(stream)
    book = xlrd.open_workbook(
        file_contents=stream, logfile=StringIO(), formatting_info=True, on_demand=True, ragged_rows=True
    )
    if has_macros:
        yield LeftOut("macros")
    codes, paints = _number_formats(book), _paints(book)
    worksheets = iter(range(book.nsheets))  # xlrd counts no other kind of sheet
    for entry in outline.sheets:
        if not entry.is_worksheet:
            name = entry.name(book.encoding or "cp1252")
            yield from sheet.pieces(Sheet(name, entry.is_hidden, extras=[LeftOut(entry.content)]))
            continue
        index = next(worksheets)
        found = Sheet(book.sheet_names()[index], entry.is_hidden)
        records = xls_records.SheetRecords(stream, entry.start, outline.is_calculated, book)
        found.extras = list(guarded("sheets", _fill(found, book, index, codes, paints, records)))
        yield from sheet.pieces(found)
        book.unload_sheet(index)


def _contents(file: BytesIO) -> tuple[bytes, bool]:
    """The workbook's records, and whether it has macros."""
    with OleFileIO(file) as container:
        stream = container.openstream("Workbook" if container.exists("Workbook") else "Book")
        return stream.read(), container.exists("_VBA_PROJECT_CUR")


def _fill(
    found: Sheet,
    book: Book,
    index: int,
    codes: list[str],
    paints: list[Paint],
    records: xls_records.SheetRecords,
) -> Iterator[Item]:
    skipped = list(guarded("drawings and settings", records.items()))
    source = book.sheet_by_index(index)
    found.rows = _rows(book, source, codes, records.unsaved)
    found.hidden_columns = {
        at + 1 for at, each in source.colinfo_map.items() if each.hidden or not each.width
    }
    found.merged = [
        Area(top + 1, left + 1, bottom, right) for top, bottom, left, right in source.merged_cells
    ]
    yield from _colours(source, paints)
    if records.unsaved:
        yield sheet.UNSAVED
    for link in source.hyperlink_list:
        path = link.url_or_path
        path = path.decode(errors="replace") if isinstance(path, bytes) else path
        corners = (link.frowx, link.fcolx, link.lrowx, link.lcolx)
        area = Area(*((each or 0) + 1 for each in corners))
        yield remark("Link", area, "#".join(filter(None, [path, link.textmark])))
    for (row, column), note in sorted(source.cell_note_map.items()):
        yield remark("Note", sheet.address(row + 1, column + 1), note.text)
    yield from skipped


def _rows(
    book: Book, source: XlrdSheet, codes: list[str], unsaved: dict[tuple[int, int], bytes]
) -> Iterator[Row]:
    whites = _white_styles(book)
    for row in range(source.nrows):
        cells = {}
        for column, kind in enumerate(source.row_types(row)):
            if kind in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                continue
            if (row, column) in unsaved:
                cells[column + 1] = _formula(book, unsaved[row, column], row, column)
            elif shown := _cell(book, source, codes, row, column):
                is_white = source.cell_xf_index(row, column) in whites
                has_runs = (row, column) in source.rich_text_runlist_map
                cells[column + 1] = sheet.white(shown) if is_white and not has_runs else shown
        if cells:
            about = source.rowinfo_map.get(row)
            yield row + 1, cells, bool(about and about.hidden)


def _number_formats(book: Book) -> list[str]:
    """By style. Not from xlrd's map, which has the built-in formats as they are in the United States."""
    saved = {each.format_key: each.format_str or "" for each in book.format_list}
    charset = book.font_list[0].character_set if book.font_list else 0
    keys = (style.format_key for style in book.xf_list)
    return [number_formats.code_of(key, saved.get(key, ""), charset) for key in keys]


def _paints(book: Book) -> list[Paint]:
    """By style."""
    found = []
    for style in book.xf_list:
        font, ground, fill = _font(book, style.font_index), style.background, b""
        if ground and ground.fill_pattern:
            fill = bytes(book.colour_map.get(ground.pattern_colour_index) or (0, 0, 0))
        ink = bytes(book.colour_map.get(font.colour_index) or ())
        found.append(Paint.of(fill, ink, is_underlined=bool(font.underline_type)))
    return found


def _colours(source: XlrdSheet, paints: list[Paint]) -> Iterator[Item]:
    found = Colours()
    for row in range(source.nrows):
        spans = (
            (column + 1, column + 1, words)
            for column, kind in enumerate(source.row_types(row))
            if kind != xlrd.XL_CELL_EMPTY
            and (words := paints[source.cell_xf_index(row, column)][kind != xlrd.XL_CELL_BLANK])
        )
        found.add(row + 1, row + 1, spans)
    return found.remarks()


def _white_styles(book: Book) -> set[int]:
    fonts = {
        at
        for at, font in enumerate(book.font_list)
        if book.colour_map.get(font.colour_index) == (255, 255, 255)
    }
    return {
        at
        for at, style in enumerate(book.xf_list)
        if style.font_index in fonts and not (style.background and style.background.fill_pattern)
    }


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


def _font(book: Book, index: int) -> Font:
    return book.font_list[index if index < len(book.font_list) else 0]


def _run(book: Book, text: str, font_index: int) -> Run:
    font = _font(book, font_index)
    is_red = colours.is_red(bytes(book.colour_map.get(font.colour_index) or ()))
    return Run(text, bool(font.struck_out), _SCRIPTS.get(font.escapement, ""), is_red)


def _formula(book: Book, tokens: bytes, row: int, column: int) -> str:
    try:
        text = decompile_formula(book, tokens, len(tokens), FMLA_TYPE_CELL, browx=row, bcolx=column)
    except Exception:  # xlrd knows only the usual tokens, and fails in many ways on the others
        text = None
    return f"={text}" if text else sheet.UNKNOWN_FORMULA
