"""The text of a Word file: a line for each paragraph, and one for each row of a table."""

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


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._rows_open = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _BLOCKS or tag == "tr":
            self.pieces.append(" " if self._rows_open else "\n")
        if tag == "tr":
            self._rows_open += 1
            self.pieces.append("|")
        elif tag == "li":
            self.pieces.append("- ")

    def handle_endtag(self, tag: str) -> None:
        if tag == "tr":
            self._rows_open -= 1
        elif tag in ("td", "th"):
            self.pieces.append(" |")

    def handle_data(self, data: str) -> None:
        self.pieces.append(data)
