"""The text of a Word file: a line for each paragraph, and one for each row of a table."""

from dataclasses import dataclass, field
from html.parser import HTMLParser
from io import BytesIO

import mammoth

_BLOCKS = frozenset({"p", "li", "br", "h1", "h2", "h3", "h4", "h5", "h6"})


def lines(data: bytes) -> list[str]:
    html = mammoth.convert_to_html(
        BytesIO(data),
        convert_image=lambda _: [],
        include_embedded_style_map=False,
        external_file_access=False,
    )
    reader = _Reader()
    reader.feed(html.value)
    reader.close()
    return [f"{line.strip()}\n" for line in "".join(reader.pieces).split("\n") if line.strip()]


@dataclass(slots=True)
class _Table:
    """Cells that a merged one covers are written as empty, so that the others stay in their columns."""

    row: int = 0
    column: int = 0
    width: int = 1  # of the open cell
    merged_until: dict[int, int] = field(default_factory=dict)  # the row, by column

    def open_cell(self, width: int, height: int) -> str:
        covered = self.pass_covered()
        self.width = width
        if height > 1:
            self.merged_until |= dict.fromkeys(range(self.column, self.column + width), self.row + height)
        self.column += width
        return covered

    def pass_covered(self) -> str:
        start = self.column
        while self.merged_until.get(self.column, 0) > self.row:
            self.column += 1
        return " |" * (self.column - start)


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._tables: list[_Table] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _BLOCKS:
            self.pieces.append(" " if self._tables else "\n")
        match tag:
            case "table":
                self._tables.append(_Table())
            case "tr":
                self.pieces.append(" |" if len(self._tables) > 1 else "\n|")
            case "td" | "th":
                width, height = (int(dict(attrs).get(span) or 1) for span in ("colspan", "rowspan"))
                self.pieces.append(self._tables[-1].open_cell(width, height))
            case "li":
                self.pieces.append("- ")
            case "sup":  # or ten squared would read as 102
                self.pieces.append("^")

    def handle_endtag(self, tag: str) -> None:
        match tag:
            case "table":
                self._tables.pop()
            case "tr":
                table = self._tables[-1]
                self.pieces.append(table.pass_covered())
                table.row, table.column = table.row + 1, 0
            case "td" | "th":
                self.pieces.append(" |" * self._tables[-1].width)

    def handle_data(self, data: str) -> None:
        self.pieces.append(data)
