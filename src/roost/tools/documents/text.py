"""Decodes and encodes text. Every choice of an encoding is made here.

chardet makes the choice, but for two cases that it gets wrong: UTF-8 with a stray byte, and CP932 that is
tiny or in half-width kana, as banks export it. It is offered only Japanese and Western encodings, since with
more it takes café for Russian. Any other has to be named.
"""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO, TextIOWrapper

from roost.tools.documents.document import File, Note, Unreadable

# Large text is handled in steps of this size. One big step would hold the GIL, and stall the server even from
# a thread.
STEP = 256 * 1024

_SAMPLE_BYTES = 16 * 1024
_CANDIDATES = ("utf-16-le", "cp932", "euc_jis_2004", "iso2022_jp_2", "iso2022_jp_ext", "cp1252")
_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32-le",  # it starts with the mark of UTF-16
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# Files that are said to be in the first are usually in the second, which has more characters.
_SUPERSETS = {"shift_jis": "cp932", "gb2312": "gb18030", "euc_kr": "cp949"}
_ALIASES = {"windows-31j": "cp932", "x-sjis": "cp932", "x-euc-jp": "euc_jp", "windows-874": "cp874"}
_SEPARATORS = bytes.maketrans(bytes(range(0x40)), b" " * 0x40)  # never the second byte of a character
_CONTROLS = re.compile(rb"[\x01-\x07\x0e-\x19]")
# In CP932: a byte that Western text hardly uses, a kanji away from Latin letters, or a half-width word.
_JAPANESE_WORD = re.compile(
    rb"[\x81-\x83\x87-\x90]|\x94.|(?:(?<![A-Za-z])[\x91-\x9f]|^[\xfa\xfb]).(?![A-Za-z])|^[\xa6-\xdf]{2,}$"
)
# A short word in another multi-byte encoding can be valid UTF-8 by chance, but hardly with this in it.
_THREE_BYTE_PAIR = re.compile(rb"(?:[\xe0-\xef][\x80-\xbf]{2}){2}")
_VALID_PER_DAMAGED = 10
_BINARY_KINDS = {
    "gzip": "a gzip archive",
    "x-bzip2": "a bzip2 archive",
    "x-xz": "an xz archive",
    "zstd": "a Zstandard archive",
    "x-7z-compressed": "a 7z archive",
    "vnd.rar": "a RAR archive",
    "x-tar": "a tar archive",
    "x-sqlite3": "an SQLite database",
    "vnd.apache.parquet": "a Parquet table",
    "audio": "a sound recording",
    "video": "a video",
    "font": "a font",
    "image": "an image of a rare kind",
    **dict.fromkeys(["x-elf", "x-mach-binary", "vnd.microsoft.portable-executable", "wasm"], "a program"),
}


@dataclass(frozen=True, slots=True)
class Decoded:
    text: str
    encoding: str  # for more text in the same file: it writes no byte order mark
    mark: bytes = b""
    is_guess: bool = False  # not sure enough to write more text in it, or to read without saying so
    is_damaged: bool = False  # some bytes went to the `errors` handler

    @property
    def is_plain_unicode(self) -> bool:
        """If not, whoever reads it is told the encoding."""
        return self.encoding.startswith("utf") and not self.is_guess


def decode(
    data: bytes, encoding: str | None = None, *, errors: str = "strict", newline: str | None = ""
) -> Decoded:
    """Drops the byte order mark. `errors` and `newline` are as for `open`."""
    mark = b"" if encoding else _byte_order_mark(data)
    name, is_guess = (codec(encoding), False) if encoding else (_BOMS[mark], False) if mark else _detect(data)

    def text(errors: str) -> str:
        (source := BytesIO(data)).seek(len(mark))
        file = TextIOWrapper(source, name, errors, newline)
        first = file.read(STEP).removeprefix("\ufeff" if encoding else "")
        return "".join([first, *iter(lambda: file.read(STEP), "")])

    with suppress(UnicodeError):
        return Decoded(text("strict"), name, mark, is_guess)
    try:
        return Decoded(text(errors), name, mark, is_guess, is_damaged=True)
    except UnicodeError as error:
        raise Unreadable(
            f"It is not {encoding} text. Leave the encoding out to have it found."
            if encoding
            else f"It seems to be {name} text, but some of its bytes are not valid in that encoding."
        ) from error


def read(file: File, errors: str | None = None) -> tuple[str, list[Note]]:
    """A text file's text, with a line feed for every line ending. A named encoding is strict by default."""
    errors = errors or ("strict" if file.encoding else "replace")
    found = decode(file.data, file.encoding, errors=errors, newline=None)
    if _count("\0", found.text) * 20 > len(found.text):  # an export may have a stray one
        raise _binary("")
    notes = []
    if not found.is_plain_unicode:
        notes.append(f"It was read as {found.encoding}.{' That is a guess.' * found.is_guess}")
    if found.is_damaged:
        places = _count("\ufffd", found.text)
        where = f"{places:,} place{'s' * (places > 1)}"
        notes.append(f"In {where}, bytes that are not valid {found.encoding} are shown as \ufffd.")
    return found.text, [Note(each) for each in notes]


def fitting(data: bytes, *labels: str | None) -> str | None:
    """The first of the encodings that `data` is said to be in which its bytes do not contradict."""
    for label in () if _byte_order_mark(data) else filter(None, labels):
        with suppress(Unreadable):
            name = "cp1252" if codec(label) == "iso8859-1" else codec(label)  # as browsers read it
            if (name == "cp1252" or _THREE_BYTE_PAIR.search(data)) and is_utf_8(data):
                return None
            text = decode(data, name, errors="replace").text
            outside_ascii = 0 if name == "cp1252" else len(text) - len(text.encode("ascii", "ignore"))
            if _count("\ufffd", text) * _VALID_PER_DAMAGED <= outside_ascii:
                return name
    return None


def _byte_order_mark(data: bytes) -> bytes:
    return next((mark for mark in _BOMS if data.startswith(mark)), b"")


def is_utf_8(data: bytes) -> bool:
    """Also with a few bad bytes, as in a log that was cut inside a character."""
    decoder = codecs.getincrementaldecoder("utf-8")("ignore")
    valid = kept = 0
    for step in _steps(data):
        text = decoder.decode(step)
        kept += (size := len(text.encode()))
        valid += size - len(text.encode("ascii", "ignore"))
    cut = len(decoder.getstate()[0])
    # In bytes. Other encodings form valid UTF-8 by chance, but less than this.
    return valid >= 6 * (len(data) - kept - cut) + (3 if cut else 0)


def _detect(data: bytes) -> tuple[str, bool]:
    """The encoding, and whether it is a guess."""
    if data.startswith(b"\x1f\x8b"):  # chardet may take a small one for UTF-16
        raise _binary("application/gzip")
    sample = data[:_SAMPLE_BYTES]
    is_binary_or_wide = sample.count(0) * 20 > len(sample) or (
        len(_CONTROLS.findall(sample)) > 2 + len(sample) // 50 and not is_utf_8(data)
    )
    if (escape := data.find(b"\x1b$B")) >= 0 and data.isascii():
        sample = data[escape : escape + _SAMPLE_BYTES]
    elif not is_binary_or_wide:
        if is_utf_8(data):
            return "utf-8", False
        if _is_plainly_cp932(sample := _non_ascii_words(data)):
            return "cp932", False

    import chardet  # here, since it would slow the start of every command

    found = chardet.detect(sample, include_encodings=_CANDIDATES, compat_names=False)
    if not found["encoding"] or (is_binary_or_wide and not found["encoding"].startswith("utf")):
        raise _binary(found["mime_type"] or "")
    return found["encoding"], True


def _non_ascii_words(data: bytes) -> bytes:
    """Each once. They may come after megabytes of ASCII, and chardet is misled by one that is repeated."""
    words: dict[bytes, None] = {}
    unfinished = b""
    for step in _steps(data):
        whole, _, rest = (unfinished + step).translate(_SEPARATORS).rpartition(b" ")
        unfinished = rest if not rest.isascii() else rest[-100:]
        if not whole.isascii():
            words |= dict.fromkeys(word for word in whole.split() if not word.isascii())
        if sum(map(len, words)) + len(unfinished) > _SAMPLE_BYTES:
            break
    return b" ".join([*words, b"" if unfinished.isascii() else unfinished, b""])[:_SAMPLE_BYTES]


def _is_plainly_cp932(sample: bytes) -> bool:
    words, text = sample.split(), sample.decode("cp932", "replace")
    is_valid = text.count("\ufffd") * 20 <= len(text)
    return is_valid and 2 * sum(bool(_JAPANESE_WORD.search(word)) for word in words) >= len(words)


def _binary(media_type: str) -> Unreadable:
    family, _, subtype = media_type.partition("/")
    if kind := _BINARY_KINDS.get(subtype) or _BINARY_KINDS.get(family):
        return Unreadable(f"It is {kind}, which Roost does not read.")
    return Unreadable(
        "It is a binary file, or text in a rare encoding. If it is text, name its encoding, such as cp1250."
    )


def _steps(data: bytes) -> Iterator[bytes]:
    return (data[at : at + STEP] for at in range(0, len(data), STEP))


def _count(character: str, text: str) -> int:
    return sum(text.count(character, at, at + STEP) for at in range(0, len(text), STEP))


def with_plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def encode(text: str, encoding: str, errors: str = "strict") -> bytes:
    try:
        return text.encode(codec(encoding), errors)
    except UnicodeEncodeError as error:
        raise Unreadable(f"The file's encoding, {encoding}, has no {error.object[error.start]!r}.") from error


def codec(name: str) -> str:
    """Python's name for an encoding that files are saved in."""
    known = _ALIASES.get(name.lower(), name)
    try:
        "".encode(known)  # refuses hex, zlib and the like
        found = codecs.lookup(known).name
    except (LookupError, ValueError):
        found = None
    if found is None or found in ("punycode", "idna"):  # these two take quadratic time
        raise Unreadable(f"There is no encoding called {name!r}.")
    return _SUPERSETS.get(found, found)
