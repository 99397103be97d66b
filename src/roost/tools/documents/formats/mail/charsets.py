"""Decodes the pieces of a mail, with the labels and the kinds of JIS that mail programs write."""

import codecs
import re
from collections.abc import Iterator

from roost.tools.documents import text
from roost.tools.documents.document import Note, Unreadable

_JIS = re.compile(rb"\x1b(?:\$[B@]|\(I)")
_META = re.compile(rb"""<meta\s[^<>]{0,200}?charset\s*=["'\s]*([\w.:-]+)""", re.IGNORECASE)
# Windows' own names for encodings, and labels under which mail programs write a wider code page.
_ALIASES = {"unicode": "utf-16-le", "unicode-1-1-utf-7": "utf-7", "iso8859-1": "cp1252", "big5": "cp950"}
_ALIASES |= {"cp1200": "utf-16-le", "cp20866": "koi8_r", "cp51932": "euc_jp", "cp28591": "cp1252"}
_ALIASES |= {"cp28592": "iso8859-2", "cp28605": "iso8859-15"}
_WINDOWS_JIS = "roost.windows_jis"


class Decoder:
    """Remembers the encodings that it has used, so that the result can name them."""

    def __init__(self) -> None:
        self._used: dict[str, None] = {}
        self._is_damaged = False

    def text(self, data: bytes, label: str = "", *, is_hint: bool = False) -> str:
        """With `is_hint`, the label is that of other text, and so does not apply to valid UTF-8."""
        if _JIS.search(data) and b"\0" not in data:  # whatever the label says
            self._used["iso2022_jp"] = None
            # One variant shifts in and out of half-width kana with these two control characters.
            data = data.replace(b"\x0e", b"\x1b(I").replace(b"\x0f", b"\x1b(B")
            return text.decode(data, "iso2022_jp_ext", errors=_WINDOWS_JIS).text
        name = _codec(label)
        if data.isascii() and (
            is_hint or not name.startswith(("utf-16", "utf-32", "utf-7", "iso2022", "hz"))
        ):
            return data.decode()
        decoded = _decode(data, "utf-8" if is_hint and text.is_utf_8(data) else name)
        self._is_damaged |= decoded.is_damaged
        if not decoded.is_plain_unicode:
            self._used[decoded.encoding] = None
        return decoded.text

    def html(self, data: bytes, label: str = "") -> str:
        declared = _META.search(data, 0, 16 * 1024)
        own = declared[1].decode() if declared else ""
        return self.text(data, label if _codec(label) or _codec(own).startswith("utf-16") else own)

    def detect(self, data: bytes) -> str:
        return _decode(data, "").encoding if data else ""

    def notes(self) -> Iterator[Note]:
        if self._used:
            yield Note(f"Its text was read as {' and '.join(self._used)}.")
        if self._is_damaged:
            yield Note("Bytes that are not valid in their encoding are shown as \ufffd.")


def _codec(label: str) -> str:
    """Empty for a label that says nothing about bytes outside ASCII."""
    try:
        name = text.codec(_ALIASES.get(label.lower(), label))
    except Unreadable:
        return ""
    return "" if name == "ascii" or name.startswith("iso2022_jp") else _ALIASES.get(name, name)


def _decode(data: bytes, name: str) -> text.Decoded:
    try:
        return text.decode(data, text.fitting(data, name), errors="replace")
    except Unreadable:  # one piece that looks binary must not lose the mail
        return text.decode(data, name or "utf-8", errors="replace")


def _windows_jis(error: UnicodeError) -> tuple[str, int]:
    """Windows puts ①, ㈱ and 髙 in rows that JIS leaves empty. CP932 has them in the same rows."""
    assert isinstance(error, UnicodeDecodeError)
    first, *rest = error.object[error.start : error.start + 2]
    if 0xA1 <= first <= 0xDF:  # half-width kana as one byte
        return bytes([first]).decode("cp932"), error.start + 1
    if not rest or not all(0x21 <= each <= 0x7E for each in (first, *rest)):
        return "\ufffd", error.start + 1
    lead = (first + 1) // 2 + (0x70 if first <= 0x5E else 0xB0)
    trail = rest[0] + (0x7E if first % 2 == 0 else 0x1F if rest[0] < 0x60 else 0x20)
    return bytes([lead, trail]).decode("cp932", "replace")[0], error.start + 2


codecs.register_error(_WINDOWS_JIS, _windows_jis)
