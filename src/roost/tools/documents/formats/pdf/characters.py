"""Turns the characters that fonts report into those that a person would type."""

import re
import unicodedata
from collections.abc import Callable
from ctypes import c_ushort

UNKNOWN = "\ufffd"
PRIVATE = re.compile("[\ue000-\uf8ff\ufffd]")
RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
KANA = re.compile("[\u3041-\u30ff ]+")
KANJI = re.compile("[\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")


def _pairs(old: str, new: str) -> dict[int, str]:
    return dict(zip(map(ord, old), new, strict=True))


# Kangxi radicals, Latin ligatures and vertical punctuation share their glyphs with ordinary characters.
_LOOK_ALIKES = (
    *range(0x2F00, 0x2FD6),
    *range(0xFB00, 0xFB07),
    *range(0xFE10, 0xFE19),
    *range(0xFE35, 0xFE45),
)
_PLAIN: dict[int, str] = {
    **dict.fromkeys(range(0x20), UNKNOWN),
    **{code: unicodedata.normalize("NFKC", chr(code)) for code in _LOOK_ALIKES},
    **_pairs("⺟⺠⻁⻄⻑⻘⻝⻣⻤⻨⻩⻫⻭⻯⻲", "母民虎西長青食骨鬼麦黄斉歯竜亀"),  # radicals that NFKC leaves
    **_pairs("\uf0b7\uf0a7\uf0d8\uf0fc\uf0fb\uf0a8\uf0fe\uf0fd", "•▪➢✓✗☐☑☒"),  # Symbol and Wingdings
    **_pairs("\x02\ufffe\xad", "---"),  # PDFium's marks for a hyphen at a line's end
    **_pairs("\t\n\r\xa0", "    "),
}
_SUPERSCRIPTS = str.maketrans("0123456789+-\u2212()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def plain(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").translate(_PLAIN)


def is_glyph_numbers(text: str) -> bool:
    """Some fonts number their glyphs from "!" in the order of use, and claim that these are characters."""
    counts = [text.count(each) for each in "!\"#$%&'*+"]
    return sum(map(bool, counts)) >= 3 and sum(counts) > 0.3 * len(text) and not re.search("[a-z]{3}", text)


def is_wide(character: str) -> bool:
    """Whether it is of a script that is written without spaces, with each character in a square."""
    return character >= "\u2e80" and unicodedata.east_asian_width(character) in "WF"


def superscript(text: str) -> str:
    if all(ord(each) in _SUPERSCRIPTS or each in ", " for each in text):
        return text.translate(_SUPERSCRIPTS)
    return f"^({text})" if any(map(str.isdigit, text)) or (len(text) == 1 and text.isalpha()) else text


def subscript(text: str) -> str:
    return text.translate(_SUBSCRIPTS)


def text_from(function: Callable[..., int], *arguments: object) -> str:
    """Calls one of PDFium's functions that write UTF-16 to a buffer, first for the size."""
    size = function(*arguments, None, 0)
    if size <= 2:
        return ""
    function(*arguments, buffer := (c_ushort * (size // 2 + 1))(), size)
    return bytes(buffer)[: size - 2].decode("utf-16-le", "replace")
