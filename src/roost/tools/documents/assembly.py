"""Joins a format's pieces into one document, within the limits of size and time."""

import time
from collections import defaultdict
from collections.abc import Iterable
from io import BytesIO

from roost.tools.documents.document import Document, LeftOut, Locator, Note, Part, Piece, Section, Unreadable

MAX_TEXT_BYTES = 64 * 1024 * 1024
MAX_SECS = 40  # of CPU. A function's call has 60 by default
MAX_SECTIONS = 50_000
_MAX_NAME_CHARS = 100
_NAMED_PLACES = 8
_LIBXML2_NO_MEMORY = 2


def assemble(pieces: Iterable[Piece]) -> Document:
    """A file that fails part of the way through gives what came before, and says so."""
    builder, deadline = _Builder(), time.process_time() + MAX_SECS
    try:
        for piece in pieces:
            if not builder.add(piece):
                return builder.cut(f"Only {MAX_TEXT_BYTES // 1024**2} MiB of text are read.")
            if time.process_time() > deadline:
                return builder.cut(f"It takes longer than {MAX_SECS} seconds to read.")
    except Exception as error:  # each library has errors of its own
        if not builder.sections:
            raise Unreadable(cause_of(error)) from None
        return builder.cut(cause_of(error))
    return builder.document()


def cause_of(error: Exception) -> str:
    match error:
        case Unreadable():
            return str(error)
        case MemoryError():
            return "It takes more memory than is allowed."
        case SyntaxError() if getattr(error, "code", None) == _LIBXML2_NO_MEMORY:
            return cause_of(MemoryError())
        case RecursionError():
            return "Its contents are nested too deeply."
    # The error's own words may quote the file, and so a part of a secret.
    return f"It is damaged, or was written in a way that Roost cannot follow ({type(error).__name__})."


class _Builder:
    def __init__(self) -> None:
        self.sections: list[Section] = []
        self._text = BytesIO()
        self._lines = 0
        self._left_out: defaultdict[str, dict[Locator | None, None]] = defaultdict(dict)
        self._notes: dict[str, None] = {}

    def add(self, piece: Piece) -> bool:
        """False if the text is full."""
        match piece:
            case LeftOut(what, locator):
                self._left_out[what][_short(locator)] = None
            case Note(text):
                self._notes[text] = None
            case Part() if piece.markdown:
                return self._add_part(piece)
        return True

    def cut(self, why: str) -> Document:
        last = self.sections[-1].locator if self.sections else None
        where = f"line {self._lines:,}{f', in {last}' if last else ''}"
        self._left_out = defaultdict(dict, {f"all that comes after {where}": {}, **self._left_out})
        self._notes = {f"It was read only in part. {why}": None, **self._notes}
        return self.document()

    def document(self) -> Document:
        left_out = (_with_places(what, list(places)) for what, places in self._left_out.items())
        return Document(self._text.getvalue(), tuple(self.sections), tuple(left_out), tuple(self._notes))

    def _add_part(self, part: Part) -> bool:
        section = Section(self._lines + 1, _short(part.locator), part.is_scan)
        if not self.sections or (self.sections[-1][1:] != section[1:] and len(self.sections) < MAX_SECTIONS):
            self.sections.append(section)
        text = part.markdown.encode(errors="replace").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        text += b"" if text.endswith(b"\n") else b"\n"
        room = MAX_TEXT_BYTES - self._text.tell()
        kept = text if len(text) <= room else text[:room].decode(errors="ignore").encode()
        self._text.write(kept)
        self._lines += kept.count(b"\n")
        return kept is text


def _short(locator: Locator | None) -> Locator | None:
    """A name is left out rather than cut, since a cut could split a secret and so hide it from redaction."""
    if locator is None or len(locator.name) > _MAX_NAME_CHARS:
        return None
    return Locator(locator.kind, " ".join(locator.name.split()))


def _with_places(what: str, locators: list[Locator | None]) -> str:
    if not (places := [str(each) for each in locators if each]):
        return what
    more = f" and {len(places) - _NAMED_PLACES:,} more" if len(places) > _NAMED_PLACES else ""
    return f"{what} ({', '.join(places[:_NAMED_PLACES])}{more})"
