"""Server-sent events, from bytes that arrive in any pieces."""

import codecs

from roost.models.failures import too_large


class EventParser:
    def __init__(self, max_event_bytes: int) -> None:
        self._limit = max_event_bytes
        self._unended = bytearray()
        self._after_cr = False
        self._name = b""
        self._data = bytearray()

    def feed(self, chunk: bytes) -> list[tuple[bytes, bytearray]]:
        """The name and the data of each event that `chunk` completes."""
        if self._after_cr:
            chunk = chunk.removeprefix(b"\n")
        self._after_cr = chunk.endswith(b"\r")
        lines = chunk.splitlines()
        rest = lines.pop() if lines and not chunk.endswith((b"\n", b"\r")) else b""
        if lines and self._unended:
            lines[0] = bytes(self._unended) + lines[0]
            self._unended.clear()
        self._unended += rest

        events = []
        for line in lines:
            field, _, value = line.removeprefix(codecs.BOM_UTF8).partition(b":")
            if field == b"data":
                self._data += value + b"\n"
            elif field == b"error":  # no field of the standard: llama.cpp's, in builds before late 2025
                self._name = field
                self._data += value + b"\n"
            elif field == b"event":
                self._name = value.strip()
            elif not line:
                if data := self._data.strip():
                    events.append((self._name, data))
                self._name = b""
                self._data.clear()
        if len(self._unended) + len(self._data) > self._limit:
            raise too_large()
        return events
