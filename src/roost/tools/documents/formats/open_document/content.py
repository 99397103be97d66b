"""Paragraphs, lists, tables and shapes, which texts and presentations have alike."""

from collections.abc import Iterator
from itertools import repeat

from roost.tools.documents.document import LeftOut, Locator
from roost.tools.documents.formats.open_document.styles import LEVELS, Styles, attribute, count
from roost.tools.documents.formats.shared import colours, markdown
from roost.tools.documents.formats.shared.elements import find, name_of, one_line
from roost.tools.documents.formats.shared.line import PLAIN, Line, Marks, aside
from roost.tools.documents.formats.shared.ooxml import Element

_DRAWING = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_MAX_REPEATS = 64  # of a row, a cell or a space
_WHITE_SPACE = str.maketrans("\r\n\t", "   ")
_ROW_GROUPS = ("{*}table-header-rows", "{*}table-rows", "{*}table-row-group")
# A frame holds the thing itself first, and then pictures of it for other programs.
_UNREAD = {
    "image": ("Picture", "pictures"),
    "object": ("Embedded object", "charts, formulas and other embedded objects"),
    "object-ole": ("Embedded object", "charts, formulas and other embedded objects"),
    "plugin": ("Media", "videos and sounds"),
    "control": ("Control", "form controls"),
}


class Content:
    def __init__(self, styles: Styles) -> None:
        self.styles = styles
        self.heading = ""  # the last one, until the caller takes it
        self.page_number = ""
        self.master_pages: dict[str, None] = {}  # the names of those that the text uses
        self._left_out: dict[str, None] = {}
        self._outline: list[int] = []
        self._numbers: dict[tuple[str, str], list[int]] = {}  # by a list's id, and by its style

    def take_left_out(self, locator: Locator | None) -> list[LeftOut]:
        taken, self._left_out = self._left_out, {}
        return [LeftOut(what, locator) for what in taken]

    def blocks(self, parent: Element | None, marks: Marks) -> Iterator[str]:
        for element in () if parent is None else parent.iterchildren("{*}*"):
            yield from self.block(element, marks)

    def block(self, element: Element, marks: Marks) -> Iterator[str]:
        match name := name_of(element):
            case _ if str(element.tag).startswith(_DRAWING):
                yield from self.shape(element, marks)
            case "p" | "h":
                yield from self._paragraph(element, marks)
            case "list":
                yield from self._outermost_list(element, marks)
            case "table":
                yield from self._table(element, marks)
            case "tracked-changes":
                if element.find("*/{*}deletion") is not None:
                    self._left_out["text that was deleted with tracked changes"] = None
            case _ if not name.endswith(("-source", "-decls", "forms")):
                is_hidden = (
                    attribute(element, "display") == "none" or attribute(element, "is-hidden") == "true"
                )
                yield from self.blocks(element, marks.tagged("Hidden") if is_hidden else marks)

    def shape(self, shape: Element, marks: Marks) -> Iterator[str]:
        name = name_of(shape)
        if not str(shape.tag).startswith(_DRAWING) or name in (
            "page-thumbnail",
            "enhanced-geometry",
            "layer-set",
        ):
            return
        if attribute(shape, "placeholder") == "true":  # an empty one, which shows only a prompt
            return
        if attribute(shape, "display") in ("none", "printer"):
            marks = marks.tagged("Hidden")
        body = shape[0] if name == "frame" and len(shape) else shape
        if unread := _UNREAD.get(name_of(body)):
            label, what = unread
            about = one_line(shape.findtext("{*}desc") or shape.findtext("{*}title") or "")
            line = Line()
            line.add(f"[{label}: {about}]" if about else f"[{label}]", Marks(marks.tag))
            self._left_out[what] = None
            yield line.markdown()
        lines = list(self._table(body, marks) if name_of(body) == "table" else self.blocks(body, marks))
        if not lines and not unread and name not in ("frame", "g", "a"):
            self._left_out["shapes and lines without text"] = None
        yield from lines

    def comment(self, annotation: Element) -> list[str]:
        author = one_line(annotation.findtext("{*}creator") or "")
        return aside(f"Comment by {author}" if author else "Comment", list(self.blocks(annotation, PLAIN)))

    def _paragraph(self, paragraph: Element, marks: Marks, label: str | None = None) -> Iterator[str]:
        master = self.styles.look("paragraph", paragraph).get("master-page-name")
        if master or not self.master_pages:
            self.master_pages[master or "Standard"] = None
        line = Line()
        self._inline(paragraph, self.styles.marks("paragraph", paragraph, marks), line)
        text = line.markdown()
        if name_of(paragraph) == "h":
            level = min(max(count(paragraph, "outline-level"), 1), LEVELS)
            if label is None and attribute(paragraph, "is-list-header") != "true":
                label = self.styles.next_label(None, self._outline, level - 1, paragraph)
            label = (label or "").strip()
            self.heading = f"{label} {line.finished_text}".strip()
            label = f"{'#' * min(level, 6)} {label}"
        if text:
            yield f"{label.rstrip()} {text}" if label else text
        yield from line.after

    def _inline(self, parent: Element, marks: Marks, line: Line) -> None:
        line.add((parent.text or "").translate(_WHITE_SPACE), marks)
        for element in parent.iterchildren("{*}*"):
            match name_of(element):
                case _ if str(element.tag).startswith(_DRAWING):
                    line.after += self.shape(element, Marks(marks.tag))
                case "span":
                    self._inline(element, self.styles.marks("text", element, marks), line)
                case "a":
                    self._inline(element, marks._replace(link=attribute(element, "href")), line)
                case "s":
                    line.add(" " * min(count(element, "c"), _MAX_REPEATS), marks)
                case "tab":
                    line.add("\t", marks)
                case "line-break":
                    line.add("\n", marks)
                case "ruby" if (written := find(element, "ruby-base")) is not None:
                    self._inline(written, marks, base := Line())
                    line.add_ruby(base, element.findtext("{*}ruby-text") or "")
                case "note":
                    mark = f"[^{element.findtext('{*}note-citation') or ''}]"
                    line.add(mark, Marks(marks.tag))
                    line.after.append(
                        f"{mark}: {' '.join(self.blocks(find(element, 'note-body'), Marks(marks.tag)))}"
                    )
                case "annotation":
                    line.after += self.comment(element)
                case "page-number" if self.page_number:
                    line.add(self.page_number, marks)
                case "fieldmark" | "fieldmark-start" if "FORM" in attribute(element, "type"):
                    if "FORMTEXT" not in attribute(element, "type"):
                        line.add("[Control]", Marks(marks.tag))
                        self._left_out["form controls"] = None
                case "number" | "script":
                    pass
                case _:
                    is_hidden = (
                        attribute(element, "is-hidden") == "true" or attribute(element, "display") == "none"
                    )
                    self._inline(element, marks.tagged("Hidden") if is_hidden else marks, line)
            line.add((element.tail or "").translate(_WHITE_SPACE), marks)

    def _outermost_list(self, listing: Element, marks: Marks) -> Iterator[str]:
        first = next(listing.iter("{*}p", "{*}h"), None)
        style = attribute(listing, "style-name") or self.styles.look("paragraph", first).get(
            "list-style-name", ""
        )
        numbers: list[int] = []
        if earlier := attribute(listing, "continue-list"):
            numbers = self._numbers.get(("id", earlier), numbers)
        elif attribute(listing, "continue-numbering") == "true":
            numbers = self._numbers.get(("style", style), numbers)
        self._numbers["id", attribute(listing, "id")] = self._numbers["style", style] = numbers
        yield from self._list(listing, marks, style, numbers, 0)

    def _list(
        self, listing: Element, marks: Marks, style: str, numbers: list[int], level: int
    ) -> Iterator[str]:
        for item in listing.iterchildren("{*}list-item", "{*}list-header"):
            is_labelled = name_of(item) == "list-header"
            for element in item.iterchildren("{*}p", "{*}h", "{*}list"):
                if name_of(element) == "list":
                    inner = attribute(element, "style-name") or style
                    yield from self._list(element, marks, inner, numbers, min(level + 1, LEVELS - 1))
                else:
                    label = "" if is_labelled else self.styles.next_label(style, numbers, level, item)
                    yield from self._paragraph(element, marks, label and "  " * level + label)
                is_labelled = True

    def _table(self, table: Element, marks: Marks) -> Iterator[str]:
        merged_until: dict[int, int] = {}  # by column, the row after the last that a cell above covers
        for position, row in enumerate(_rows(table)):
            cells: list[str] = []
            for cell in row.iterchildren("{*}*"):
                if name_of(cell) == "table-cell":
                    merged_until[len(cells)] = position + count(cell, "number-rows-spanned")
                    fill = self.styles.fill("table-cell", cell)
                    text = "\n".join(self.blocks(cell, marks)) or colours.empty_cell(fill)
                else:
                    text = markdown.MERGED_WITH_ABOVE if position < merged_until.get(len(cells), 0) else ""
                cells += [text] * self._repeats(cell, "number-columns-repeated", bool(text))
            lines = repeat(
                markdown.row(cells).rstrip(), self._repeats(row, "number-rows-repeated", any(cells))
            )
            if position == 0:
                yield from ("", next(lines), markdown.rule(len(cells)).rstrip())
            yield from lines
        yield ""

    def _repeats(self, element: Element, name: str, has_text: bool) -> int:
        if (times := count(element, name)) > _MAX_REPEATS and has_text:
            self._left_out[f"repeats of a table's row or cell after the first {_MAX_REPEATS}"] = None
        return min(max(times, 1), _MAX_REPEATS)


def _rows(parent: Element) -> Iterator[Element]:
    for each in parent.iterchildren("{*}table-row", *_ROW_GROUPS):
        yield from [each] if name_of(each) == "table-row" else _rows(each)
