"""Excel's XML files: .xlsx, .xlsm and their templates, transitional or strict."""

from collections.abc import Iterator
from itertools import chain

from roost.tools.documents.document import LeftOut, Piece
from roost.tools.documents.formats.shared.elements import DAMAGE, reference
from roost.tools.documents.formats.shared.ooxml import Element, Package, Relationship
from roost.tools.documents.formats.workbook import sheet, xlsx_objects
from roost.tools.documents.formats.workbook.colours import Colours, Span
from roost.tools.documents.formats.workbook.scanning import Scan
from roost.tools.documents.formats.workbook.sheet import (
    MAX_COLUMNS,
    MAX_ROWS,
    Area,
    Item,
    Sheet,
    guarded,
    remark,
)
from roost.tools.documents.formats.workbook.xlsx_cells import Cells, SheetRows, is_on, string, unescaped

_UNREAD_PARTS = {
    "vbaProject": "macros",
    "control": "controls made with ActiveX",
    "oleObject": "embedded files",
    "package": "embedded files",
    "image": "pictures",
}
_SHARED_PARTS = {
    "styles": "number formats and fonts",
    "sharedStrings": "texts of cells",
    "person": "names of the authors of comments",
}
_MARGINS = {
    "oddHeader": "Page header",
    "evenHeader": "Header of even pages",
    "firstHeader": "Header of the first page",
    "oddFooter": "Page footer",
    "evenFooter": "Footer of even pages",
    "firstFooter": "Footer of the first page",
}


def read(package: Package, main: str) -> Iterator[Piece]:
    root, related = package.xml(main), package.relationships(main)
    cells = Cells(
        from_1904=any(is_on(each.get("date1904")) for each in root.iterfind("{*}workbookPr")),
        is_calculated=not any(is_on(each.get("fullCalcOnLoad")) for each in root.iterfind("{*}calcPr")),
    )
    people: dict[str | None, str] = {}
    try:
        theme = next(map(package.xml, package.related(main, "theme")), None)
    except DAMAGE:
        theme = None
        yield LeftOut("colours that are damaged")
    for each in related.values():
        try:
            _load(package, each, theme, cells, people)
        except (*DAMAGE, ValueError):
            yield LeftOut(f"{_SHARED_PARTS[each.kind]} that are damaged")
    yield from _unread(related)
    for entry in root.iterfind("{*}sheets/{*}sheet"):
        found = Sheet(unescaped(entry.get("name", "")), entry.get("state", "visible") != "visible")
        if (link := related.get(reference(entry))) and link.target in package:
            _fill(found, package, link.target, cells, people)
        else:
            found.extras = [LeftOut("sheets that are missing from the file")]
        yield from sheet.pieces(found)


def _load(
    package: Package, link: Relationship, theme: Element | None, cells: Cells, people: dict[str | None, str]
) -> None:
    match link.kind:
        case "styles":
            cells.load_styles(package.xml(link.target), theme)
        case "sharedStrings" if link.target in package and not cells.strings:
            with package.open(link.target) as stream:
                cells.load_strings(stream)
        case "person":
            people.update((each.get("id"), each.get("displayName", "")) for each in package.xml(link.target))


def _unread(related: dict[str, Relationship]) -> Iterator[LeftOut]:
    return (LeftOut(_UNREAD_PARTS[each.kind]) for each in related.values() if each.kind in _UNREAD_PARTS)


def _fill(found: Sheet, package: Package, part: str, cells: Cells, people: dict[str | None, str]) -> None:
    rows, filled_columns = SheetRows(cells), Colours()
    try:
        root = _without_rows(package, part)
        found.hidden_columns = _hidden_columns(root)
        filled_columns.add(1, MAX_ROWS, _column_fills(root, cells))
        areas = (Area.of(each.get("ref", "")) for each in root.iterfind("{*}mergeCells/*"))
        found.merged = [area for area in areas if area]
        settings = _settings(package, part, root)
    except (*DAMAGE, ValueError):
        settings = iter([LeftOut("the marks of hidden columns and merged cells, since the sheet is damaged")])
    found.rows = rows.read(package, part)
    found.extras = chain(
        rows.remarks(),
        filled_columns.remarks(),
        guarded("links and settings", settings),
        guarded("tables", _tables(package, part)),
        guarded("notes and comments", _comments(package, part, people)),
        guarded("drawings", xlsx_objects.drawings(package, part)),
        guarded("form controls", xlsx_objects.controls(package, part)),
    )


def _without_rows(package: Package, part: str) -> Element:
    """Merged areas are listed after the rows and needed before them, so a first pass skips the rows."""
    with package.open(part) as stream:
        scan = Scan(stream, "sheetData", "row", lambda _: (), lambda _: None)
        for _ in scan:
            pass
    return scan.root


def _hidden_columns(root: Element) -> set[int]:
    spans = sorted(
        (int(each.get("min", 1)), min(int(each.get("max", 0)), MAX_COLUMNS))
        for each in root.iterfind("{*}cols/{*}col")
        if is_on(each.get("hidden")) or float(each.get("width") or 1) == 0
    )
    columns, done = set[int](), 0
    for first, last in spans:
        columns.update(range(max(first, done + 1), last + 1))
        done = max(done, last)
    return columns


def _column_fills(root: Element, cells: Cells) -> Iterator[Span]:
    for each in root.iterfind("{*}cols/{*}col"):
        if words := cells.style(each.get("style", "0")).paint.empty:
            yield int(each.get("min", 1)), min(int(each.get("max", 1)), MAX_COLUMNS), words


def _filters(root: Element) -> Iterator[str]:
    for each in root.iterfind("{*}autoFilter"):
        if each.find("{*}filterColumn/*") is not None:
            yield remark("Filter", each.get("ref"), "the rows that do not match are hidden")


def _settings(package: Package, part: str, root: Element) -> Iterator[Item]:
    related = package.relationships(part)
    yield from _unread(related)
    yield from _filters(root)
    for each in root.iterfind("{*}hyperlinks/{*}hyperlink"):
        link = related.get(reference(each))
        if target := "#".join(filter(None, [link and link.target, each.get("location")])):
            yield remark("Link", each.get("ref"), target)
    for each in root.iter("{*}dataValidation"):
        where = each.get("sqref") or each.findtext("{*}sqref")
        if each.get("type") == "list" and (choices := each.find("{*}formula1")) is not None:
            text = "".join(choices.itertext()).strip()
            yield remark("Choices", where, text.strip('"') if text.startswith('"') else f"={text}")
        if prompt := each.get("prompt"):
            yield remark("Hint", where, unescaped(prompt))
    for tag, what in _MARGINS.items():
        yield from sheet.page_margin(what, unescaped(root.findtext(f"{{*}}headerFooter/{{*}}{tag}") or ""))
    for tag, what in (("cfRule", "effects of conditional formatting"), ("sparkline", "sparklines")):
        if root.find(f".//{{*}}{tag}") is not None:
            yield LeftOut(what)


def _tables(package: Package, part: str) -> Iterator[Item]:
    for table in package.related(part, "table"):
        yield from _filters(package.xml(table))
    for table in package.related(part, "pivotTable"):  # what it shows is saved in the sheet's cells
        for location in package.xml(table).iterfind("{*}location"):
            yield remark("Pivot table", location.get("ref"))


def _comments(package: Package, part: str, people: dict[str | None, str]) -> Iterator[Item]:
    threads = set()
    for comments in package.related(part, "threadedComment"):
        for each in package.xml(comments).iterfind("{*}threadedComment"):
            threads.add(each.get("ref"))
            what = (
                "Reply"
                if each.get("parentId")
                else "Resolved comment"
                if is_on(each.get("done"))
                else "Comment"
            )
            author = people.get(each.get("personId"))
            yield remark(
                f"{what} by {author}" if author else what, each.get("ref"), each.findtext("{*}text") or ""
            )
    for comments in package.related(part, "comments"):
        for each in package.xml(comments).iterfind("{*}commentList/{*}comment"):
            # Each thread is saved again as a note, for old versions of Excel.
            if each.get("ref") not in threads and (text := each.find("{*}text")) is not None:
                yield remark("Note", each.get("ref"), string(text))
