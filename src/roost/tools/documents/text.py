"""Decodes and encodes text, and detects its encoding."""

import codecs
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO, TextIOWrapper

from roost.tools.documents.document import File, Note, Unreadable

# Large text is handled in steps of this size. One big step would hold the GIL, and stall the server even from
# a thread.
STEP = 256 * 1024

_VALID_PER_DAMAGED = 10  # other encodings form valid UTF-8 by chance, but far less often than this
_BOMS = {codecs.BOM_UTF8: "utf_8", codecs.BOM_UTF16_LE: "utf_16_le", codecs.BOM_UTF16_BE: "utf_16_be"}


@dataclass(frozen=True, slots=True)
class Decoded:
    text: str
    encoding: str  # for more text in the same file: it writes no byte order mark
    mark: bytes = b""


def decode(
    data: bytes, encoding: str | None = None, *, errors: str = "strict", newline: str | None = ""
) -> Decoded:
    """Drops the byte order mark. `newline` is as for `open`.

    `errors` is for stray bytes in an encoding that is not in doubt.
    """

    def read(name: str, errors: str, mark: bytes = b"") -> Decoded:
        (source := BytesIO(data)).seek(len(mark))
        file = TextIOWrapper(source, name, errors, newline)
        first = file.read(STEP).removeprefix("\ufeff" if encoding else "")
        return Decoded("".join([first, *iter(lambda: file.read(STEP), "")]), name, mark)

    try:
        if encoding:
            return read(codec(encoding), errors)
        if mark := next((mark for mark in _BOMS if data.startswith(mark)), None):
            return read(_BOMS[mark], errors, mark)
        with suppress(UnicodeError):
            return read("utf_8", "strict")
        # No single-byte code page is tried: any bytes are valid in one, so the result would be a guess.
        return read("utf_8", errors) if _is_damaged_utf_8(data) else read("cp932", "strict")
    except UnicodeError as error:
        raise Unreadable(
            f"It is not {encoding} text. Leave the encoding out to have it found."
            if encoding
            else "It is not text in UTF-8, UTF-16 or CP932 (Shift_JIS). "
            "If it is text, name its encoding, such as cp1252 or euc_jp."
        ) from error


def read(file: File) -> tuple[str, list[Note]]:
    """A text file's text, with a line feed for every line ending."""
    text = decode(
        file.data, file.encoding, errors="strict" if file.encoding else "replace", newline=None
    ).text
    if text.count("\0") * 20 > len(text):  # an export may have a stray one
        raise Unreadable("It is a binary file. If it is text, name its encoding, such as utf-16-le.")
    return text, []


def _is_damaged_utf_8(data: bytes) -> bool:
    """True for UTF-8 with a few bad bytes, such as a log that was cut inside a character."""
    valid = damaged = 0
    for text in codecs.iterdecode(
        (data[at : at + STEP] for at in range(0, len(data), STEP)), "utf_8", "replace"
    ):
        damaged += (replaced := text.count("\ufffd"))
        valid += len(text) - len(text.encode("ascii", "ignore")) - replaced
    return valid >= damaged * _VALID_PER_DAMAGED


def with_plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def encode(text: str, encoding: str, errors: str = "strict") -> bytes:
    try:
        return text.encode(codec(encoding), errors)
    except UnicodeEncodeError as error:
        raise Unreadable(f"The file's encoding, {encoding}, has no {error.object[error.start]!r}.") from error


def codec(name: str) -> str:
    """Python's name for an encoding that files are saved in."""
    try:
        "".encode(name)  # refuses hex, zlib and the like
        found = codecs.lookup(name).name
    except (LookupError, ValueError):
        found = None
    if found in (None, "punycode", "idna"):  # these two take quadratic time
        raise Unreadable(f"There is no encoding called {name!r}.")
    return "cp932" if found == "shift_jis" else str(found)  # files called Shift_JIS are usually CP932
