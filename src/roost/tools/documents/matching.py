"""Finds a pattern in a text as a person would: whatever the width of its characters, or where a line wraps.

Call these only in the child process. A pattern can run for ever, and normalizing can take quadratic time.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from heapq import merge
from io import StringIO
from itertools import groupby, islice
from typing import NamedTuple

from roost.tools.documents.document import Unreadable
from roost.tools.documents.kinds import Kind

_NEAR_CHARS = 20_000  # far more than is shown, so that a secret beside a match is whole when it is redacted
_BESIDE_CHARS = 4000  # as long as a private key
# Look-alikes that NFKC keeps apart, and characters that nobody sees.
_ALIKE = {"‘": "'", "’": "'", "“": '"', "”": '"', "〜": "~", "−": "-", "‐": "-"} | dict.fromkeys(
    "\u00ad\u200b\u2060\ufeff", ""
)
_ALIKE_FOUND = re.compile(f"[{''.join(_ALIKE)}]")
# What a reader puts within a phrase: a line's end in a table's cell, and the edges of a mark, as in [Red: 5].
_MARKUP = r"-?<br>|\[\w+: |\]"
_WITHIN_A_WORD: dict[Kind, str] = {"text": "", "pdf": rf"(?:-?\n|{_MARKUP})?"}
_SPECIAL = re.compile(r"[\\^$.|?*+(\[{]")


class Pattern(NamedTuple):
    text: str
    match_case: bool


class Match(NamedTuple):
    line: int  # counted from 1, as the column is
    column: int
    near: str  # the text around it, within its line. If the match wraps, the next line follows
    at: int  # its place in `near`
    before: str  # the text on each side of `near`, in which a secret may start or end
    after: str


class Place(NamedTuple):
    """Where a match starts in a search form. Both count from 0."""

    line: int
    column: int
    wraps: bool = False


def search_form(text: str, match_case: bool) -> str:
    """It has the same lines as `text`."""
    text = _ALIKE_FOUND.sub(lambda found: _ALIKE[found[0]], unicodedata.normalize("NFKC", text))
    return text if match_case else text.lower()


def expression(pattern: Pattern) -> re.Pattern[str]:
    """Raises `Unreadable`. A wide bracket, once it is narrow, must not become a part of the syntax."""
    narrow = re.sub(r"[^\0-\x7f]+", lambda run: re.escape(search_form(run[0], True)), pattern.text)
    try:
        return re.compile(narrow, 0 if pattern.match_case else re.IGNORECASE)
    except (re.error, OverflowError, RecursionError) as error:
        raise Unreadable(str(error)) from None


def find(form: str, pattern: Pattern, kind: Kind, most: int) -> list[Place]:
    """The first match of each line. In a PDF, whose lines end where the page did, a match may wrap.

    The pattern is also taken as plain text, since a model that looks for `price (USD)` seldom escapes it.
    """
    searches = [_as_text(form, pattern, kind)]
    if _SPECIAL.search(pattern.text):
        with suppress(Unreadable):
            searches.append(_as_expression(form, expression(pattern)))
    by_line = groupby(merge(*searches), key=lambda place: place.line)
    return [next(places) for _, places in islice(by_line, most)]


def quote(text: str, places: list[Place], match_case: bool) -> Iterator[Match]:
    """The matches as the file spells them."""
    lines = text.split("\n", places[-1].line + 2)
    line_start = passed = 0
    for place in places:
        line_start += sum(map(len, lines[passed : place.line])) + place.line - passed
        passed = place.line
        column = _column_in(lines[place.line], place.column, match_case)
        length = len(lines[place.line]) + (1 + len(lines[place.line + 1]) if place.wraps else 0)
        start = line_start + max(column - _NEAR_CHARS, 0)
        end = line_start + min(column + _NEAR_CHARS, length)
        before, after = text[max(start - _BESIDE_CHARS, 0) : start], text[end : end + _BESIDE_CHARS]
        yield Match(place.line + 1, column + 1, text[start:end], line_start + column - start, before, after)


def _as_text(form: str, pattern: Pattern, kind: Kind) -> Iterator[Place]:
    wanted = search_form(pattern.text, pattern.match_case)
    gap = _WITHIN_A_WORD.get(kind, f"(?:{_MARKUP})?")
    if gap and (words := wanted.split()):
        space = r"(?:\s|<br>)+" if kind == "pdf" else r"(?:[^\S\n]|<br>)+"
        plain = re.compile(f"{gap}{space}{gap}".join(gap.join(map(re.escape, word)) for word in words))
    else:
        plain = re.compile(re.escape(wanted))
    line = start = 0
    while wanted and (found := plain.search(form, start)):
        line += form.count("\n", start, found.start())
        yield Place(line, found.start() - form.rfind("\n", 0, found.start()) - 1, "\n" in found[0])
        line, start = line + 1, form.find("\n", found.start()) + 1 or len(form)


def _as_expression(form: str, compiled: re.Pattern[str]) -> Iterator[Place]:
    for number, line in enumerate(StringIO(form)):
        if found := compiled.search(line.removesuffix("\n")):
            yield Place(number, found.start())


def _column_in(line: str, column: int, match_case: bool) -> int:
    """The place in `line` of a place in its search form."""
    if line.isascii():
        return column
    return (
        bisect_right(range(len(line) + 1), column, key=lambda at: len(search_form(line[:at], match_case))) - 1
    )
