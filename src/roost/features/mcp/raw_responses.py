"""Limits and repairs the bytes that a server sends, over HTTP or stdio, before the SDK parses them."""

import re
from dataclasses import dataclass

MAX_LINES = 50_000
MAX_VALUES = 1_000_000

_STRING = re.compile(rb'"[^"\r\n]*"')
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_LONE_SURROGATE = re.compile(
    rb"\\ud[89ab][0-9a-f]{2}(?!\\ud[c-f])|\\ud[c-f][0-9a-f]{2}(?<!\\ud[89ab][0-9a-f]{2}.{6})", re.IGNORECASE
)


class LimitExceeded(Exception):
    """The message names the limit, such as "50,000 lines"."""


@dataclass(slots=True)
class ResponseCounter:
    """Counts the lines and JSON values of one response.

    A limit on bytes is not enough: each line costs time, and a parsed `{}` takes hundreds of bytes.
    """

    is_stream: bool  # a stream of messages, not one JSON document
    _lines: int = 0
    _values: int = 0

    def add(self, lines: bytes | bytearray) -> None:
        if self.is_stream:
            self._lines += max(lines.count(b"\n"), lines.count(b"\r"))
            if self._lines > MAX_LINES:
                raise LimitExceeded(f"{MAX_LINES:,} lines")
        plain = lines.replace(rb"\\", b"").replace(rb"\"", b"")
        # A value has at most two strings, its name and itself, so counting can stop there.
        outside, strings = _STRING.subn(b"", plain, 2 * MAX_VALUES + 2)
        self._values += max(sum(map(outside.count, b",{[")), strings // 2)
        if self._values > MAX_VALUES:
            raise LimitExceeded(f"{MAX_VALUES:,} JSON values")


def repair(lines: bytes | bytearray) -> bytes:
    """Drops a byte order mark and replaces half an emoji.

    The SDK would reject the whole message for either.
    """
    data = lines.decode("utf-8-sig", errors="replace").encode()
    if not _SURROGATE.search(data):
        return data
    # Rewrite escaped backslashes first, so that their second half is not read as the start of an escape.
    return _LONE_SURROGATE.sub(rb"\\ufffd", data.replace(rb"\\", rb"\u005c"))
