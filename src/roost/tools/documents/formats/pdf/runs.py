"""A page's text as runs: characters that were drawn together, on one line and in one style.

PDFium is asked only about a run's ends, since a call for each character would take most of the time.
"""

import math
import re
from collections.abc import Callable, Iterator
from ctypes import c_double, c_ushort
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import Any, TypeVar

from pypdfium2 import PdfPage, raw

from roost.tools.documents.formats.pdf.characters import UNKNOWN, is_wide, plain
from roost.tools.documents.formats.pdf.geometry import Box

T = TypeVar("T")
SLANTED = 4  # in the place of a number of turns
_LINE = re.compile("[^\r\n\x02\ufffe]+[\x02\ufffe]?|[\x02\ufffe]")
_WORD = re.compile(r"[^ ]+")
_LETTERS = re.compile(r"[A-Za-z]{2,}")


@dataclass(slots=True)
class Run:
    text: str
    box: Box  # one em high
    size: float  # of an em
    turns: int = 0  # the direction in which it is read, in quarter turns anticlockwise
    start: int = -1  # among the page's characters. A field or a picture has none
    end: int = -1
    handle: Any = None  # PDFium's text object
    is_spaced: bool = False  # a space follows it
    is_mapped: bool = True  # its font says which characters its glyphs are
    is_struck: bool = False
    url: str = ""
    label: str = ""  # a field's name, for when no text stands beside it


class PageText:
    def __init__(self, page: PdfPage) -> None:
        self._owner = page.get_textpage()
        self._page = self._owner.raw
        self._rect, self._matrix, self._x, self._y = raw.FS_RECTF(), raw.FS_MATRIX(), c_double(), c_double()
        count = max(raw.FPDFText_CountChars(self._page), 0)
        buffer = (c_ushort * (2 * count + 1))()
        units = raw.FPDFText_GetText(self._page, 0, count, buffer) - 1
        self._text = bytes(buffer)[: 2 * max(units, 0)].decode("utf-16-le", "surrogatepass")
        if len(self._text) != count or units != count:  # the positions would not match PDFium's
            codes = (raw.FPDFText_GetUnicode(self._page, index) for index in range(count))
            self._text = "".join(chr(code) if code <= 0x10FFFF else UNKNOWN for code in codes)

    def runs(self) -> list[Run]:
        runs: list[Run] = []
        for line in _LINE.finditer(self._text):
            for start, end in self._spans(*line.span()):
                run = self._run(start, end)
                if " " in run.text and _is_sparse(run):  # several cells that were drawn as one string
                    runs += (self._run(*word.span()) for word in _WORD.finditer(self._text, start, end))
                else:
                    runs.append(run)
        if not self._text.isascii():
            _turn_stacks(runs)
        return runs

    def split(self, run: Run, key: Callable[[float, float], T]) -> Iterator[tuple[T, Run]]:
        """Cuts a run wherever `key` of a character's center changes."""
        indexes = [index for index in range(run.start, run.end) if self._text[index] != " "]
        for value, group in groupby(indexes, lambda index: key(*self._box(index).center)):
            part = list(group)
            yield value, replace(self._run(part[0], part[-1] + 1), turns=run.turns)

    def handles(self, run: Run) -> list[Any]:
        """Its text objects. A word may have one for each letter."""
        found = (raw.FPDFText_GetTextObject(self._page, index) for index in range(run.start, run.end))
        return list({bytes(each): each for each in found if each}.values())

    def known_text(self, run: Run) -> str:
        """Without the glyph numbers that PDFium gives in the place of characters that it does not know."""
        indexes = range(run.start, run.end)
        is_unknown = raw.FPDFText_HasUnicodeMapError
        return plain("".join(UNKNOWN if is_unknown(self._page, i) else self._text[i] for i in indexes))

    def _spans(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        text = self._text
        while end > start and text[end - 1] == " ":
            end -= 1
        while start < end:
            if text[start] == " ":
                start += 1
                continue
            stop = self._end_of_object(start, end)
            # Browsers draw each letter as an object of its own.
            word = _LETTERS.match(text, stop - 1, end)
            if word and self._is_one_word(stop - 1, word.end() - 1):
                stop = word.end()
            yield start, start + len(text[start:stop].rstrip(" "))
            start = stop

    def _end_of_object(self, start: int, end: int) -> int:
        def object_at(index: int) -> bytes:
            while self._text[index] == " ":  # one that PDFium has added may belong to no object
                index -= 1
            return bytes(raw.FPDFText_GetTextObject(self._page, index))

        first = object_at(start)
        if start + 1 == end or object_at(start + 1) != first:
            return start + 1
        if object_at(end - 1) == first:
            return end
        inside, outside = start + 1, end - 1
        while outside - inside > 1:
            middle = (inside + outside) // 2
            inside, outside = (middle, outside) if object_at(middle) == first else (inside, middle)
        return outside

    def _is_one_word(self, first: int, last: int) -> bool:
        a, b = self._box(first), self._box(last)
        is_level = abs(a.y0 - b.y0) + abs(a.y1 - b.y1) < 0.01
        return is_level and 0 < b.x0 - a.x0 < (last - first) * a.height * 0.7

    def _box(self, index: int) -> Box:
        rect = self._rect
        raw.FPDFText_GetLooseCharBox(self._page, index, rect)
        return Box(rect.left, rect.bottom, rect.right, rect.top)

    def _run(self, start: int, end: int) -> Run:
        page, matrix, text = self._page, self._matrix, self._text
        a = self._box(start)
        b = self._box(end - 1) if end - start > 1 else a
        x0, y0, x1, y1 = min(a.x0, b.x0), min(a.y0, b.y0), max(a.x1, b.x1), max(a.y1, b.y1)
        raw.FPDFText_GetMatrix(page, start, matrix)
        font_size = raw.FPDFText_GetFontSize(page, start)
        size = abs(font_size) * math.hypot(matrix.c, matrix.d)
        turns = _turns(matrix.a * font_size, matrix.b * font_size)
        along, across = abs(b.x0 - a.x0), abs(b.y0 - a.y0)
        if turns % 2:
            along, across = across, along
        height = a.width if turns % 2 else a.height
        if not 0.3 * height < size < 8 * height:  # a Type 3 font has units of its own
            size = height or size or 1
        if turns != SLANTED and across > along and across > 0.6 * size:  # the font writes downwards
            turns = (turns + 3) % 4
        elif turns == 0:  # fonts differ widely in the height that they claim
            raw.FPDFText_GetCharOrigin(page, start, self._x, self._y)
            if (baseline := self._y.value) < y1 - 0.05 * size or not is_wide(text[start]):
                y0, y1 = baseline - 0.2 * size, baseline + 0.8 * size
        is_spaced = text[end : end + 1] == " "
        if is_spaced and (is_wide(text[end - 1]) or is_wide(text[end + 1 : end + 2])):
            is_spaced = not raw.FPDFText_IsGenerated(page, end)
        is_unknown = raw.FPDFText_HasUnicodeMapError
        is_mapped = not (is_unknown(page, start) or (b is not a and is_unknown(page, end - 1)))
        handle, box = raw.FPDFText_GetTextObject(page, start), Box(x0, y0, x1, y1)
        return Run(plain(text[start:end]), box, size, turns, start, end, handle, is_spaced, is_mapped)


def _turns(x: float, y: float) -> int:
    if abs(y) <= 0.15 * abs(x):
        return 0 if x >= 0 else 2
    if abs(x) <= 0.15 * abs(y):
        return 1 if y > 0 else 3
    return SLANTED


def _is_sparse(run: Run) -> bool:
    wide = 0 if run.text.isascii() else sum(map(is_wide, run.text))
    length = run.box.height if run.turns % 2 else run.box.width
    return length > (0.45 * wide + 0.61 * len(run.text)) * run.size


def _turn_stacks(runs: list[Run]) -> None:
    """Most programs write vertical text by placing upright characters one below another."""
    stacks = [runs[:1]]
    for above, below in pairwise(runs):
        if _is_stacked(above, below):
            stacks[-1].append(below)
        else:
            stacks.append([below])
    stacks = [stack for stack in stacks if len(stack) > 1]
    is_vertical_page = 2 * sum(map(len, stacks)) > len(runs)
    for stack in stacks:
        wide = {each for run in stack for each in run.text if is_wide(each)}
        if len(wide) >= 3 or (wide and is_vertical_page):
            for run in stack:
                run.turns = 3


def _is_stacked(above: Run, below: Run) -> bool:
    a, b, size = above.box, below.box, max(above.size, below.size)
    if not -0.75 * size < a.y0 - b.y1 < 0.7 * size or abs(a.x0 + a.x1 - b.x0 - b.x1) > 1.4 * size:
        return False
    return all(run.turns in (0, 3) and run.box.width < 1.6 * size for run in (above, below))
