"""Writes a table as a grid, or as lines if it only lays the page out."""

from collections.abc import Callable, Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from roost.tools.documents.formats.html import tables
from roost.tools.documents.formats.html.lines import Lines
from roost.tools.documents.formats.html.marks import marks
from roost.tools.documents.formats.html.styles import Styles
from roost.tools.documents.formats.shared import markdown

# An element's writer yields each node that is to be written before it goes on. So no depth is too deep.
Steps = Iterator[LexborNode]


class TableWriter:
    def __init__(
        self, tree: LexborHTMLParser, styles: Styles, lines: Lines, leave_out: Callable[[str], None]
    ) -> None:
        self._styles = styles
        self._lines = lines
        self._leave_out = leave_out
        self._containers = _ancestors(tree.css("table, h1, h2, h3, h4, h5, h6"))

    def write(self, table: LexborNode) -> Steps:
        """A table that only lays a page out, as those of most mail do, is written without its grid."""
        self._lines.end_line()
        yield from tables.children(table, "caption")
        groups = [(group, tables.children(group, "tr")) for group in tables.row_groups(table)]
        first = next((rows[0] for _, rows in groups if rows), None)
        is_layout = table.attributes.get("role") in ("presentation", "none") or (
            any(group.mem_id in self._containers for group, _ in groups)
            and not (first and tables.children(first, "th"))
        )
        width = (
            0
            if is_layout or self._lines.captures
            else tables.width_of([self._cells_of(rows) for _, rows in groups])
        )
        if width is None:
            self._leave_out("the columns of a table with vast merged cells")
        has_rule = False
        for group, rows in groups:
            grid = tables.grid(self._cells_of(rows)) if width and width > 1 else None
            with marks(self._lines, "tbody", self._styles.of(group, group.attributes)):
                for row in rows:
                    with marks(self._lines, "tr", self._styles.of(row, row.attributes)):
                        if not (grid and width):
                            yield from self._loose_row(row)
                            continue
                        texts: list[str] = []
                        yield from self._cells(next(grid), texts)
                    if any(texts):
                        padding = [] if has_rule else [""] * (width - len(texts))
                        self._lines.unmarked(markdown.row(texts + padding).rstrip())
                        if not has_rule:
                            self._lines.unmarked(markdown.rule(width).rstrip())
                        has_rule = True
        if has_rule:
            self._lines.done.append("")  # or the next line would read as a row

    def _loose_row(self, row: LexborNode) -> Steps:
        cells = tables.cells(row)
        if row.mem_id in self._containers or len(cells) == 1:
            for cell in cells:
                yield cell
                self._lines.end_line()
            return
        texts: list[str] = []
        yield from self._cells([*cells], texts)
        filled = [text for text in texts if text]
        is_one_line = not any("\n" in text for text in filled)
        # An empty cell between two others keeps its place, since it may be a column of figures.
        for line in [" | ".join(texts).strip(" |")] if is_one_line else "\n".join(filled).split("\n"):
            if line:
                self._lines.unmarked(line)

    def _cells(self, places: list[tables.Place], texts: list[str]) -> Steps:
        for place in places:
            if isinstance(place, bool):
                texts.append("[merged with above]" if place else "")
                continue
            with self._lines.captured() as lines:
                yield place
            texts.append("\n".join(lines))

    def _cells_of(self, rows: list[LexborNode]) -> tables.Rows:
        """A cell that is not displayed goes last, or it would push the others under the wrong headings."""
        return (sorted(tables.cells(row), key=self._styles.takes_no_room) for row in rows)


def _ancestors(nodes: list[LexborNode]) -> set[int]:
    found: set[int] = set()
    for node in nodes:
        parent = node.parent
        while parent and parent.mem_id not in found:
            found.add(parent.mem_id)
            parent = parent.parent
    return found
