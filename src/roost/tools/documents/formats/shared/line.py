"""Builds the line of one paragraph. Word splits runs at will, so those that look alike are joined."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from roost.tools.documents.formats.shared import markdown

Tag = Literal[
    "Hidden",
    "White text",
    "Deleted",
    "Inserted",
    "Moved away",
    "Moved here",
    "Placeholder",
    "Highlighted",
    "Red",
    "Boxed",
]

_MAX_QUOTE_CHARS = 100
_MAX_OPEN_QUOTES = 20
_ONE_TERM = re.compile(r"[-+−]?\w+|\W+|\[.*\]|\(.*\)")


class Marks(NamedTuple):
    """From the outermost to the innermost."""

    tag: Tag | None = None
    link: str = ""
    is_struck: bool = False
    script: Literal["", "^", "_"] = ""

    @property
    def is_gone(self) -> bool:
        """True for what the finished page does not have."""
        return self.tag in ("Hidden", "Deleted", "Moved away")

    def tagged(self, tag: Tag) -> "Marks":
        return self if self.is_gone else self._replace(tag=tag)

    def stressed(self, *, is_highlighted: bool, is_red: bool, is_boxed: bool = False) -> "Marks":
        """A text often refers to these ("changes are in red"), and a box chooses an answer on a form."""
        tag: Tag | None = (
            "Boxed" if is_boxed else "Highlighted" if is_highlighted else "Red" if is_red else None
        )
        return self._replace(tag=tag) if tag and not self.tag else self


PLAIN = Marks()


class _Span(NamedTuple):
    marks: Marks
    text: str


class Line:
    def __init__(self) -> None:
        self._spans: list[_Span] = []
        self._readings: list[_Span] = []
        self.after: list[str] = []  # the lines of the text boxes, notes and comments that it refers to
        self.position = 0  # how far its last run is raised, in half points

    @property
    def finished_text(self) -> str:
        """Without marks, and with the tracked changes accepted."""
        return "".join(
            text for marks, text in self._spans if not marks.is_gone and not marks.is_struck
        ).strip()

    @property
    def ends_in_digit(self) -> bool:
        return bool(self._spans) and self._spans[-1].text[-1].isdigit()

    def add(self, text: str, marks: Marks) -> None:
        if text:
            self._add_readings()
            self._spans.append(_Span(marks, text))

    def add_ruby(self, base: "Line", reading: str) -> None:
        """A name often has a reading for each character. They are put after the last, to keep it whole."""
        self._spans += base._spans
        self.after += base.after
        if reading and base._spans:
            self._readings.append(_Span(base._spans[-1].marks, reading))

    def markdown(self) -> str:
        self._add_readings()
        return _written(self._spans, 0).strip("\n").rstrip().lstrip(" ").replace("\n", "<br>")

    def _add_readings(self) -> None:
        if self._readings:
            spans = [
                _Span(self._readings[0].marks, "("),
                *self._readings,
                _Span(self._readings[-1].marks, ")"),
            ]
            self._spans += spans
            self._readings = []


class Quotes:
    """Collects the text that each comment is on."""

    def __init__(self) -> None:
        self._lines: dict[str, Line] = {}
        self._room: dict[str, int] = {}  # of those that have not ended

    def begin(self, key: str) -> None:
        if len(self._room) < _MAX_OPEN_QUOTES:
            self._lines[key], self._room[key] = Line(), _MAX_QUOTE_CHARS

    def end(self, key: str) -> None:
        self._room.pop(key, None)

    def add(self, text: str, marks: Marks) -> None:
        for key in list(self._room) if text else ():
            self._room[key] -= len(text)
            self._lines[key].add(text, marks._replace(link=""))
            if self._room[key] < 0:  # dropped rather than cut, since a cut could split a secret
                del self._lines[key], self._room[key]

    def take(self, key: str) -> str:
        self.end(key)
        return self._lines.pop(key, Line()).markdown().strip()


def _written(spans: Sequence[_Span], depth: int) -> str:
    if depth == len(PLAIN) or all(span.marks == PLAIN for span in spans):
        return "".join(span.text for span in spans)
    groups = [
        (mark, _written(list(each), depth + 1)) for mark, each in groupby(spans, lambda s: s.marks[depth])
    ]
    pieces = []
    for (mark, text), (_, following) in zip(groups, [*groups[1:], (None, "")], strict=True):
        if mark and (core := text.strip()):
            before, after = text[: len(text) - len(text.lstrip())], text[len(text.rstrip()) :]
            text = before + _marked(core, Marks._fields[depth], str(mark), (after or following)[:1]) + after
        pieces.append(text)
    return "".join(pieces)


def _marked(text: str, kind: str, mark: str, following: str) -> str:
    match kind:
        case "tag":
            return f"[{mark}: {text}]"
        case "link":
            return markdown.link(text, mark)
        case "is_struck":
            return markdown.struck(text)
    is_clear = _ONE_TERM.fullmatch(text) and not (following.isascii() and following.isalnum())
    return f"{mark}{text}" if is_clear else f"{mark}({text})"


def aside(title: str, lines: Sequence[str]) -> list[str]:
    """Sets a text box, a header or a comment apart from the text around it."""
    if len(lines) > 1:
        return [f"[{title}:", *lines, "]"]
    return [f"[{title}: {each.strip()}]" for each in lines]
