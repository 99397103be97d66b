"""Collects inline text into lines of Markdown, collapsing white space as a browser does."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

_SPACES = re.compile(r"[ \t\n\r\f\xa0]+")
_INVISIBLE = re.compile("[\xad\u200b\ufeff\u034f]")  # they would split words that a search looks for
_MAX_PREFIXES = 12
_MAX_NESTED = 3


@dataclass(slots=True)
class Mark:
    """Markdown around inline text. It is closed at the end of each line, and opened again on the next."""

    start: str
    end: str
    once: bool = False  # only around the first line
    nests: bool = False  # it means more inside another of its kind, as an exponent does
    was_written: bool = False


@dataclass(slots=True)
class _Prefix:
    next_line: str
    later_lines: str


class Lines:
    def __init__(self) -> None:
        self.done: list[str] = []
        self.writes = 0
        self.captures = 0  # how many are open
        self._line: list[str] = []
        self._has_space = False
        self._marks: list[Mark] = []
        self._open: list[Mark] = []  # those of `_marks` that this line has started
        self._prefixes: list[_Prefix] = []

    def text(self, text: str) -> None:
        text = _SPACES.sub(" ", _INVISIBLE.sub("", text))
        self._has_space |= text.startswith(" ")
        if words := text.strip(" "):
            self.write(words)
            self._has_space = text.endswith(" ")

    def preformatted(self, text: str) -> None:
        for number, line in enumerate(text.split("\n")):
            if number and not self._line:
                self.done.append("")
            elif number:
                self.end_line()
            if line:
                self.write(line)

    def word(self, text: str) -> None:
        """Writes text that must not run into its neighbours."""
        self.text(f" {text} ")

    def space(self) -> None:
        self._has_space = True

    def write(self, text: str) -> None:
        if self._has_space and self._line:
            self._line.append(" ")
        for mark in self._marks:
            if not (mark.once and mark.was_written) and not any(mark is each for each in self._open):
                self._line.append(mark.start)
                self._open.append(mark)
                mark.was_written = True
        self._line.append(text)
        self._has_space = False
        self.writes += 1

    def end_line(self) -> None:
        if not self._line:
            return
        while self._open:
            self._line.append(self._open.pop().end)
        prefixes = self._prefixes[:_MAX_PREFIXES][:-1] + self._prefixes[-1:]
        self.done.append("".join([*(each.next_line for each in prefixes), *self._line]))
        for each in prefixes:
            each.next_line = each.later_lines
        self._line = []

    @contextmanager
    def marked(self, mark: Mark) -> Iterator[None]:
        if sum(each.start == mark.start for each in self._marks) >= (_MAX_NESTED if mark.nests else 1):
            yield
            return
        self._marks.append(mark)
        yield
        self._marks.pop()
        if self._open and self._open[-1] is mark:
            self._line.append(self._open.pop().end)

    @contextmanager
    def block(self, first_line: str, later_lines: str) -> Iterator[None]:
        """Each argument is what such lines start with."""
        self.end_line()
        self._prefixes.append(_Prefix(first_line, later_lines))
        yield
        self.end_line()
        self._prefixes.pop()

    @contextmanager
    def captured(self) -> Iterator[list[str]]:
        """Lines go to the list instead, as a table's cell needs."""
        self.end_line()
        outer = self.done, self._prefixes
        self.done, self._prefixes = [], []
        self.captures += 1
        yield self.done
        self.captures -= 1
        self.end_line()
        self.done, self._prefixes = outer

    def unmarked(self, line: str) -> None:
        """Adds a whole line that has its marks already."""
        self.end_line()
        self._line.append(line)
        self.end_line()
