"""What a running call has printed lately. It is never stored: the call's result takes its place."""

from collections.abc import Callable

import orjson

KEPT_CHARS = 32_000


class CallOutput:
    def __init__(self, call_id: str, changed: Callable[[], None]) -> None:
        self.end = 0  # the position after its last character
        self.call_id = call_id
        self.changed = changed
        self._text = ""

    def add(self, text: str, after_gap: bool) -> None:
        self._text = (text if after_gap else self._text + text)[-KEPT_CHARS:]
        self.end += after_gap + len(text)  # a gap takes a position, so that every reader finds it missed one
        self.changed()

    def since(self, position: int) -> tuple[int, str]:
        """The text from `position` on, as far as it is still kept, and where that begins."""
        text = self._text[max(position - (self.end - len(self._text)), 0) :]
        return self.end - len(text), text

    def place(self, start: int, text: str) -> None:
        """Copies what `since` gave for the same call on another node."""
        if start + len(text) >= self.end:
            offset = start - (self.end - len(self._text))
            before = self._text[:offset] if 0 <= offset <= len(self._text) else ""
            self._text, self.end = (before + text)[-KEPT_CHARS:], start + len(text)
            self.changed()

    def frame(self, position: int) -> bytes:
        """All that a reader at `position` lacks, as far as it is still kept."""
        start, text = self.since(position)
        data = {
            "call_id": self.call_id,
            "text": text,
            "replace": position == 0 or position < start,
            "truncated": position < start,
        }
        return b"event: output\ndata: %b\n\n" % orjson.dumps(data)
