"""Joins runs into phrases, and phrases into rows. All boxes here are turned to the reader."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from roost.tools.documents.formats.pdf import characters
from roost.tools.documents.formats.pdf.characters import KANA, KANJI, RIGHT_TO_LEFT, is_wide
from roost.tools.documents.formats.pdf.runs import Run
from roost.tools.documents.formats.shared import markdown

_MAX_GAP = 0.9  # in ems. A wider one is between columns or cells
_LEADS_IN = re.compile(r"[^\w\s]|\(?\w{1,2}[.)]|.*[:\uff1a]")  # a bullet, an item's number or a label


@dataclass(slots=True)
class Phrase:
    """Runs that follow one another on a line."""

    runs: list[Run]
    x0: float
    x1: float
    middle: float  # of its largest run
    size: float

    @classmethod
    def of(cls, run: Run) -> "Phrase":
        box = run.box
        return cls([run], box.x0, box.x1, (box.y0 + box.y1) / 2, run.size)

    @property
    def plain(self) -> str:
        return "".join(run.text for run in self.runs)

    def extend(self, other: "Phrase") -> None:
        self.runs += other.runs
        self.x0, self.x1 = min(self.x0, other.x0), max(self.x1, other.x1)
        if other.size > self.size:
            self.middle, self.size = other.middle, other.size


Row = list[Phrase]  # from the left


def phrases(runs: Iterable[Run]) -> list[Phrase]:
    """Follows the order of drawing, so that a raised or lowered run stays with its line."""
    found: list[Phrase] = []
    for each in map(Phrase.of, runs):
        last = found[-1] if found else None
        size = max(last.size, each.size) if last else 0
        if last and abs(each.middle - last.middle) < 0.6 * size and -0.3 < (each.x0 - last.x1) / size < 0.5:
            last.extend(each)
        else:
            found.append(each)
    return found


def rows(found: Iterable[Phrase]) -> list[Row]:
    grouped: list[Row] = []
    for phrase in sorted(found, key=lambda each: each.middle):
        first = grouped[-1][0] if grouped else None
        if first and phrase.middle - first.middle < 0.5 * max(first.size, min(phrase.size, 1.5 * first.size)):
            grouped[-1].append(phrase)
        else:
            grouped.append([phrase])
    return [row if len(row) == 1 else _closed_up(row) for row in grouped]


def _closed_up(row: Row) -> Row:
    closed: Row = []
    previous = None
    for phrase in sorted(row, key=lambda each: each.x0):
        is_over = previous and phrase.x0 - previous.x0 < min(0.15 * phrase.size, (phrase.x1 - phrase.x0) / 3)
        if previous and is_over and phrase.plain == previous.plain:  # drawn again, for bold or a shadow
            continue
        previous = phrase
        if closed and phrase.x0 - closed[-1].x1 < _MAX_GAP * min(phrase.size, closed[-1].size):
            closed[-1].extend(phrase)
        else:
            closed.append(Phrase(list(phrase.runs), phrase.x0, phrase.x1, phrase.middle, phrase.size))
    return closed


def take_furigana(runs: list[Run]) -> tuple[list[Run], list[str]]:
    """The other runs, and each reading with its word. In the text, a reading would split a sentence."""
    largest = max(run.size for run in runs)
    small = [run for run in runs if run.size < 0.7 * largest and KANA.fullmatch(run.text)]
    if not small:
        return runs, []
    by_top: dict[int, list[Run]] = {}
    for run in runs:
        if KANJI.search(run.text):
            by_top.setdefault(int(run.box.y0 // 4), []).append(run)
    readings, taken = [], set[int]()
    for reading in phrases(small):
        bottom, size = reading.middle + reading.size / 2, reading.size
        bands = range(int((bottom - size) // 4), int((bottom + min(size, 40)) // 4) + 1)
        below = [run for band in bands[:30] for run in by_top.get(band, ()) if size < 0.7 * run.size]
        below = [run for run in below if abs(run.box.y0 - bottom) < 0.9 * size]
        word = "".join(_below(reading, run) for run in sorted(below, key=lambda run: run.box.x0))
        if KANJI.search(word):
            readings.append(f"{word} ({reading.plain.replace(' ', '')})")
            taken.update(map(id, reading.runs))
    return [run for run in runs if id(run) not in taken], readings


def _below(reading: Phrase, run: Run) -> str:
    step, slack = run.box.width / len(run.text), reading.size / 4
    centers = ((run.box.x0 + (index + 0.5) * step, each) for index, each in enumerate(run.text))
    return "".join(each for x, each in centers if reading.x0 - slack <= x <= reading.x1 + slack)


def row_text(row: Row) -> str:
    if all(run.label for phrase in row for run in phrase.runs):  # no text beside them says what they are
        return " | ".join(f"[{run.label}] {run.text}" for phrase in row for run in phrase.runs)
    texts = [text_of(phrase.runs) for phrase in row]
    line = texts[0]
    for index in range(1, len(row)):
        is_near = row[index].x0 - row[index - 1].x1 < 2 * row[index].size
        line += (" " if is_near or _LEADS_IN.fullmatch(texts[index - 1]) else " | ") + texts[index]
    return line


def text_of(runs: Sequence[Run]) -> str:
    if len(runs) == 1 and not runs[0].is_struck and not runs[0].url:
        return runs[0].text
    if any(RIGHT_TO_LEFT.search(run.text) for run in runs):
        runs = sorted(runs, key=lambda run: run.box.x0, reverse=True)
    pieces = []
    for (url, is_struck), group in groupby(_spaced(runs), lambda each: (each[2].url, each[2].is_struck)):
        (space, first, _), *rest = group
        text = first + "".join(gap + each for gap, each, _ in rest)
        pieces.append(space + markdown.link(markdown.struck(text) if is_struck else text, url))
    return "".join(pieces)


def _spaced(runs: Sequence[Run]) -> Iterator[tuple[str, str, Run]]:
    """Each run with what goes before it, and its text."""
    base = runs[0]
    yield "", base.text, base
    for last, run in pairwise(runs):
        text, space = run.text, _space(last, run)
        rise = (base.box.y1 - 0.2 * base.size - run.box.y1 + 0.2 * run.size) / base.size
        is_script = run.size < 0.9 * base.size and run.start >= 0 and base.start >= 0
        if is_script and rise > 0.2:
            text = characters.superscript(text)
        elif is_script and rise < -0.08 and not is_wide(base.text[-1]):
            text = characters.subscript(text)
        else:
            if abs(rise) > 0.2 and last.text[-1].isdigit() and text[0].isdigit() and last is base:
                space = " "
            base = run
        yield space, text, run


def _space(last: Run, run: Run) -> str:
    if last.start < 0 or run.start < 0 or (last.is_spaced and run.start >= last.end):
        return " "
    gap = max(run.box.x0 - last.box.x1, last.box.x0 - run.box.x1) / max(last.size, run.size)
    # Japanese is set with a quarter em around Latin words, and is justified between its characters.
    match is_wide(last.text[-1]) + is_wide(run.text[0]):
        case 0:
            widest = 0.15
        case 1:
            widest = 0.35
        case _:
            is_justified = len(last.text) == len(run.text) == 1 and abs(last.size - run.size) < 0.1
            widest = 0.7 if is_justified else 0.22
    return " " if gap > widest or gap < -0.7 else ""
