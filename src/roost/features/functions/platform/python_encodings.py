"""Encodings of the text files that Python code opens: the one that it names, or the one that is detected."""

import os
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

from roost.tools.documents import kinds
from roost.tools.documents.document import Unreadable
from roost.tools.documents.text import decode

# A model often names one of these out of habit, so for them the encoding is detected.
_DETECTED = ("utf-8", "utf-8-sig", "utf-16", "cp932")
_WITHOUT_BOM = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}


@dataclass(frozen=True, slots=True)
class TextEncoding:
    """The `encoding` and `errors` that `open` was given."""

    encoding: str = "utf-8"
    errors: str = "strict"

    def read(self, data: bytes, newline: str | None) -> str:
        if kinds.binary_kind(data):
            raise Unreadable("It is an image or a document, which only the `files` tools can read.")
        if self.encoding not in _DETECTED:
            return decode(data, self.encoding, errors=self.errors, newline=newline).text
        found = None
        with suppress(Unreadable):
            found = decode(data, errors=self.errors, newline=newline)
        if found and not found.is_guess:
            return found.text
        # Code cannot be shown a note, so it gets what Python would give, and the guess in the error.
        try:
            return decode(data, self.encoding, errors=self.errors, newline=newline).text
        except Unreadable as why:
            advice = (
                _advice(found.encoding) if found else "Pass open() its encoding, errors= or the mode 'rb'."
            )
            raise Unreadable(f"It is not {self.encoding} text. {advice}") from why.__cause__

    def for_appending(self, file: BinaryIO) -> tuple[str, str]:
        """Returns the encoding for appended text, and the byte order mark to write first, if any."""
        unmarked = _WITHOUT_BOM.get(self.encoding, self.encoding)
        if not file.tell():
            return unmarked, "" if unmarked == self.encoding else "\ufeff"
        if self.encoding not in _DETECTED:
            return unmarked, ""
        file.seek(0)
        data = file.read(kinds.MAX_BYTES)
        file.seek(0, os.SEEK_END)
        try:
            found = decode(data, errors="replace")
        except Unreadable:
            return unmarked, ""
        if self.encoding == "cp932" and (found.is_guess or data.isascii()):
            return "cp932", ""
        if found.is_guess:
            raise Unreadable(f"Nothing was appended, since it is not in UTF-8. {_advice(found.encoding)}")
        return found.encoding, ""


def _advice(guess: str) -> str:
    return f'It seems to be {guess}: pass open() encoding="{guess}", and check that the text looks right.'


def as_python_error(path: str, why: Unreadable) -> ValueError:
    """Keeps a UnicodeDecodeError's type, since code often catches one to try another encoding."""
    if isinstance(cause := why.__cause__, UnicodeDecodeError):
        return UnicodeDecodeError(cause.encoding, cause.object, cause.start, cause.end, f"{path}: {why}")
    return ValueError(f"{path}: {why}")
