"""What a server writes, bounded and mended before the SDK parses it, whatever carries it."""

import re
from dataclasses import dataclass

MAX_LINES = 50_000
MAX_VALUES = 1_000_000

_STRING = re.compile(rb'"[^"\r\n]*"')
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_LONE_SURROGATE = re.compile(
    rb"\\ud[89ab][0-9a-f]{2}(?!\\ud[c-f])|\\ud[c-f][0-9a-f]{2}(?<!\\ud[89ab][0-9a-f]{2}.{6})", re.IGNORECASE
)


class Excess(Exception):
    """The message names the limit, such as "50,000 lines"."""


@dataclass(slots=True)
class Tally:
    """Of one answer. Bytes alone bound too little: a line costs time, and a parsed `{}` hundreds of bytes."""

    in_lines: bool  # a stream of messages, not one JSON document
    _lines: int = 0
    _values: int = 0

    def add(self, lines: bytes | bytearray) -> None:
        if self.in_lines:
            self._lines += max(lines.count(b"\n"), lines.count(b"\r"))
            if self._lines > MAX_LINES:
                raise Excess(f"{MAX_LINES:,} lines")
        plain = lines.replace(rb"\\", b"").replace(rb"\"", b"")
        # A value has at most a name and a string, so more strings than this need not be looked at.
        outside, strings = _STRING.subn(b"", plain, 2 * MAX_VALUES + 2)
        self._values += max(sum(map(outside.count, b",{[")), strings // 2)
        if self._values > MAX_VALUES:
            raise Excess(f"{MAX_VALUES:,} JSON values")


def mend(lines: bytes | bytearray) -> bytes:
    """The SDK rejects a whole message for a byte order mark, or for half of a cut emoji."""
    data = lines.decode("utf-8-sig", errors="replace").encode()
    if not _SURROGATE.search(data):
        return data
    # Respelled first, so that the second half of an escaped backslash cannot pass for the start of an escape.
    return _LONE_SURROGATE.sub(rb"\\ufffd", data.replace(rb"\\", rb"\u005c"))
