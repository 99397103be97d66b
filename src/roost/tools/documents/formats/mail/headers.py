"""Decodes header values as mail programs do.

The `email` package decodes each encoded word alone and trusts its label. That loses a character that was
split between two words, the ① of ISO-2022-JP, and every header in raw Shift_JIS.
"""

import binascii
import re
from email.utils import parsedate_to_datetime
from itertools import groupby
from urllib.parse import unquote_to_bytes

from roost.tools.documents.formats.mail import layout
from roost.tools.documents.formats.mail.charsets import Decoder

_WORD = r"=\?([^?\s]{1,60})\?([bBqQ])\?([^?]*)\?="  # RFC 2047
_RUN = re.compile(rf"{_WORD}(?:\s*{_WORD})*")
_QUOTED = r'"(?:[^"\\]|\\.)*+"?'
_QUOTED_OR_RUN = re.compile(f"{_QUOTED}|{_RUN.pattern}")
_PARAMETER = re.compile(rf";\s*+([\w-]++)(?:\*(\d{{1,4}}))?(\*)?\s*+=\s*+({_QUOTED}|[^;]*)")  # RFC 2231


def words(value: str, decoder: Decoder) -> str:
    return _RUN.sub(lambda run: _decode_run(run[0], decoder), value)


def addresses(value: str, decoder: Decoder) -> str:
    """The list stays as it was written, since parsers drop what they take for a faulty address."""

    def decoded(found: re.Match[str]) -> str:
        text = words(found[0], decoder)
        if found[0] == value and "@" in text:  # some programs encode the address along with the name
            return text
        if found[0].startswith('"'):
            text = _unquoted(text)
        return layout.display_name(text)

    return _QUOTED_OR_RUN.sub(decoded, value)


def date(value: str) -> str:
    try:
        when = parsedate_to_datetime(value)
    except (ValueError, OverflowError):
        return value
    # Without an offset, it has a zone that Python does not know, such as JST, or none.
    return layout.moment(when) if when.tzinfo else f"{layout.moment(when)} {_zone_name(value)}".rstrip()


def parameter(value: str, name: str, decoder: Decoder) -> str:
    """Such as the `filename` of a Content-Disposition."""
    plain, charset, sections = "", "", {}
    for key, number, star, text in _PARAMETER.findall(value):
        if key.lower() != name:
            continue
        text = _unquoted(text.strip())
        if not number and not star:
            plain = text
            continue
        if star and not int(number or 0) and text.count("'") >= 2:
            charset, _, text = text.split("'", 2)
        sections[int(number or 0)] = unquote_to_bytes(text) if star else text.encode()
    joined = b"".join(sections[number] for number in sorted(sections))
    return words(decoder.text(joined, charset) or plain, decoder)


def _decode_run(run: str, decoder: Decoder) -> str:
    return "".join(
        decoder.text(b"".join(_word_bytes(kind, text) for _, kind, text in group), charset)
        for charset, group in groupby(re.findall(_WORD, run), lambda word: word[0].partition("*")[0].lower())
    )


def _word_bytes(kind: str, text: str) -> bytes:
    if kind in "qQ":
        return binascii.a2b_qp(text.encode(), header=True)
    digits = re.sub(r"[^A-Za-z0-9+/]", "", text)
    return binascii.a2b_base64((digits[:-1] if len(digits) % 4 == 1 else digits) + "==")


def _unquoted(text: str) -> str:
    """Other backslashes stay, since some programs put a Windows path in a file's name."""
    return re.sub(r'\\(["\\])', r"\1", text[1:].removesuffix('"')) if text.startswith('"') else text


def _zone_name(date: str) -> str:
    zone = re.search(r":\d\d\s+([A-Z]{2,5}|-0000)\b", date)
    return zone[1].replace("-0000", "UTC") if zone else ""
