"""Encodings of the text files that Python code opens: the one that it names, or the one that is detected."""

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
        if self.encoding in _DETECTED:
            try:
                return decode(data, errors=self.errors, newline=newline).text
            except Unreadable:
                if self.errors == "strict":
                    raise
        return decode(data, self.encoding, errors=self.errors, newline=newline).text

    def for_appending(self, file: BinaryIO) -> tuple[str, str]:
        """Returns the encoding for appended text, and the byte order mark to write first, if any."""
        unmarked = _WITHOUT_BOM.get(self.encoding, self.encoding)
        if not file.tell():
            return unmarked, "" if unmarked == self.encoding else "\ufeff"
        if self.encoding in _DETECTED and file.tell() <= kinds.MAX_BYTES:
            file.seek(0)
            if (data := file.read()).isascii():
                return "cp932" if self.encoding == "cp932" else "utf-8", ""
            with suppress(Unreadable):
                return decode(data, errors="replace").encoding, ""
        return unmarked, ""


def as_python_error(path: str, why: Unreadable) -> ValueError:
    """Keeps a UnicodeDecodeError's type, since code often catches one to try another encoding."""
    if isinstance(cause := why.__cause__, UnicodeDecodeError):
        return UnicodeDecodeError(cause.encoding, cause.object, cause.start, cause.end, f"{path}: {why}")
    return ValueError(f"{path}: {why}")
