"""Splits RTF into groups, control words and decoded text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from roost.tools.documents import text
from roost.tools.documents.document import Unreadable
from roost.tools.documents.formats.shared import symbols


class Word(NamedTuple):
    """A control word such as `\\cellx1200`, a control symbol such as `\\*`, or a brace."""

    name: str
    number: int | None = None


OPEN, CLOSE = Word("{"), Word("}")
_MAX_DEPTH = 1000

_TOKEN = re.compile(
    rb"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|((?:[^\\{}]++|\\'[0-9a-fA-F]{2}|\\[\\{}])++)|([{}])|\\(.)", re.DOTALL
)
_ESCAPE = re.compile(rb"\\'(..)|\\(.)|[\r\n\0]+", re.DOTALL)
_BRACE_OR_BINARY = re.compile(rb"([{}])|\\bin(\d{1,10}) ?|\\.", re.DOTALL)
_CHARACTERS = {"tab": "\t", "line": "\n", "~": " ", "_": "-", "-": "", "bullet": "•"}
_CHARACTERS |= {"emspace": " ", "enspace": " ", "qmspace": " ", "emdash": "—", "endash": "–"}
_CHARACTERS |= {"lquote": "‘", "rquote": "’", "ldblquote": "“", "rdblquote": "”"}
_CHARACTERS |= {"zwj": "\u200d", "zwnj": "\u200c"}
_CODE_PAGES = {0: 1252, 128: 932, 129: 949, 130: 1361, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258}
_CODE_PAGES |= {177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250, 254: 437, 255: 850}
_FONT_CHARSETS = {number: f"cp{page}" for number, page in _CODE_PAGES.items()}
_FONT_CHARSETS |= {2: "latin_1", 77: "mac_roman", 78: "cp932"}  # 2 is that of symbol fonts


class _Group(NamedTuple):
    font: int | None = None  # None for the default
    fallback: int = 1  # how many bytes follow each \u, for programs that do not know it


class Tokens:
    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0
        self._groups = [_Group()]
        self._charset, self._default_font = "cp1252", 0
        self._font_charsets: dict[int, str] = {}
        self._font_names: dict[int, str] = {}
        self._font_table_depth = 0
        self._to_skip = 0
        self._high_surrogate = 0

    @property
    def is_cut_short(self) -> bool:
        return len(self._groups) > 1

    def __iter__(self) -> Iterator[Word | str]:
        while found := _TOKEN.search(self._data, self._at):
            self._at = found.end()
            name, number, run, brace, symbol = found.groups()
            if run:
                token: Word | str = self._text(run)
            elif brace:
                token = self._brace(brace)
            else:
                token = self._word((name or symbol).decode("latin_1"), int(number) if number else None)
            if token:
                yield token
            if len(self._groups) == 1:  # what follows the last brace is not part of the document
                return

    def skip_group(self) -> None:
        """Goes on at the brace that closes the present group."""
        depth = 1
        while found := _BRACE_OR_BINARY.search(self._data, self._at):
            depth += {b"{": 1, b"}": -1}.get(found[1], 0)
            if not depth:
                self._at = found.start()
                return
            self._at = found.end() + int(found[2] or 0)
        self._at = len(self._data)

    def _brace(self, brace: bytes) -> Word:
        self._to_skip = 0
        if brace == b"{":
            if len(self._groups) > _MAX_DEPTH:
                raise RecursionError
            self._groups.append(self._groups[-1])
            return OPEN
        self._groups.pop()
        if len(self._groups) < self._font_table_depth:
            self._font_table_depth = 0
        return CLOSE

    def _word(self, name: str, number: int | None) -> Word | str:
        self._to_skip, group = 0, self._groups[-1]
        match name, number:
            case "u", int(code):
                self._to_skip = group.fallback
                return self._shown(self._character(code & 0xFFFF))
            case "f", int():
                self._groups[-1] = group._replace(font=number)
            case "plain", _:
                self._groups[-1] = group._replace(font=None)
            case "uc", int(count):
                self._groups[-1] = group._replace(fallback=max(count, 0))
            case "bin", int(size):
                self._at += max(size, 0)
            case "deff", int(font):
                self._default_font = font
            case "ansicpg", int():
                self._charset = _known(f"cp{number}", self._charset)
            case "mac", _:
                self._charset = "mac_roman"
            case "fonttbl", _:
                self._font_table_depth = len(self._groups)
            case "fcharset", int(charset) if charset in _FONT_CHARSETS:
                self._font_charsets[self._font] = _FONT_CHARSETS[charset]
            case "\n" | "\r", _:
                return Word("par")
        return _CHARACTERS.get(name, Word(name, number))

    @property
    def _font(self) -> int:
        return self._default_font if (font := self._groups[-1].font) is None else font

    def _text(self, run: bytes) -> str:
        data = _ESCAPE.sub(
            lambda found: bytes.fromhex(found[1].decode()) if found[1] else found[2] or b"", run
        )
        data, self._to_skip = data[self._to_skip :], max(self._to_skip - len(data), 0)
        if self._font_table_depth and b";" in data:
            self._font_names.setdefault(self._font, data.partition(b";")[0].strip().decode("latin_1"))
        if data.isascii():
            return self._shown(data.decode())
        return self._shown(
            text.decode(data, self._font_charsets.get(self._font, self._charset), errors="replace").text
        )

    def _character(self, code: int) -> str:
        high, self._high_surrogate = self._high_surrogate, code if 0xD800 <= code < 0xDC00 else 0
        if high and 0xDC00 <= code < 0xE000:
            return chr(0x10000 + (high - 0xD800 << 10) + code - 0xDC00)
        return "" if self._high_surrogate else chr(code)

    def _shown(self, characters: str) -> str:
        if self._font_table_depth:
            return ""
        # LibreOffice writes the Symbol font's bullet without naming the font.
        return symbols.shown(characters, self._font_names.get(self._font, "")).replace("\uf0b7", "•")


def _known(charset: str, default: str) -> str:
    try:
        return text.codec("utf_8" if charset == "cp65001" else charset)
    except Unreadable:
        return default
