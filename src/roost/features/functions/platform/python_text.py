"""Text in the files that Python code opens: in the encoding that it names, or the one that is found."""

from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

from roost.tools.documents import formats
from roost.tools.documents.text import Unreadable, decode

# A model often names one of these by habit, whatever the file is in.
_FOUND_UNAIDED = ("utf-8", "utf-8-sig", "utf-16", "cp932")
_UNMARKED = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}


@dataclass(frozen=True, slots=True)
class Coding:
    """What `open` was given."""

    encoding: str = "utf-8"
    errors: str = "strict"

    def read(self, data: bytes, newline: str | None) -> str:
        if formats.kind(data) != "text":
            raise Unreadable("It is an image or a document, which only the `files` tools can read.")
        if self.encoding in _FOUND_UNAIDED:
            try:
                return decode(data, errors=self.errors, newline=newline).text
            except Unreadable:
                if self.errors == "strict":
                    raise
        return decode(data, self.encoding, errors=self.errors, newline=newline).text

    def for_adding(self, file: BinaryIO) -> tuple[str, str]:
        """The encoding of text that goes at the end of the file, and the byte order mark to begin with."""
        unmarked = _UNMARKED.get(self.encoding, self.encoding)
        if not file.tell():
            return unmarked, "" if unmarked == self.encoding else "\ufeff"
        if self.encoding in _FOUND_UNAIDED and file.tell() <= formats.MAX_BYTES:
            file.seek(0)
            if (data := file.read()).isascii():
                return "cp932" if self.encoding == "cp932" else "utf-8", ""
            with suppress(Unreadable):
                return decode(data, errors="replace").encoding, ""
        return unmarked, ""


def as_python_raises(path: str, why: Unreadable) -> ValueError:
    """Code often catches a UnicodeDecodeError, to try another encoding."""
    if isinstance(cause := why.__cause__, UnicodeDecodeError):
        return UnicodeDecodeError(cause.encoding, cause.object, cause.start, cause.end, f"{path}: {why}")
    return ValueError(f"{path}: {why}")
