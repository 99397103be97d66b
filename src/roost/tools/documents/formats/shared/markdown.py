"""The Markdown that all formats write alike.

Text is not escaped, and bold and italics are not marked: either would split words that a search looks for.
"""

from collections.abc import Iterable, Iterator, Sequence

MERGED_WITH_ABOVE = "[merged with above]"


def cell(text: str) -> str:
    """Keeps a cell's text inside its cell."""
    return "<br>".join(text.replace("|", "\\|").strip().splitlines())


def row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(cell, cells))} |\n"


def rule(columns: int) -> str:
    """The line below a table's first row."""
    return "|" + "---|" * columns + "\n"


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Its lines. Only the first row is padded, so that one wide row does not widen all the others."""
    if width := max(map(len, rows), default=0):
        yield row([*rows[0], *[""] * (width - len(rows[0]))])
        yield rule(width)
        yield from map(row, rows[1:])


def struck(text: str) -> str:
    return f"~~{text}~~" if text.strip() else text


def link(text: str, url: str) -> str:
    if not url or url.removeprefix("mailto:") == text.strip():
        return text
    return f"[{text}]({url.replace(' ', '%20').replace(')', '%29')})"
