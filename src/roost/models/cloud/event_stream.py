"""AWS's binary framing of a stream, in which Bedrock wraps each of Anthropic's events."""

import base64
import struct
import zlib

import orjson

from roost.models.failures import ProviderError, malformed, too_large
from roost.models.strict_json import parse

CONTENT_TYPE = "application/vnd.amazon.eventstream"

_PRELUDE = struct.Struct(">III")  # the frame's length, its headers' length, and a checksum of the two
_CHECKSUM_BYTES = 4
# By a header's type. The two others, bytes and text, begin with their length.
_VALUE_BYTES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}
_MAX_HEADER_BYTES = 128 * 1024
_STATUS_OF = {
    "accessdeniedexception": 403,
    "modeltimeoutexception": 408,
    "serviceunavailableexception": 503,
    "throttlingexception": 429,
    "validationexception": 400,
}


class FrameParser:
    """Gives what `EventParser` gives. It needs no library, so a Bedrock API key needs no extra."""

    def __init__(self, max_event_bytes: int) -> None:
        self._limit = max_event_bytes
        self._unread = bytearray()

    def feed(self, chunk: bytes) -> list[tuple[bytes, bytearray]]:
        self._unread += chunk
        events = []
        while len(self._unread) >= _PRELUDE.size:
            length, header_bytes, checksum = _PRELUDE.unpack_from(self._unread)
            payload_at = _PRELUDE.size + header_bytes
            if zlib.crc32(self._unread[:8]) != checksum or payload_at + _CHECKSUM_BYTES > length:
                raise malformed()
            if length > self._limit or header_bytes > _MAX_HEADER_BYTES:
                raise too_large()
            if len(self._unread) < length:
                break
            frame = bytes(self._unread[:length])
            del self._unread[:length]
            content = frame[:-_CHECKSUM_BYTES]
            if zlib.crc32(content) != int.from_bytes(frame[-_CHECKSUM_BYTES:]):
                raise malformed()
            try:
                events += _events(_headers(content[_PRELUDE.size : payload_at]), content[payload_at:])
            except (LookupError, TypeError, ValueError):
                raise malformed() from None
        return events


def _headers(data: bytes) -> dict[str, str]:
    """Only those that hold text."""
    found, at = {}, 0
    while at < len(data):
        kind_at = at + 1 + data[at]
        name, kind, at = data[at + 1 : kind_at].decode(), data[kind_at], kind_at + 1
        if kind in _VALUE_BYTES:
            at += _VALUE_BYTES[kind]
        else:
            end = at + 2 + int.from_bytes(data[at : at + 2])
            found[name], at = data[at + 2 : end].decode(errors="replace"), end
    return found


def _events(headers: dict[str, str], payload: bytes) -> list[tuple[bytes, bytearray]]:
    if headers[":message-type"] == "event":
        is_chunk = headers.get(":event-type") == "chunk"
        return [(b"", bytearray(base64.b64decode(parse(payload)["bytes"])))] if is_chunk else []
    kind = headers.get(":exception-type") or headers.get(":error-code", "")
    message = headers.get(":error-message") or ProviderError.from_response(500, {}, payload).message
    error = {"type": kind, "message": message, "code": _STATUS_OF.get(kind.lower(), 500)}
    return [(b"error", bytearray(orjson.dumps({"error": error})))]
