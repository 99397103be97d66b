"""Bytes as text."""

import codecs
from dataclasses import dataclass

# In order of preference. No single-byte code page: any bytes fit one, so a short file would be a toss-up.
_ENCODINGS = ["utf_8", "utf_16", "cp932"]
_MARKS = {codecs.BOM_UTF8: "utf_8", codecs.BOM_UTF16_LE: "utf_16_le", codecs.BOM_UTF16_BE: "utf_16_be"}


class Unreadable(Exception):
    """The message is whole sentences, for the model."""


@dataclass(frozen=True, slots=True)
class Decoded:
    text: str
    encoding: str  # for more text in the same file: it writes no byte order mark
    mark: bytes = b""


def decode(data: bytes, encoding: str | None = None) -> Decoded:
    """Drops the byte order mark, and leaves line endings as they are."""
    from charset_normalizer import from_bytes

    if encoding:
        try:
            return Decoded(data.decode(codec(encoding)).removeprefix("\ufeff"), encoding)
        except ValueError:
            raise Unreadable(f"It is not {encoding} text. Leave the encoding out to have it found.") from None
    # The threshold is for prose: a table of codes or half-width kana would count as noise.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    found = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if found is None:
        raise Unreadable(
            "It is not text in UTF-8, UTF-16 or CP932 (Shift_JIS). "
            "If it is text, name its encoding, such as cp1252 or euc_jp."
        )
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    return Decoded(str(found), _MARKS.get(mark, found.encoding), mark)


def with_plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def encode(text: str, encoding: str) -> bytes:
    try:
        return text.encode(codec(encoding))
    except UnicodeEncodeError as error:
        raise Unreadable(f"The file's encoding, {encoding}, has no {error.object[error.start]!r}.") from None


def codec(name: str) -> str:
    """Python's name for an encoding that files are saved in."""
    try:
        "".encode(name)  # refuses hex, zlib and the like
        found = codecs.lookup(name).name
    except (LookupError, ValueError):
        found = None
    if found in (None, "punycode", "idna"):  # these two take quadratic time
        raise Unreadable(f"There is no encoding called {name!r}.")
    return "cp932" if found == "shift_jis" else str(found)  # what people who say Shift_JIS have
