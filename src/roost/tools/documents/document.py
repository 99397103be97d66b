"""What the reader is given, and what it gives back."""

from bisect import bisect_right
from typing import Literal, NamedTuple

LOCKED = "It is locked by a password. Ask for a copy without one."


class Unreadable(Exception):
    """The message is whole sentences for the model. It names the cause, and what would help."""


class File(NamedTuple):
    name: str
    data: bytes
    encoding: str | None = None  # if a person, a model or a header has named one
    url: str = ""  # where it came from, which its relative links start from


class Locator(NamedTuple):
    """Where a person would look for a part: page 3, the sheet "Sales", slide 2, or under a heading."""

    kind: Literal["page", "sheet", "slide", "heading"]
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}" if self.kind in ("page", "slide") else f'{self.kind} "{self.name}"'


class Part(NamedTuple):
    """Whole lines of Markdown. A long page or sheet may come as several parts with the same locator."""

    locator: Locator | None
    markdown: str
    is_scan: bool = False  # a page that can be read only as a picture


class LeftOut(NamedTuple):
    """Something that a person can see or open in the file, and that the Markdown does not hold."""

    what: str  # in the plural and in lower case, such as "pictures". Those with the same words are merged
    locator: Locator | None = None


class Note(NamedTuple):
    """Whole sentences about how the file was read, such as the encoding that was used."""

    text: str


Piece = Part | LeftOut | Note


class Section(NamedTuple):
    line: int  # its first, counted from 1
    locator: Locator | None
    is_scan: bool


class Document(NamedTuple):
    markdown: bytes  # in UTF-8, with a line feed for every line ending
    sections: tuple[Section, ...] = ()  # in the order of their lines
    left_out: tuple[str, ...] = ()  # such as "pictures (pages 2, 5)"
    notes: tuple[str, ...] = ()

    @property
    def is_whole(self) -> bool:
        return not self.left_out and not any(section.is_scan for section in self.sections)

    def locator_of(self, line: int) -> Locator | None:
        after = bisect_right(self.sections, line, key=lambda section: section.line)
        return self.sections[after - 1].locator if after else None
